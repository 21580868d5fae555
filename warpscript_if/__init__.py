"""WarpScript, Warp 10's time-series language, over any stream of records, with no JVM."""

from importlib import import_module
from typing import Any

from warpscript_if import writables
from warpscript_if._core import Opaque
from warpscript_if._values import ReadOnlyMap, ReadOnlySet, VList
from warpscript_if.checking import check
from warpscript_if.errors import (
    ConversionError,
    InputError,
    SplitError,
    UnknownFunctionError,
    WarpScriptError,
)
from warpscript_if.formats import FileSplit, InputFormat, WarpScriptInputFormat, input_format
from warpscript_if.formats.mapred import MapredInputFormat
from warpscript_if.jobs import read, read_table, wrap
from warpscript_if.library import function, functions
from warpscript_if.records import Records
from warpscript_if.script import Job
from warpscript_if.series import GTS, Encoder
from warpscript_if.stack import Stack, run
from warpscript_if.store import Store
from warpscript_if.verifying import verify_splits

__version__ = "0.1.0"

__all__ = [
    "GTS",
    "ConversionError",
    "Encoder",
    "FileSplit",
    "InputError",
    "InputFormat",
    "Job",
    "MapredInputFormat",
    "Opaque",
    "ReadOnlyMap",
    "ReadOnlySet",
    "Records",
    "SplitError",
    "Stack",
    "Store",
    "UnknownFunctionError",
    "VList",
    "WarpScriptError",
    "WarpScriptInputFormat",
    "check",
    "function",
    "functions",
    "input_format",
    "read",
    "read_table",
    "run",
    "verify_splits",
    "wrap",
    "writables",
]

_IMPORTED_ON_USE = {"pig", "schema", "spark", "streaming"}
_FUNCTIONS_IMPORTED_ON_USE = {
    "plot": "notebook.plots",
    "profile": "profiling",
    "to_arrow": "tables.from_series",
    "to_numpy": "tables.from_series",
    "to_pandas": "tables.from_series",
    "to_polars": "tables.from_series",
    "to_series": "tables.to_series",
    "trace": "tracing",
}


def __getattr__(name: str) -> Any:
    if name in _IMPORTED_ON_USE:
        return import_module(f"{__name__}.{name}")
    if name not in _FUNCTIONS_IMPORTED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_FUNCTIONS_IMPORTED_ON_USE[name]}"), name)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext warpscript_if` calls."""
    from warpscript_if.notebook.magics import register

    register(shell)
