"""A table whose own columns stay in Arrow, beside those that a job emits."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.runner import unchanged
from warpscript_if._engine.threads import Batches, Control
from warpscript_if._support.extras import require
from warpscript_if.errors import ConversionError
from warpscript_if.tables.export import Rows, pandas_column
from warpscript_if.tables.frames import Origin, rows_of
from warpscript_if.tables.inference import Contents, marks_of
from warpscript_if.tables.kept_types import (
    common_schema,
    fields_within,
    without_views,
)
from warpscript_if.tables.layout import Layout, Request
from warpscript_if.tables.passing import TableRequest


class Slice(NamedTuple):
    """The input's own columns, for some of the rows of the batch that comes next, or for none."""

    rows: Any
    bytes: int


def slices_for(
    batch: _core.Batch, find: Callable[[int], Origin], *, is_in_memory: bool = False
) -> Iterator[Slice]:
    """The keys of the batch are numbers of rows, in order. `find` gives the rows around one.

    A view of a table that `is_in_memory` weighs nothing, or a wide one would fill the threads'
    queues and make them take turns.
    """
    pa, (first, last, listed) = require("pyarrow", "arrow"), _core.row_numbers(batch)
    numbers = range(first, last + 1) if listed is None else memoryview(listed).cast("q")
    start = 0
    while start < len(numbers):
        rows, first_row, _ = find(least := numbers[start])
        end = bisect_left(numbers, first_row + len(rows), start)
        kept = rows.slice(least - first_row, numbers[end - 1] - least + 1)
        if has_gaps := len(kept) > end - start:
            buffers = [None, pa.py_buffer(listed)]
            chosen = pa.Array.from_buffers(pa.int64(), end - start, buffers, offset=start)
            kept = _taken(kept, require("pyarrow.compute", "arrow").subtract(chosen, least))
        size = rows.get_total_buffer_size() if has_gaps or not is_in_memory else 0
        yield Slice(kept, size * len(kept) // len(rows))
        start = end


def no_rows(schema: Any) -> Slice:
    pa = require("pyarrow", "arrow")
    return Slice(pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema=schema), 0)


def _taken(rows: Any, indices: Any) -> Any:
    """pyarrow cannot take from views, which are how Polars holds text."""
    plain = require("pyarrow", "arrow").schema(map(without_views, rows.schema))
    if plain == rows.schema:
        return rows.take(indices)
    return rows.cast(plain).take(indices).cast(rows.schema)


def _cast_batch(rows: Any, schema: Any) -> Any:
    if rows.schema == schema:
        return rows
    columns = list(map(_cast_column, rows.columns, schema))
    return require("pyarrow", "arrow").record_batch(columns, schema=schema)


def _cast_column(column: Any, field: Any) -> Any:
    pa = require("pyarrow", "arrow")
    try:
        is_void = column.null_count == len(column)
        return pa.nulls(len(column), field.type) if is_void else column.cast(field.type)
    except pa.ArrowException as error:
        raise ConversionError(
            f"the column {field.name} is {field.type}, which cannot hold some rows' "
            f"{column.type}: {error}; give it another type with schema="
        ) from None


class _OwnColumns(Request):
    """Those that the job itself has emitted."""

    def __init__(self, layout: Layout, whole: TableRequest) -> None:
        super().__init__()
        self._layout, self._whole = layout, whole

    def layout(self, first: _core.Batch | None) -> Layout:
        return self._layout

    def field(
        self, layout: Layout, name: str, contents: Contents, timeunits: str, wrap_series: bool
    ) -> Any:
        if layout.key:
            return require("pyarrow", "arrow").field(name, "int64")
        given = self._whole.given_field(name)
        return given or super().field(layout, name, contents, timeunits, wrap_series)


def own_layout(request: TableRequest) -> Layout:
    """What a job emits when the other columns stay in Arrow: the key, or else the added ones."""
    whole = request.layout(None)
    if whole.key:
        return Layout(whole.names[:1], True, False)
    added = [name for name in request.names if name in request.added]
    return Layout(added, False, bool(added) if len(added) < 2 else len(added))


