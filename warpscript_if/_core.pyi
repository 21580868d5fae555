import builtins
from collections.abc import Callable, Generator, Iterator
from typing import Any

from warpscript_if._engine.environment import Environment
from warpscript_if._io.streams import Stream
from warpscript_if.formats.tabular.layouts import Passage
from warpscript_if.tables.layout import Layout

Table = tuple[Environment, Layout, Batch]

class Opaque: ...

class Column:
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Series(Opaque):
    @property
    def name(self) -> str: ...
    @property
    def labels(self) -> dict[str, str]: ...
    @property
    def attributes(self) -> dict[str, str]: ...
    @property
    def buckets(self) -> tuple[int, int, int] | None: ...
    @property
    def _type(self) -> str | None: ...
    @property
    def _tick_cells(self) -> Column: ...
    @property
    def _value_cells(self) -> Column: ...
    @property
    def _place_cells(self) -> Column: ...
    def points(self) -> list[tuple[int, float | None, float | None, int | None, Any]]: ...
    def __len__(self) -> int: ...

class Stack:
    def __init__(self, environment: Environment, /) -> None: ...
    def exec(self, code: str, origin: str | None, /) -> None: ...
    def push(self, *values: object) -> None: ...
    def push_macro(self, code: str, origin: str | None, /) -> None: ...
    def pop(self) -> Any: ...
    def level(self, level: int, /) -> Any: ...
    def levels(self) -> list[Any]: ...
    def depth(self) -> int: ...
    def names(self) -> list[str]: ...
    def load(self, name: str, /) -> Any: ...
    def store(self, name: str, value: object, /) -> None: ...
    def forget(self, name: str, /) -> None: ...
    def test_macro(self, name: str, /) -> None: ...
    def forget_macros(self) -> None: ...
    def tokens(self, code: str, origin: str | None, /) -> list[tuple[str, Any, int]]:
        """The kind, value and byte offset of each. The last may be an "error" and its cause."""
    def traces(self) -> str:
        """The register code that has been compiled so far."""
    def reply_body(self, error: str | None, /) -> Any:
        """This and the next are as in csrc/library/json/reply.h."""
    def reply_head(self) -> tuple[int, int, dict[str, str] | None]: ...

def declare(
    names: str,
    signature: str,
    help: str,
    body: Callable[..., object],
    with_environment: bool,
    replace: bool,
    shortcut: str | None = ...,
    /,
) -> None: ...
def gts_from_columns(
    cls: type[Series],
    metadata: tuple[str, dict[str, str], dict[str, str]],
    ticks: Any,
    values: Any,
    latitudes: Any,
    longitudes: Any,
    elevations: Any,
    /,
) -> Any: ...
def combine_series(pieces: list[Any], /) -> Any: ...
def without_attributes(series: Any, /) -> Any: ...
def read_input_format(environment: Environment, text: str, is_raw: bool = ..., /) -> list[Any]: ...
def forms(name: str, /) -> list[tuple[str, list[list[str]], int, str, bool]]:
    """The signature, each argument's types, the count of results, the effects, and whether its
    reach is the stack."""

def functions() -> list[tuple[str, str, str]]: ...

class Source:
    """Records for a Task. It is read once."""

    def place(self, before: int, total: int, /) -> None:
        """Among the bytes that one interpreter reads. Its series grow by how far it has got."""

    @property
    def covered(self) -> int:
        """The bytes of its split that it has passed."""
    @property
    def origin(self) -> Any:
        """What `open_arrow` was given, or else None."""

class Batch(Source):
    @property
    def bytes(self) -> int: ...
    def __iter__(self) -> Iterator[tuple[Any, Any]]: ...
    def __len__(self) -> int: ...

class Pairs:
    """The records of each batch in turn, with no Python code between one and the next."""

    def __init__(self, batches: Generator[Batch], /) -> None: ...
    def __iter__(self) -> Pairs: ...
    def __next__(self) -> tuple[Any, Any]: ...
    def close(self) -> None: ...

