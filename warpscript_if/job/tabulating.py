"""Runs a plan for output that is a table, by the shortest way that its input allows.

A table that passes through has its cells made into values, unless it comes as Arrow and goes to
Arrow. Then the job emits only what it adds, with the numbers of the rows to slice from the input.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from typing import Any

from warpscript_if import _core
from warpscript_if._engine.rejects import Attempts, Reject
from warpscript_if._engine.runner import Row, Runner, Sources
from warpscript_if._engine.scripts import UNCHANGED, Script
from warpscript_if._engine.threads import Batches, Control
from warpscript_if.errors import InputError
from warpscript_if.job.adding import emitting, table_names
from warpscript_if.job.inputs import Input
from warpscript_if.job.plan import Plan
from warpscript_if.tables.built import Builder, BuiltRows
from warpscript_if.tables.export import Rows
from warpscript_if.tables.frames import Origin, rows_of
from warpscript_if.tables.kept_types import is_scalar
from warpscript_if.tables.layout import Columns, Request
from warpscript_if.tables.passing import AddsRequest, TableRequest
from warpscript_if.tables.slices import Slice, SlicedRows, no_rows, own_layout, slices_for

_PASS = Script("", part="each", adds=())
Sliced = Generator[_core.Batch | Slice, None, None]


class _SlicingRunner(Runner):
    """Its sources are Arrow batches of whole rows, of which the script is given only its own."""

    is_in_memory: bool

    def attempt(
        self, open_sources: Callable[[], Sources], control: Control, **options: Any
    ) -> Generator[Any, None, None]:
        given = [*(self.variables.columns or ()), *self.variables.spare]
        latest: list[Origin] = []
        schemas: list[Any] = []

        def narrowed() -> Sources:
            with closing(open_sources()) as sources:
                for source, path in sources:
                    latest[:] = [origin := source.origin]
                    if origin.rows.schema not in schemas[-1:]:
                        schemas.append(origin.rows.schema)
                    yield rows_of(origin.rows, origin.first_row, given, size=origin.size), path

        attempts: Attempts = super().attempt(narrowed, control, **options)
        with closing(attempts):
            for attempt in attempts:
                if not isinstance(attempt, Reject):
                    yield from slices_for(
                        attempt, lambda _: latest[0], is_in_memory=self.is_in_memory
                    )
                yield attempt
        yield from map(no_rows, schemas)  # for their types, in case no row of theirs has passed


class _BuildingRunner(Runner):
    """A batch becomes Arrow while it is in this thread's cache, and its memory is used again."""

    builder: Builder

    def attempt(self, *arguments: Any, **options: Any) -> Generator[Any, None, None]:
        with closing(super().attempt(*arguments, **options)) as attempts:
            for attempt in attempts:
                done = attempt if isinstance(attempt, Reject) else self.builder.build(attempt)
                del attempt
                yield done


def _read_again(source: Input, batches: Batches) -> Sliced:
    """For groups, whose threads would otherwise have to carry every column along."""
    latest = Origin((), 0, 0)

    def find(number: int) -> Origin:
        nonlocal latest
        while number >= (end := latest.first_row + len(latest.rows)):
            if not (found := next(sources, None)):
                raise InputError("the input has lost rows while the job was reading it")
            latest = found[0].origin._replace(first_row=end)
        return latest

    with closing(source.whole()(Control())) as sources:
        for batch in batches:
            yield from slices_for(batch, find)
            yield batch
        if not latest.rows and (first := next(sources, None)):
            yield no_rows(first[0].origin.rows.schema)


def _requested(plan: Plan, columns: Columns, schema: Any) -> tuple[Plan, Request]:
    """The plan to run for these, and how its records become rows."""
    script, row = plan.job.scripts[0], plan.mapper.variables.row
    if row:
        request: TableRequest = AddsRequest(
            table_names(plan.columns or (), script), columns, schema
        )
        request.added = row.added
    elif plan.job.scripts == [UNCHANGED] and (names := plan.source.column_names()):
        request = TableRequest(names, columns, schema)
        if plan.grouper:  # which may sort the rows, as it does not for a job that has adds
            request.types = plan.input.kept_types()
        else:
            plan = plan.with_script(_PASS)
    else:
        return plan, Request(columns, schema)
    return plan, request


