"""CSV, as programs and spreadsheets write it."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._extras import require
from warpscript_if.errors import InputError
from warpscript_if.formats.csv_types import TYPES, Spelling, pa, pc, type_with
from warpscript_if.formats.tables import Outline, Part
from warpscript_if.formats.text_tables import Block, TextTableInputFormat
from warpscript_if.job.options import checked_separator
from warpscript_if.tables.frames import chosen_columns
from warpscript_if.tables.layout import checked_names

_USUAL_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_DEFUSED_FORMULA = r"^'('*[=+\-@\t\r])"
_TITLE_HINT = "if a title comes before the header, give skip_lines= or --skip-lines"


class _Header(NamedTuple):
    names: list[str]
    """Empty for a column that has none."""
    offset: int
    """Of the block whose first row it is, or -1."""


class CsvInputFormat(TextTableInputFormat):
    """The first row names the columns, unless `names` does.

    With `header=True` the first row is a header even so, and even if it holds numbers. `types` maps
    names to "long", "double", "boolean", "timestamp" or "string"; other columns are inferred.
    """

    def __init__(
        self,
        *args: Any,
        separator: str | None = None,
        decimal: str = ".",
        thousands: str | None = None,
        names: Sequence[str] | None = None,
        header: bool | None = None,
        types: Mapping[str, str] | None = None,
        escape_formulas: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        if header is False and names is None:
            raise InputError("a file with no header needs names= or --names for its columns")
        self._types = dict(types or {})
        if unknown := [name for name in self._types.values() if name not in (*TYPES, "string")]:
            raise InputError(f"the type {unknown[0]!r} is not one of {[*TYPES, 'string']}")
        self._separator = checked_separator(separator or ",")
        self._is_separator_given = separator is not None
        self._spelling = Spelling(decimal, thousands)
        self._names = None if names is None else checked_names(names)
        self._has_header = header
        self._escape_formulas = escape_formulas
        self._headers: dict[str, _Header] = {}
        self._traits = defaultdict[str, set[str]](set)

    def records_end(self, text: bytes) -> int:
        return _core.csv_records_end(text, self._separator.encode())

    def _first_row(self, block: Block) -> list[str] | None:
        lines = io.TextIOWrapper(io.BytesIO(block.data), "utf-8", newline="")
        try:
            rows = (
                [cell.strip() for cell in row]
                for row in csv.reader(lines, delimiter=self._separator)
            )
            return next(filter(any, rows), None)
        except csv.Error as error:
            raise InputError(f"cannot read the header: {error}") from None

    def _header_in(self, block: Block) -> _Header | None:
        if self._names and not self._has_header:
            return _Header(self._names, -1)
        if (row := self._first_row(block)) is None:
            return None
        self._check_separator(row[0] if len(row) == 1 else "")
        if self._has_header is None and any(map(_NUMBER.fullmatch, row)):
            raise InputError(
                f"the first row, {row!r:.200}, holds numbers: give names= or --names if the file "
                "has no header, and header=True or --header if this is one"
            )
        if self._escape_formulas:
            row = [re.sub(_DEFUSED_FORMULA, r"\1", name) for name in row]
        if len(row) > 1 and not row[0] and all(row[1:]) and "index" not in row:
            row[0] = "index"  # as pandas and R leave it
        return _Header(self._names or row, block.offset)

    def _check_separator(self, lone_name: str) -> None:
        if re.fullmatch("sep=.?", lone_name):
            raise InputError(
                f"the first line is {lone_name!r}: give that separator=, and skip_lines=1 "
                "(--separator, --skip-lines 1)"
            )
        if not self._is_separator_given and (
            others := [mark for mark in _USUAL_SEPARATORS if mark in lone_name]
        ):
            raise InputError(
                f"the header is {lone_name!r:.200}: "
                f"give separator={others[0]!r} or --separator {others[0]!r}"
            )

    def _texts(self, block: Block, header: _Header) -> Any:
        """A table of strings, without the header and empty rows. Only a quoted field can be ""."""
        arrow_csv, names = require("pyarrow.csv", "arrow"), list(map(str, range(len(header.names))))
        ragged = []

        def on_ragged(row: Any) -> str:
            if not row.text.replace(self._separator, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(block.data),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(block.data) + 1, column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged,
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            raise _ragged_error(ragged[0], block, header) from None
        if all(column.null_count for column in table.columns):
            table = table.filter(reduce(pc.or_, map(pc.is_valid, table.columns)))
        return table[1:] if block.offset == header.offset else table

    def _note(self, name: str, texts: Any) -> None:
        if not name and pc.any(pc.not_equal(texts, "")).as_py():
            raise InputError(
                f"a column has values but no name: {_TITLE_HINT}, or else names= and "
                "header=True (--names, --header)"
            )
        is_wanted = name and name not in self._types and name in (self.columns or [name])
        if is_wanted and "string" not in self._traits[name]:
            self._traits[name] |= self._spelling.traits_of(texts, name, self._traits[name])

    def survey(self, path: str, blocks: Iterator[Block]) -> Outline:
        header, parts = None, []
        for block in blocks:
            if header := header or self._header_in(block):
                table = self._texts(block, header)
                for name, texts in zip(header.names, table.columns, strict=True):
                    self._note(name, texts)
                parts.append(Part(block.offset, table.num_rows))
        if header is None:
            return Outline([], [])
        self._headers[path] = header
        chosen_columns(header.names, list(self._types), path)
        return Outline(list(filter(None, header.names)), parts)

    def _converted(self, name: str, texts: Any) -> Any:
        type_name = self._types.get(name) or type_with(self._traits[name])
        if type_name != "string":
            return self._spelling.convert(texts, type_name, name)
        if self._escape_formulas and pc.any(pc.starts_with(texts, "'")).as_py():
            return pc.replace_substring_regex(texts, _DEFUSED_FORMULA, r"\1")
        return texts

    def parse(self, path: str, block: Block, names: list[str]) -> list[Any]:
        header = self._headers[path]
        texts = dict(zip(header.names, self._texts(block, header).columns, strict=True))
        return list(
            pa.table({name: self._converted(name, texts[name]) for name in names}).to_batches()
        )


def _ragged_error(row: Any, block: Block, header: _Header) -> InputError:
    found = re.search(rb"(?<![^\r\n])%s[\r\n]" % re.escape(row.text.encode()), block.data)
    place = f"at offset {block.offset + found.start()}" if found else f"after offset {block.offset}"
    return InputError(
        f"the row {place} has {row.actual_columns} fields, but the columns are "
        f"{header.names!r:.200}: {row.text!r:.200}; check separator= or --separator, "
        f"and {_TITLE_HINT}"
    )
