"""The files of one table of CSV or JSON: what their beginnings show, and their surveys."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control, Spread
from warpscript_if._host.services.file_signs import SIGN_SIZE, check_text_start
from warpscript_if._io.splits import UNLIMITED
from warpscript_if._io.storage import File
from warpscript_if._io.streams import naming
from warpscript_if.errors import InputError
from warpscript_if.formats.tabular.column_types import Tallies
from warpscript_if.formats.tabular.layouts import CellType, Column, Head, Layout, OtherKeys, Passage
from warpscript_if.formats.tabular.surveys import PIECE_SIZE, Outline, Piece, Surveyor, pieces_of
from warpscript_if.formats.tabular.texts import FIRST_BLOCK_SIZE, Sample, Texts

PART_SIZE = 1 << 20

_FIXED_ZONE = re.compile(r"(UTC?|GMT|Z)?([-+][\d:]+)?")
_STRICT = Environment(strict=True)


class Survey(NamedTuple):
    outlines: dict[str, Outline]
    """By path."""
    tallies: Tallies
    part_size: int


NO_SURVEY = Survey({}, Tallies(), UNLIMITED)


class _Member(NamedTuple):
    file: File
    head: Head
    can_seek: bool
    first_block: Sample | None
    """Of a pipe, which is all that can be surveyed."""


def check_start(data: bytes) -> None:
    """Fails for a file that is not text."""
    check_text_start(_STRICT, data[:SIGN_SIZE])


def is_fixed_zone(zone: str | None) -> bool:
    """Its clocks never go back."""
    return bool(_FIXED_ZONE.fullmatch(zone or ""))


class FileSet:
    """`head_in` gives None if it needs a longer sample. A file that has no head has no rows."""

    def __init__(
        self,
        files: Sequence[File],
        texts: Texts,
        layout: Layout,
        head_in: Callable[[Sample], Head | None],
    ) -> None:
        self.files, self._texts, self._layout = files, texts, layout
        self._members = list(filter(None, (self._member(file, head_in) for file in files)))
        self.paths = {file.path for file in files}
        self.heads = list(dict.fromkeys(member.head for member in self._members))
        """Those that differ."""
        self.has_pipe = any(member.first_block for member in self._members)
        self._surveys: dict[tuple[str, ...] | None, Survey] = {}

    def _member(self, file: File, head_in: Callable[[Sample], Head | None]) -> _Member | None:
        can_seek = self._texts.can_seek(file)
        with naming(file.path), closing(self._texts.samples(file, can_seek)) as samples:
            for sample in samples:
                check_start(sample.data)
                if head := head_in(sample):
                    member = _Member(file, head, can_seek, None)
                    if not self._texts.is_pipe(file):
                        return member
                    # An object that is cut short is seen to be, but not a row of CSV.
                    block = sample.whole_lines() if head.syntax.width else sample
                    member = member._replace(first_block=block)
                    if sample.is_whole or self._has_row(member):
                        return member
                elif sample.is_whole:
                    return None
            raise InputError("its first row does not end within the limit of 256 MiB")

    def _has_row(self, pipe: _Member) -> bool:
        """A lone bad one may only be unfinished."""
        [outline], _ = Surveyor(self._texts, UNLIMITED, Spread()).survey(self._wholes([pipe], []))
        return outline.end.row > min(outline.bad_rows, 1)

    def _wholes(
        self,
        members: Sequence[_Member],
        columns: Sequence[Column],
        other_keys: OtherKeys = OtherKeys.IGNORED,
    ) -> list[Piece]:
        layouts = {
            key: self._layout._replace(
                syntax=head.syntax, columns=head.placed(columns), other_keys=other_keys
            )
            for key, head in {id(member.head): member.head for member in members}.items()
        }
        return [
            Piece(file, layouts[id(head)], head.offset, UNLIMITED, head.line, can_seek, first_block)
            for file, head, can_seek, first_block in members
        ]

    def _untyped(self, names: Sequence[str]) -> list[Column]:
        return [Column(name, pattern=self._layout.pattern) for name in names]

    def survey(
        self, names: Sequence[str] | None, spread: Spread, part_size: int = UNLIMITED
    ) -> Survey:
        """Of these columns, or with None of every key."""
        key, part_size = None if names is None else tuple(names), min(part_size, PART_SIZE)
        for earlier in (self._surveys.get(key), self._surveys.get(None)):
            if earlier and earlier.part_size <= part_size:
                return earlier
        other_keys = OtherKeys.ADDED if names is None else OtherKeys.IGNORED
        wholes = self._wholes(self._members, self._untyped(names or ()), other_keys)
        if key == ():  # which leaves nothing to learn from the rest of a file that cannot be cut
            wholes = [each if each.can_seek else _first_block_of(each) for each in wholes]
        outlines, tallies = Surveyor(self._texts, part_size, spread).survey(wholes)
        by_path = {outline.whole.file.path: outline for outline in outlines}
        self._surveys[key] = Survey(by_path, tallies, part_size)
        return self._surveys[key]

    @property
    def may_skip_survey(self) -> bool:
        """For large files that can be cut, and whose rows mean the same wherever they are."""
        return (
            not self._surveys
            and is_fixed_zone(self._layout.zone)
            and all(member.can_seek for member in self._members)
            and sum(file.size for file in self.files) > PIECE_SIZE * len(self.files)
        )

    def pieces(self, columns: Sequence[Column]) -> list[Piece]:
        return [each for whole in self._wholes(self._members, columns) for each in pieces_of(whole)]

    def glance(self, names: Sequence[str]) -> tuple[Tallies, bool]:
        """The survey of the first block of the first file, and whether that file goes on."""
        wholes = self._wholes(self._members[: bool(names)], self._untyped(names))
        surveyor = Surveyor(self._texts, UNLIMITED, Spread())
        outlines, tallies = surveyor.survey(list(map(_first_block_of, wholes)))
        return tallies, any(outline.end.offset >= outline.whole.end for outline in outlines)

    def first_rows(self, names: Sequence[str]) -> Sources:
        """Those of the same block, as LISTs of the text in these columns."""
        columns = [Column(name, type=CellType.STRING) for name in names]
        for whole in self._wholes(self._members[:1], columns):
            file, layout, start, end, line, _, sample = _first_block_of(whole)
            with naming(file.path), self._texts.stream(file, start, end, Control(), sample) as text:
                yield _core.open_text_table(Passage(text, layout, line or 0, end), 0, True), None

    def layouts(
        self, survey: Survey, columns: Sequence[Column], other_keys: OtherKeys, spread: Spread
    ) -> dict[str, Layout]:
        """What each file is read by."""
        wholes = self._wholes(self._members, columns, other_keys)
        for index, whole in enumerate(wholes):
            syntax = survey.outlines[whole.file.path].whole.layout.syntax
            if syntax.has_backslashes:
                wholes[index] = whole._replace(layout=whole.layout._replace(syntax=syntax))
        layouts = {whole.file.path: whole.layout for whole in wholes}
        if not is_fixed_zone(self._layout.zone):
            for index, column in enumerate(columns):
                if column.type is CellType.TIMESTAMP:
                    self._note_repeated_hours(layouts, wholes, index, spread)
        return layouts

    def _note_repeated_hours(
        self, layouts: dict[str, Layout], wholes: Sequence[Piece], index: int, spread: Spread
    ) -> None:
        found = Surveyor(self._texts, UNLIMITED, spread).repeated_hours(wholes, index)
        for whole, stretches in zip(wholes, found, strict=True):
            columns = list((layout := layouts[whole.file.path]).columns)
            columns[index] = columns[index]._replace(stretches=stretches)
            layouts[whole.file.path] = layout._replace(columns=tuple(columns))


def _first_block_of(whole: Piece) -> Piece:
    return whole._replace(end=whole.start + FIRST_BLOCK_SIZE)
