"""Where two values that should be equal first differ."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

from warpscript_if._display.markup import brief
from warpscript_if.series import Series

_CONTEXT = 40  # characters on each side of the first that differs
_DEEPEST = 100  # as a list may hold itself


class _Missing:
    def __repr__(self) -> str:
        return "nothing"


_MISSING: Any = _Missing()


class Difference(NamedTuple):
    where: tuple[str, ...]
    """From the outside in."""
    left: str
    right: str
    is_in_series: bool = False

    def lines(self) -> list[str]:
        where = ", ".join(self.where)
        headline = f"the first difference is at {where}" if where else "the values differ"
        return [headline, f"  left:  {self.left}", f"  right: {self.right}"]


def _point(point: tuple[Any, ...] | None) -> str:
    if point is None:
        return "no more points"
    names = ("tick", "latitude", "longitude", "elevation", "value")
    cells = zip(names, point, strict=True)
    return ", ".join(f"{name} {brief(cell)}" for name, cell in cells if cell is not None)


def _in_series(left: Series, right: Series) -> Iterator[tuple[str, str, str]]:
    for part in ("name", "labels", "attributes"):
        if getattr(left, part) != getattr(right, part):
            yield f"the {part}", brief(getattr(left, part)), brief(getattr(right, part))
    for index, (ours, theirs) in enumerate(zip_longest(left.points(), right.points())):
        if repr(ours) != repr(theirs):  # by which NaN is itself, and 1 is not 1.0
            yield f"point {index} of {left._selector()}", _point(ours), _point(theirs)
    if left.buckets != right.buckets:
        yield "the last bucket, span and count", brief(left.buckets), brief(right.buckets)
    yield "the type", repr(left), repr(right)


def _in_text(left: str, right: str, where: tuple[str, ...]) -> Difference:
    at = next(index for index, (a, b) in enumerate(zip_longest(left, right)) if a != b)
    start, end = max(at - _CONTEXT, 0), at + _CONTEXT
    shown = (
        f"{'…' * bool(start)}{text[start:end]!r}{'…' * (end < len(text))}" for text in (left, right)
    )
    return Difference((*where, f"character {at}"), next(shown), next(shown))


def differences(left: Any, right: Any, where: tuple[str, ...] = ()) -> Iterator[Difference]:
    """In order, inside lists and maps too. A series gives only its first."""
    if left is right or len(where) > _DEEPEST:
        return
    if isinstance(left, Series) and isinstance(right, Series):
        if left != right:
            part, ours, theirs = next(_in_series(left, right))
            yield Difference((*where, part), ours, theirs, is_in_series=True)
    elif isinstance(left, Mapping) and isinstance(right, Mapping):
        for key in {**left, **right}:
            pair = left.get(key, _MISSING), right.get(key, _MISSING)
            yield from differences(*pair, (*where, f"key {brief(key)}"))
    elif isinstance(left, list | tuple) and type(left) is type(right):
        for index, pair in enumerate(zip_longest(left, right, fillvalue=_MISSING)):
            yield from differences(*pair, (*where, f"item {index}"))
    elif left == right:
        return
    elif isinstance(left, str) and isinstance(right, str) and len(left + right) > 2 * _CONTEXT:
        yield _in_text(left, right, where)
    elif repr(left) != repr(right):
        yield Difference(where, brief(left), brief(right))