def _columns_for(plan: Plan, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those to read, and those only to show a record that is skipped."""
    wanted = dict.fromkeys([*(plan.mapper.variables.columns or ()), *names])
    present = dict.fromkeys(plan.columns or ())
    spare = [name for name in present if name not in wanted and plan.rejects.skips]
    return [name for name in wanted if name in present], spare


def _with_runner(plan: Plan, runner: Runner, source: Input) -> Plan:
    other = copy(plan)
    other.mapper, other.input = runner, source
    if plan.grouper:
        other.grouper = runner  # type: ignore[assignment]
    return other


def with_cells(plan: Plan, names: Sequence[str], *, as_lists: bool) -> Plan:
    """For a job that has `adds`, a plan whose records have just these columns."""
    read, spare = _columns_for(plan, names)
    runner, spread = copy(plan.mapper), len(names) if as_lists else None
    runner.variables = emitting(runner.variables, [*read, *spare], names, spread)
    return _with_runner(plan, runner, plan.source.select_passing(read, spare))


def _as_values(plan: Plan, request: TableRequest, in_arrow: bool) -> Plan:
    """Its records are MAPs, or LISTs if those will do."""
    plan = with_cells(plan, request.names, as_lists=False)
    request.types, variables = plan.input.kept_types(), plan.mapper.variables
    row = variables.row or Row()
    if in_arrow and not plan.grouper and request.is_all_typed:
        builder = Builder(request, plan.environment)
        variables = variables._replace(
            row=row._replace(copied=(), names=builder.names, spread=len(builder.names))
        )
        plan.mapper = _BuildingRunner(plan.mapper.script, plan.environment, variables)
        plan.mapper.builder = builder
        return plan
    # A table that tells its types beforehand has numbers for keys, which no layout spreads.
    if listed := in_arrow and request.types and request.list_cells():
        row = row._replace(names=listed, spread=len(listed))
    copied = [name for name in row.copied if not is_scalar(request.types.get(name))]
    plan.mapper.variables = variables._replace(row=row._replace(copied=copied))
    return plan


def _sliced(plan: Plan, request: TableRequest, run: Callable[[Plan], Batches]) -> Sliced:
    (read, spare), own = _columns_for(plan, request.names), own_layout(request)
    shown = [*read, *spare] * plan.rejects.skips
    variables = emitting(plan.mapper.variables, shown, [] if own.key else own.names, own.value)
    row = (variables.row or Row())._replace(copied=(), is_by_position=bool(plan.grouper))
    variables = variables._replace(row=row)
    whole = plan.source.select(read, spare)
    request.types = plan.source.kept_types()
    if not plan.grouper:
        slicer = _SlicingRunner(plan.mapper.script, plan.environment, variables)
        slicer.is_in_memory = whole.is_in_memory
        yield from run(_with_runner(plan, slicer, whole))
        return
    runner = copy(plan.grouper)
    runner.variables = variables
    used = plan.source.select(variables.columns or (), variables.spare)
    with closing(run(_with_runner(plan, runner, used))) as batches:
        yield from _read_again(whole, batches)


def _can_be_sliced(plan: Plan, request: TableRequest) -> bool:
    if not plan.source.gives_arrow or request.schema is not None:
        return False
    # A Job's `group` may drop a row unseen, which would put the numbers of the rest out.
    return not plan.grouper or (
        plan.grouper.keeps_input_order
        and plan.source.is_repeatable
        and not plan.mapper.script.group
    )


@contextmanager
def rows_from(
    plan: Plan, run: Callable[[Plan], Batches], columns: Columns, schema: Any, in_arrow: bool
) -> Iterator[Rows]:
    """`in_arrow` is where they are going."""
    plan, request = _requested(plan, columns, schema)
    if isinstance(request, TableRequest) and plan.mapper.variables.row:
        if in_arrow and _can_be_sliced(plan, request):
            with closing(_sliced(plan, request, run)) as output:
                yield SlicedRows(output, plan.environment, request)
            return
        plan = _as_values(plan, request, in_arrow)
    with closing(run(plan)) as batches:
        if isinstance(plan.mapper, _BuildingRunner) and isinstance(request, TableRequest):
            yield BuiltRows(batches, plan.environment, request, plan.mapper.builder.schema)
        else:
            yield Rows(batches, plan.environment, request)