class Shuffle(Stack):
    """The values of each key, in first-seen order: see csrc/shuffle/shuffle.h."""

    def __init__(
        self, environment: Any, budget: tuple[int, str], scatters: bool = False, /
    ) -> None: ...
    def add(self, batch: Batch, /) -> None: ...
    def pack(self, batch: Batch, /) -> int | None:
        """Adds to a parcel and gives its size; or None, if this and later batches cannot be."""

    def take_parcel(self) -> builtins.bytes: ...
    def scatter(self, count: int, /) -> list[tuple[int, builtins.bytes]]:
        """Empties it into so many buckets, and gives those that have anything."""

    def gather(self, piece: Any, is_last: bool, /) -> None:
        """Adds a parcel or a bucket, which may come in pieces."""

    def branch_from(self, trunk: Shuffle, threads: int, /) -> None: ...
    def adopt(self, branch: Shuffle, /) -> None: ...
    @property
    def has_spilled(self) -> bool: ...
    def end(self) -> int:
        """The number of partitions, each of which must be regrouped before anything is taken."""

    def regroup(self, stack: Stack, partition: int, threads: int, /) -> None: ...
    def take(self) -> Source | None:
        """The next few groups."""

    def close(self) -> None:
        """Gives back the spill file, even if threads are still at work."""

    @property
    def bytes(self) -> int: ...
    @property
    def holds_code(self) -> bool: ...

class Sorter(Stack):
    """A stable sort that spills past its budget. Add records or lines, and then take them."""

    def __init__(self, environment: Any, budget: tuple[int, str], /) -> None: ...
    def add(self, batch: Batch, /) -> None: ...
    def take(self) -> Batch:
        """The next records, by key. It is empty after the last."""

    def add_lines(self, lines: bytes, fields: int, /) -> None:
        """They go in the byte order of their first `fields`, or with 0, of all."""

    def take_lines(self) -> bytes: ...
    def close(self) -> None: ...

class Task(Stack):
    def configure(self, changes: dict[str, list[str]], /) -> None:
        """Adds to the map in `$.conf`."""
    def follow(self, convention: int, /) -> None:
        """As in csrc/job/task.h."""
    def write_lines(self, typed: bool, /) -> None:
        """Its batches are then good only for `batch_as_lines`, whose work it mostly does."""
    def emit(self) -> Batch:
        """Takes the pairs that are on the stack."""
    def start(self) -> None:
        """Takes the macro that is alone on the stack as the script."""
    def wire_each(
        self, columns: list[str | None] | None, has_row_map: bool, needs_key: bool, /
    ) -> None:
        """Replaces the macros of `each` and `end` with the script: see csrc/job/parts.h."""
    def add_columns(self, adds: tuple[Any, ...], /) -> None:
        """Comes before the parts are wired: see csrc/job/adds.h."""
    def wire_reduce(self) -> None: ...
    def require_stateless(self) -> None:
        """Takes the macro on top, and says why a run of it could tell that another came before."""
    def run(self, source: Source, /) -> tuple[Batch, bool]:
        """Some output, and whether to call again. After a script's error, it goes on."""
    def finish(self) -> Batch: ...
    def cancel(self) -> None:
        """From any thread."""

class RowChunk:
    """Records as rows, in a lane for each shard."""

    def __init__(self, lanes: int, is_portable: bool, /) -> None: ...
    def __len__(self) -> int: ...
    def clear(self) -> None: ...
    def lane(self, index: int, /) -> bytes: ...
    def number_from(self, first: int, /) -> None:
        """For the rows of a table, whose keys count up."""
    def fill(self, rows: bytes, /) -> None:
        """Puts in its first lane what a lane of a portable chunk had, in any process."""
    @property
    def bytes(self) -> int: ...

class Router(Task):
    def start_routing(self, route: tuple[Any, ...], /) -> str | None:
        """Takes the code for the key, if the stack has it. Says why its frame is whole, if so."""
    def route(self, source: Source, chunk: RowChunk, /) -> bool:
        """As `run`, with the chunk for its output."""

_Step = tuple[Batch, bytes, int, bool, tuple[BaseException, int, Any, list[Any] | None, int] | None]
"""Some output, its positions, the position reached, whether to call again, and any failure: its
exception, the part, the group's key, and the row's cells and origin."""

