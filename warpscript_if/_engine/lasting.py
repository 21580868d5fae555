"""Runs a script whose variables outlast the run, or whose groups expire: see csrc/state/."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, Protocol, TypeVar

from warpscript_if import _core
from warpscript_if._engine.exchange import Emissions, Fault, Routed
from warpscript_if._engine.groups import GroupRunner, _Run
from warpscript_if._engine.memory import Budget
from warpscript_if._engine.rejects import Attempts
from warpscript_if._engine.runner import Runner
from warpscript_if._engine.shards import Order, ShardRun

BEFORE_ALL_TIME = -(1 << 63)

_MOST_SAVED_TO_LOAD = 1 / 8  # of memory=, as values take several times the room of their bytes

_Task = TypeVar("_Task", bound=_core.Task)


class Saved(Protocol):
    """What earlier runs have left, and where this one leaves its own."""

    variables: bytes | None
    """Of a job that has no groups, once it has begun."""
    position: int
    """How many records the groups have had."""
    now: int
    """The latest time in them."""
    size: int
    """The bytes of their pages."""

    def is_final(self) -> bool:
        """Once the sources have ended: whether the job does."""

    def pages_wanted(self, keeper: _core.Keeper, rows: int, expired: int | None) -> Iterator[bytes]:
        """For the shard's lane, and with the groups whose last time is at most `expired`.

        Any thread may call it, but only one at a time may iterate. No page is given twice.
        """

    def other_pages(self) -> Iterator[bytes]: ...
    def save_groups(self, keepers: Sequence[_core.Keeper]) -> None:
        """Those that they have kept, in place of the pages that were given."""


class _Keeping:
    """The Continuity of a job that has no groups."""

    def __init__(self, afresh: Runner, saved: Saved) -> None:
        self.afresh, self._saved, self._variables = afresh, saved, saved.variables
        self._keepers: dict[_core.Task, _core.Keeper] = {}

    def restore(self, task: _core.Task) -> None:
        self._keepers[task] = keeper = _core.Keeper(task)
        if self._variables is not None:
            keeper.restore(self._variables)

    def suspend(self, task: _core.Task) -> bool:
        if is_suspended := not self._saved.is_final():
            self._saved.variables = self._keepers[task].save()
        return is_suspended


def resumed(runner: Runner, saved: Saved) -> Runner:
    """A copy that goes on from what is saved."""
    if isinstance(runner, GroupRunner):
        lasting = LastingGroupRunner(
            runner.script, runner._environment, runner.variables, runner.grouping
        )
        lasting.saved = saved
        return lasting
    other = copy(runner)
    other.continuity = _Keeping(runner, saved)
    if saved.variables is not None:
        other._script = runner.script._replace(begin=None)
    return other


class _Dealer:
    """Gives each shard its own groups of the pages that any of them wants."""

    def __init__(self, saved: Saved) -> None:
        self.saved, self.start = saved, saved.position
        self._hands: defaultdict[int, deque[bytes]] = defaultdict(deque)
        self._lock = threading.Lock()

    def load(self, pages: Iterator[bytes], keeper: _core.Keeper, lane: int, lanes: int) -> None:
        with self._lock:
            hand = self._hands[lane]
            for data in pages:
                if lanes == 1:
                    keeper.restore(data)
                else:
                    for number, groups in enumerate(keeper.deal(data, lanes)):
                        self._hands[number].append(groups)
        while hand:
            keeper.restore(hand.popleft())

    def save(self, keepers: Sequence[_core.Keeper]) -> None:
        for hand in self._hands.values():  # what came with the last pages of other shards
            while hand:
                keepers[0].keep(hand.popleft())
        self.saved.save_groups(keepers)


class _LastingRun(ShardRun):
    _groups: _core.Keeper

    def __init__(
        self, *arguments: Any, keeper: _core.Keeper, dealer: _Dealer | None, ticks: int, waits: bool
    ) -> None:
        """If it `waits`, no group is loaded until the input is over."""
        super().__init__(*arguments)
        self._groups, self._dealer, self._ticks, self._waits = keeper, dealer, ticks, waits
        self._position = dealer.start if dealer else 0

    def _take(self, item: Routed | Fault) -> None:
        super()._take(item)
        if self._dealer and isinstance(item, Routed):
            saved, keeper, lanes = self._dealer.saved, self._groups, self._exchange.shards
            if self._ticks:
                saved.now = keeper.time_ahead()
            expired = saved.now - self._ticks if self._ticks else None
            pages = saved.pages_wanted(keeper, len(item.chunk) // lanes, expired)
            self._dealer.load(pages, keeper, self._lane, lanes)

    def _items(self) -> Iterator[Routed | Fault]:
        yield from super()._items()
        dealer, keeper = self._dealer, self._groups
        if not dealer or dealer.saved.is_final():
            keeper.finish()
        if dealer:
            dealer.saved.position = self._position
            if dealer.saved.is_final():
                dealer.load(dealer.saved.other_pages(), keeper, self._lane, self._exchange.shards)

    def _in_memory(self, items: Iterator[Routed | Fault], most: int) -> Emissions:
        if self._waits:
            self._exchange.defer()
        else:
            yield from super()._in_memory(items, most)

    def _open_backlog(self, order: list[int | str], is_by_group: bool, budget: Budget) -> None:
        self._groups.open_backlog(budget)

    def emissions(self, budget: Budget, most_for_one: int, order: Order | None) -> Emissions:
        """When a group expires depends on the others' records, so none can be put off."""
        unbounded = budget._replace(memory=sys.maxsize)
        return super().emissions(unbounded if self._ticks else budget, most_for_one, order)


