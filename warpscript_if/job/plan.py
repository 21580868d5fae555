"""How one run of a job goes: its splits, and the threads that they run on."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from copy import copy
from functools import partial
from typing import Any, TypeVar

from warpscript_if._engine.memory import Budget
from warpscript_if._engine.options import JobOptions, MemoryOptions, only
from warpscript_if._engine.rejects import Attempts, Reject, Rejects
from warpscript_if._engine.runner import Morsel, Runner, Sources
from warpscript_if._engine.scripts import UNCHANGED, Script
from warpscript_if._engine.threads import (
    Batches,
    Control,
    Spread,
    available_cores,
    on_this_thread,
    on_threads,
)
from warpscript_if._io.splits import UNLIMITED
from warpscript_if.checking.libraries import sharing_function
from warpscript_if.errors import InputError
from warpscript_if.job.compiling import CompiledJob
from warpscript_if.job.grouping import group_runner
from warpscript_if.job.inputs import Input, Split
from warpscript_if.job.reducing import Reduction

Producer = Callable[[], Attempts]
_Run = TypeVar("_Run")


class Plan:
    """A job, checked against an input as that is now."""

    def __init__(
        self, job: CompiledJob, source: Input, options: JobOptions, rejects: Rejects
    ) -> None:
        if options.get("state") is not None or options.get("follow"):
            raise InputError(
                "this cannot be resumed or followed: state= and follow= are for ws.read and "
                "ws.read_table",
                "cannot_resume",
            )
        size, source = options.get("split_size"), source.for_job(job)
        if size == "file" and not source.may_be_files:
            raise InputError("this input has no files: split_size= must be a whole number")
        self.split_size = UNLIMITED if size == "file" else size
        self._sharer = sharing_function(job.scripts, job.environment)
        self.threads = 1 if self._sharer else options.get("threads") or available_cores()
        self.job, self.environment, self.rejects = job, job.environment, rejects
        self.options, self.source = options, source
        self._memory_options = only(options, MemoryOptions)
        source.spread_with(self._spread(self.threads))
        mapper, *reducer = job.scripts
        self.reducer = job.runner(reducer[0]) if reducer else None
        self.columns = source.column_names() if mapper.part == "each" else None
        mapper = mapper._replace(input_holds=source.holds)
        self.grouper = group_runner(job, mapper, source, options, rejects.skips)
        self.mapper = self.grouper or job.runner(mapper, self.columns, rejects.skips)
        used, spare = self.mapper.variables.columns, self.mapper.variables.spare
        self.input = source if used is None else source.select(used, spare)
        if self.mapper.variables.row:
            self.input = source.select_passing([*(used or ()), *spare], ())

    def _spread(self, threads: int) -> Spread:
        return Spread(threads)

    def renewed(self) -> Plan:
        """For a new run, which reads the input as it is then."""
        source = self.source.renewed()
        return self if source is self.source else Plan(self.job, source, self.options, self.rejects)

    def with_script(self, script: Script) -> Plan:
        """In place of its own, and with no params."""
        environment = copy(self.environment)
        environment.params = {}
        return Plan(CompiledJob([script], environment), self.source, self.options, self.rejects)

    def why_one_split(self) -> str | None:
        """None if the input is cut: as was asked, or where the script cannot tell."""
        if self.split_size or (self.reducer and not self.grouper):
            return None
        if not self.input.is_native:
            return "the input is read by Python code"
        if self._sharer:
            return f"what {self._sharer} does shows in other interpreters"
        if self.threads == 1:
            return "there is one thread"
        if self.grouper:
            return None
        if self.input.may_give_code and self.job.scripts[0] is not UNCHANGED:
            return "the records could hold macros"
        return self.mapper.why_stateful()

    def splits(self) -> Iterator[tuple[Split, Morsel | None]]:
        if self.split_size or (self.reducer and not self.grouper):
            yield from ((split, None) for split in self.input.cut(self.split_size))
        elif self.why_one_split():
            yield self.input.whole(), None
        else:
            may_try = (
                self.grouper and not self.mapper.script.group
            )  # which could see a row's number
            splits = (may_try and self.input.trials()) or self.input.morsels()
            yield from zip(splits, Morsel.row(len(splits)), strict=True)

    def records(self) -> Generator[tuple[tuple[Any, Any], str | None], None, None]:
        """Those of the input, as the script would be given them, each with its file's path."""
        control, runner = Control(), Runner(UNCHANGED, self.environment)
        with closing(self.input.whole()(control)) as parts:
            for part in parts:
                attempt = self._producer(runner, lambda: (each for each in [part]), control, None)  # noqa: B023
                with closing(attempt()) as attempts:
                    batches = (batch for batch in attempts if not isinstance(batch, Reject))
                    yield from ((pair, part[1]) for batch in batches for pair in batch)

    def _producers(self, control: Control) -> Iterator[Producer]:
        if self.grouper:
            splits = (split for split, _ in self.splits())
            threads = self.threads if self.input.is_native else 1
            budget = self.budget().share(1 + bool(self.reducer))
            attempt = partial(self.grouper.attempt_all, may_wait=not self.input.is_repeatable)
            yield partial(attempt, splits, threads, control, self.rejects.skips, budget)
            return
        for split, morsel in self.splits():
            yield self._producer(self.mapper, partial(split, control), control, morsel)

    def _producer(
        self,
        runner: Runner,
        sources: Callable[[], Sources],
        control: Control,
        morsel: Morsel | None,
    ) -> Producer:
        return partial(runner.attempt, sources, control, skip=self.rejects.skips, morsel=morsel)

    def _map(self, control: Control, run: Callable[[list[Producer]], _Run]) -> Attempts | _Run:
        """`run` puts the producers on threads, where the input allows."""
        if not self.input.is_native:
            return on_this_thread(self._producers(control), control)
        producers = list(self._producers(control))
        control.spare_threads = self.threads - 1 if len(producers) == 1 else 0
        return run(producers)

    def budget(self) -> Budget:
        return Budget.of(self._memory_options)

    def _reduce(self, reducer: Runner, control: Control) -> Attempts:
        control.is_live = False
        reduction = Reduction(
            reducer, self.environment, self.budget(), self.threads, self.rejects.skips
        )
        yield from reduction.attempts(partial(self._map, control), control)

    def attempts(self, control: Control) -> Attempts:
        if self.reducer:
            return self._reduce(self.reducer, control)
        return self._map(control, lambda producers: on_threads(producers, self.threads, control))

    def batches(self, control: Control) -> Batches:
        return self.rejects.sift(self.attempts(control))