class Shard(Task):
    def start_groups(self, script: tuple[Any, ...], /) -> str | None:
        """Takes each, begin and end from the stack. Says why its frames are whole, if so."""
    def carried(self) -> list[str | int]: ...
    def take(self, chunk: RowChunk, lane: int, position: int, /) -> None: ...
    def note_progress(self, share: float, /) -> None: ...
    def run_rows(self) -> _Step: ...
    def end_groups(self) -> _Step: ...
    def expect_sorted(self, most_bytes: int, is_numbered: bool, /) -> None:
        """The rows of each group will come together. It may hold that much."""
    def exceeds(self, size: int, /) -> bool: ...
    def open_backlog(
        self, order: list[int | str], is_by_group: bool, budget: tuple[int, str], /
    ) -> None:
        """This and the rest are as in csrc/groups/backlog.h."""
    def put_off(self, origin: int, /) -> None: ...
    def run_backlog(self, horizon: int, /) -> _Step: ...
    def give(self, last: int, /) -> _Step: ...
    def close_backlog(self) -> None: ...

class Keeper:
    """Made for a task that has only its params. See csrc/state/."""

    def __init__(self, task: Task, /) -> None: ...
    def save(self) -> bytes: ...
    def restore(self, data: bytes, /) -> None:
        """What `save` gave, or once the groups have started, pages."""
    def start_groups(self, idle: int, time_cell: int, now: int, budget: tuple[int, str], /) -> None:
        """The budget is for the groups that are kept, once they have left the shard."""
    def time_ahead(self) -> int: ...
    def finish(self) -> None:
        """The groups are to be ended, and not kept."""
    def run_rows(self) -> _Step:
        """This and the next six are as Shard's."""
    def end_groups(self) -> _Step: ...
    def open_backlog(self, budget: tuple[int, str], /) -> None: ...
    def put_off(self, origin: int, /) -> None: ...
    def run_backlog(self, horizon: int, /) -> _Step: ...
    def give(self, last: int, /) -> _Step: ...
    def close_backlog(self) -> None: ...
    def pages_wanted(self, page_count: int, /) -> bytes:
        """For each page, whether the lane that the shard has taken needs it."""
    def deal(self, pages: bytes, lanes: int, /) -> list[bytes]:
        """Their groups, by the lane that each one's rows take."""
    def keep(self, pages: bytes, /) -> None:
        """Their groups are kept as they are."""
    def count_kept(self) -> int: ...
    def take_page(self, page_count: int, /) -> tuple[int, int, bytes, int, int] | None:
        """Of those kept: its rising rank, its number, bytes, count of groups and earliest time."""

def merge_outputs(parts: tuple[tuple[Batch, bytes], ...], last: int, /) -> Batch:
    """Takes the records up to a position out of batches, which have their positions."""

class Stored:
    """See csrc/library/store/stored.h."""

    def __new__(cls, model: Any, /) -> Stored: ...
    @property
    def attributes(self) -> dict[str, str]: ...
    def set_attributes(self, attributes: dict[str, str], /) -> None: ...
    def update(self, piece: Any, /) -> None: ...
    def delete_points(self, start: int, end: int, /) -> None: ...
    def read(self) -> Any: ...

class Writables(Stack):
    """A class with an empty name is chosen by the value. See csrc/hadoop/writable.h."""

    def encode(self, value: object, class_name: str, declarations: str, /) -> bytes: ...
    def decode(self, data: bytes, class_name: str, declarations: str, /) -> Any: ...
    def decompress(
        self, data: bytes, codec: str, sync: bytes, split_left: int, /
    ) -> tuple[bytes, int] | None:
        """As decompress_records in csrc/hadoop/record_codecs.h, or None for another codec."""
    def pack(
        self, batch: Batch, key_class: str, value_class: str, declarations: str, in_blocks: bool, /
    ) -> tuple[tuple[str, str], tuple[bytes, ...], int, BaseException | None]:
        """The classes, the parts of a block, the number of records in them, and why no more are."""

class Executor(Stack):
    def start(self, renews: bool, converts_bags: bool, /) -> None:
        """Takes the macro that is alone on the stack as the script."""

class Dispatcher:
    def __call__(self, code: str, /, *fields: object) -> tuple[Any, ...]:
        """Runs the Executor that `self._scope.executor(code)` gives."""

