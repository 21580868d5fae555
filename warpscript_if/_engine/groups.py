"""Runs a script as if each group of records had an interpreter: see csrc/groups/."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import count as counting, islice
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.exchange import (
    Emissions,
    Exchange,
    Fault,
    Routed,
    Routing,
    merged,
)
from warpscript_if._engine.memory import Budget
from warpscript_if._engine.rejects import Attempts, Reject
from warpscript_if._engine.runner import Morsel, RecordVariables, Runner, Sources, no_sources
from warpscript_if._engine.scripts import Script
from warpscript_if._engine.shards import Order, ShardRun
from warpscript_if._engine.sharing import SharedWork
from warpscript_if._engine.threads import Control, on_this_thread, on_threads
from warpscript_if._engine.trials import Trials
from warpscript_if.errors import BadRecord, InputError, WarpScriptError, shortened

_PARTS = ("begin", "each", "end")
_LEAST_FOR_A_GROUP = 1 << 20  # bytes that it may hold, however small memory= is
_MOST_CHUNKS_TRACED = 8  # a Python iterable comes in batches that double from one record


class Grouping(NamedTuple):
    """How a job's records are told apart, and what its script needs for that."""

    columns: Sequence[str] = ()
    """Those of the key, unless the script has a `group` part."""
    stored: Sequence[str] = ()
    """The variables that go along with a record, besides its columns."""
    key_name: str | None = None
    """The variable for the key, if the script may read it."""
    is_read_anew: bool = False
    """The code after `begin` may mean something else in each group."""
    split_begin: tuple[Script, Script] | None = None
    """The DEFs of `begin`, which run once for all groups, and the rest of it."""
    order: Sequence[str] = ()
    """The columns that sort each group, or the whole input if there are no groups."""
    is_numbered: bool = False
    """The records come group by group, with keys that count from 0 in each."""
    idle: tuple[str, int] | None = None


class _Route(NamedTuple):
    """As in csrc/groups/router.h."""

    width: int
    key_columns: Sequence[int | str]
    stored: Sequence[str]


class _GroupScript(NamedTuple):
    """As in csrc/groups/shard.h."""

    is_copied: bool
    is_classic: bool
    cell_names: Sequence[str | None]
    key_name: str | None
    key_columns: Sequence[int]
    mapped: int


class _Run(NamedTuple):
    exchange: Exchange
    control: Control
    skip: bool
    budget: Budget
    progress: float = 0


