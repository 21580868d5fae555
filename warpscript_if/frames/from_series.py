"""Series as tables, with pywarp's column names.

A long table has a row for each point. A wide one has a row for each set of labels and tick, and a
column for each name.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpscript_if._engine.environment import checked_timeunits
from warpscript_if._support.extras import require
from warpscript_if.errors import ConversionError, InputError
from warpscript_if.series import Encoder, Series
from warpscript_if.store import StoreSource, series_in
from warpscript_if.tables.export import pandas_column
from warpscript_if.tables.frames import is_records, is_table
from warpscript_if.tables.layout import POINT_TYPES

pa = require("pyarrow", "arrow")


_POINTS = pa.schema(POINT_TYPES)
PLACES, VALUES = _POINTS.names[1:4], _POINTS.names[4:]
_VALUE_COLUMNS = dict(zip((int, float, bool, str, bytes), VALUES, strict=True))
_LABELS = pa.map_(pa.string(), pa.string())


def _points_one_by_one(series: Series) -> Any:
    rows = []
    for *where, value in series.points():
        if type(value) not in _VALUE_COLUMNS:
            raise ConversionError(f"no column can hold the value {value!r} of {series!r}")
        row = dict(zip(_POINTS.names, where, strict=False))
        rows.append({**row, _VALUE_COLUMNS[type(value)]: value})
    return pa.Table.from_pylist(rows, _POINTS)


def _points(series: Series) -> Any:
    """A table with the columns of _POINTS."""
    heights = series.elevations
    if isinstance(series, Encoder) or not series or (abs(heights) >= 2**53).any():
        return _points_one_by_one(series)
    values = series.values
    columns = {"ts": series.ticks, _VALUE_COLUMNS[type(values.item(0))]: values}
    for name, cells in zip(PLACES, (series.latitudes, series.longitudes, heights), strict=True):
        if not np.isnan(cells).all():
            columns[name] = pa.array(cells, from_pandas=True)
    arrays = [columns.get(field.name, pa.nulls(len(series), field.type)) for field in _POINTS]
    return pa.table(arrays, _POINTS.names).cast(_POINTS)


def _owners(series: Sequence[Series]) -> NDArray[Any]:
    """For each row of a long table, the index of its series."""
    return np.repeat(np.arange(len(series)), [len(each) for each in series])


def _long(series: Sequence[Series], metadata: Iterable[str]) -> dict[str, Any]:
    points = pa.concat_tables([_POINTS.empty_table(), *map(_points, series)])
    described = {
        "class": pa.array([each.name for each in series], pa.large_string()),
        "labels": pa.array([list(each.labels.items()) for each in series], _LABELS),
        "attributes": pa.array([list(each.attributes.items()) for each in series], _LABELS),
    }
    owners = _owners(series)
    columns = {name: described[name].take(owners) for name in metadata}
    return columns | dict(zip(points.column_names, points.columns, strict=True))


def _wide_columns(name: str, points: Any) -> dict[str, Any]:
    filled = [column for column in _POINTS.names if points[column].null_count < len(points)]
    values = [points[column] for column in filled if column in VALUES]
    if len(values) > 1:
        raise _mixed_types(name)
    places = {f"{column}:{name}": points[column] for column in filled if column in PLACES}
    return {f"value:{name}": values[0], **places}


def _mixed_types(name: str) -> ConversionError:
    return ConversionError(
        f"the values of {name!r} differ in type, so no column holds them: use the long form"
    )


def _aligned(tables: dict[str, Any]) -> dict[str, Any]:
    """The points of each name side by side. A tick that a series repeats has several rows."""
    tallies = [np.unique(table["ts"].to_numpy(), return_counts=True) for table in tables.values()]
    ticks = np.unique(np.concatenate([distinct for distinct, _ in tallies]))
    heights = np.zeros(len(ticks), "int64")
    for distinct, counts in tallies:
        np.maximum.at(heights, np.searchsorted(ticks, distinct), counts)
    first_rows = np.cumsum(heights) - heights
    columns = {"ts": np.repeat(ticks, heights)}
    for name, table in tables.items():
        order = np.argsort(table["ts"].to_numpy(), kind="stable")
        own = table["ts"].to_numpy()[order]
        repeats = np.arange(len(own)) - np.searchsorted(own, own)
        shown = np.full(heights.sum(), -1)
        shown[first_rows[np.searchsorted(ticks, own)] + repeats] = order
        indices = pa.array(shown, mask=shown < 0)
        columns |= {key: cells.take(indices) for key, cells in _wide_columns(name, table).items()}
    return columns


def _wide(series: Sequence[Series]) -> Any:
    groups = defaultdict[Any, dict[str, list[Any]]](lambda: defaultdict(list))
    for each in filter(None, series):
        tags = [(f"l:{key}", value) for key, value in sorted(each.labels.items())]
        tags += [(f"a:{key}", value) for key, value in sorted(each.attributes.items())]
        groups[tuple(tags)][each.name].append(_points(each))
    tag_names = dict.fromkeys((name for tags in groups for name, _ in tags), pa.string())
    parts = [pa.schema({"ts": pa.int64(), **tag_names}).empty_table()]
    types: dict[str, Any] = {}
    for tags, by_name in groups.items():
        columns = _aligned({name: pa.concat_tables(tables) for name, tables in by_name.items()})
        part = pa.table(columns | {name: pa.repeat(tag, len(columns["ts"])) for name, tag in tags})
        for field in part.schema:
            if types.setdefault(field.name, field.type) != field.type:
                raise _mixed_types(field.name.removeprefix("value:"))
        parts.append(part)
    return pa.concat_tables(parts, promote_options="default")


def _dated(table: Any, timeunits: str | None) -> Any:
    if timeunits is None:
        return table
    dates = table["ts"].cast(pa.timestamp(checked_timeunits(timeunits), "UTC"))
    return table.set_column(table.column_names.index("ts"), "ts", dates)


def _listed(source: StoreSource, dates: str | None) -> list[Series]:
    if is_table(source) and hasattr(source, "columns"):
        raise InputError("this makes a table of series: for the reverse, use ws.to_series")
    if is_records(source) and hasattr(source, "as_table"):
        raise InputError("these records are rows, not series: use their own records.to_pandas()")
    return list(series_in(source, dates or "us"))


def to_arrow(series: StoreSource, *, wide: bool = False, dates: str | None = None) -> Any:
    """A pyarrow Table of the points of a series, of several, or of those that a job emits.

    The column ts holds the ticks; if `dates` gives their unit, "ms", "us" or "ns", as timestamps in
    UTC. For the other columns, see docs/frames.md.
    """
    listed = _listed(series, dates)
    table = _wide(listed) if wide else pa.table(_long(listed, ("class", "labels", "attributes")))
    return _dated(table, dates)


def _objects(series: StoreSource, wide: bool, dates: str | None) -> dict[str, Any]:
    """The columns of to_arrow, with one dict for all of a series' rows in place of maps."""
    listed = _listed(series, dates)
    table = _dated(_wide(listed) if wide else pa.table(_long(listed, ["class"])), dates)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if wide:
        return columns
    maps = {
        name: np.array([getattr(each, name) for each in listed], object)[_owners(listed)]
        for name in ("labels", "attributes")
    }
    return {"class": columns["class"], **maps, **columns}