class LastingGroupRunner(GroupRunner):
    saved: Saved | None = None
    _dealer: _Dealer | None = None
    _keepers: dict[_core.Task, _core.Keeper] | None = None
    """Those of one run, which has its own copy of the runner."""

    def _prepared(self, task: _Task) -> _Task:
        super()._prepared(task)
        if isinstance(task, _core.Shard) and self._keepers is not None:
            self._keepers[task] = _core.Keeper(task)
        return task

    def _time_cell(self) -> int:
        if not self.grouping.idle:
            return 0
        name, stored, names = self.grouping.idle[0], self.grouping.stored, self._row_names
        if name in stored:
            return 1 + (1 if names is None else len(names)) + stored.index(name)
        return 1 + int(self._places([name])[0])

    def _is_too_large(self, budget: Budget) -> bool:
        """What is saved could outgrow memory with the pages that one chunk wants."""
        size = self.saved.size if self.saved and not self.grouping.idle else 0
        return size > budget.memory * _MOST_SAVED_TO_LOAD

    def count_shards(self, threads: int, budget: Budget) -> int:
        """The order in which groups expire depends on every record."""
        return 1 if self.grouping.idle or self._is_too_large(budget) else threads

    def _shard_run(self, shard: _core.Shard, lane: int, run: _Run) -> ShardRun:
        if self._keepers is None:
            return super()._shard_run(shard, lane, run)
        keeper, ticks = self._keepers[shard], self.grouping.idle[1] if self.grouping.idle else 0
        now = self.saved.now if self.saved else BEFORE_ALL_TIME
        keeper.start_groups(
            ticks, self._time_cell(), now, run.budget.share(4 * run.exchange.shards)
        )
        return _LastingRun(
            *(shard, lane, run.exchange, partial(self._fault, run.skip)),
            keeper=keeper,
            dealer=self._dealer,
            ticks=ticks,
            waits=self._is_too_large(run.budget),
        )

    def attempt_all(self, *arguments: Any, **options: Any) -> Attempts:
        own = copy(self)
        own._keepers, own._dealer = {}, _Dealer(self.saved) if self.saved else None
        yield from GroupRunner.attempt_all(own, *arguments, **options)
        if own._dealer:
            own._dealer.save(list(own._keepers.values()))
