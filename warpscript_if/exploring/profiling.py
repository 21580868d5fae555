"""ws.profile: where a job's time goes, by line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from warpscript_if._display.markup import html_table, printable, text_table
from warpscript_if._engine.options import Code, ReadOptions, checked, takes
from warpscript_if.errors import Place
from warpscript_if.job.inputs import any_input
from warpscript_if.job.reading import plan_of
from warpscript_if.job.records import Records
from warpscript_if.job.script import Job

if TYPE_CHECKING:
    from typing_extensions import Unpack

_HEADS = ("ms", "share", "", "line", "code")
_LONGEST_BAR = 20
_CODE_WIDTH = 100


class Line(NamedTuple):
    """The time that a line's own statements took, without that of the macros that they ran."""

    origin: str | None
    number: int
    """0 stands for the engine: reading records and emitting them."""
    text: str
    seconds: float


class Profile(list[Line]):
    """The lines that took any time, in the order of the code."""

    @property
    def seconds(self) -> float:
        return sum(line.seconds for line in self)

    def _rows(self) -> Sequence[Sequence[str]]:
        total, rows = self.seconds, []
        for origin, number, text, seconds in self:
            share = seconds / total
            times = f"{1000 * seconds:8.1f}", f"{share:6.1%}", "█" * round(share * _LONGEST_BAR)
            where = f"{origin}:{number}" if origin else str(number or "")
            rows.append((*times, where, printable(text.strip()[:_CODE_WIDTH])))
        return rows

    def __repr__(self) -> str:
        return text_table([(f"{_HEADS[0]:>8}", f"{_HEADS[1]:>6}", *_HEADS[2:]), *self._rows()])

    def _repr_html_(self) -> str:
        return html_table(_HEADS, ([cell.strip() for cell in row] for row in self._rows()))


class _Sampler:
    """An Observer that charges each interval to the statement that ends it."""

    interval = 20_000
    is_paused = bytearray(1)

    def __init__(self) -> None:
        self._nanoseconds = Counter[tuple[str | None, str, int] | None]()

    def __call__(self, source: list[Any] | None, offset: int, _: bool, elapsed: int, /) -> None:
        statement = (source[0], source[1], offset) if source else None
        self._nanoseconds[statement] += elapsed

    def profile(self) -> Profile:
        by_line = Counter[tuple[str | None, int, str]]()
        for statement, elapsed in self._nanoseconds.items():
            place = Place.at(*statement) if statement else Place(None, 0, 0, "(input and output)")
            by_line[place.origin, place.line, place.text] += elapsed
        lines = (Line(*line, elapsed / 1e9) for line, elapsed in by_line.items())
        return Profile(sorted(lines, key=lambda line: (line.origin or "", line.number)))


@takes(ReadOptions)
def profile(script: Code | Job, records: Any, **options: Unpack[ReadOptions]) -> Profile:
    """Runs a whole job on one thread, drops its output, and times each line of the script.

    `records` is what ws.read or ws.wrap takes. The code is not optimised, so loops, variables and
    stack shuffles take a larger share than they do in a real run.
    """
    options = checked(options, ReadOptions, "ws.profile")
    options["threads"] = 1
    plan = plan_of(any_input(records, options, "ws.profile"), script, options)
    plan.environment.observer = sampler = _Sampler()
    for _ in Records(plan, options.get("progress")).batches():
        pass
    return sampler.profile()
