"""Lines of text."""

from __future__ import annotations

import os

from warpscript_if import _core
from warpscript_if._threads import Control
from warpscript_if.errors import InputError
from warpscript_if.formats.files import UNLIMITED, FileInputFormat, FileSplit
from warpscript_if.script import Sources

_DELIMITER = "textinputformat.record.delimiter"
_LOOK_BEHIND = 4096


class TextInputFormat(FileInputFormat):
    """The key is a line's byte offset, and the value its text."""

    def open_sources(self, split: FileSplit, control: Control) -> Sources:
        if self.conf.get(_DELIMITER) == "":
            raise InputError(f"{_DELIMITER} must not be empty")
        delimiter = self.conf.get(_DELIMITER, "").encode()
        skip_from_size = self.conf.integer(
            "mapreduce.input.linerecordreader.line.maxlength", UNLIMITED
        )
        end = split.end
        with self.storage.open(split.path, control) as opened:
            file = opened.fileno()
            offset = _outside_delimiters(file, split.start, delimiter)
            if offset:
                os.lseek(file, offset, os.SEEK_SET)
            lines = _core.open_lines(
                file, offset, split.start, end, delimiter, skip_from_size, self.strict
            )
            yield lines, split.path


def _outside_delimiters(file: int, offset: int, delimiter: bytes) -> int:
    """The nearest offset, at or before the given one, that no occurrence of the delimiter spans.

    A search from there finds what a search from the start of the file would, even for a delimiter
    such as `||`, whose occurrences can overlap.
    """
    reach = len(delimiter) - 1
    while offset > 0 and reach > 0:
        base = max(offset - reach - _LOOK_BEHIND, 0)
        window = os.pread(file, offset + reach - base, base)
        while offset - base >= reach or base == 0:
            found = window.find(delimiter, max(offset - base - reach, 0), offset - base + reach)
            if found < 0:
                return offset
            offset = base + found
    return offset
