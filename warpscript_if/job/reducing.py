"""reduce=: brings the values of each key together within a budget, and runs code on each key."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import count, takewhile
from typing import NamedTuple

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.memory import Budget
from warpscript_if._engine.rejects import Attempts
from warpscript_if._engine.runner import Morsel, Runner, Sources, drain
from warpscript_if._engine.threads import Batches, Control, on_threads
from warpscript_if.job.shuffling import Mapped, Shuffler

_SOURCES_IN_A_WAVE = 256  # where it is not known how many there are

RunSplits = Callable[[list[Callable[[], Attempts]]], Mapped]
"""Runs the producers of a job's splits."""


def groups_of(
    shuffle: _core.Shuffle, environment: Environment, threads: int, control: Control
) -> Iterable[_core.Source]:
    """Ends a shuffle's input, and gives its groups a few at a time: as a list, if none spilled."""

    def regroup(partition: int) -> Batches:
        task = _core.Task(environment)
        with control.cancelling(task):
            shuffle.regroup(task, partition, threads)
        yield from ()

    regroupers = [partial(regroup, partition) for partition in range(shuffle.end())]
    list(on_threads(regroupers, threads, control))
    sources = iter(shuffle.take, None)
    return sources if regroupers else list(sources)


def as_sources(groups: Iterable[_core.Source]) -> Sources:
    return ((source, None) for source in groups)


class _Dealer:
    """Gives sources out by number. Each is merged by the thread that is about to read it."""

    def __init__(self, groups: Iterable[_core.Source]) -> None:
        self._numbered = enumerate(as_sources(groups))
        self._ahead: dict[int, tuple[_core.Source, str | None]] = {}
        self._lock = threading.Lock()
        self.has_more = True

    def deal(self, number: int) -> Sources | None:
        with self._lock:
            while self.has_more and number not in self._ahead:
                self.has_more = bool(entry := next(self._numbered, None))
                self._ahead.update([entry] if entry else [])
            return drain([self._ahead.pop(number)]) if number in self._ahead else None


class Reduction(NamedTuple):
    reducer: Runner
    environment: Environment
    budget: Budget
    threads: int
    skips: bool

    def attempts(self, map_by: Callable[[RunSplits], Mapped], control: Control) -> Attempts:
        shuffler = Shuffler(self.environment, self.budget, self.threads)
        with closing(shuffler.shuffle) as shuffle:
            yield from shuffler.take_in(map_by(partial(shuffler.map, control=control)))
            groups = groups_of(shuffle, self.environment, self.threads, control)
            run = partial(self.reducer.attempt, control=control, skip=self.skips)
            if shuffle.holds_code or self.threads == 1 or self.reducer.why_stateful():
                yield from on_threads([partial(run, partial(as_sources, groups))], 1, control)
                return
            morsel, dealer = Morsel(is_first=False, is_last=False, idle=[]), _Dealer(groups)

            def reduce(number: int) -> Attempts:
                if sources := dealer.deal(number):
                    yield from run(lambda: sources, morsel=morsel)

            wave = len(groups) + 1 if isinstance(groups, list) else _SOURCES_IN_A_WAVE
            for first in takewhile(lambda _: dealer.has_more, count(0, wave)):
                producers = [partial(reduce, number) for number in range(first, first + wave)]
                yield from on_threads(producers, self.threads, control)
