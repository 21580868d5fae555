"""What one shard does with the chunks of a run, in memory or through its backlog."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.exchange import Emissions, Emitted, Exchange, Fault, Routed
from warpscript_if._engine.memory import Budget

_LAST = (1 << 63) - 1  # of all positions


class Order(NamedTuple):
    """How each group's rows are sorted."""

    cells: list[int | str]
    keeps_places: bool
    """The output is still in the order of the input."""


class _Failed(Exception):
    """A fault that ends the job has been passed on."""


class ShardRun:
    """`fault_of` describes a failure of the shard's, given the path of the record."""

    def __init__(
        self,
        shard: _core.Shard,
        lane: int,
        exchange: Exchange,
        fault_of: Callable[[tuple[Any, ...], str | None], Fault],
    ) -> None:
        self._shard, self._lane, self._exchange, self._fault_of = shard, lane, exchange, fault_of
        self._groups: _core.Shard | _core.Keeper = shard
        """What runs the rows that the shard has taken."""
        self._position = 0
        self._paths: list[str | None] = []
        """By the origins that the backlog has for them."""
        self._held: list[tuple[int, Fault]] = []
        """Skipped records, and the first fault that is not one, while output is held back."""
        self._fatal: tuple[int, Fault] | None = None

    def _steps(
        self, step: Callable[[], tuple[Any, ...]], end: int, path: str | None = None
    ) -> Iterator[Emitted]:
        more = True
        while more:
            batch, positions, reached, more, failure = step()
            if failure and self._paths:
                path = self._paths[failure[-1]]
            fault = failure and self._fault_of(failure, path)
            yield Emitted(reached if more else end, batch, positions, fault)
            del batch

    def _passed_on(self, emissions: Iterator[Emitted]) -> Emissions:
        for emitted in emissions:
            fault = emitted.fault
            yield emitted
            del emitted
            if fault and not fault.is_skipped:
                raise _Failed

    def _take(self, item: Routed | Fault) -> None:
        if isinstance(item, Routed):
            self._shard.take(item.chunk, self._lane, self._position)
        self._position += len(item.chunk) if isinstance(item, Routed) else 1

    def _pass_fault(self, fault: Fault) -> Emissions:
        """One of the input's, which every shard meets."""
        yield Emitted(self._position - 1, fault=None if self._lane else fault)
        if not fault.is_skipped:
            raise _Failed

    def _put_off(self, item: Routed) -> None:
        if self._paths[-1] != item.path:
            self._paths.append(item.path)
        self._groups.put_off(len(self._paths) - 1)

    def _hold(self, position: int, fault: Fault) -> None:
        if fault.is_skipped:
            self._held.append((position, fault))
        elif not self._fatal or position < self._fatal[0]:
            self._fatal = position, fault

    def _in_memory(self, items: Iterator[Routed | Fault], most: int) -> Emissions:
        """It stops at the chunk from which all shards use their backlogs."""
        for item in items:
            self._take(item)
            if isinstance(item, Fault):
                yield from self._pass_fault(item)
            else:
                self._shard.note_progress(item.progress)
                steps = self._steps(self._groups.run_rows, self._position, item.path)
                yield from self._passed_on(steps)
                if self._shard.exceeds(most):
                    self._exchange.defer()
            if self._exchange.is_deferred_after(self._lane):
                self._shard.note_progress(0)
                return

    def _in_input_order(self, items: Iterator[Routed | Fault], is_sorted: bool) -> Emissions:
        for item in items:
            self._take(item)
            if isinstance(item, Routed):
                self._put_off(item)
            elif is_sorted and not item.is_skipped:
                yield from self._pass_fault(item)
            elif not (item.is_skipped and self._lane):
                self._hold(self._position - 1, item)

        def run() -> tuple[Any, ...]:
            # In a sorted group, a record may depend on one that came later in the input.
            horizon = self._fatal[0] if self._fatal and not is_sorted else _LAST
            return self._groups.run_backlog(horizon)

        for emitted in self._steps(run, _LAST):
            if not (fault := emitted.fault):
                continue
            if is_sorted and getattr(fault.error, "code", None) == "group_too_large":
                yield Emitted(0, fault=fault)  # as any record might depend on the rest of it
                raise _Failed
            self._hold(emitted.reached, fault)
        for position, fault in sorted(
            [*self._held, *filter(None, [self._fatal])], key=itemgetter(0)
        ):
            yield from self._steps(partial(self._groups.give, position), position)
            yield from self._passed_on(iter([Emitted(position, fault=fault)]))
        yield from self._steps(partial(self._groups.give, _LAST), _LAST)

    def _group_by_group(self, items: Iterator[Routed | Fault]) -> Emissions:
        for item in items:
            self._take(item)
            if isinstance(item, Fault):
                yield from self._pass_fault(item)
            else:
                self._put_off(item)
                yield Emitted(self._position)
        yield from self._passed_on(self._steps(partial(self._groups.run_backlog, _LAST), _LAST))

    def _items(self) -> Iterator[Routed | Fault]:
        return self._exchange.items(self._lane)

    def _open_backlog(self, order: list[int | str], is_by_group: bool, budget: Budget) -> None:
        self._shard.open_backlog(order, is_by_group, budget)

    def _run(self, budget: Budget, most_for_one: int, order: Order | None) -> Emissions:
        shard, items = self._shard, self._items()
        if not order:
            most = budget.memory // 2
            yield from self._in_memory(items, most)
            if not (self._exchange.is_deferred_after(self._lane) or shard.exceeds(most)):
                yield from self._passed_on(self._steps(self._groups.end_groups, _LAST))
                return
        self._paths = [None]
        is_by_group = bool(order and not order.keeps_places)
        try:
            self._open_backlog(order.cells if order else [], is_by_group, budget)
            shard.expect_sorted(most_for_one, False)
            if is_by_group:
                yield from self._group_by_group(items)
            else:
                yield from self._in_input_order(items, bool(order))
        finally:
            self._groups.close_backlog()

    def emissions(self, budget: Budget, most_for_one: int, order: Order | None) -> Emissions:
        """Within its own `budget`, though a single group may take more."""
        yield Emitted(0)  # or the next shard would not be started until this one had output
        with suppress(_Failed):
            yield from self._run(budget, most_for_one, order)
