"""Takes what splits emit into a shuffle, with as much as can be done on their own threads."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeGuard

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.memory import Budget
from warpscript_if._engine.rejects import Attempts, Reject
from warpscript_if._engine.threads import Control, on_threads

_PARCEL_BYTES = 512 << 10
_MOST_BYTES_PACKED = 1 << 10  # of a record, on average: larger ones are not worth the copies


class _Parcel(NamedTuple):
    """Packed records, which wait their turn in a quarter of the memory of a batch."""

    packed: bytes

    @property
    def bytes(self) -> int:
        return len(self.packed)


Mapped = Generator[_core.Batch | _Parcel | _core.Shuffle | Reject, None, None]


def _is_worth_packing(attempt: _core.Batch | Reject) -> TypeGuard[_core.Batch]:
    return not isinstance(attempt, Reject) and attempt.bytes <= _MOST_BYTES_PACKED * len(attempt)


class Shuffler:
    def __init__(self, environment: Environment, budget: Budget, threads: int) -> None:
        self._new_shuffle = partial(_core.Shuffle, environment, budget)
        self._budget, self._threads = budget, threads
        self._has_spilled = False  # for other threads, which may not look at the shuffle
        self.shuffle = self._new_shuffle()

    def _in_parcels(self, producer: Callable[[], Attempts]) -> Mapped:
        packer, may_pack = self._new_shuffle(), True
        with closing(producer()) as attempts:
            for attempt in attempts:
                size = None
                if may_pack and _is_worth_packing(attempt):
                    may_pack = (size := packer.pack(attempt)) is not None
                if (size is None or size >= _PARCEL_BYTES) and (packed := packer.take_parcel()):
                    yield _Parcel(packed)
                if size is None:
                    yield attempt
        if packed := packer.take_parcel():
            yield _Parcel(packed)

    def _in_branches(self, producer: Callable[[], Attempts]) -> Mapped:
        """Once the shuffle has spilled, parcels go straight to its file."""
        branch = None
        with closing(self._in_parcels(producer)) as items:
            for item in items:
                is_full = isinstance(item, _Parcel) and item.bytes >= _PARCEL_BYTES
                if branch is None and self._has_spilled and is_full:
                    branch = self._new_shuffle()
                    branch.branch_from(self.shuffle, self._threads)
                if branch is not None and isinstance(item, _Parcel):
                    branch.gather(item.packed, True)
                    continue
                if branch is not None and isinstance(item, _core.Batch):
                    branch.end()
                    yield branch
                    branch = None
                yield item
        if branch is not None:
            branch.end()
            yield branch

    def map(self, producers: Iterable[Callable[[], Attempts]], control: Control) -> Mapped:
        """What splits emit before their turn may take a part that the shuffle leaves alone."""
        workers = [partial(self._in_branches, producer) for producer in producers]
        return on_threads(workers, self._threads, control, most_bytes=self._budget.memory // 4)

    def take_in(self, mapped: Mapped) -> Iterator[Reject]:
        with closing(mapped):
            for item in mapped:
                if isinstance(item, Reject):
                    yield item
                elif isinstance(item, _Parcel):
                    self.shuffle.gather(item.packed, True)
                elif isinstance(item, _core.Shuffle):
                    self.shuffle.adopt(item)
                else:
                    self.shuffle.add(item)
                self._has_spilled = self.shuffle.has_spilled
                del item  # or its series would outlive their reduction
