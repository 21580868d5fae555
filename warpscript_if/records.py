"""What a job emits."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from warpscript_if._extras import require
from warpscript_if._threads import Batches, Control

if TYPE_CHECKING:
    from numpy.typing import NDArray

Pairs = Generator[tuple[Any, Any], None, None]


class Records:
    """The (key, value) pairs of a job, in input order, computed as they are asked for.

    Each loop over them and each conversion runs the job anew, and a loop that is left stops it. After
    `next(records)`, a loop goes on from there instead.
    """

    def __init__(
        self,
        run: Callable[[Control], Batches],
        input_size: int | None = None,
        progress: bool = False,
    ) -> None:
        self._run = run
        self._input_size = input_size
        self._progress = progress
        self._begun: Pairs | None = None

    def batches(self) -> Batches:
        """Runs the job."""
        return (
            _with_progress_bar(self._run, self._input_size)
            if self._progress
            else self._run(Control())
        )

    def __iter__(self) -> Pairs:
        begun, self._begun = self._begun, None
        return begun or pairs_of(self.batches())

    def __next__(self) -> tuple[Any, Any]:
        self._begun = self._begun or pairs_of(self.batches())
        return next(self._begun)

    def close(self) -> None:
        """Stops the run that `next` began."""
        if self._begun:
            self._begun.close()

    def __enter__(self) -> Records:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _columns(self) -> tuple[list[Any], list[Any]]:
        pairs = list(pairs_of(self.batches()))
        return [key for key, _ in pairs], [value for _, value in pairs]

    def to_arrow(self) -> Any:
        keys, values = self._columns()
        return require("pyarrow", "arrow").table({"key": keys, "value": values})

    def to_pandas(self) -> Any:
        keys, values = self._columns()
        return require("pandas", "pandas").DataFrame({"key": keys, "value": values})

    def to_numpy(self) -> tuple[NDArray[Any], NDArray[Any]]:
        import numpy as np

        keys, values = self._columns()
        return np.array(keys), np.array(values)


def pairs_of(batches: Batches) -> Pairs:
    with closing(batches):
        for batch in batches:
            yield from batch


def _with_progress_bar(run: Callable[[Control], Batches], size: int | None) -> Batches:
    from tqdm.auto import tqdm

    with tqdm(total=size, unit="B", unit_scale=True, delay=0.5, leave=False, disable=None) as bar:
        yield from run(Control(lambda control: bar.update(control.bytes_read - bar.n)))
