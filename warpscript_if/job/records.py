"""What a job emits."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from warpscript_if._core import Pairs
from warpscript_if._engine.options import Path, WriteOptions, checked, takes
from warpscript_if._engine.rejects import Attempts
from warpscript_if._engine.threads import Batches, Control
from warpscript_if._support.extras import require
from warpscript_if.errors import WarpScriptError
from warpscript_if.job.explaining import Explanation, explain
from warpscript_if.job.inputs import Input
from warpscript_if.job.plan import Plan
from warpscript_if.warp10 import server_named

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from warpscript_if.tables.export import Rows
    from warpscript_if.tables.layout import Columns
    from warpscript_if.warp10.server import Warp10


class Records:
    """The (key, value) pairs of a job, in input order, computed as they are asked for.

    Each loop over them and each conversion runs the job anew, and a loop that is left stops it.
    After `next(records)`, a loop goes on from there instead.
    """

    has_state = False
    """It has state=, so a run uses its input up."""

    def __init__(self, plan: Plan, progress: bool | None) -> None:
        self.rejects = plan.rejects
        """The `count` and first `errors` of what on_error="skip" passed over in the latest run."""
        self.environment = plan.environment
        """That of the job, whose time units the ticks are in."""
        self._latest_plan = plan
        self._progress = _notebook_has_widgets() if progress is None else progress
        self._begun: Pairs | None = None

    def _plan(self) -> Plan:
        self._latest_plan = plan = self._latest_plan.renewed()
        return plan

    def _require_one_off(self, taker: str) -> None:
        """Fails for a job that has state= or follow=."""

    def input_paths(self) -> Sequence[str]:
        """The files that a run would read now, as far as they are known."""
        return self._plan().input.paths()

    def explain(self, *, traces: bool = False) -> Explanation:
        """How a run would go: its splits, threads and columns, and why it is not spread, if so.

        With `traces` it runs the script on the first records, and adds the register code made.
        """
        return explain(self._plan(), traces)

    def batches(self, *, is_live: bool = False) -> Batches:
        """Runs the job. If it `is_live`, no record is held back to make a batch larger."""
        yield from self._batches(self._plan_beside(None), is_live)

    def _plan_beside(self, output: Path | BinaryIO | None) -> Plan:
        """A plan whose run will write over none of its files."""
        plan = self._plan()
        if output is not None or self.rejects.path is not None:
            from warpscript_if.output.overlaps import refuse_overlaps

            refuse_overlaps(plan.input.paths(), output, self.rejects.path)
        return plan

    def _batches(self, plan: Plan, is_live: bool) -> Batches:
        try:
            if self._progress:
                yield from _with_progress_bar(plan.batches, plan.input.size, is_live)
            else:
                yield from plan.batches(Control(is_live=is_live))
        except WarpScriptError as error:
            error.is_traceable = True
            raise

    def __iter__(self) -> Pairs:
        begun, self._begun = self._begun, None
        return begun or Pairs(self.batches(is_live=True))

    def __next__(self) -> tuple[Any, Any]:
        self._begun = self._begun or Pairs(self.batches(is_live=True))
        return next(self._begun)

    def close(self) -> None:
        """Stops the run that `next` began."""
        begun, self._begun = self._begun, None
        if begun:
            begun.close()

    def __enter__(self) -> Records:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<Records, computed when asked for: by a loop, list(), .to_pandas() or .write()>"

    if not TYPE_CHECKING:  # which would then take any name for an attribute

        def __getattr__(self, name):
            raise AttributeError(
                f"Records have no {name!r}, as they are a job that has yet to run: "
                ".to_pandas() gives a DataFrame, and .write() a file"
            )

    def _repr_html_(self) -> str:
        from warpscript_if._display.values import records_html

        def preview(control: Control) -> Attempts:
            return self._plan().attempts(control)

        is_harmless = self._latest_plan.input.is_repeatable and self.environment.store is None
        return records_html(preview if is_harmless else None, self.environment.timeunits)

    def _rows(
        self,
        columns: Columns,
        schema: Any = None,
        is_live: bool = False,
        in_arrow: bool = True,
        plan: Plan | None = None,
    ) -> AbstractContextManager[Rows]:
        """Runs the job for a table. Unless it is wanted `in_arrow`, all its cells are values."""
        from warpscript_if.job.tabulating import rows_from

        run = partial(self._batches, is_live=is_live)
        return rows_from(plan or self._plan_beside(None), run, columns, schema, in_arrow)

    def to_arrow(self, columns: Columns = None, schema: Any = None) -> Any:
        """A pyarrow Table, whose columns are key and value.

        `columns` names the key and then each item of a list or map value. `schema` gives types too,
        which are otherwise inferred from all the records. A record that does not fit exactly is a
        ConversionError. See docs/output.md.
        """
        require("pyarrow", "arrow")
        with self._rows(columns, schema) as rows:
            return rows.to_arrow()

    def to_pandas(self, columns: Columns = None, schema: Any = None) -> Any:
        """As to_arrow, but lists, maps and series stay Python objects."""
        require("pandas", "pandas")
        with self._rows(columns, schema) as rows:
            return rows.to_pandas()

    def to_polars(self, columns: Columns = None, schema: Any = None) -> Any:
        """As to_arrow."""
        return require("polars", "polars").from_arrow(self.to_arrow(columns, schema))

    def to_numpy(self, columns: Columns = None) -> tuple[NDArray[Any], ...]:
        """An array for each column: of numbers or booleans where it can be, else of objects."""
        with self._rows(columns, in_arrow=False) as rows:
            return rows.to_numpy()

    def to_reader(self, columns: Columns = None, schema: Any = None) -> Any:
        """As to_arrow, but a RecordBatchReader, with types inferred from the first batches."""

        def schema_then_batches() -> Iterator[Any]:
            with self._rows(columns, schema) as rows:
                inferred, batches = rows.stream()
                yield inferred
                yield from batches

        reader_class, stream = require("pyarrow", "arrow").RecordBatchReader, schema_then_batches()
        return reader_class.from_batches(next(stream), stream)

    @takes(WriteOptions)
    def write(
        self,
        path: Path | BinaryIO | Warp10,
        format: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> None:
        """Streams the records to a file, a folder (which ends in /), a URL or an open binary file.

        `format` is text, csv, jsonl, parquet, sequence or gts, and by default what the suffix says.
        The output appears only when it is complete. Each format takes only some of the options: see
        docs/output.md. To a ws.Warp10 the series go as they come: see docs/warp10.md.
        """
        from warpscript_if.output.writers import write

        options = checked(options, WriteOptions, "Records.write")
        if server := server_named(path):
            with closing(self.batches()) as batches:
                server._write_records(batches, self.environment, format, options)
            return None
        path = cast("Path | BinaryIO", path)
        if "partition_by" in options:
            from warpscript_if.job.partitioned import write_partitioned

            return write_partitioned(self._rows, self._plan_beside(path), path, format, options)
        shape = options.get("columns"), options.get("schema")
        return write(
            partial(self._rows, *shape, plan=self._plan_beside(path)), path, format, options
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        schema = None if requested_schema is None else _SchemaCapsule(requested_schema)
        return self.to_reader(schema=schema).__arrow_c_stream__()


class AddedRecords(Records):
    """Those of a Job that has `adds`."""

    def as_table(self, columns: Sequence[str] | None) -> Input:
        """For ws.wrap, to which other Records are pairs."""
        from warpscript_if.job.chaining import AddedInput

        return AddedInput(self._plan(), columns)


class _SchemaCapsule:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_schema__(self) -> object:
        return self._capsule


def _notebook_has_widgets() -> bool:
    if "ipykernel" not in sys.modules:
        return False
    from importlib.util import find_spec

    return find_spec("ipywidgets") is not None


def _with_progress_bar(
    run: Callable[[Control], Batches], size: int | None, is_live: bool
) -> Batches:
    from tqdm.auto import tqdm

    with tqdm(total=size, unit="B", unit_scale=True, delay=0.5, leave=False, disable=None) as bar:
        yield from run(
            Control(lambda control: bar.update(control.bytes_read - bar.n), is_live=is_live)
        )
