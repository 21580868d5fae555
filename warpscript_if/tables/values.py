"""Python's tables, dates and times as WarpScript's values, which depend on the time units."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from typing import Any

from warpscript_if._engine.environment import TICKS_PER_SECOND, Environment
from warpscript_if._engine.runner import Sources, unchanged
from warpscript_if._engine.threads import Control
from warpscript_if._support.extras import is_instance
from warpscript_if._values.times import ticks_of, whole_ticks
from warpscript_if.errors import InputError
from warpscript_if.tables.frames import Frame, is_table, rows_of

_SCALARS = frozenset([str, int, float, bool, bytes, type(None)])


class Lookup(Mapping[Any, dict[str, Any]]):
    """What ws.lookup gives: a row for each key."""

    def rows_in(self, environment: Environment) -> dict[Any, dict[str, Any]]:
        raise NotImplementedError


def _rows(table: Any, environment: Environment) -> list[Any]:
    def sources() -> Sources:
        return ((rows_of(batch, 0, None), None) for batch in Frame(table, None).batches())

    plain = Environment(timeunits=environment.timeunits, strict=environment.strict)  # no params
    return [row for batch in unchanged(sources, Control(), plain) for _, row in batch]


def _ticks(moment: Any, environment: Environment) -> int | None:
    if moment != moment:  # NaT
        return None
    per_second = TICKS_PER_SECOND[environment.timeunits]
    if isinstance(moment, date | time | timedelta):
        return ticks_of(moment, per_second, environment.strict)
    coarse = moment.astype(f"{moment.dtype.kind}8[us]")  # as numpy's nanoseconds have less range
    finer = (moment - coarse).astype("m8[ns]")
    nanoseconds = 1000 * int(coarse.astype("i8")) + int(finer.astype("i8"))
    return whole_ticks(moment, nanoseconds, per_second, environment.strict)


def _each(items: Iterable[object], environment: Environment) -> Iterator[Any]:
    return (item if type(item) in _SCALARS else _converted(item, environment) for item in items)


def _are_scalars(items: Iterable[object]) -> bool:
    return _SCALARS.issuperset(map(type, items))


def _by_label(series: Any) -> dict[Any, Any]:
    if not series.index.is_unique:
        raise InputError(
            "a Series becomes a MAP by its index, which here has repeats: try tolist()"
        )
    return dict(series.items())


def _converted(value: Any, environment: Environment) -> Any:
    if isinstance(value, Lookup):
        return value.rows_in(environment)
    if isinstance(value, dict):
        if _are_scalars(value) and _are_scalars(value.values()):
            return value
        return dict(zip(_each(value, environment), _each(value.values(), environment), strict=True))
    if type(value) in (list, tuple, set, frozenset):
        return value if _are_scalars(value) else type(value)(_each(value, environment))
    if isinstance(value, date | time | timedelta) or (
        is_instance(value, "numpy", "generic") and value.dtype.kind in "mM"
    ):
        return _ticks(value, environment)
    if is_instance(value, "pandas", "Series"):
        return _converted(_by_label(value), environment)
    if (
        is_instance(value, "pandas", "Index")
        or is_instance(value, "pandas.api.extensions", "ExtensionArray")
        or (is_instance(value, "numpy", "ndarray") and value.dtype.kind in "OU")
    ):
        return _converted(value.tolist(), environment)
    if is_instance(value, "pandas._libs.missing", "NAType"):
        return None
    return _rows(value, environment) if is_table(value) else value


def as_value(value: object, environment: Environment) -> Any:
    """At any depth, a time becomes ticks and a frame a list of its rows."""
    with suppress(RecursionError):  # the core says what is wrong with a value that holds itself
        return _converted(value, environment)
    return value


def as_params(params: Mapping[str, object], environment: Environment) -> dict[str, object]:
    converted = {}
    for name, value in params.items():
        try:
            converted[name] = as_value(value, environment)
        except InputError as error:
            raise InputError(f"the param {name}: {error}") from error
    return converted


def keyed(rows: Iterable[dict[str, Any]], names: Sequence[str]) -> dict[Any, dict[str, Any]]:
    """By one column's value, or a tuple of several. As in a join, NULL is no key."""
    found: dict[Any, dict[str, Any]] = {}
    for row in rows:
        if None in (parts := tuple(map(row.get, names))):
            continue
        key = parts if len(parts) > 1 else parts[0]
        try:
            earlier = found.setdefault(key, row)
        except TypeError:
            raise InputError(f"the key {key!r:.200} holds a list or a map") from None
        if earlier is not row and earlier != row:
            raise InputError(
                f"two rows have the key {key!r:.200}: {earlier!r:.200} and {row!r:.200}; keep one, "
                "or add a column to the key"
            )
    return found
