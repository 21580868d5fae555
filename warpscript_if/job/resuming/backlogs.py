"""What is new in some files, as splits that any threads may read."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control, on_threads
from warpscript_if._io.streams import CHUNK_SIZE, naming
from warpscript_if.job.inputs import Split
from warpscript_if.job.resuming.blocks import Block, Bulk, Cutter
from warpscript_if.job.resuming.checksums import RunningChecksum
from warpscript_if.job.resuming.taken import Content, Taken

_LEAST_BULK = 2 * CHUNK_SIZE


class Work(NamedTuple):
    """A file that may have more."""

    number: int
    content: Content
    is_closed: bool
    taken: Taken

    @property
    def size(self) -> int:
        return max(self.content.file.size - self.taken.offset, 0)


class Numbered(NamedTuple):
    number: int
    block: Block

    @property
    def bytes(self) -> int:
        return self.block.bytes


def blocks_of(work: Sequence[Work], cutter: Cutter) -> Generator[Numbered, None, None]:
    """Unless there is little, a thread of its own cuts them."""

    def cut() -> Generator[Numbered, None, None]:
        for number, content, is_closed, taken in work:
            yield from (Numbered(number, each) for each in cutter.blocks(content, taken, is_closed))

    is_small = all(each.size < CHUNK_SIZE for each in work)
    return cut() if is_small else on_threads([cut], 1, Control())


def _checked(
    split: Split, end: int, checksum: RunningChecksum, path: str, control: Control
) -> Sources:
    with naming(path):
        checksum.keep_ahead_of(end)
    yield from split(control)


class Backlog(NamedTuple):
    """`note` hears how far each file has been read, which holds once all the splits have been."""

    cutter: Cutter
    note: Callable[[int, Taken], None]

    def _in_blocks(self, work: Sequence[Work], control: Control) -> Sources:
        with closing(blocks_of(work, self.cutter)) as blocks:
            for number, block in blocks:
                if block.open:
                    yield from block.open(control)
                self.note(number, block.taken)

    def _after_bulk(
        self, work: Work, bulk: Bulk, checksum: RunningChecksum, control: Control
    ) -> Sources:
        split, end = bulk.splits[-1]
        yield from _checked(split, end, checksum, work.content.path, control)
        with naming(work.content.path):
            taken = bulk.taken.further(work.content, end, checksum.result())
        yield from self._in_blocks([work._replace(taken=taken)], control)

    def _in_bulk(self, work: Work, size: int) -> list[Split]:
        _, content, is_closed, taken = work
        is_worth_it = content.is_plain and work.size > _LEAST_BULK
        if not (bulk := is_worth_it and self.cutter.bulk(content, taken, is_closed, size)):
            return []
        checksum = content.checksum(taken.offset, taken.checksum, bulk.splits[-1][1])
        return [
            *(partial(_checked, *each, checksum, content.path) for each in bulk.splits[:-1]),
            partial(self._after_bulk, work, bulk, checksum),
        ]

    def splits(self, work: Sequence[Work], size: int) -> list[Split]:
        """At least one. Large files are cut at about `size` bytes, and small ones share a split."""
        splits: list[Split] = []
        pack: list[Work] = []
        room = 0
        for each in work:
            if bulk := self._in_bulk(each, size):
                splits, room = splits + bulk, 0
                continue
            if room <= 0:
                pack, room = [], size
                splits.append(partial(self._in_blocks, pack))
            pack.append(each)
            room -= each.size
        return splits or [partial(self._in_blocks, ())]
