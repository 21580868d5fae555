"""What a run needs of an input that it resumes or follows."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Sequence
from typing import Any

from warpscript_if import _core
from warpscript_if._engine.options import StateOptions
from warpscript_if._engine.runner import Sources
from warpscript_if._engine.threads import Control
from warpscript_if.job.inputs import Input
from warpscript_if.job.resuming.store import Store

_STOP_SECONDS = 0.5

Step = Generator[tuple[_core.Source, str | None], None, bool]
"""Sources, and then whether there may be more without a wait."""


class Tail:
    """Where a job stands in its input. It moves on only as whole steps are read."""

    paths: Sequence[str] = ()

    def __init__(self, options: StateOptions) -> None:
        self.follows, self.finishes = bool(options.get("follow")), bool(options.get("finish"))
        self.is_over = False
        self.commit_seconds: float | None = None
        """How often the sources end so that a commit can be made."""
        self.refuse_own: Callable[[Sequence[str]], None] | None = None
        """Fails if the input's paths have come to include what the job writes."""
        self._stop_by: float | None = None
        self._is_last_look = not self.follows

    def input(self, needed_columns: Callable[[], Sequence[str]]) -> Input:
        """Those columns stand in for the ones of a table that has not shown its own."""
        raise NotImplementedError

    def save(self, store: Store) -> None:
        """What it has not put in the root already."""

    def close(self) -> None: ...

    def _step(self, reader: Any, control: Control) -> Step:
        raise NotImplementedError

    def _wait(self) -> None:
        """For a moment. It looks at the input again if that may be worth while."""
        raise NotImplementedError

    def stop(self) -> None:
        """What is there now is still taken, unless it is a long backlog."""
        self._stop_by = time.monotonic() + (float("inf") if self.finishes else _STOP_SECONDS)

    def sources(self, reader: Any, control: Control) -> Sources:
        """They end with the input, or when a commit is due. `reader` has the columns to read."""
        due, has_read = time.monotonic() + (self.commit_seconds or float("inf")), False
        while not (self.is_over or (has_read and time.monotonic() > due)):
            if control.cancelled:
                raise InterruptedError("the job was cancelled")
            if self._stop_by and time.monotonic() > self._stop_by:
                self.is_over = True
            elif (yield from self._step(reader, control)):
                has_read = True
            elif self._is_last_look:
                self.is_over = True
            else:
                self._wait()