class GroupRunner(Runner):
    """Routers read the splits and find each record's key. Shards each have a share of the keys."""

    def __init__(
        self,
        script: Script,
        environment: Environment,
        variables: RecordVariables,
        grouping: Grouping,
    ) -> None:
        super().__init__(script, environment, variables)
        self.grouping = grouping

    @property
    def _row_names(self) -> list[str | None] | None:
        """The variable for each item of a row, if records are such LISTs."""
        used, columns, spare, *_ = self.variables
        if columns is None:
            return None
        return [*(name if name in used else None for name in columns), *[None] * len(spare)]

    @property
    def keeps_input_order(self) -> bool:
        """Sorted rows go back to their places if the job adds to them or filters them."""
        script = self._script
        return not self.grouping.order or bool(self.variables.row and (script.code or script.adds))

    def _places(self, names: Sequence[str]) -> list[Any]:
        columns = self.variables.columns
        return list(names) if columns is None else [columns.index(name) for name in names]

    def _new_router(self) -> tuple[_core.Router, str | None]:
        """With the reason why only one may run, if so."""
        router, names = _core.Router(self._environment), self._row_names
        router.configure(self._conf)
        if code := self._script.group:
            self._environment.store_params(router)
            with self._advising("group"):
                code.push(router)
            Script("").push(router)
            router.wire_each(names, self.variables.has_row_map, True)
        keys = self._places(self.grouping.columns)
        route = _Route(-1 if names is None else len(names), keys, self.grouping.stored)
        return router, router.start_routing(route)

    def _push_parts(self, shard: _core.Shard) -> None:
        """`each` is first, as code that leaves a macro must have the stack to itself."""
        script, begin = self._script, self._script.begin
        if self.grouping.split_begin:
            definitions, begin = self.grouping.split_begin
            with self._advising("begin"):
                shard.exec(definitions.code, definitions.name)
        for name, given in {"each": script, "begin": begin, "end": script.end}.items():
            part = given or Script("")
            if self.grouping.is_read_anew:
                shard.push([part.name, part.code])
            else:
                with self._advising(name):
                    part.push(shard)

    def _new_shard(self) -> tuple[_core.Shard, str | None]:
        """Likewise."""
        shard = self._prepared(_core.Shard(self._environment))
        self._push_parts(shard)
        self._add_columns(shard)
        is_classic, names, used = not self._script.part, self._row_names, self.variables.used
        key: str | None = "key" if "key" in used else None
        value: str | None = "value" if "value" in used else None
        if is_classic:
            key, value = ".key", ".value"
        elif names and "key" in names:
            key = None
        columns = [] if names is None else self._places(self.grouping.columns)
        script = _GroupScript(
            self._script.leaves_macro,
            is_classic,
            [key, *([value] if names is None else names), *self.grouping.stored],
            self.grouping.key_name,
            [1 + place for place in columns],
            len(self.variables.columns or ()) * self.variables.has_row_map,
        )
        return shard, shard.start_groups(script)

    def why_one_router(self) -> str | None:
        return self._new_router()[1]

    def why_one_shard(self) -> str | None:
        return self._new_shard()[1]

    def carried(self) -> list[str | int]:
        """The variables and registers that each group keeps, unless there is one shard."""
        return self._new_shard()[0].carried()

    def why_stateful(self) -> str:
        return "it has groups, or an order"

    def _route(
        self, open_sources: Callable[[], Sources], run: _Run, idle: list[_core.Router]
    ) -> Routing:
        try:
            router = idle.pop()
        except IndexError:
            router, _ = self._new_router()
        with run.control.cancelling(router), closing(open_sources()) as sources:
            for source, path in sources:
                if path:
                    router.configure({".path": [path]})
                run.control.begin_reading(source)
                try:
                    yield from self._route_source(router, source, path, run)
                finally:
                    run.control.end_reading(source)
        idle.append(router)

    def _route_source(
        self, router: _core.Router, source: _core.Source, path: str | None, run: _Run
    ) -> Routing:
        more, chunk = True, run.exchange.new_chunk()
        while more:
            try:
                more = router.route(source, chunk)
            except (WarpScriptError, InputError) as error:
                self._locate(error, path, "group")
                if not (run.skip and error.record):
                    raise
                yield Fault(error, is_skipped=True)
            if chunk:
                yield Routed(chunk, path, run.progress)
                chunk = run.exchange.new_chunk()
        run.exchange.give_back(chunk)

    def _fault(self, skip: bool, failure: tuple[Any, ...], path: str | None) -> Fault:
        error, part, key, cells, _ = failure
        if not isinstance(error, WarpScriptError):
            return Fault(error)
        if error.code == "group_too_large":
            message = f"the group {shortened(key)} alone holds more than memory= allows"
            return Fault(InputError(message, error.code, key))
        if cells:
            names = self._row_names
            value = cells[1] if names is None else cells[1 : 1 + len(names)]
            error.record = BadRecord(None, cells[0], value)
        error.group = (key,) if self._script.has_groups else None
        self._locate(error, path, _PARTS[part])
        return Fault(error, skip and bool(cells))

    def count_shards(self, threads: int, budget: Budget) -> int:
        """Unless `why_one_shard` has a reason."""
        return threads if self._script.has_groups else 1

    def _shard_run(self, shard: _core.Shard, lane: int, run: _Run) -> ShardRun:
        return ShardRun(shard, lane, run.exchange, partial(self._fault, run.skip))

    def _emissions(self, shard: _core.Shard, lane: int, run: _Run) -> Emissions:
        budget, order = run.budget, None
        if columns := self._places(self.grouping.order):
            cells = [1 + column if isinstance(column, int) else column for column in columns]
            order = Order(cells, self.keeps_input_order)
        most = max(budget.memory, _LEAST_FOR_A_GROUP) if self._script.has_groups else sys.maxsize
        if self.grouping.is_numbered:  # one group is held at a time, as in a plain interpreter
            shard.expect_sorted(sys.maxsize, True)
            budget = budget._replace(memory=sys.maxsize)
        work = self._shard_run(shard, lane, run)
        with run.control.cancelling(shard), run.exchange.attending():
            yield from work.emissions(budget.share(run.exchange.shards), most, order)

    def attempt(
        self,
        open_sources: Callable[[], Sources],
        control: Control,
        *,
        skip: bool = False,
        morsel: Morsel | None = None,
    ) -> Attempts:
        """All on this thread."""
        return self.attempt_all([lambda _: open_sources()], 1, control, skip, Budget.of({}))

    def attempt_all(
        self,
        splits: Iterable[Callable[[Control], Sources]],
        threads: int,
        control: Control,
        skip: bool,
        budget: Budget,
        *,
        may_wait: bool = True,
    ) -> Attempts:
        """What the script emits for all the splits together. A pipe is one that `may_wait`."""
        first, reason = self._new_shard()
        count = 1 if reason else self.count_shards(threads, budget)
        shards = [first, *(self._new_shard()[0] for _ in range(count - 1))]
        router, reason = self._new_router()
        # The readers and the shards have a Control each, as a pool that fails cancels its own.
        reading, running = (Control(is_live=control.is_live) for _ in range(2))
        run, idle = _Run(Exchange(count, running), running, skip, budget), [router]
        splits = list(splits) if threads > 1 else splits
        step = 1 / len(splits) if isinstance(splits, list) and splits else 0
        runs = (run._replace(control=control, progress=index * step) for index in counting())
        trials = Trials()

        def route(run: _Run, split: Callable[[Control], Sources]) -> Routing:
            return self._route(partial(split, reading), run, idle)

        readers = (partial(trials.outcomes, split, partial(route, next(runs))) for split in splits)
        streams = [partial(self._emissions, shard, lane, run) for lane, shard in enumerate(shards)]
        del first, shards
        with control.cancelling(reading), control.cancelling(running), closing(run.exchange):
            if threads == 1:
                run.exchange.open(trials.numbered(on_this_thread(readers, reading)))
                yield from merged([streams[0]()])
            else:
                producers = list(readers)
                reading.spare_threads = threads - 1 if len(producers) == 1 else 0
                if count == threads <= len(producers) and not (reason or may_wait):
                    work = SharedWork(producers, threads, reading)
                    run.exchange.open(trials.numbered(work.items()), work)
                else:
                    outcomes = on_threads(producers, 1 if reason else threads, reading)
                    run.exchange.open(trials.numbered(outcomes))
                try:
                    yield from merged([on_threads([stream], 1, running) for stream in streams])
                finally:
                    reading.cancel()
        if not (self._script.has_groups or run.exchange.has_had_records):
            yield from super().attempt(no_sources, control)

    def route_for_others(
        self, splits: Iterable[Callable[[Control], Sources]], lanes: int, skip: bool
    ) -> Generator[Routed | Reject, None, None]:
        """For shards in other processes. A chunk is good until the next is asked for."""
        control, idle = Control(), list[_core.Router]()
        run = _Run(Exchange(lanes, control, is_portable=True), control, skip, Budget.of({}))
        for split in splits:
            for item in self._route(partial(split, control), run, idle):
                if isinstance(item, Fault):
                    yield Reject(item.error)  # type: ignore[arg-type]
                else:
                    yield item
                    run.exchange.give_back(item.chunk)

    def attempt_routed(
        self, open_routing: Callable[[Exchange], Routing], skip: bool, budget: Budget
    ) -> Attempts:
        """As one such shard."""
        control = Control()
        with closing(exchange := Exchange(1, control)):
            exchange.open(open_routing(exchange))
            run = _Run(exchange, control, skip, budget)
            yield from merged([self._emissions(self._new_shard()[0], 0, run)])

    def traces(self, sources: Sources) -> str:
        (shard, _), control = self._new_shard(), Control()
        run = _Run(Exchange(1, control), control, True, Budget.of({}))
        run.exchange.open(self._route(lambda: sources, run, []))
        with closing(run.exchange), closing(self._emissions(shard, 0, run)) as emissions:
            for _ in islice(emissions, _MOST_CHUNKS_TRACED):
                if shard.traces():
                    break
        return shard.traces()
