"""What CSV and JSON share: the files are surveyed to choose the types, and then read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date
from functools import partial
from itertools import pairwise
from threading import Lock
from typing import Any, ClassVar, NamedTuple
from urllib.parse import unquote

from warpscript_if import _core
from warpscript_if._engine.options import ReadOptions, TextTableOptions
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control, Spread
from warpscript_if._engine.trials import Trial
from warpscript_if._io.splits import UNLIMITED, FileSplit
from warpscript_if._io.storage import File, url_root
from warpscript_if._io.streams import naming
from warpscript_if._io.versions import partition_of
from warpscript_if.errors import InputError
from warpscript_if.formats.tabular.column_types import Tallies, is_settled, spelled_as_times
from warpscript_if.formats.tabular.file_sets import NO_SURVEY, PART_SIZE, FileSet, Survey
from warpscript_if.formats.tabular.layouts import CellType, Column, Head, Layout, OtherKeys, Passage
from warpscript_if.formats.tabular.reading_ahead import read_ahead
from warpscript_if.formats.tabular.surveys import Outline, Part, Piece, Surveyor
from warpscript_if.formats.tabular.tables import TableInputFormat, cut_at, subject_of
from warpscript_if.formats.tabular.texts import Sample, Texts
from warpscript_if.formats.tabular.written_times import first_texts, has_clocks, time_type
from warpscript_if.tables.kept_types import TimeParts, TimeType

_TYPES = {
    name: CellType[name.upper()] for name in ("long", "double", "boolean", "timestamp", "string")
}
_KEPT = {"long": "int64", "double": "double", "boolean": "bool", "string": "string"}
_CHECKED_AT_A_TIME = 4 << 20
_SPELLED = (CellType.LONG, CellType.DOUBLE, CellType.TIMESTAMP)
_READ_AS_TEXT = (CellType.STRING, CellType.TIMESTAMP)


class _Glance(NamedTuple):
    """What the first block shows."""

    tallies: dict[str, Tallies]
    """For each column that is used."""
    unsettled: list[str]
    """Their types need a survey."""
    spare: list[Column]


class _Plan(NamedTuple):
    """All that reading needs."""

    file_set: FileSet
    selected: Sequence[str] | None
    survey: Survey
    columns: list[Column]
    layouts: dict[str, Layout]


class TextTableInputFormat(TableInputFormat):
    own_options = (TextTableOptions,)
    may_settle_early: ClassVar[bool] = False
    """The first block can be enough to choose a type by."""

    def configure(self, options: ReadOptions) -> None:
        super().configure(options)
        self._texts = Texts(self.storage, options.get("encoding") or "utf-8", self.strict)
        self.skip_lines, date_format = options.get("skip_lines"), options.get("date_format")
        self._patterns = dict(date_format) if isinstance(date_format, Mapping) else {}
        self.types = dict.fromkeys(self._patterns, CellType.TIMESTAMP)
        for column, name in (options.get("types") or {}).items():
            if name not in _TYPES:
                raise InputError(f"the type {name!r} is not one of {list(_TYPES)}")
            self.types[column] = _TYPES[name]
        self.layout = Layout(
            strict=self.strict,
            null_values=tuple(str(value).strip() for value in options.get("null_values") or ()),
            zone=options.get("timezone"),
            pattern=None if isinstance(date_format, Mapping) else date_format,
        )
        """What all files share."""
        self._latest_files: FileSet | None = None
        self._latest_plan: _Plan | None = None

    def head_in(self, sample: Sample) -> Head | None:
        """None if it needs a longer sample, or the file has no rows."""
        raise NotImplementedError

    def check_names(self, file_set: FileSet, used: Sequence[str], survey: Survey) -> None:
        """Fails unless the table has each column that is used, or that an option names."""
        raise NotImplementedError

    def typed(self, name: str, tallies: Tallies, file_set: FileSet) -> Column:
        """With its type, and the marks of its numbers."""
        raise NotImplementedError

    def file_set(self, files: Sequence[File]) -> FileSet:
        if not self._latest_files or self._latest_files.files != files:
            self._latest_files = FileSet(files, self._texts, self.layout, self.head_in)
        return self._latest_files

    def _column(self, name: str, tallies: Tallies, file_set: FileSet) -> Column:
        column = self.typed(name, tallies, file_set)._replace(is_type_given=name in self.types)
        is_untyped = name in self.partitions.columns and name not in self.types
        if is_untyped and name not in tallies.names():
            return column._replace(type=_TYPES[self.partitions.columns[name].type])
        if name in self._patterns:
            return column._replace(pattern=self._patterns[name])
        if column.type is CellType.TIMESTAMP:
            return spelled_as_times(column, tallies, self.layout.pattern)
        return column

    def _glance(self, file_set: FileSet) -> _Glance:
        names = self.selected
        if names is None:
            names = self.columns or self.all_names(file_set.files)
        used = names[: len(names) - self.spare_count]
        spelled = [name for name in used if self.types.get(name) in _SPELLED]
        inferred = [name for name in used if name not in self.types]
        tallies, has_more = file_set.glance(spelled + inferred * self.may_settle_early)
        unsettled = [
            name for name in inferred if not (has_more and is_settled(tallies.counts(name)))
        ]
        spare = [Column(name, type=CellType.SPARE) for name in names[len(used) :]]
        return _Glance(dict.fromkeys(used, tallies), unsettled, spare)

    def _columns(self, file_set: FileSet, glance: _Glance, survey: Survey) -> list[Column]:
        self.check_names(file_set, list(glance.tallies), survey)
        tallies = glance.tallies | dict.fromkeys(glance.unsettled, survey.tallies)
        with naming(subject_of(file_set.files)):
            return [self._column(name, each, file_set) for name, each in tallies.items()]

    def _make_plan(self, file_set: FileSet, part_size: int, spread: Spread) -> _Plan:
        glance = self._glance(file_set)
        survey = file_set.survey(glance.unsettled, spread, part_size)
        columns = self._columns(file_set, glance, survey)
        wants_all = (self.selected is None or self.passes_rows) and not self.columns
        other_keys = OtherKeys.REFUSED if wants_all else OtherKeys.IGNORED
        layouts = file_set.layouts(survey, columns + glance.spare, other_keys, spread)
        return _Plan(file_set, self.selected, survey, columns, layouts)

    def _plan(
        self, files: Sequence[File], part_size: int = UNLIMITED, spread: Spread | None = None
    ) -> _Plan:
        file_set, plan = self.file_set(files), self._latest_plan
        is_current = plan and plan.file_set is file_set and plan.selected is self.selected
        if not plan or not is_current or plan.survey.part_size > part_size:
            plan = self._latest_plan = self._make_plan(file_set, part_size, spread or self.spread)
        return plan

    def typed_columns(self) -> list[Column]:
        return self._plan(self.list_files()).columns

    def outlines(self) -> Mapping[str, Outline]:
        """By path, from the survey that chose the types."""
        return self._plan(self.list_files()).survey.outlines

    def outline_from(self, file: File, layout: Layout, start: Part) -> Outline:
        """Of the rest of a file that can seek. It counts rows from 0."""
        rest = Piece(file, layout, start.offset, UNLIMITED, start.line, True, None)
        return Surveyor(self._texts, PART_SIZE, self.spread).survey([rest])[0][0]

    def column_types(self) -> dict[str, str | None]:
        """As `types` names them, and None for values of JSON that stay as they are."""
        names = {cell_type: name for name, cell_type in _TYPES.items()}
        return {column.name: names.get(column.type) for column in self.typed_columns()}

    def kept_types(self) -> Mapping[str, Any]:
        types = self.column_types()
        kept: dict[str, Any] = {name: _KEPT[kind] for name, kind in types.items() if kind in _KEPT}
        times = [name for name, kind in types.items() if kind == "timestamp"]
        if self.layout.zone or not times:
            return kept | dict.fromkeys(times, TimeType(TimeParts.INSTANT, self.layout.zone))
        plan, given = self._plan(self.list_files()), self.options.get("types") or ()
        texts = first_texts(partial(plan.file_set.first_rows, times), len(times))
        for name, first in zip(times, texts, strict=True):
            kept[name] = time_type(first, may_be_date=name not in given)
        dates = [name for name in times if kept[name].parts is TimeParts.DATE]
        if dates and not plan.file_set.has_pipe and self._has_clocks(plan, dates):
            late = (name for name in dates if self._has_clocks(plan, [name]))
            kept |= dict.fromkeys(late, TimeType(TimeParts.LOCAL))
        return kept

    def _has_clocks(self, plan: _Plan, names: Sequence[str]) -> bool:
        """Reads these columns of times to the end, so that no late row changes a type."""
        narrow, layouts = self.select(names), {}
        for path, layout in plan.layouts.items():
            columns = tuple(column for column in layout.columns if column.name in names)
            layouts[path] = layout._replace(columns=columns, other_keys=OtherKeys.IGNORED)
        narrow._latest_plan = plan._replace(selected=narrow.selected, layouts=layouts)
        splits = narrow.get_splits_of(_CHECKED_AT_A_TIME)
        return any(list(self.spread(partial(has_clocks, narrow.open_sources), splits)))

    def get_splits_of(self, size: int) -> list[FileSplit]:
        files = self.list_files()
        outlines = self._plan(files, size).survey.outlines
        splits: list[FileSplit] = []
        for file in files:
            outline = outlines.get(file.path)
            parts = outline.parts if outline and outline.whole.can_seek else []
            splits += cut_at(file, [part.offset for part in parts], size)
        return splits

    def get_trials(self) -> list[Trial]:
        file_set = self.file_set(self.list_files())
        may_try = self.may_settle_early and self.selected is not None and file_set.may_skip_survey
        if not may_try or (glance := self._glance(file_set)).unsettled:
            return []
        columns, surveying = self._columns(file_set, glance, NO_SURVEY), Lock()
        return [
            Trial(
                partial(self._open_guessing, piece),
                partial(self._open_surely, piece, surveying),
                starts_file=piece.line is not None,
            )
            for piece in file_set.pieces(columns + glance.spare)
        ]

    def _open_guessing(self, piece: Piece, control: Control) -> Sources:
        file, layout, start, end, line, *_ = piece
        guesses, layout = line is None, self.with_folders(layout, file.path)
        with self._texts.stream(file, start - guesses, end, control) as stream:
            yield _core.try_text_table(Passage(stream, layout, line or 0, end), guesses), file.path

    def _open_surely(self, piece: Piece, surveying: Lock, control: Control) -> Sources:
        with surveying:
            self._plan(self.list_files(), spread=Spread(self.spread.threads, control))
        yield from self.open_sources(FileSplit(piece.file.path, piece.start, piece.size), control)

    def with_folders(self, layout: Layout, path: str) -> Layout:
        """With the values of a file's `key=value` folders, for the rows that lack those columns."""
        if not (values := self.partitions.values_at(path)):
            return layout
        spellings, columns = dict(partition_of(path)), list(layout.columns)
        for index, column in enumerate(columns):
            if (value := values.get(column.name)) is not None:
                is_text = column.type in _READ_AS_TEXT or isinstance(value, date)
                fallback = unquote(spellings[column.name]) if is_text else value
                columns[index] = column._replace(fallback=fallback)
        return layout._replace(columns=tuple(columns))

    def _plan_with(self, path: str) -> tuple[_Plan, str]:
        """A split may have been made by hand, or by another instance. Gives the path as found."""
        plan = self._latest_plan
        if not plan or plan.selected is not self.selected:
            plan = self._plan(self.list_files())
        if path in plan.file_set.paths or not (found := self.storage.find(path)):
            return plan, path
        return self._plan([*plan.file_set.files, found]), found.path

    @contextmanager
    def _source(
        self, file: File, layout: Layout, first: Part, after: Part, control: Control
    ) -> Iterator[_core.Source]:
        with self._texts.stream(file, first.offset, after.offset, control) as stream:
            passage = Passage(stream, layout, first.line, after.offset)
            yield _core.open_text_table(passage, first.row, self.selected is not None)

    def open_sources(self, split: FileSplit, control: Control) -> Sources:
        plan, path = self._plan_with(split.path)
        if not (outline := plan.survey.outlines.get(path)):
            return
        file, edges = outline.whole.file, outline.edges(split)
        layout = self.with_folders(plan.layouts[path], file.path)
        yield from self.open_parts(file, layout, edges, control)

    def open_parts(
        self, file: File, layout: Layout, edges: Sequence[Part], control: Control
    ) -> Sources:
        """The rows from the first edge to the last."""
        path = file.path
        if len(edges) > 2 and control.spare_threads and not url_root(path):
            openers = (self._source(file, layout, *pair, control) for pair in pairwise(edges))
            with naming(path), closing(read_ahead(openers, control.spare_threads + 1)) as sources:
                yield from ((source, path) for source in sources)
        elif len(edges) > 1:
            with self._source(file, layout, edges[0], edges[-1], control) as source:
                yield source, path
