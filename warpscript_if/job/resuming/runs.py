"""One run of a job that goes on: from where the last commit left it, to one or more of its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from copy import copy
from functools import partial
from typing import Any, BinaryIO, NamedTuple, cast

from warpscript_if._engine.environment import listed_folders
from warpscript_if._engine.groups import GroupRunner
from warpscript_if._engine.lasting import resumed
from warpscript_if._engine.options import Path, ReadOptions, StateOptions, declared
from warpscript_if._engine.rejects import Rejects
from warpscript_if._engine.threads import Batches, Control
from warpscript_if._io.remote_files import explained
from warpscript_if._support.stopping import stopping_with
from warpscript_if.checking import names_in
from warpscript_if.errors import InputError
from warpscript_if.job.compiling import CompiledJob
from warpscript_if.job.grouping import named_columns
from warpscript_if.job.plan import Plan
from warpscript_if.job.resuming import publishing
from warpscript_if.job.resuming.identity import identity_of, refuse_changes, with_pinned_macros
from warpscript_if.job.resuming.store import Store, blank, has_store, held, viewed
from warpscript_if.job.resuming.tails import Tail
from warpscript_if.job.resuming.variables import SavedVariables
from warpscript_if.output.overlaps import refuse_overlaps

COMMIT_SECONDS = 1.0


class Order(NamedTuple):
    """What a job was given. Relative paths start from `folder`."""

    open_tail: Callable[[Store | None], Tail]
    named: Sequence[str]
    folder: str
    job: CompiledJob
    options: ReadOptions
    rejects: Rejects

    def path_of(self, option: str) -> str | None:
        path: Any = self.options.get(option)
        return None if path is None else os.path.realpath(os.path.join(self.folder, path))


def _needed_columns(order: Order) -> list[str]:
    """Those that a job would read of a table that has had no rows."""
    script, options = order.job.scripts[0], order.options
    keys = named_columns(options, "group_by")
    names = [*keys, *(options.get("idle") or ())[:1]]
    names += names_in(script, order.job.environment).unset if script.part else ()
    given = ("key", "value", "group", ".conf")
    return list(dict.fromkeys(str(name) for name in names if name not in given or name in keys))


def _resumed(plan: Plan, saved: SavedVariables) -> Plan:
    plan = copy(plan)
    plan.mapper = resumed(plan.mapper, saved)
    plan.grouper = plan.grouper and cast(GroupRunner, plan.mapper)
    return plan


class Run:
    def __init__(self, order: Order, store: Store | None) -> None:
        self.store, options = store, order.options
        libraries = (
            os.path.join(order.folder, each) for each in listed_folders(options.get("macros"))
        )
        self.order = order = order._replace(job=with_pinned_macros(order.job, libraries))
        root = store.root if store else {}
        self._was_finished = bool(root.get("finished"))
        if store:
            identity = identity_of(order.job, options, root["id"])
            accepts = bool(options.get("accept_changes"))
            refuse_changes(root.get("job", identity), identity, store.folder, accepts)
            root["job"] = identity
        self.tail = order.open_tail(store)
        self.write_to(None)
        self.has_emitted = False
        """Since the last commit."""
        self._is_ready = False
        """To commit: all that the sources gave has been emitted, and the variables are saved."""

    def write_to(self, output: Path | BinaryIO | None) -> None:
        """A live job would otherwise come to read its own output, for ever."""
        self.tail.refuse_own = partial(
            refuse_overlaps, output=output, rejects=self.order.rejects.path
        )

    def plan(self) -> Plan:
        order, own = self.order, declared(StateOptions)
        options = {name: each for name, each in order.options.items() if name not in own}
        source = self.tail.input(partial(_needed_columns, order))
        return Plan(order.job, source, cast(ReadOptions, options), order.rejects)

    def _is_final(self) -> bool:
        return self.tail.is_over and bool(self.order.options.get("finish"))

    def _refuse_more(self, plan: Plan, store: Store) -> None:
        with closing(plan.input.whole()(Control())) as sources:
            for _, path in sources:
                raise InputError(
                    f"the job in {store.folder} was ended by finish=True, and "
                    f"{path or 'the table'} has more: "
                    "give state= a new folder",
                    "finished",
                )

    def batches(self, plan: Plan, control: Control) -> Batches:
        """Up to where a commit is due."""
        store, rejects, self._is_ready = self.store, self.order.rejects, False
        if not store:
            yield from plan.batches(control)
            return
        if self._was_finished:
            self._refuse_more(plan, store)
            return
        saved = SavedVariables(store, self._is_final)
        with explained("write", store.folder):
            draft = rejects.path and publishing.rejects_draft(store).open("w", encoding="utf-8")
        with draft or nullcontext() as file:
            attempts = _resumed(plan, saved).attempts(control)
            with closing(rejects.sift_into(attempts, file or None)) as batches:
                for batch in batches:
                    self.has_emitted = True
                    yield batch
                    del batch
        saved.save_ungrouped()
        self._is_ready = True

    def commit(self, parts: dict[str, Any] | None = None) -> None:
        """It does nothing unless `batches` has come to its end."""
        if not (store := self.store) or not self._is_ready:
            return
        pending = {"parts": parts} if parts else {}
        if path := self.order.path_of("rejects"):
            pending["rejects"] = publishing.pending_rejects(path, publishing.rejects_draft(store))
        store.root.update(pending=pending, finished=self._is_final())
        self.tail.save(store)
        store.commit()
        self.has_emitted = self._is_ready = False
        publishing.publish(store)


@contextmanager
def running(order: Order) -> Iterator[Run]:
    with ExitStack() as stack:
        folder = order.path_of("state")
        store = stack.enter_context(held(folder)) if folder else None
        if store:
            publishing.publish(store)
            if path := order.path_of("rejects"):
                publishing.check_rejects(path, store)
            stack.enter_context(order.rejects.counting())
        run = Run(order, store)
        stack.callback(run.tail.close)
        if run.tail.follows:
            stack.enter_context(stopping_with(run.tail.stop))
        yield run


def preview(order: Order) -> Plan:
    """The plan that a run would have now. It takes nothing."""
    folder = order.path_of("state")
    with (viewed if has_store(folder) else blank)(folder) if folder else nullcontext() as store:
        (run := Run(order, store)).tail.stop()
        plan = run.plan()
        return _resumed(plan, SavedVariables(store, bool)) if store else plan
