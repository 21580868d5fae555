"""Every option, declared once with its type, its kind and its help.

Signatures, flags and Spark's options all come from these declarations. An interface passes what it
is given through `checked`, and hands the result on whole. None stands for an option's default.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated as Option, Any, Literal, NamedTuple, TypedDict, TypeVar, cast

from warpscript_if._engine import kinds
from warpscript_if._engine.kinds import (
    COUNT,
    NAMES,
    POSITIVE,
    SEPARATOR,
    SWITCH,
    Kind,
    one_of,
    text,
)
from warpscript_if.errors import OptionError

Path = str | os.PathLike[str]
Code = Path
"""Inline code, "@file", "%file" or a path."""

_Options = TypeVar("_Options", bound=Mapping[str, object])
_Function = TypeVar("_Function", bound=Callable[..., Any])
_STORES = kinds.ANY._replace(metavar="FILE", gather=list)


class SettingOptions(TypedDict, total=False):
    timeunits: Option[str | None, one_of("ms", "us", "ns"), "of ticks (default: us)"]
    strict: Option[bool | None, SWITCH, "refuses to lose data where Warp 10 does so silently"]
    macros: Option[Path | Iterable[Path] | None, kinds.FOLDERS, "where @a/b finds a/b.mc2"]
    store: Option[Any, _STORES, "for FETCH: a Store, a server, series, records, or their files"]
    params: Option[Mapping[str, object] | None, kinds.PARAMS, "variables to start with"]


class InterpreterOptions(SettingOptions, total=False):
    conf: Option[Mapping[str, object] | None, kinds.KEYS, "for $.conf, MACROCONFIG and formats"]


class StackOptions(InterpreterOptions, total=False):
    as_server: Option[bool | None, SWITCH, "applies a stock Warp 10 server's limits and rules"]


class ScriptOptions(InterpreterOptions, total=False):
    reduce: Option[Code | None, kinds.CODE, "runs on each key below the list of its values"]


class SkipOptions(TypedDict, total=False):
    on_error: Option[str | None, one_of("raise", "skip"), "skip counts bad records and goes on"]
    max_errors: Option[int | None, COUNT, "the most records to skip"]


class SplitOptions(TypedDict, total=False):
    split_size: Option[
        int | Literal["file"] | None,
        kinds.or_word(POSITIVE, "file"),
        "bytes of a file, or records of any other input, for each interpreter",
    ]


class MemoryOptions(TypedDict, total=False):
    memory: Option[
        int | str | None, kinds.SIZE, "for groups, sorting and reduce (default: half of all)"
    ]
    temp_dir: Option[Path | None, kinds.FOLDER, "for what does not fit in that memory"]


class GroupOptions(TypedDict, total=False):
    group_by: Option[
        str | Sequence[str] | None, kinds.COLUMNS, "each group has its own variables, begin and end"
    ]
    order_by: Option[
        str | Sequence[str] | None, kinds.COLUMNS, "sorts each group, or else all, keeping ties"
    ]


class IdleOptions(TypedDict, total=False):
    idle: Option[tuple[str, int] | None, kinds.IDLE, "ends a group that long after its last record"]


class StateOptions(TypedDict, total=False):
    state: Option[Path | None, kinds.FOLDER, "keeps the variables and the place for the next run"]
    finish: Option[bool | None, SWITCH, "with state, this run is the last: it runs end"]
    follow: Option[bool | None, SWITCH, "waits for more input, until Ctrl-C or SIGTERM"]
    accept_changes: Option[bool | None, SWITCH, "with state, goes on with a changed job or file"]


class JobOptions(
    ScriptOptions,
    SkipOptions,
    SplitOptions,
    MemoryOptions,
    GroupOptions,
    IdleOptions,
    StateOptions,
    total=False,
):
    threads: Option[int | None, POSITIVE, "which never change a result (default: the cores)"]
    rejects: Option[Path | None, kinds.PATH, "a JSON Lines file for the skipped records"]
    overwrite: Option[bool | None, SWITCH, "replaces files that exist"]
    progress: Option[bool | None, SWITCH, "shows a bar on a terminal or in a notebook"]


class StorageOptions(TypedDict, total=False):
    storage_options: Option[Mapping[str, Any] | None, kinds.MAP, "for fsspec, to open URLs"]


class FileOptions(StorageOptions, total=False):
    format: Option[
        str | None, text("NAME"), "text, csv, jsonl, json, parquet... (default: by suffix)"
    ]
    recursive: Option[bool | None, SWITCH, "enters folders within folders"]


class FixedOptions(TypedDict, total=False):
    record_length: Option[int | None, POSITIVE._replace(metavar="BYTES"), "of a fixed record"]


class TextOptions(TypedDict, total=False):
    encoding: Option[str | None, text("NAME"), "of text (default: utf-8)"]
    skip_lines: Option[int | None, COUNT, "at the top of each file"]


class LineOptions(TextOptions, total=False):
    delimiter: Option[str | None, text("TEXT"), "ends a record (default: a line break)"]


class FieldOptions(TypedDict, total=False):
    separator: Option[str | None, SEPARATOR, "ends a field"]


class TableOptions(TypedDict, total=False):
    columns: Option[Sequence[str] | None, NAMES, "of a table: the only ones to read"]


class TableFileOptions(TableOptions, total=False):
    types: Option[
        Mapping[str, str] | None, kinds.BY_COLUMN, "long, double, boolean, timestamp or string"
    ]


class TextTableOptions(TextOptions, TableFileOptions, total=False):
    null_values: Option[Sequence[str] | None, kinds.TEXTS, "further spellings of NULL"]
    date_format: Option[str | Mapping[str, str] | None, kinds.PATTERNS, "as for PARSETIME"]
    timezone: Option[str | None, text("ZONE"), "of the times that name none"]


class CsvOptions(TextTableOptions, FieldOptions, total=False):
    names: Option[Sequence[str] | None, NAMES, "for the columns of CSV with no header"]
    header: Option[bool | None, SWITCH, "the first row of CSV is one, whatever it holds"]
    skip_after_header: Option[int | None, COUNT, "rows of units in CSV"]
    decimal: Option[str | None, one_of(".", ","), "the mark in the numbers of CSV"]
    thousands: Option[str | None, text("MARK"), "the mark in the numbers of CSV"]
    escape_formulas: Option[bool | None, SWITCH, "drops the apostrophe that guards a formula"]


class FormatOptions(FileOptions, FixedOptions, LineOptions, CsvOptions, total=False):
    """Each format of files takes some of these."""


class QueryOptions(TableOptions, total=False):
    split_by: Option[str | None, text("COLUMN"), "whose ranges each have a connection"]
    splits: Option[int | None, POSITIVE, "about how many ranges"]
    parameters: Option[Mapping[str, object] | None, kinds.MAP, "for the :name marks of a query"]


class ReadOptions(JobOptions, FormatOptions, total=False): ...


class WrapOptions(JobOptions, TableOptions, total=False): ...


class ReadTableOptions(JobOptions, QueryOptions, total=False):
    rising: Option[str | None, text("COLUMN"), "marks the place, for state and follow"]


class WriteOptions(StorageOptions, total=False):
    columns: Option[
        Sequence[str] | Literal[True] | None,
        kinds.or_word(NAMES, "auto", True),
        "names for the key and the items of list or map values",
    ]
    schema: Option[Any, kinds.ANY, "an Arrow schema, for names and types"]
    partition_by: Option[str | Sequence[str] | None, kinds.COLUMNS, "become key=value folders"]
    overwrite: Option[bool | None, SWITCH, "replaces output that exists"]
    separator: Option[str | None, SEPARATOR, "for text and csv"]
    header: Option[bool | None, SWITCH, "for text, which by default has none, and csv"]
    escape_formulas: Option[bool | None, SWITCH, "in csv, guards text from spreadsheets"]
    compression: Option[str | None, text("CODEC"), "for parquet and sequence"]
    compression_type: Option[str | None, text("block|record"), "for sequence"]
    key_class: Option[str | None, text("CLASS"), "for sequence"]
    value_class: Option[str | None, text("CLASS"), "for sequence"]


class Declaration(NamedTuple):
    kind: Kind
    help: str


@cache
def declared(*groups: type) -> dict[str, Declaration]:
    pairs = (pair for group in groups for pair in group.__annotations__.items())
    return {name: Declaration(*option.__metadata__) for name, option in pairs}


def refuse_unknown(given: Iterable[str], known: Collection[str], taker: str) -> None:
    for name in given:
        if name not in known:
            from warpscript_if.errors.hints import for_option  # as few runs need it

            advice = for_option(name, known)
            raise OptionError(
                f"{name}= is not an option of {taker}{advice}", "unknown_option", name
            )


def require(name: str, value: object, kind: Kind) -> None:
    if value is not None and not kind.accepts(value):
        raise OptionError(f"{name} must be {kind.needs}, not {value!r:.200}", "bad_option", name)


def checked(options: _Options, group: type, taker: str) -> _Options:
    """Without those that are None."""
    known = declared(group)
    refuse_unknown(options, known, taker)
    for name, value in options.items():
        require(name, value, known[name].kind)
    return cast(_Options, {name: value for name, value in options.items() if value is not None})


def only(options: Mapping[str, object], *groups: type) -> Any:
    """Those of some groups."""
    return {name: value for name, value in options.items() if name in declared(*groups)}


def checked_separator(separator: str) -> str:
    """For the fields of a table as text."""
    separator = str(SEPARATOR.parse(separator))
    require("separator", separator, one_of(*kinds.SEPARATORS))
    return separator


def takes(group: type) -> Callable[[_Function], _Function]:
    """Shows a function's `**options` to help() and to completion, as `Unpack` does to mypy.

    The signature is text, as `inspect` takes longer to import than many scripts do to run.
    """

    def describe(function: Any) -> Any:
        code, options = function.__code__, declared(group)
        names, defaults = code.co_varnames[: code.co_argcount], function.__defaults__ or ()
        required = len(names) - len(defaults)
        words = [*names[:required], *map("{}={!r}".format, names[required:], defaults)]
        has_varargs = code.co_flags & 4
        words.append("*" + code.co_varnames[code.co_argcount] * bool(has_varargs))
        words += (f"{name}=None" for name in options if name not in names)
        function.__text_signature__ = f"({', '.join(words)})"
        indent = "    " * (function.__qualname__.count(".") + 1)
        lines = (
            f"- {name}: {each.help}. It is {each.kind.needs}." for name, each in options.items()
        )
        listing = "".join(f"\n{indent}{line}" for line in ("Options:", *lines))
        function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n{listing}"
        return function

    return describe
