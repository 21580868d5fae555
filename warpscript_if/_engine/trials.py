"""Routes the morsels of a table without the pass that finds where its rows are and counts them.

A trial guesses that a line is a row, numbers its rows from 0, and fails at any that is not plain.
While none has failed, the guesses were right and the numbers follow from the order of the morsels.
After that the pass is made, and all that has not been passed on is read again.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from warpscript_if._engine.exchange import Fault, Routed, Routing
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control
from warpscript_if.errors import InputError, WarpScriptError

_Open = Callable[[Control], Sources]


class Trial:
    """A morsel that can be opened in two ways. Calling it is the sure one."""

    def __init__(self, open_guessing: _Open, open_surely: _Open, *, starts_file: bool) -> None:
        self.open_guessing, self.open_surely = open_guessing, open_surely
        self.starts_file = starts_file

    def __call__(self, control: Control) -> Sources:
        return self.open_surely(control)


class _Passed(NamedTuple):
    chunks: list[Routed]
    starts_file: bool
    route_again: Callable[[], Routing]

    @property
    def bytes(self) -> int:
        return sum(routed.bytes for routed in self.chunks)


_Outcomes = Generator[Routed | Fault | _Passed, None, None]


class Trials:
    """Those of one run."""

    def __init__(self) -> None:
        self._has_failed = False

    def _chunks(self, routing: Routing) -> list[Routed] | None:
        chunks = []
        with closing(routing), suppress(InputError, WarpScriptError):
            for item in routing:
                if isinstance(item, Fault):
                    break
                chunks.append(item)
            else:
                return chunks
        self._has_failed = True
        return None

    def outcomes(self, split: _Open, route: Callable[[_Open], Routing]) -> _Outcomes:
        """Of any morsel, on any thread."""
        if isinstance(split, Trial) and not self._has_failed:
            chunks = self._chunks(route(split.open_guessing))
            if chunks is not None:
                yield _Passed(chunks, split.starts_file, partial(route, split))
                return
        yield from route(split)

    def numbered(self, outcomes: _Outcomes) -> Routing:
        """From those of all the morsels, in order."""
        row = 0
        with closing(outcomes):
            for outcome in outcomes:
                if not isinstance(outcome, _Passed):
                    yield outcome
                elif self._has_failed:
                    yield from outcome.route_again()
                else:
                    row = 0 if outcome.starts_file else row
                    for routed in outcome.chunks:
                        routed.chunk.number_from(row)
                        row += len(routed.chunk)
                        yield routed
