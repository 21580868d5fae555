"""ws.to_series: the series in a long or wide table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from warpscript_if._engine.environment import Environment, checked_timeunits
from warpscript_if._support.extras import is_instance, require
from warpscript_if.errors import ConversionError, InputError
from warpscript_if.frames.from_series import PLACES, VALUES, pa
from warpscript_if.series import GTS, Series
from warpscript_if.tables.frames import arrow_errors, as_arrow, chosen_columns, is_table
from warpscript_if.tables.layout import checked_names

pc = require("pyarrow.compute", "arrow")

_PREFIXES = {"labels": "l:", "attributes": "a:"}
_MAKE_ENCODER = """
[ 'points' 'name' 'labels' 'attributes' ] STORE
$points ->ENCODER $name RENAME $labels RELABEL $attributes SETATTRIBUTES
"""


def _as_table(source: Any) -> Any:
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    if is_instance(source, "pandas", "Series"):
        source = source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, Mapping):
        return pa.table(dict(source))
    if not is_table(source):
        raise InputError(
            f"ws.to_series takes a frame, a table or a dict of arrays, not {type(source).__name__}"
        )
    return pa.table(as_arrow(source, None))


def _without_views(cells: Any) -> Any:
    """Arrow cannot take rows from the views that Polars holds text and bytes in."""
    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    return cells.cast(plain.get(str(cells.type), cells.type))


def _time_column(table: Any, name: str | None) -> str:
    dated = [field.name for field in table.schema if _is_date(field.type)]
    if name is None and "ts" not in table.column_names and len(dated) != 1:
        raise InputError(f"time= must say which column has the ticks: {table.column_names!r:.500}")
    name = name or ("ts" if "ts" in table.column_names else dated[0])
    return chosen_columns(table.column_names, [name], "the table")[0]


def _is_date(kind: Any) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _ticks(cells: Any, timeunits: str) -> Any:
    if cells.null_count:
        raise ConversionError("some rows have no tick: leave them out")
    try:
        dated = cells.cast(pa.timestamp(timeunits, "UTC")) if _is_date(cells.type) else cells
        return dated.cast(pa.int64())
    except pa.ArrowInvalid as error:
        raise ConversionError(f"the times are not whole ticks in {timeunits}: {error}") from None


def _tag_columns(cells: Any, prefix: str) -> dict[str, Any]:
    """A column for each key of some maps, which pandas gives as structs and Polars may as lists."""
    if pa.types.is_null(cells.type):
        return {}
    if pa.types.is_struct(cells.type):
        return {prefix + field.name: pc.struct_field(cells, [field.name]) for field in cells.type}
    entries = pa.struct([pa.field("key", pa.string(), False), ("value", pa.string())])
    lists = cells.cast(pa.list_(entries)).combine_chunks()
    maps = pa.MapArray.from_arrays(lists.offsets, *lists.values.flatten())
    keys = pc.unique(maps.keys).to_pylist()
    return {prefix + key: pc.map_lookup(maps, key, "first") for key in keys}


def _groups(tags: dict[str, Any], size: int) -> Iterator[tuple[dict[str, str], Any]]:
    """Each set of tags in first-seen order, with the numbers of its rows."""
    keys = {str(index): cells.cast(pa.large_string()) for index, cells in enumerate(tags.values())}
    if not keys:
        yield {}, np.arange(size)
        return
    table = pa.table({**keys, "row": np.arange(size)})
    groups = table.group_by(list(keys), use_threads=False).aggregate(
        [("row", "list"), ("row", "min")]
    )
    groups = groups.sort_by("row_min")
    for values, rows in zip(groups.select(list(keys)).to_pylist(), groups["row_list"], strict=True):
        named = zip(tags, values.values(), strict=True)
        yield {name: value for name, value in named if value is not None}, rows.values


def _with_prefix(tags: dict[str, str], prefix: str) -> dict[str, str]:
    return {name[len(prefix) :]: value for name, value in tags.items() if name.startswith(prefix)}


def _series(name: str, tags: dict[str, str], points: Any) -> Series:
    """`points` has ts, any of the places, and columns of which one holds each row's value."""
    labels, attributes = _with_prefix(tags, "l:"), _with_prefix(tags, "a:")
    places = [points[place] if place in points.column_names else None for place in PLACES]
    others = points.select([key for key in points.column_names[1:] if key not in PLACES])
    filled = [cells for cells in others.columns if cells.null_count < len(points)]
    if len(filled) == 1 and not isinstance(filled[0][0].as_py(), bytes):
        north, east, heights = (_place_array(cells) for cells in places)
        return GTS(
            name,
            points["ts"].to_numpy(),
            filled[0].to_numpy(),
            labels=labels,
            attributes=attributes,
            latitudes=north,
            longitudes=east,
            elevations=heights,
        )
    rows = [_encoder_point(row, others.column_names) for row in points.to_pylist()]
    encoder: Series = Environment().run(_MAKE_ENCODER, rows, name, labels, attributes)[0]
    return encoder


