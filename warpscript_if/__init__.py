"""WarpScript, Warp 10's time-series language, over any stream of records, with no JVM."""

# Each name is imported when it is first used, so that a short script starts quickly. Type checkers
# read __init__.pyi instead.
from warpscript_if._imports import import_late

__version__ = "0.1.0"

_SUBMODULES = ["pig", "schema", "spark", "streaming", "writables"]
_NAMES = {
    "_core": ["Opaque"],
    "_display.plots": ["plot"],
    "_host.library": ["function", "functions"],
    "_io.splits": ["FileSplit"],
    "_values": ["ReadOnlyMap", "ReadOnlySet", "VList"],
    "errors": [
        "ConversionError",
        "Error",
        "InputError",
        "OptionError",
        "ServerError",
        "SplitError",
        "UnknownFunctionError",
        "WarpScriptError",
        "WriteError",
    ],
    "exploring.profiling": ["profile"],
    "exploring.tracing": ["trace"],
    "formats.base": ["InputFormat"],
    "frames.from_series": ["to_arrow", "to_numpy", "to_pandas", "to_polars"],
    "frames.to_series": ["to_series"],
    "job.checks": ["check"],
    "job.input_format": ["WarpScriptInputFormat", "input_format"],
    "job.joining": ["lookup", "union"],
    "job.mapred": ["MapredInputFormat"],
    "job.reading": ["read", "read_table", "wrap"],
    "job.records": ["Records"],
    "job.script": ["Job"],
    "job.verifying": ["verify_splits"],
    "series": ["GTS", "Encoder"],
    "stack": ["Stack", "run"],
    "store": ["Store"],
    "warp10.server": ["Warp10"],
}
_PANDAS_READERS = ("read_csv", "read_json", "read_orc", "read_parquet")
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_late(f"{__name__}.{name}")
    if name not in _HOMES:
        cure = f': use ws.read(path, format="{name[5:]}")' * (name in _PANDAS_READERS)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}{cure}")
    globals()[name] = getattr(import_late(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES, "__version__"]


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext warpscript_if` calls."""
    import_late(f"{__name__}.notebook.magics").register(shell)
