"""The first pass over CSV and JSON, which sees every value before a type is chosen.

A file is surveyed in pieces, on any thread or machine. A piece has to guess where its first row is,
as a line break may be inside quotes. The piece before it finds out, and a wrong guess is redone.
"""

from __future__ import annotations

import struct
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.threads import Control, Spread
from warpscript_if._io.splits import UNLIMITED, FileSplit
from warpscript_if._io.storage import File
from warpscript_if._io.streams import naming
from warpscript_if.formats.tabular.column_types import Tallies
from warpscript_if.formats.tabular.layouts import Layout, OtherKeys, Passage
from warpscript_if.formats.tabular.texts import Sample, Texts

PIECE_SIZE = 4 << 20

ENVIRONMENT = Environment()
"""Of the interpreters that C needs for errors and time zones. Their time units play no part."""
_PART = struct.Struct("<3q")
_Found = TypeVar("_Found")


class Part(NamedTuple):
    """A row that a reader can start at."""

    offset: int
    row: int
    line: int


class Piece(NamedTuple):
    file: File
    layout: Layout
    start: int
    end: int
    line: int | None
    """That of `start`, if a row is known to start there."""
    can_seek: bool
    sample: Sample | None
    """It stands in for the file."""

    @property
    def size(self) -> int:
        return min(self.end - self.start, self.file.size)


class Findings(NamedTuple):
    """The Survey of csrc/table/text/survey.h."""

    parts: bytes
    end: tuple[int, int, int]
    bad_rows: int
    suspects_backslashes: bool
    tallies: list[tuple[str, bytes, str | None]]


class Outline:
    """What the survey of one file has found."""

    def __init__(self, whole: Piece) -> None:
        self.whole = whole
        self.parts: list[Part] = []
        self.start = self.end = Part(whole.start, 0, whole.line or 0)
        self.bad_rows = 0
        self.suspects_backslashes = False

    def edges(self, split: FileSplit) -> list[Part]:
        """The parts that start in a split, and what follows the last."""
        if not self.whole.can_seek:
            return [self.start, Part(UNLIMITED, 0, 0)]
        parts = self.parts
        first, last = bisect_left(parts, (split.start,)), bisect_left(parts, (split.end,))
        return [*parts[first:last], parts[last] if last < len(parts) else self.end]

    def fits(self, findings: Findings) -> bool:
        return bool(findings.parts) and _PART.unpack_from(findings.parts)[0] == self.end.offset

    def extend(self, findings: Findings, has_guessed: bool) -> None:
        rows = self.end.row
        lines = self.end.line - _PART.unpack_from(findings.parts)[2] if has_guessed else 0
        for offset, row, line in _PART.iter_unpack(findings.parts):
            self.parts.append(Part(offset, rows + row, lines + line))
        offset, row, line = findings.end
        self.end = Part(offset, rows + row, lines + line)
        self.bad_rows += findings.bad_rows
        self.suspects_backslashes |= findings.suspects_backslashes


def pieces_of(whole: Piece) -> list[Piece]:
    """The first row of each will start a Part."""
    size = min(whole.file.size, whole.end)
    if not whole.can_seek or size <= whole.start + PIECE_SIZE:
        return [whole]
    first, *others = (
        whole._replace(start=start, end=min(start + PIECE_SIZE, size), line=None)
        for start in range(whole.start, size, PIECE_SIZE)
    )
    return [first._replace(line=whole.line), *others]


def _packs(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Small files share a task."""
    packs: list[list[Piece]] = []
    room = 0
    for piece in pieces:
        if room <= 0:
            packs.append([])
            room = PIECE_SIZE // 2
        packs[-1].append(piece)
        room -= piece.size
    return packs


def _survey_piece(texts: Texts, part_size: int, piece: Piece, control: Control) -> Findings:
    file, layout, start, end, line, _, sample = piece
    guesses = line is None
    with naming(file.path), texts.stream(file, start - guesses, end, control, sample) as stream:
        passage = Passage(stream, layout, line or 0, end)
        return Findings(*_core.survey_text_table(ENVIRONMENT, passage, part_size, guesses))


def _search_piece(texts: Texts, index: int, whole: Piece, control: Control) -> bytes:
    file, layout, start, end, _, _, sample = whole
    layout = layout._replace(columns=(layout.columns[index],), other_keys=OtherKeys.IGNORED)
    with naming(file.path), texts.stream(file, start, end, control, sample) as stream:
        return _core.find_repeated_hours(ENVIRONMENT, Passage(stream, layout, 0, end))[0]


def _on_each(
    work: Callable[[Piece, Control], _Found], pack: list[Piece], control: Control
) -> list[_Found]:
    return [work(piece, control) for piece in pack]


class Surveyor(NamedTuple):
    texts: Texts
    part_size: int
    spread: Spread

    def _spread(
        self, work: Callable[[Piece, Control], _Found], pieces: Iterable[Piece]
    ) -> Iterator[_Found]:
        packs = _packs(pieces)
        # Small files in memory are mostly work for Python, which threads would only contend for.
        are_small = all(self.texts.holds(piece.file) for pack in packs for piece in pack)
        spread = Spread(1) if are_small else self.spread
        return chain.from_iterable(spread(partial(_on_each, work), packs))

    def _outlines(self, wholes: Sequence[Piece]) -> Iterator[tuple[Outline, Tallies]]:
        survey = partial(_survey_piece, self.texts, self.part_size)
        cut = [pieces_of(whole) for whole in wholes]
        found = self._spread(survey, chain.from_iterable(cut))
        for whole, pieces in zip(wholes, cut, strict=True):
            outline, tallies = Outline(whole), Tallies()
            for piece in pieces:
                findings, has_guessed = next(found), piece.line is None
                if has_guessed and not outline.fits(findings):
                    offset, _, line = outline.end
                    if offset >= piece.end:
                        continue  # it lies inside one row
                    findings = survey(piece._replace(start=offset, line=line), Control())
                    has_guessed = False
                outline.extend(findings, has_guessed)
                tallies.add(findings.tallies)
            yield outline, tallies

    def survey(self, wholes: Sequence[Piece]) -> tuple[list[Outline], Tallies]:
        """A file of CSV escapes its quotes with backslashes if that leaves it fewer bad rows."""
        outlines, total = [], Tallies()
        for outline, tallies in self._outlines(wholes):
            if outline.suspects_backslashes and outline.whole.layout.syntax.width:
                [other] = self._outlines([_with_backslashes(outline.whole)])
                outline, tallies = (
                    other if other[0].bad_rows < outline.bad_rows else (outline, tallies)
                )
            outlines.append(outline)
            total.merge(tallies)
        return outlines, total

    def repeated_hours(self, wholes: Sequence[Piece], column: int) -> Iterator[bytes]:
        """See csrc/table/text/repeated_hours.h."""
        return self._spread(partial(_search_piece, self.texts, column), wholes)


def _with_backslashes(whole: Piece) -> Piece:
    syntax = whole.layout.syntax._replace(has_backslashes=True)
    return whole._replace(layout=whole.layout._replace(syntax=syntax))
