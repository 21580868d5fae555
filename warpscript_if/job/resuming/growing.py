"""Files as an input that has only what is new in them, and that may wait for more."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, TypeVar

from warpscript_if._engine.options import ReadOptions
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control, Spread
from warpscript_if._io.encodings import usual_name
from warpscript_if._io.splits import UNLIMITED
from warpscript_if._io.storage import File, url_root
from warpscript_if._io.versions import version_of
from warpscript_if.errors import InputError
from warpscript_if.formats.files import FileInputFormat
from warpscript_if.formats.hadoop.text import TextInputFormat
from warpscript_if.formats.registry import find_files, format_by_suffix, format_of
from warpscript_if.formats.tabular.text_tables import TextTableInputFormat
from warpscript_if.job.inputs import MORSEL_SIZE, Input, Split
from warpscript_if.job.resuming.backlogs import Backlog, Numbered, Work, blocks_of
from warpscript_if.job.resuming.blocks import Cutter, LineCutter, Selection
from warpscript_if.job.resuming.rotation import Match, Matcher, siblings
from warpscript_if.job.resuming.store import Store
from warpscript_if.job.resuming.table_blocks import TableCutter
from warpscript_if.job.resuming.tails import Step, Tail
from warpscript_if.job.resuming.taken import Content, Taken
from warpscript_if.job.resuming.whole_files import WholeFiles
from warpscript_if.tables.kept_types import ColumnTypes

_log = logging.getLogger("warpscript_if")

_POLL_SECONDS = 0.03
_MOST_POLLED = 12  # files, and as many folders. The rest are seen by the next full scan
_REST_PER_SCAN = 600  # times as long as it took, so that waiting costs little
_MOST_RETRIES = 5

_Found = TypeVar("_Found")


def _stamps(paths: Sequence[str]) -> list[object]:
    def stamp(path: str) -> object:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    return list(map(stamp, paths))


def _listing(folder: str) -> set[tuple[str, int]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return {(entry.name, entry.inode()) for entry in entries}
    return set()


def _outside(folder: str, files: Sequence[File]) -> list[File]:
    holders = {os.path.dirname(file.path) for file in files}
    within = {each for each in holders if os.path.realpath(each) == folder}
    return [file for file in files if os.path.dirname(file.path) not in within]


def _may_be_half_written(match: Match) -> bool:
    """A compressed file cannot be read until it is whole."""
    content = match.content
    is_new = content.codec and match.number is None and isinstance(content.stamp, int)
    return bool(is_new) and abs(time.time() - int(str(content.stamp)) / 1e9) < 1


def _cutter_for(source: FileInputFormat, fixed: dict[str, Any]) -> Cutter:
    is_utf8 = usual_name(source.options.get("encoding") or "utf-8") == "utf-8"
    if isinstance(source, TextTableInputFormat) and is_utf8:
        return TableCutter(source, fixed)
    if isinstance(source, TextInputFormat) and source.has_a_record_per_line:
        return LineCutter(source)
    is_text = isinstance(source, TextInputFormat | TextTableInputFormat)
    if not (is_text or source.options.get("follow")):
        return WholeFiles(source, fixed)
    raise InputError(
        "this input cannot be resumed or followed: state= and follow= take lines, in UTF-8 or an "
        "encoding of single bytes, and CSV and JSON Lines in UTF-8; state= takes binary files too",
        "cannot_resume",
    )


class FileTail(Tail):
    def __init__(
        self, named: Sequence[str], folder: str, options: ReadOptions, store: Store | None
    ) -> None:
        super().__init__(options)
        self._named, self._folder, self._options = named, folder, options
        self.known = (
            {number: Taken(**each) for number, each in store.files().items()} if store else {}
        )
        self._changed: set[int] = set()
        self._state = store and store.folder
        table = store.root.setdefault("table", {}) if store else {}
        files = self._steadily(partial(self._find, named))
        name = options.get("format") or format_by_suffix(file.path for file in files)
        self.format = format_of([], {**options, "format": name})
        self.cutter = _cutter_for(self.format, table)
        self._blocks: Generator[Numbered, None, None] | None = None
        self._polled: list[str] = []
        self._seen: list[object] = []
        self._next_scan = 0.0
        self.work: list[Work] = []
        self._scan(is_first=True)

    def input(self, needed_columns: Callable[[], Sequence[str]]) -> Input:
        """A live job waits for a table's first row."""
        if not self.format.is_table:
            return GrowingInput(self, None)
        while (names := self.cutter.names()) is None and not self._is_last_look:
            self._wait()
        return GrowingInput(self, names or needed_columns())

    def save(self, store: Store) -> None:
        store.put_files({number: self.known[number]._asdict() for number in self._changed})
        self._changed.clear()

    def _find(self, named: Sequence[str]) -> list[File]:
        """A live file is missing for a moment as it is rotated, and may not have been made yet."""
        try:
            files = find_files(named, self._options, self._folder)
        except InputError as error:
            if error.code != "no_match" or not (self.follows or self.known):
                raise
            files = [file for path in named if len(named) > 1 for file in self._find([path])]
        if self._state:
            files = _outside(self._state, files)
        if pipe := next((file for file in files if not version_of(file.path)), None):
            raise InputError(
                f"{pipe.path} cannot be resumed, as it is a pipe or another stream: with state=, "
                "or beside other files with follow=, name the file that it comes from",
                "cannot_resume",
            )
        return files

    def _note(self, number: int, taken: Taken) -> None:
        if self.known.get(number) != taken:
            self.known[number] = taken
            self._changed.add(number)

    def _match(self, is_first: bool) -> tuple[Matcher, list[Match]]:
        storage = self.format.storage
        found = (Content(file, storage) for file in self._find(self._named))
        named = list({(each.inode or each.path, each.version): each for each in found}.values())
        live = {taken.path for taken in self.known.values()} & {
            *(content.path for content in named),
            *(os.path.normpath(os.path.join(self._folder, path)) for path in self._named),
        }
        matcher = Matcher([*named, *siblings(named, live, storage)], self.known, is_first)
        matcher.match()
        if not (is_first and self._options.get("accept_changes")):
            matcher.refuse_changed()
        self.paths = [content.file.path for content in named]
        return matcher, list(matcher.in_order(self.finishes and self._is_last_look))

    def _steadily(self, look: Callable[[], _Found]) -> _Found:
        """A folder is not listed all at one moment, so a rotation could hide a file."""
        folders = {os.path.dirname(each.path) for each in self.known.values() if not each.is_gone}
        for _ in range(_MOST_RETRIES):
            before = list(map(_listing, folders))
            try:
                found = look()
            except InputError:
                time.sleep(_POLL_SECONDS)
                continue
            if before == list(map(_listing, folders)):
                return found
        return look()

    def _scan(self, is_first: bool = False) -> None:
        started, self._seen = time.thread_time(), _stamps(self._polled)
        self._is_last_look = bool(self._stop_by) or not self.follows
        matcher, matches = self._steadily(partial(self._match, is_first))
        if self.refuse_own:
            self.refuse_own(self.paths)
        for number, taken in matcher.unclaimed.items():
            if taken.waiting and not taken.is_gone:
                _log.warning("%s is gone, and its unfinished last line was never read", taken.path)
            self._note(number, taken._replace(is_gone=True))
        self.work = []
        delayed = set()
        for match in matches:
            if match.family in delayed or (not self._is_last_look and _may_be_half_written(match)):
                delayed.add(match.family)
                continue
            content, number = (
                match.content,
                len(self.known) if match.number is None else match.number,
            )
            taken = self.known.get(number) or Taken(content.path)
            if (taken.inode, taken.version) != (content.inode, content.version):
                taken = taken._replace(generation=content.generation)
            taken = taken._replace(path=content.path, inode=content.inode, is_gone=False)
            if content in matcher.spent:
                taken = taken._replace(version=content.version)
            self._note(number, taken)
            is_held = match.is_closed and not content.codec and content.file.size > taken.offset
            if taken.version != content.version or is_held:
                self.work.append(Work(number, content, match.is_closed, taken))
        self.cutter.learn_from([(each.content, each.is_closed) for each in self.work])
        self._watch([match.content for match in matches])
        rest = 0 if is_first else _REST_PER_SCAN * (time.thread_time() - started)
        self._next_scan = time.monotonic() + max(rest, 1)

    def _watch(self, contents: Sequence[Content]) -> None:
        """Chooses what to poll: the files that were written last, and the folders."""
        local = [each for each in contents if not url_root(each.path)]
        latest = [each.path for each in sorted(local, key=lambda each: -int(str(each.stamp)))]
        named = [os.path.join(self._folder, path) for path in self._named if not url_root(path)]
        folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in named]
        folders = list(dict.fromkeys([*folders, *map(os.path.dirname, latest)]))
        polled = [*latest[:_MOST_POLLED], *folders[:_MOST_POLLED]]
        if polled != self._polled:
            self._polled, self._seen = polled, [None]  # so the next poll scans again

    def _wait(self) -> None:
        if (
            self._stop_by
            or time.monotonic() > self._next_scan
            or _stamps(self._polled) != self._seen
        ):
            self._scan()
        else:
            time.sleep(_POLL_SECONDS)

    def _next_block(self) -> Numbered | None:
        if self.work:
            work, self.work = self.work, []
            self._blocks = blocks_of(work, self.cutter)
        try:
            found = next(self._blocks, None) if self._blocks else None
        except InputError as error:
            if error.code != "file_changed" or not self.follows:
                raise
            found, self._next_scan, self._is_last_look = None, 0, False  # it was rotated, perhaps
        if not found:
            self._blocks = None
        return found

    def _step(self, reader: Any, control: Control) -> Step:
        self.cutter.select(reader)
        while found := self._next_block():
            if found.block.open:
                yield from found.block.open(control)
            self._note(found.number, found.block.taken)
            if found.block.open:
                return True
        return False

    def splits(self, selection: Selection, size: int) -> list[Split]:
        if self.follows:
            return [partial(self.sources, selection)]
        self.cutter.select(selection)
        self.is_over = True
        return Backlog(self.cutter, self._note).splits(self.work, size)

    def close(self) -> None:
        if self._blocks and not self._blocks.gi_running:  # type: ignore[attr-defined]
            self._blocks.close()


