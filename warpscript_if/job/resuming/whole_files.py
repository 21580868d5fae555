"""Files of a binary format, each of which is taken once, whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control
from warpscript_if._io.splits import UNLIMITED, FileSplit
from warpscript_if._io.streams import CHUNK_SIZE
from warpscript_if.errors import InputError
from warpscript_if.formats.files import FileInputFormat
from warpscript_if.job.resuming.blocks import Block, Bulk, Cutter, Selection
from warpscript_if.job.resuming.taken import Content, Taken
from warpscript_if.tables.kept_types import ColumnTypes, SeenTypes


class WholeFiles(Cutter):
    """`fixed` has the names of a table's columns."""

    def __init__(self, source: FileInputFormat, fixed: dict[str, Any]) -> None:
        self._format = self._selected = source
        self._fixed, self._seen = fixed, SeenTypes()

    def learn_from(self, examples: Sequence[tuple[Content, bool]]) -> None:
        files, source = [content.file for content, _ in examples], self._format
        self._format = type(source)(source.conf, files, source.options)

    def names(self) -> list[str] | None:
        if self._format.list_files():
            found = [*self._fixed.get("names", ()), *(self._format.column_names() or ())]
            self._fixed["names"] = list(dict.fromkeys(found))
        return self._fixed.get("names")

    def kept_types(self, names: Sequence[str]) -> ColumnTypes:
        return self._seen

    def select(self, selection: Selection) -> None:
        used, spare, _ = selection
        self._selected = self._format if used is None else self._format.select(used, spare)

    def _open(self, splits: Iterable[FileSplit], control: Control) -> Sources:
        for split in splits:
            with closing(self._selected.open_sources(split, control)) as sources:
                for records, path in sources:
                    if records.origin:
                        self._seen.note(records.origin.rows.schema)
                    yield records, path

    def bulk(self, content: Content, taken: Taken, is_closed: bool, size: int) -> Bulk | None:
        if taken.offset:
            return None
        splits = self._selected.cut(content.file, size)
        return Bulk(
            [(partial(self._open, [split]), split.end) for split in splits],
            taken.after(content.read(0, CHUNK_SIZE), 0),
        )

    def blocks(self, content: Content, taken: Taken, is_closed: bool) -> Iterator[Block]:
        before = taken.offset
        for data in content.chunks(before):
            if before:
                raise InputError(
                    f"{content.path} has grown since it was read, and in this format only new "
                    "files can be resumed",
                    "input_changed",
                )
            taken = taken.after(data, 0)
        is_new = taken.offset > before
        yield Block(
            partial(self._open, self._selected.cut(content.file, UNLIMITED)) if is_new else None,
            taken._replace(version=content.version),
        )
