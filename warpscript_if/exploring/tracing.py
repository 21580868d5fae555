"""ws.trace: a job's first calls, or its last before a failure, statement by statement."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Annotated as Option, Any, NamedTuple

from warpscript_if import _core
from warpscript_if._display.markup import brief, element, html_table, note, printable, text_table
from warpscript_if._engine.kinds import POSITIVE, SWITCH
from warpscript_if._engine.options import Code, ReadOptions, checked, require, takes
from warpscript_if._engine.pulling import batch_of
from warpscript_if.errors import Place, WarpScriptError
from warpscript_if.exploring.replaying import (
    Listener,
    Pair,
    Replay,
    cells_of,
    first_failure,
    for_reducer,
    in_order,
    replay_of,
)
from warpscript_if.job.inputs import any_input
from warpscript_if.job.plan import Plan
from warpscript_if.job.reading import plan_of
from warpscript_if.job.script import Job

if TYPE_CHECKING:
    from typing_extensions import Unpack

_HEADS = ("line", "step", "stack, with the top last", "variables that changed")
_NOTHING = "nothing failed, and there is no call to show"
_LEVELS_SHOWN = 6
_VALUE_WIDTH = 40
_TOKEN = re.compile(r"""(['"]).*?\1(?=\s|$)|\S*""")


class TraceOptions(ReadOptions, total=False):
    max_steps: Option[int | None, POSITIVE, "that each call keeps (default: 1000)"]
    failure: Option[bool | None, SWITCH, "shows the last calls before the job fails"]


class Step(NamedTuple):
    """A statement, and copies of what it left."""

    place: Place
    stack: list[Any]
    """Deepest first."""
    variables: dict[str, Any]
    changed: list[str]
    """The variables that the step before did not have, or had otherwise."""

    @property
    def code(self) -> str:
        """The statement's token. A macro is one step, and so are the names before a STORE."""
        match = _TOKEN.match(self.place.text, self.place.column - 1)
        token = match[0] if match else ""
        if token == "[" and self.stack and isinstance(self.stack[-1], list):
            return "[ … ]"
        return "<% … %>" if token == "%>" else token

    def cells(self, origin: str | None) -> tuple[str, ...]:
        """Its row, among the steps of a call that began in `origin`."""
        levels = [brief(level, _VALUE_WIDTH) for level in self.stack[-_LEVELS_SHOWN:]]
        changes = (
            f"${printable(name)} = {brief(self.variables[name], _VALUE_WIDTH)}"
            for name in self.changed
        )
        return (
            str(self.place.line if self.place.origin == origin else self.place),
            printable(self.code[:_VALUE_WIDTH]),
            " │ ".join(["…"] * (len(self.stack) > _LEVELS_SHOWN) + levels),
            ", ".join(changes),
        )


@dataclass
class Call:
    """One run of a script."""

    kind: str
    """"begin", "record", "end" or "reduce"."""
    record: Pair | None = None
    steps: list[Step] = field(default_factory=list)
    omitted: int = 0
    """The number of steps past `max_steps`."""
    emitted: list[Pair] = field(default_factory=list)
    error: WarpScriptError | None = None

    @property
    def _title(self) -> str:
        return " ".join([self.kind, *(brief(part, 80) for part in self.record or ())])

    @property
    def _rows(self) -> list[tuple[str, ...]]:
        return [step.cells(self.steps[0].place.origin) for step in self.steps]

    @property
    def _outcome(self) -> str:
        lines = [f"and {self.omitted:,} more steps"] if self.omitted else []
        lines += (f"emitted {brief(pair)}" for pair in self.emitted[:10])
        if len(self.emitted) > 10:
            lines.append(f"and {len(self.emitted) - 10:,} more")
        if not self.emitted:
            lines.append(f"failed: {self.error}" if self.error else "emitted nothing")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"── {self._title}\n{text_table([_HEADS, *self._rows])}\n{self._outcome}"

    def _repr_html_(self) -> str:
        title = element("summary", element("code", self._title))
        steps = element("details", title, html_table(_HEADS, self._rows))
        return element("div", steps, note(element("pre", self._outcome, style="margin:.3em 1.2em")))


class Trace(list[Call]):
    """The calls in order. It ends with the first that fails."""

    @property
    def error(self) -> WarpScriptError | None:
        return self[-1].error if self else None

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self)) or _NOTHING

    def _repr_html_(self) -> str:
        """The call that failed is unfolded, or else the first on a record."""
        first = next((call for call in self if call.record), None)
        unfolded = self[-1] if self.error else first
        return "".join(
            call._repr_html_().replace("<details", "<details open", call is unfolded)
            for call in self
        ) or note(_NOTHING)