def to_pandas(series: StoreSource, *, wide: bool = False, dates: str | None = None) -> Any:
    """As to_arrow, with labels and attributes as dicts."""
    columns = {
        name: cells if isinstance(cells, np.ndarray) else pandas_column(cells)
        for name, cells in _objects(series, wide, dates).items()
    }
    return require("pandas", "pandas").DataFrame(columns)


def to_polars(series: StoreSource, *, wide: bool = False, dates: str | None = None) -> Any:
    """As to_arrow."""
    # In one chunk, as Polars would copy the labels of all the rows for each.
    table = to_arrow(series, wide=wide, dates=dates).combine_chunks()
    return require("polars", "polars").from_arrow(table)


def _numpy_column(cells: Any) -> NDArray[Any]:
    if isinstance(cells, np.ndarray):
        return cells
    if not cells.null_count:
        return np.asarray(cells.to_numpy())
    is_number = pa.types.is_primitive(cells.type)
    filled = cells.fill_null(pa.scalar(0).cast(cells.type)) if is_number else cells
    return np.ma.array(filled.to_numpy(), mask=cells.is_null().to_numpy())


def to_numpy(
    series: StoreSource, *, wide: bool = False, dates: str | None = None
) -> dict[str, NDArray[Any]]:
    """As to_pandas, but an array for each column, which is masked if it has gaps."""
    return {name: _numpy_column(cells) for name, cells in _objects(series, wide, dates).items()}
