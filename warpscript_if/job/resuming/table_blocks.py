"""Blocks of CSV and JSON Lines, whose columns and types are those of the first rows."""

from __future__ import annotations

import re
import struct
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from warpscript_if import _core
from warpscript_if._io.splits import UNLIMITED
from warpscript_if._io.storage import File
from warpscript_if._io.streams import CHUNK_SIZE, naming
from warpscript_if._io.versions import FilePath, Version, partition_of, sample_of, version_of
from warpscript_if.errors import InputError
from warpscript_if.formats.tabular.file_sets import check_start, is_fixed_zone
from warpscript_if.formats.tabular.layouts import (
    CellType,
    Column,
    Head,
    Layout,
    Notation,
    OtherKeys,
    Passage,
    Syntax,
)
from warpscript_if.formats.tabular.surveys import ENVIRONMENT, Findings, Outline, Part
from warpscript_if.formats.tabular.tables import cut_at
from warpscript_if.formats.tabular.text_tables import TextTableInputFormat
from warpscript_if.formats.tabular.texts import SAMPLE_SIZE, Sample
from warpscript_if.job.resuming.blocks import (
    Block,
    Bulk,
    Cutter,
    Selection,
    after_last_line,
    only_source,
    stream_of,
)
from warpscript_if.job.resuming.taken import Content, Taken
from warpscript_if.tables.kept_types import TimeParts, TimeType

_LONGEST_OPEN_QUOTE = 16 << 20  # after which it is taken for a stray one
_KEPT = {
    CellType.LONG: "int64",
    CellType.DOUBLE: "double",
    CellType.BOOLEAN: "bool",
    CellType.STRING: "string",
}
_THREE_WORDS = struct.Struct("<3q")  # a Stretch, or a Part
_SPELLING = ("type", "decimal", "order", "pattern")


def _before_open_quote(data: bytes, syntax: Syntax) -> int:
    """Where the row of CSV starts whose quoted field is not closed, if the last is such."""
    inside = rb'[^"\\]*(?:(?:""|\\.)[^"\\]*)*' if syntax.has_backslashes else rb'[^"]*(?:""[^"]*)*'
    before = rb"(?<![^%b\r\n])%b" % (re.escape(syntax.separator.encode()), b" *" * syntax.is_padded)
    row = end = 0
    for field in re.finditer(rb'(?s)%b"%b("?)' % (before, inside), data):
        row = max(row, *(data.rfind(each, end, field.start()) + 1 for each in (b"\n", b"\r")))
        if not field[1]:
            return row
        end = field.end()
    return len(data)


def _may_repeat_hours(layout: Layout) -> bool:
    has_times = any(column.type == CellType.TIMESTAMP for column in layout.columns)
    return has_times and not is_fixed_zone(layout.zone)


def _survey(
    data: bytes, offset: int, line: int, layout: Layout, part_size: int = UNLIMITED
) -> Findings:
    passage = Passage(stream_of(data, offset), layout, line, UNLIMITED)
    return Findings(*_core.survey_text_table(ENVIRONMENT, passage, part_size, False))


def _with_repeated_hours(
    layout: Layout, data: bytes, offset: int, first_row: int
) -> tuple[Layout, int]:
    """And how many of the bytes are not in an hour that later rows may go on with."""
    columns, size = list(layout.columns), len(data)
    for index, column in enumerate(columns if _may_repeat_hours(layout) else ()):
        if column.type != CellType.TIMESTAMP:
            continue
        alone = layout._replace(columns=(column,), other_keys=OtherKeys.IGNORED)
        passage = Passage(stream_of(data, offset), alone, 0, UNLIMITED)
        found, open_row = _core.find_repeated_hours(ENVIRONMENT, passage)
        stretches = (
            _THREE_WORDS.pack(first_row + start, first_row + end, is_second)
            for start, end, is_second in _THREE_WORDS.iter_unpack(found)
        )
        columns[index] = column._replace(stretches=b"".join(stretches))
        if open_row >= 0:
            rows = _survey(data, offset, 0, alone, part_size=1).parts
            size = min(
                size, _THREE_WORDS.unpack_from(rows, open_row * _THREE_WORDS.size)[0] - offset
            )
    return layout._replace(columns=tuple(columns)), size


def _whole_lines_of(content: Content) -> File:
    """The file without a line that is still being written."""
    file, version = content.file, version_of(content.file.path)
    if content.codec or not version or not version.host:
        return file
    start = max(file.size - SAMPLE_SIZE, 0)
    size = start + after_last_line(content.read(start, SAMPLE_SIZE))
    sample = sample_of(lambda count, offset: content.read(offset, count), size)
    shorter = Version(size, version.stamp, sample, version.host, version.inode)
    shorter.end = size
    path = FilePath(content.path, shorter)
    path.folders = partition_of(file.path)
    return File(path, size)