class GrowingInput(Input):
    """`names` are the table's columns, or else those that the job needs of it."""

    is_native = may_be_files = True

    def __init__(self, tail: FileTail, names: Sequence[str] | None) -> None:
        self._tail, self._names, self._selection = tail, names, Selection()
        self.holds = "lines" if names is None else "rows"
        self.may_give_code, self.is_repeatable = tail.format.may_give_code, not tail.follows

    def paths(self) -> Sequence[str]:
        return self._tail.paths

    def spread_with(self, spread: Spread) -> None:
        self._tail.format.spread = spread

    def column_names(self) -> Sequence[str] | None:
        return self._names

    def _with(self, selection: Selection) -> Input:
        other = copy(self)
        other._selection = selection
        return other

    def select(self, used: Sequence[str], spare: Sequence[str]) -> Input:
        return self._with(Selection(used, spare))

    def select_passing(self, used: Sequence[str], spare: Sequence[str]) -> Input:
        return self._with(Selection(used, spare, passes_rows=True))

    def kept_types(self) -> ColumnTypes:
        return self._tail.cutter.kept_types(self._selection.used or ())

    def whole(self) -> Split:
        def in_turn(control: Control) -> Sources:
            for split in self._tail.splits(self._selection, UNLIMITED):
                yield from split(control)

        return in_turn

    def cut(self, size: int | None) -> list[Split]:
        return [self.whole()]

    def morsels(self) -> list[Split]:
        return self._tail.splits(self._selection, MORSEL_SIZE)