class _Recorder(Listener):
    """An Observer that fills a trace."""

    interval = 0

    def __init__(self, max_steps: int) -> None:
        self.calls: list[Call] = []
        self.is_paused = bytearray(1)
        self._max_steps = max_steps
        self._shown: dict[str, str] = {}
        self._is_unwinding = False

    def __call__(
        self, source: list[Any] | None, offset: int, ok: bool, nanoseconds: int, /
    ) -> Callable[[list[Any], dict[str, Any]], None] | None:
        # A failure, or a STOP, is heard of again from each function that it leaves.
        is_echo, self._is_unwinding = self._is_unwinding and not ok, not ok
        if source is None or is_echo:
            return None
        if len(self.calls[-1].steps) == self._max_steps:
            self.calls[-1].omitted += 1
            return None
        return lambda *state: self._add_step(Place.at(source[0], source[1], offset), *state)

    def _add_step(self, place: Place, stack: list[Any], variables: dict[str, Any]) -> None:
        variables.pop(".conf", None)
        shown = {name: repr(value) for name, value in variables.items()}
        changed = [name for name in shown if shown[name] != self._shown.get(name)]
        self._shown = shown
        self.calls[-1].steps.append(Step(place, stack, variables, changed))

    def on_call(self, number: int, record: Pair | None) -> None:
        if number >= self._start:
            self.is_paused[0] = False
            shown = record and (record[0], cells_of(self._runner, record[1]))
            self.calls.append(Call(self._kind if record else "end", shown))

    def on_output(self, batch: _core.Batch) -> None:
        if not self.is_paused[0]:
            self.calls[-1].emitted += batch

    def follow(self, replay: Replay, start: int = 0) -> None:
        """Notes the calls from that of record number `start`."""
        self._runner, self._start, self._shown = replay.runner, start, {}
        self._kind = "reduce" if replay.runner.script.part == "reduce" else "record"
        self.is_paused[0] = start > 0
        self.calls.append(Call("begin"))
        if failure := replay.run(start, self):
            self.calls[-1].error = failure.error


def _follow_first(plan: Plan, recorder: _Recorder, count: int) -> None:
    with closing(plan.records()) as records:
        replay = in_order(plan.mapper, list(islice(records, count)))
    plan.environment.observer = recorder
    recorder.follow(replay)
    if plan.reducer and not recorder.calls[-1].error:
        emitted = (batch_of(pair) for call in recorder.calls for pair in call.emitted)
        recorder.follow(replay_of(plan.reducer, for_reducer(plan, emitted)[:count]))


def _follow_to_failure(plan: Plan, recorder: _Recorder, count: int) -> None:
    if found := first_failure(plan):
        replay, failure = found
        plan.environment.observer = recorder
        recorder.follow(replay, max(failure.number + 1 - count, 0))


@takes(TraceOptions)
def trace(
    script: Code | Job, records: Any, count: int = 3, **options: "Unpack[TraceOptions]"
) -> Trace:
    """Runs a job as if its input ended after `count` records, and notes every step.

    `records` is what ws.read or ws.wrap takes. If the script fails, the trace ends there and holds
    the `error`. With `failure=True` the job runs until it fails, and the trace has its last `count`
    calls: those of the same group, if it has groups.
    """
    require("count", count, POSITIVE)
    options = checked(options, TraceOptions, "ws.trace")
    recorder = _Recorder(options.pop("max_steps", None) or 1000)
    follow = _follow_to_failure if options.pop("failure", None) else _follow_first
    follow(plan_of(any_input(records, options, "ws.trace"), script, options), recorder, count)
    return Trace(call for call in recorder.calls if call.steps or call.record or call.error)