class TableCutter(Cutter):
    """`fixed` has the table's names, and the spelling of each column that has been read."""

    def __init__(self, source: TextTableInputFormat, fixed: dict[str, Any]) -> None:
        self._format, self._fixed = source, fixed
        self._examples: Sequence[tuple[Content, bool]] = ()
        self._surveyor: TextTableInputFormat | None = None
        self._outlines: Mapping[str, Outline] = {}
        """Of the examples, if they have been surveyed for their types."""

    def _format_for(self, files: Sequence[File]) -> TextTableInputFormat:
        source = type(self._format)(self._format.conf, files, self._format.options)
        source.spread = self._format.spread
        return source

    def learn_from(self, examples: Sequence[tuple[Content, bool]]) -> None:
        self._examples, self._surveyor, self._outlines = examples, None, {}

    def select(self, selection: Selection) -> None:
        super().select(selection)
        if (names := self.names()) is not None:
            self.columns(names if selection.used is None else selection.used)

    def _survey_examples(self) -> TextTableInputFormat | None:
        if not self._surveyor:
            files = [
                content.file if is_closed else _whole_lines_of(content)
                for content, is_closed in self._examples
                if self._has_rows(content, is_closed)
            ]
            self._surveyor = self._format_for(files) if files else None
        return self._surveyor

    def _has_rows(self, content: Content, is_closed: bool) -> bool:
        data = content.read(0, SAMPLE_SIZE)
        if len(data) == SAMPLE_SIZE:
            return True
        with naming(content.path):
            return bool(self._head(data if is_closed else data[: after_last_line(data)], is_closed))

    def _head(self, data: bytes, is_whole: bool) -> Head | None:
        check_start(data)
        head = self._format_for([]).head_in(
            Sample(data[: 16 * SAMPLE_SIZE], is_whole and len(data) <= 16 * SAMPLE_SIZE)
        )
        if head and head.syntax.notation not in (Notation.CSV, Notation.JSON_LINES):
            raise InputError("JSON cannot be resumed or followed unless each object is one line")
        return head

    def names(self) -> list[str] | None:
        """None until there has been a row."""
        if "names" not in self._fixed and (source := self._survey_examples()):
            self._fixed["names"] = list(source.column_names())
        if "names" not in self._fixed:
            return None
        return list(
            self._format.columns or dict.fromkeys([*self._fixed["names"], *self._format.types])
        )

    def columns(self, names: Sequence[str]) -> list[Column] | None:
        """None until there has been a row."""
        spellings = self._fixed.setdefault("columns", {})
        given = self._format.types
        unknown = [
            name
            for name in names
            if name not in spellings or given.get(name, spellings[name][0]) != spellings[name][0]
        ]
        if unknown:
            if not (source := self._survey_examples()):
                return None
            for column in (source := source.select(unknown)).typed_columns():
                spellings[column.name] = [getattr(column, field) for field in _SPELLING]
            self._outlines = source.outlines()
        return [
            Column(name, is_type_given=name in given)._replace(
                **dict(zip(_SPELLING, spellings[name], strict=True))
            )
            for name in names
        ]

    def kept_types(self, names: Sequence[str]) -> dict[str, Any]:
        """As TextTableInputFormat's, from the first rows that went out."""
        columns, kept = self.columns(names) or (), self._fixed.setdefault("times", {})
        times = [column.name for column in columns if column.type == CellType.TIMESTAMP]
        if (new := [name for name in times if name not in kept]) and (
            source := self._survey_examples()
        ):
            found = source.select(new).kept_types()
            kept |= {
                name: (each.parts.name.lower(), each.zone)
                for name, each in found.items()
                if isinstance(each, TimeType)
            }
        plain = {column.name: _KEPT[column.type] for column in columns if column.type in _KEPT}
        spelled = ((name, kept.get(name, ("instant", "UTC"))) for name in times)
        return plain | {
            name: TimeType(TimeParts[parts.upper()], zone) for name, (parts, zone) in spelled
        }

    def _layout(self, content: Content, head: Head) -> Layout:
        used, spare, passes_rows = self.selection
        names = self.names() or []
        wants_all = (used is None or passes_rows) and not self._format.columns
        if wants_all and (new := [name for name in head.names if name and name not in names]):
            raise InputError(
                f"the column {new[0]!r} was not there when the job started: give columns= to "
                "leave it out, or types= to add it"
            )
        columns = self.columns(names if used is None else used)
        assert columns is not None
        columns += [Column(name, type=CellType.SPARE) for name in spare]
        layout = self._format.layout._replace(
            syntax=head.syntax,
            columns=head.placed(columns),
            other_keys=OtherKeys.REFUSED if wants_all else OtherKeys.IGNORED,
        )
        if not partition_of(path := content.file.path):
            return layout
        return self._format_for([content.file]).with_folders(layout, path)

    def _whole_rows(
        self, rows: bytes, offset: int, line: int, syntax: Syntax, is_last: bool
    ) -> tuple[bytes, Syntax, Findings]:
        def survey(rows: bytes, syntax: Syntax) -> Findings:
            return _survey(rows, offset, line, self._format.layout._replace(syntax=syntax))

        findings = survey(rows, syntax)
        if findings.suspects_backslashes and syntax.width:
            other = survey(rows, escaped := syntax._replace(has_backslashes=True))
            if other.bad_rows < findings.bad_rows:
                findings, syntax = other, escaped
        if findings.bad_rows and syntax.width and not is_last:
            end = _before_open_quote(rows, syntax)
            if 0 < len(rows) - end < _LONGEST_OPEN_QUOTE:
                return rows[:end], syntax, survey(rows[:end], syntax)
        return rows, syntax, findings

    def _head_after(self, taken: Taken, data: bytes, is_last: bool) -> Head | None:
        """Its offset is in `data`, which comes next."""
        if not taken.head:
            return self._head(data, is_last)
        syntax, names = taken.head
        return Head(Syntax(*syntax), 0, taken.line, tuple(names))

    def _outline(self, content: Content, syntax: Syntax, start: Part) -> Outline:
        outline = self._outlines.get(content.path)
        if outline and outline.start == start:
            return outline
        layout = self._format.layout._replace(syntax=syntax)
        return self._format.outline_from(_whole_lines_of(content), layout, start)

    def bulk(self, content: Content, taken: Taken, is_closed: bool, size: int) -> Bulk | None:
        data = content.read(taken.offset, CHUNK_SIZE)
        with naming(content.path):
            head = self._head_after(taken, data := data[: after_last_line(data)], False)
        if not head or not (marked := taken.after(data, head.offset)).has_marks:
            return None
        with naming(content.path):
            layout = self._layout(content, head)
        if _may_repeat_hours(layout):
            return None
        outline = self._outline(
            content, head.syntax, Part(taken.offset + head.offset, 0, head.line)
        )
        may_be_open = outline.bad_rows and not is_closed
        last = min(outline.end.offset, content.file.size) - _LONGEST_OPEN_QUOTE * bool(may_be_open)
        edges = [
            part._replace(row=taken.rows + part.row) for part in outline.parts if part.offset < last
        ]
        if len(edges) < 2 or edges[-1].offset < SAMPLE_SIZE:
            return None
        syntax, (used, spare, _) = outline.whole.layout.syntax, self.selection
        source = self._format if used is None else self._format.select(used, spare)
        read = partial(source.open_parts, outline.whole.file, layout._replace(syntax=syntax))
        cuts = cut_at(outline.whole.file, offsets := [each.offset for each in edges[:-1]], size)
        places = [*(bisect_left(offsets, split.start) for split in cuts), len(offsets)]
        return Bulk(
            [
                (partial(read, edges[low : high + 1]), edges[high].offset)
                for low, high in pairwise(places)
            ],
            marked._replace(rows=edges[-1].row, line=edges[-1].line, head=(syntax, head.names)),
        )

    def block(self, content: Content, taken: Taken, data: bytes, is_last: bool) -> Block | None:
        data = data if is_last else data[: after_last_line(data)]
        if not (head := self._head_after(taken, data, is_last)):
            return None
        offset = taken.offset + head.offset
        rows, syntax, findings = self._whole_rows(
            data[head.offset :], offset, head.line, head.syntax, is_last
        )
        if not rows:
            return None
        layout = self._layout(content, head._replace(syntax=syntax))
        layout, size = _with_repeated_hours(layout, rows, offset, taken.rows)
        if size < len(rows) and not is_last:
            return self.block(content, taken, data[: head.offset + size], False)
        passage = Passage(stream_of(rows, offset), layout, head.line, UNLIMITED)
        _, count, line = findings.end
        after = taken.after(data[: head.offset + len(rows)], head.offset)
        opener = partial(
            _core.open_text_table, passage, taken.rows, self.selection.used is not None
        )
        return Block(
            partial(only_source, opener, content.path),
            after._replace(rows=taken.rows + count, line=line, head=(syntax, head.names)),
            len(rows),
        )
