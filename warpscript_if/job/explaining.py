"""records.explain(): a plan, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from warpscript_if._engine.groups import GroupRunner
from warpscript_if._engine.threads import Control
from warpscript_if.job.plan import Plan


class Explanation(str):
    """Lines for people to read. The same facts are its attributes."""

    splits: int | None
    """None if counting them would use the input up."""
    threads: int
    columns: Sequence[str] | None
    """Those that are read, if the input is a table."""
    reason: str | None
    """Why the input is not cut."""

    def __repr__(self) -> str:
        return str(self)


def _grouping(runner: GroupRunner, shards: int) -> Iterator[str]:
    grouping, script = runner.grouping, runner.script
    if script.has_groups:
        why = runner.why_one_shard()
        carried = " ".join(
            f"${n}" if isinstance(n, str) else f"register {n}" for n in runner.carried()
        )
        is_alone = why or shards == 1
        by = ", ".join(grouping.columns) or "the Job's group"
        yield f"groups: by {by}, on {'one thread' if is_alone else f'{shards} threads'}"
        yield f"each group keeps: {f'everything, as {why}' if why else carried or 'nothing'}"
    if why := runner.why_one_router():
        yield f"keys: found on one thread, as {why}"
    if grouping.order:
        yield f"order: by {', '.join(grouping.order)}"


def explain(plan: Plan, with_traces: bool) -> Explanation:
    source, reason, used = plan.input, plan.why_one_split(), plan.mapper.variables.columns
    splits = 1 if reason else sum(1 for _ in plan.splits()) if source.is_repeatable else None
    threads = min(plan.threads, splits or 1) if source.is_native else 1
    if plan.grouper and plan.grouper.script.has_groups and source.is_native:
        threads = threads if plan.grouper.why_one_shard() else plan.threads
    columns = source.column_names() if used is None or plan.mapper.variables.row else used
    lines = [f"splits: {'as the input comes' if splits is None else splits}", f"threads: {threads}"]
    if columns is not None:
        lines.append(
            f"columns: {', '.join(columns)} ({len(columns)} of {len(plan.columns or columns)})"
        )
    if reason:
        lines.append(f"not spread: {reason}")
    if plan.grouper:
        shards = plan.grouper.count_shards(plan.threads if source.is_native else 1, plan.budget())
        lines += _grouping(plan.grouper, shards)
    if plan.reducer:
        why = plan.reducer.why_stateful()
        lines.append(
            f"reduce: on one thread, as {why}" if why else f"reduce: {plan.threads} threads"
        )
    if with_traces:
        lines.append(plan.mapper.traces(source.morsels()[0](Control())).rstrip())
    explanation = Explanation("\n".join(lines))
    vars(explanation).update(splits=splits, threads=threads, columns=columns, reason=reason)
    return explanation
