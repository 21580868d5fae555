"""WarpScript, Warp 10's time-series language, over any stream of records, with no JVM."""

from warpscript_if._core import Opaque
from warpscript_if._values import ReadOnlyMap, ReadOnlySet, VList
from warpscript_if.errors import ConversionError, InputError, UnknownFunctionError, WarpScriptError
from warpscript_if.library import function
from warpscript_if.series import GTS, Encoder
from warpscript_if.stack import Stack, run

__version__ = "0.1.0"

__all__ = [
    "GTS",
    "ConversionError",
    "Encoder",
    "InputError",
    "Opaque",
    "ReadOnlyMap",
    "ReadOnlySet",
    "Stack",
    "UnknownFunctionError",
    "VList",
    "WarpScriptError",
    "function",
    "run",
]
