"""Stacks, records and series as HTML."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from warpscript_if import _core
from warpscript_if._display.markup import Html, brief, element, html_table, note
from warpscript_if._display.plots import is_gts, is_plottable, picture
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.rejects import Attempts, Reject
from warpscript_if._engine.threads import Control
from warpscript_if.errors import TRACING, InputError, WarpScriptError

_MOST_ROWS = 10
_MOST_PICTURES = 3  # in one stack
_PATIENCE_SECONDS = 1.0


def _can_draw(values: Sequence[object]) -> bool:
    return all(map(is_plottable, values)) and any(values)


def list_html(values: list[Any], timeunits: str = "us") -> Html | None:
    """None unless it is a list of series."""
    return picture(values, timeunits) if _can_draw(values) else None


def series_html(series: _core.Series, timeunits: str = "us") -> Html:
    """A plot, or if its values are not numbers, its first points."""
    if plot := list_html([series], timeunits):
        return plot
    head = Environment().run(f"{_MOST_ROWS} SHRINK", series)[0] if is_gts(series) else series
    rows = ([brief(part) for part in point] for point in head.points()[:_MOST_ROWS])
    heads = ("tick", "latitude", "longitude", "elevation", "value")
    return element("div", brief(series), html_table(heads, rows) if series else "")


def stack_html(stack: _core.Stack, timeunits: str) -> Html:
    rows, pictures = [], 0
    for level in range(1, min(stack.depth(), _MOST_ROWS) + 1):
        value = stack.level(level)
        series = value if isinstance(value, list) else [value]
        plot = list_html(series, timeunits) if pictures < _MOST_PICTURES else None
        pictures += plot is not None
        rows.append((str(level) if level > 1 else "top", plot or brief(value, 500)))
    if not rows:
        return note("The stack is empty.")
    deeper = stack.depth() - len(rows)
    return element("div", html_table((), rows), note(f"and {deeper:,} deeper") if deeper else "")


def _first_records(attempt: Callable[[Control], Attempts]) -> tuple[list[tuple[Any, Any]], str]:
    """As many as a table shows, or as come in time, and a word on the rest."""
    pairs: list[tuple[Any, Any]] = []
    control = Control()
    timer = threading.Timer(_PATIENCE_SECONDS, control.cancel)
    try:
        timer.start()
        with closing(attempt(control)) as attempts:
            for batch in attempts:
                if not (isinstance(batch, Reject) or control.cancelled):
                    pairs += islice(batch, _MOST_ROWS + 1)
                if len(pairs) > _MOST_ROWS:
                    return pairs[:_MOST_ROWS], f"The first {_MOST_ROWS} records."
    except (WarpScriptError, InputError) as error:
        if isinstance(error, WarpScriptError):
            error.is_traceable = True
        text = str(error).replace(TRACING, f"{TRACING}, or the magic's --failure")
        return pairs, f"The job fails: {text}"
    except (KeyboardInterrupt, RuntimeError):  # which is how a cancelled job ends
        if not control.cancelled:
            raise
    finally:
        timer.cancel()
    if control.cancelled:
        return pairs, "Stopped after a second. A loop, a conversion or write() runs the whole job."
    return pairs, f"{len(pairs)} record{'s' * (len(pairs) != 1)}."


def records_html(attempt: Callable[[Control], Attempts] | None, timeunits: str) -> Html:
    """`attempt` runs the job anew, and leaves no trace."""
    if attempt is None:
        return note("Records, not shown, as a run could use up their input or change their store.")
    pairs, remark = _first_records(attempt)
    rows = [(brief(key), brief(value)) for key, value in pairs]
    return element(
        "div",
        html_table(("key", "value"), rows) if rows else "",
        list_html([value for _, value in pairs], timeunits) or "",
        note(element("pre", remark, style="margin:0")),
    )