def _place_array(cells: Any) -> Any:
    if cells is None or cells.null_count == len(cells):
        return None
    has_gaps_among_integers = cells.null_count and pa.types.is_integer(cells.type)
    return cells.to_pylist() if has_gaps_among_integers else cells.to_numpy()


def _encoder_point(row: dict[str, Any], value_columns: list[str]) -> list[Any]:
    values = [row[name] for name in value_columns if row[name] is not None]
    if len(values) > 1:
        raise ConversionError(f"the row at tick {row['ts']} has more than one value")
    places = (np.nan if row.get(place) is None else row[place] for place in PLACES)
    return [row["ts"], *places, *values]


def _from_long(ticks: Any, columns: dict[str, Any], tags: dict[str, Any]) -> Iterator[Series]:
    if columns["class"].null_count:
        raise ConversionError("some rows have no class: leave them out")
    values = {name: columns[name] for name in VALUES if name in columns}
    is_blank = np.logical_and.reduce([cells.is_null().to_numpy() for cells in values.values()])
    if is_blank.any():  # each was a NaN, which pandas takes for a gap
        doubles = values.get("d_value", pa.nulls(len(ticks))).cast(pa.float64())
        values["d_value"] = pc.if_else(is_blank, np.nan, doubles)
    places = {name: columns[name] for name in PLACES if name in columns}
    points = pa.table({"ts": ticks, **places, **values}).combine_chunks()
    for found, rows in _groups({"class": columns["class"], **tags}, len(ticks)):
        yield _series(found["class"], found, points.take(rows))


def _from_wide(ticks: Any, columns: dict[str, Any], tags: dict[str, Any]) -> Iterator[Series]:
    tables = {}
    for column, cells in columns.items():
        if column.partition(":")[0] not in PLACES:
            name = column.removeprefix("value:")
            own = {place: columns.get(f"{place}:{name}", columns.get(place)) for place in PLACES}
            places = {place: found for place, found in own.items() if found is not None}
            tables[name] = pa.table({"ts": ticks, **places, "value": cells}).combine_chunks()
    for found, rows in _groups(tags, len(ticks)):
        for name, table in tables.items():
            points = table.take(rows)
            if points := points.filter(points["value"].is_valid()):
                yield _series(name, found, points)


def to_series(
    table: Any, *, time: str | None = None, labels: Sequence[str] = (), timeunits: str = "us"
) -> list[Series]:
    """The series in a pandas or Polars frame, an Arrow table, or numpy arrays by name.

    It reads both forms of ws.to_arrow. In any other table, `labels` names the columns of labels,
    and each of the rest gives series of its name, with a point for each cell that is not null.
    `time` names the column of ticks, by default ts or the only one of dates. Dates become ticks in
    `timeunits`, and are in UTC if they have no zone.
    """
    with arrow_errors("cannot read this table as series"):
        table = _as_table(table)
        names = chosen_columns(table.column_names, None, "the table")
        columns = dict(zip(names, map(_without_views, table.columns), strict=True))
        unit = checked_timeunits(timeunits)
        ticks = _ticks(columns.pop(_time_column(table, time)), unit)
        tags = {name: columns.pop(name) for name in names if name.startswith(("l:", "a:"))}
        wanted = checked_names([labels] if isinstance(labels, str) else labels) if labels else []
        for name in chosen_columns(list(columns), wanted, "the table"):
            tags[f"l:{name}"] = columns.pop(name)
        if "class" not in columns or columns.keys().isdisjoint(VALUES):
            return list(_from_wide(ticks, columns, tags))
        for name in _PREFIXES.keys() & columns.keys():
            tags |= _tag_columns(columns[name], _PREFIXES[name])
        return list(_from_long(ticks, columns, tags))