class SlicedRows(Rows):
    """A run whose batches each follow their Slices, which are never made into values."""

    def __init__(
        self, output: Iterator[_core.Batch | Slice], environment: Environment, request: TableRequest
    ) -> None:
        self._whole, self._slices = request, deque[Any]()
        self._schemas: list[Any] = []
        self._whole_layout = request.layout(None)
        self._passed = [name for name in request.names if name not in request.added]
        own = _OwnColumns(own_layout(request), request)
        super().__init__(self._without_slices(output), environment, own)

    def _without_slices(self, output: Iterator[_core.Batch | Slice]) -> Batches:
        for each in output:
            if not isinstance(each, Slice):
                yield each
                continue
            rows = each.rows.select(self._passed)
            if rows.schema not in self._schemas[-1:]:
                self._schemas.append(rows.schema)
            if len(each.rows):
                self._slices.append(rows)

    def _passed_schema(self) -> Any:
        """That of the slices so far, unless the caller has chosen otherwise."""
        pa = require("pyarrow", "arrow")
        try:
            told = (self._whole.types.get(name, (name, "null")) for name in self._passed)
            met = common_schema(self._schemas or [pa.schema(told)])
        except pa.ArrowException as error:
            raise ConversionError(f"the files give a column different types: {error}") from None
        return pa.schema(self._whole.given_field(field.name) or field for field in met)

    def _joined(self, own: Any, passed: Any) -> Any:
        pa, layout = require("pyarrow", "arrow"), self._whole_layout
        if layout.value is True:
            cells = pa.StructArray.from_arrays(passed.columns, fields=list(passed.schema))
            return own.append_column(layout.names[-1], cells)
        if not self._passed:
            return own.select(layout.names)
        for field, column in zip(own.schema, own.columns, strict=True):
            passed = passed.append_column(field, column)
        return passed.select(layout.names)

    def _all_joined(self, own_schema: Any, own: Iterator[Any]) -> tuple[Any, Any]:
        passed = self._passed_schema()

        def joined() -> Generator[Any, None, None]:
            for rest in own:
                while len(rest):
                    rows = _cast_batch(self._slices.popleft(), passed)
                    yield self._joined(rest.slice(0, len(rows)), rows)
                    rest = rest.slice(len(rows))

        return self._joined(no_rows(own_schema).rows, no_rows(passed).rows).schema, joined()

    def to_arrow(self) -> Any:
        schema, batches = self._all_joined(*self._all_built())
        return require("pyarrow", "arrow").Table.from_batches(batches, schema)

    def stream(self, *, wrap_series: bool = False) -> tuple[Any, Generator[Any, None, None]]:
        return self._all_joined(*super().stream(wrap_series=wrap_series))

    def to_pandas(self) -> Any:
        pa, layout = require("pyarrow", "pandas"), self._whole_layout
        if all(each.types and each.is_flat for each in self._survey(0)):
            own = pa.Table.from_batches(*reversed(self._all_built()))
            columns = {name: pandas_column(own[name]) for name in own.column_names}
        else:
            columns = dict(super().to_pandas().items())
        schema = self._passed_schema()
        passed = pa.Table.from_batches((_cast_batch(rows, schema) for rows in self._slices), schema)
        if layout.value is True:
            cells = pa.table({layout.names[-1]: passed.to_struct_array()})
            columns[layout.names[-1]] = self._series(cells, None)
        else:
            dtypes = _pandas_dtypes(self._schemas)
            columns |= {n: self._series(passed.select([n]), dtypes.get(n)) for n in self._passed}
        ordered = {name: columns[name] for name in layout.names}
        return require("pandas", "pandas").DataFrame(ordered, copy=False)

    def _series(self, table: Any, dtype: Any) -> Any:
        """Of a table's only column. Lists, maps and series are Python's."""
        pd, field = require("pandas", "pandas"), table.schema.field(0)
        if any(map(marks_of, fields_within(field))):
            sources = ((rows_of(batch, 0, [field.name]), None) for batch in table.to_batches())
            batches = unchanged(lambda: sources, Control(), self.environment)
            return pd.Series([cell for batch in batches for _, (cell,) in batch], dtype=object)
        if hasattr(dtype, "__from_arrow__") and not self._whole.given_field(field.name):
            return pd.Series(dtype.__from_arrow__(table[0]), copy=False)
        if field.type.num_fields:
            return pd.Series(table[0].to_pylist(maps_as_pydicts="strict"), dtype=object)
        return pandas_column(table[0])


def _pandas_dtypes(schemas: list[Any]) -> dict[str, Any]:
    """Those that pyarrow has noted, of a table that was a frame."""
    pd, dtypes = require("pandas", "pandas"), {}
    noted = schemas[0].pandas_metadata if len(schemas) == 1 else None
    for column in noted["columns"] if noted else ():
        if column["pandas_type"] not in ("categorical", "datetimetz"):
            try:
                dtypes[column["field_name"]] = pd.api.types.pandas_dtype(column["numpy_type"])
            except TypeError:
                continue
    return dtypes
