"""The Python objects that Spark gives and takes where it does not use Arrow."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta, timezone
from typing import Any, Literal

from pyspark.sql import Row

from warpscript_if._values import VList
from warpscript_if.environment import TICKS_PER_SECOND, Environment
from warpscript_if.errors import InputError

RowForm = Literal["list", "map"]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def wants_maps(rows: RowForm) -> bool:
    if rows not in ("list", "map"):
        raise InputError(f'rows must be "list" or "map", not {rows!r}')
    return rows == "map"


def _ticks(moment: date | timedelta, environment: Environment) -> int:
    if isinstance(moment, datetime):  # PySpark's have no zone, and are in the machine's
        span = moment.astimezone(timezone.utc) - _EPOCH
    elif isinstance(moment, date):
        span = datetime.combine(moment, time(), timezone.utc) - _EPOCH
    else:
        span = moment
    microseconds = span // timedelta(microseconds=1)
    ticks, rest = divmod(microseconds * TICKS_PER_SECOND[environment.timeunits], 10**6)
    if rest and environment.strict:
        raise InputError(
            f"{moment} is between two ticks: give finer timeunits, or strict=False to round it down"
        )
    return ticks


def from_spark(environment: Environment, as_maps: bool, value: Any) -> Any:
    """Times become ticks, and with `as_maps` a Row that has names becomes a dict."""
    if isinstance(value, date | timedelta):
        return _ticks(value, environment)
    if as_maps and isinstance(value, Row) and hasattr(value, "__fields__"):
        value = value.asDict()
    if isinstance(value, dict):
        return {
            from_spark(environment, False, key): from_spark(environment, as_maps, item)
            for key, item in value.items()
        }
    if isinstance(value, tuple) or type(value) is list:
        return tuple(from_spark(environment, as_maps, item) for item in value)
    return value


def with_rows(value: Any) -> Any:
    """What ->SPARKROW made becomes a Row."""
    if isinstance(value, VList):
        return Row(*map(with_rows, value))
    if isinstance(value, dict):
        return {key: with_rows(item) for key, item in value.items()}
    return type(value)(map(with_rows, value)) if isinstance(value, list | tuple) else value
