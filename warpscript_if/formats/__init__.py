"""InputFormats: what a job reads, cut into splits."""

from warpscript_if.formats.base import InputFormat
from warpscript_if.formats.files import FileSplit
from warpscript_if.formats.registry import input_format
from warpscript_if.formats.warpscript import WarpScriptInputFormat

__all__ = ["FileSplit", "InputFormat", "WarpScriptInputFormat", "input_format"]
