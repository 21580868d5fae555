"""Runs a job on chosen records, one call at a time, and finds the records that lead to a failure.

A failed call has already changed its variables, so the way to see it is to run the job again.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.groups import GroupRunner
from warpscript_if._engine.pulling import batch_of, pull
from warpscript_if._engine.rejects import Reject
from warpscript_if._engine.runner import Runner, Sources, unchanged
from warpscript_if._engine.scripts import UNCHANGED, Script
from warpscript_if._engine.threads import Control
from warpscript_if.errors import WarpScriptError
from warpscript_if.job.inputs import Split
from warpscript_if.job.plan import Plan
from warpscript_if.job.reading import wrap
from warpscript_if.job.reducing import as_sources, groups_of

Pair = tuple[Any, Any]
Record = tuple[Pair, str | None]
"""With the path of its file."""
Batches = Callable[[], Iterable[tuple[_core.Batch, str | None]]]
"""Gives the same records each time."""

# Around a Job's `group`, so that each record gives one pair even if STOP drops it.
_KEY_FINDER = "[ NULL NULL ] {}\n1 ->LIST NULL 2 ->LIST SWAP DROP"


class Listener:
    """Hears of the calls of a replay."""

    def on_call(self, number: int, record: Pair | None) -> None:
        """Records count from 0. The end has the number after the last, and no record."""

    def on_output(self, batch: _core.Batch) -> None: ...


class _Output(Listener):
    def __init__(self) -> None:
        self.batches: list[_core.Batch] = []

    def on_output(self, batch: _core.Batch) -> None:
        self.batches.append(batch)


class Failure(NamedTuple):
    error: WarpScriptError
    number: int
    """That of the call, or of the first record of its batch."""


class Replay(NamedTuple):
    """A script, and the records to run it on."""

    runner: Runner
    batches: Batches

    def run(self, start: int = sys.maxsize, listener: Listener | None = None) -> Failure | None:
        """The records before `start` go in whole batches, which is quick, and the rest alone."""
        listener, current = listener or Listener(), 0

        def sources() -> Sources:
            nonlocal current
            number = 0
            for batch, path in self.batches():
                if not number:
                    yield batch_of(), path  # `begin` may ask for the path
                if number + len(batch) <= start:
                    current, number = number, number + len(batch)
                    yield batch, path
                    continue
                for pair in batch:
                    listener.on_call(current := number, pair)
                    yield batch_of(pair), path
                    number += 1
            listener.on_call(current := number, None)

        try:
            for batch in self.runner.run(sources, Control()):
                listener.on_output(batch)
        except WarpScriptError as error:
            return Failure(error, current)
        return None

    def records(self) -> Iterator[Record]:
        return ((pair, path) for batch, path in self.batches() for pair in batch)


def replay_of(runner: Runner, records: Sequence[Record]) -> Replay:
    def batches() -> Iterator[Any]:
        for path, run in groupby(records, lambda record: record[1]):
            yield from ((batch, path) for batch, _ in pull([pair for pair, _ in run]))

    return Replay(runner, batches)


def cells_of(runner: Runner, value: Any) -> Any:
    """A record's value, with the names of its columns if it has come as a bare row."""
    columns, spare = runner.variables.columns, runner.variables.spare
    return value if columns is None else dict(zip([*columns, *spare], value, strict=True))


def in_order(runner: Runner, records: Sequence[Record]) -> Replay:
    """Sorts the records beforehand, as a runner that sorts runs nothing until it has them all."""
    if not (isinstance(runner, GroupRunner) and runner.grouping.order and records):
        return replay_of(runner, records)
    order, runner = runner.grouping.order, copy(runner)
    runner.grouping = runner.grouping._replace(order=())
    rows = (cells_of(runner, value) for (_, value), _ in records)
    ranked = wrap([{name: row[name] for name in order} for row in rows], order_by=list(order))
    return replay_of(runner, [records[number] for number, _ in ranked])


def for_reducer(plan: Plan, emitted: Iterable[_core.Batch]) -> list[Record]:
    """Each key, with the list of its values."""
    environment = Environment()  # which nothing observes
    with closing(_core.Shuffle(environment, plan.budget())) as shuffle:
        for batch in emitted:
            shuffle.add(batch)
        sources = as_sources(groups_of(shuffle, environment, 1, Control()))
        return [(pair, None) for batch in unchanged(lambda: sources, Control()) for pair in batch]


def _only(source: _core.Source, path: str | None) -> Sources:
    yield source, path


def _read(plan: Plan, split: Split) -> Iterator[tuple[_core.Batch, str | None]]:
    control, reader = Control(), Runner(UNCHANGED, plan.environment)
    with closing(split(control)) as sources:
        for source, path in sources:
            one = partial(_only, source, path)
            with closing(reader.attempt(one, control, skip=plan.rejects.skips)) as attempts:
                yield from ((batch, path) for batch in attempts if not isinstance(batch, Reject))


def _replays(plan: Plan) -> Iterator[Replay]:
    """One for each interpreter that the job would have."""
    is_cut = not plan.grouper and (plan.split_size or plan.reducer)
    for split in plan.input.cut(plan.split_size) if is_cut else [plan.input.whole()]:
        replay = Replay(plan.mapper, partial(_read, plan, split))
        if plan.input.is_repeatable and (plan.input.is_native or not is_cut):
            yield replay
        else:
            yield replay_of(plan.mapper, list(replay.records()))


def _group_keys(plan: Plan, grouper: GroupRunner, replay: Replay) -> Iterator[tuple[Any] | None]:
    """For each record, as in WarpScriptError.group."""
    if code := grouper.script.group:
        finder = Script(_KEY_FINDER.format(code.code), code.origin, part="each")
        runner = Runner(finder, plan.environment, grouper.variables._replace(row=None))
        for attempt in runner.attempt(
            lambda: (each for each in replay.batches()), Control(), skip=True
        ):
            pairs = [(None, None)] if isinstance(attempt, Reject) else attempt
            yield from (key and (key[0],) for key, _ in pairs)
        return
    for (_, value), _ in replay.records():
        row = cells_of(grouper, value)
        key = [row[name] for name in grouper.grouping.columns]
        yield (key[0] if len(key) == 1 else key,)


def _narrowed(plan: Plan, replay: Replay, error: WarpScriptError) -> Replay:
    """To the group that failed, unless the others bear on it, as their times do with idle=."""
    if not plan.grouper or plan.grouper.grouping.idle:
        return replay
    if error.group:
        wanted = repr(error.group)  # which tells 1 from 1.0, as keys do
        keyed = zip(_group_keys(plan, plan.grouper, replay), replay.records(), strict=True)
        return in_order(plan.grouper, [record for key, record in keyed if repr(key) == wanted])
    if plan.grouper.script.has_groups:  # its `group` failed, which comes before any sorting
        return replay
    return in_order(plan.grouper, list(replay.records()))


def first_failure(plan: Plan) -> tuple[Replay, Failure] | None:
    """A replay that fails as the job does, and just where."""
    output = _Output()
    for replay in _replays(plan):
        if failure := replay.run(listener=output if plan.reducer else None):
            return _located(_narrowed(plan, replay, failure.error), failure.error)
    if plan.reducer:
        replay = replay_of(plan.reducer, for_reducer(plan, output.batches))
        if failure := replay.run():
            return _located(replay, failure.error)
    return None


def _located(replay: Replay, error: WarpScriptError) -> tuple[Replay, Failure]:
    if (rough := replay.run()) and (exact := replay.run(rough.number)):
        return replay, exact
    error.advice = "it did not fail when it was run again, so its steps cannot be shown"
    raise error