def open_lines(
    stream: Stream,
    *,
    delimiter: bytes = ...,
    skip_from_size: int = ...,
    header_lines: int = ...,
    separator: int = ...,
    strict: bool = ...,
    checks_start: bool = ...,
    high_characters: bytes = ...,
) -> Source:
    """The options are those of csrc/hadoop/lines.h."""

def open_sorted_groups(stream: Stream, /) -> Source:
    """Each key of some sorted lines of typed fields, with the list of its values."""

def open_fixed_records(stream: Stream, size: int, /) -> Source: ...
def open_sequence_records(
    stream: Stream,
    key_class: str,
    value_class: str,
    declarations: str,
    sync: bytes,
    in_blocks: bool,
    form: int,
    strict: bool,
    /,
) -> Source: ...
def wait_until_readable(descriptor: int, /) -> bool: ...
def find_bzip2_marker(data: bytes, from_bit: int, /) -> int: ...
def open_arrow(
    capsules: tuple[object, object],
    first_row: int,
    size: int,
    as_lists: bool,
    has_keys: bool,
    origin: object,
    /,
) -> Source:
    """The rows of a record batch. The rest is as in csrc/table/arrow/source.h."""

def open_series(lines: Source, /) -> Source:
    """Takes over what `open_lines` gave. See csrc/job/text_input.h."""

def sample_csv(
    environment: Environment, passage: Passage, most: int, /
) -> list[tuple[int, int, list[str], bytes]]:
    """The start and end of each row, with the text and the kind of each field."""

def survey_text_table(
    environment: Environment, passage: Passage, part_size: int, guesses: bool, /
) -> tuple[bytes, tuple[int, int, int], int, bool, list[tuple[str, bytes, str | None]]]:
    """See csrc/table/text/survey.h."""

def find_repeated_hours(environment: Environment, passage: Passage, /) -> tuple[bytes, int]: ...
def open_text_table(passage: Passage, first_row: int, as_lists: bool, /) -> Source:
    """See csrc/table/text/reader.h."""

def try_text_table(passage: Passage, guesses: bool, /) -> Source:
    """Likewise, as a trial, whose rows are LISTs."""

def read_table_ahead(environment: Environment, source: Source, spent: Source | None, /) -> None: ...
def pack_levels(stack: Stack, /) -> bytes: ...
def unpack_levels(stack: Stack, packed: bytes, /) -> None: ...
def type_names() -> list[str]: ...
def survey_table(table: Table, /) -> list[Any]:
    """For each column, a note as in csrc/table/output/survey.c."""

def table_as_arrow(table: Table, schema_capsule: object, /) -> object: ...
def table_as_text(
    table: Table, dialect: int, separator: bytes, escape_formulas: bool, /
) -> bytes: ...
def table_as_update(
    table: Table, cursor: tuple[int, int, int], room: int, /
) -> tuple[tuple[int, int, int], bytes, bytes, bytes, int, int, int]:
    """The fields of an Update, in csrc/table/output/table.h. The table's layout is not used."""

def spell_times(table: Table, spelling: object, /) -> None:
    """As in csrc/table/output/table.h. The table's layout is not used."""

def row_numbers(batch: Batch, /) -> tuple[int, int, bytes | None]:
    """The first and last of keys that go up and, if they have gaps, the bytes of them all."""

def batch_as_lines(table: Table, typed: bool, /) -> bytes:
    """As in csrc/shuffle/fields.h. The table's layout is not used."""

def table_cells(table: Table, columns: list[int], /) -> Batch:
    """For each row, a record whose value is the LIST of those cells."""

def table_column(table: Table, column: int, kind: str, /) -> Any:
    """For numpy's kind O, a list. For i and f, the bytes of 64-bit numbers."""

Pulled = tuple[int, BaseException | None, object]
"""The count of records, the exception that ended them, and the pair that was refused."""

class IteratorSource(Source):
    @property
    def outcome(self) -> Pulled: ...

def open_iterator(pairs: Iterator[object], /) -> IteratorSource: ...
def pull_batch(pairs: Iterator[object], most: int, /) -> tuple[Batch, Pulled]: ...
