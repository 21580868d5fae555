"""Geo Time Series and encoders, as Python sees them. They never change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from warpscript_if import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _view(cells: Any, dtype: str) -> NDArray[Any]:
    import numpy as np

    return np.frombuffer(cells, dtype)


def _selector(series: _core.Series) -> str:
    labels = ",".join(f"{key}={value}" for key, value in series.labels.items())
    return f"{series.name}{{{labels}}}"


class GTS(_core.Series):
    """A Geo Time Series: a name, labels, attributes, and points whose values have one type."""

    __slots__ = ()

    @property
    def ticks(self) -> NDArray[Any]:
        """A read-only view, in the interpreter's time units."""
        return _view(self._tick_cells, "int64")

    @property
    def values(self) -> NDArray[Any]:
        """A read-only view; for a series of strings, a new array of objects."""
        import numpy as np

        if self._type == "STRING":
            return np.array([point[-1] for point in self.points()], dtype=object)
        if self._type == "BOOLEAN":  # each takes eight bytes
            return _view(self._value_cells, "bool")[::8]
        return _view(self._value_cells, "int64" if self._type == "LONG" else "float64")

    def __repr__(self) -> str:
        content = f"{self._type}, {len(self)} values" if len(self) else "empty"
        return f"{_selector(self)}<{content}>"


class Encoder(_core.Series):
    """Like a GTS, but each value has a type of its own."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"{_selector(self)}<encoder, {len(self)} values>"
