"""The batches of a job as Arrow, data frames and arrays."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._engine.runner import unchanged
from warpscript_if._engine.threads import Batches, Control
from warpscript_if._support.extras import require
from warpscript_if.errors import ConversionError
from warpscript_if.tables.frames import rows_of
from warpscript_if.tables.inference import SERIES, Contents, shape_of
from warpscript_if.tables.layout import Layout, Request

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A stream is held back by this much to learn its types, or by the most while it shows only nulls.
_SAMPLE_BYTES = 4 << 20
_MOST_SAMPLE_BYTES = 64 << 20


class _Exported:
    """Hands a record batch that C has built to pyarrow."""

    def __init__(self, schema: Any, array: object) -> None:
        self._schema, self._array = schema, array

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._schema.__arrow_c_schema__(), self._array


def record_batch_of(table: _core.Table, schema: Any) -> Any:
    array = _core.table_as_arrow(table, schema.__arrow_c_schema__())
    return require("pyarrow", "arrow").record_batch(_Exported(schema, array))


class Rows:
    """One run of a job, seen as a table. The caller closes `batches`."""

    def __init__(self, batches: Batches, environment: Environment, request: Request) -> None:
        self._batches = batches
        self.environment = environment
        self._held = deque[Any]()  # batches, some of which _take_all may have made Arrow
        self._surveys: list[list[Any]] = []
        self.request, self.schema = request, request.schema
        self._hold_one()
        self.layout = request.layout(self._held[0] if self._held else None)

    def _hold_one(self) -> bool:
        batch = next(self._batches, None)
        if batch:
            self._held.append(batch)
        return batch is not None

    def __iter__(self) -> Iterator[_core.Batch]:
        while self._held:
            yield self._held.popleft()
        yield from self._batches

    def table(self, batch: _core.Batch) -> _core.Table:
        return self.environment, self.layout, batch

    def spelt(self, batch: _core.Batch) -> _core.Table:
        """For text. It changes the batch, whose times become ISO 8601."""
        if spelling := self.request.spelling():
            _core.spell_times(self.table(batch), spelling)
        return self.table(batch)

    def _survey(self, most_bytes: float = float("inf")) -> list[Contents]:
        """What each column holds, having taken in the output up to that size."""
        held = sum(batch.bytes for batch in self._held)
        while held < most_bytes and self._hold_one():
            held += self._held[-1].bytes
        for batch in list(self._held)[len(self._surveys) :]:
            self._surveys.append(_core.survey_table(self.table(batch)))
        width = len(self.layout.names)
        return [Contents(survey[i] for survey in self._surveys) for i in range(width)]

    def survey_all(self) -> dict[str, Contents]:
        """What each column holds. It uses the output up, and keeps none of it."""
        surveys = [_core.survey_table(self.table(batch)) for batch in self]
        names = self.layout.names
        return {name: Contents(survey[i] for survey in surveys) for i, name in enumerate(names)}

    def field(self, name: str, contents: Contents, *, wrap_series: bool) -> Any:
        timeunits = self.environment.timeunits
        return self.request.field(self.layout, name, contents, timeunits, wrap_series)

    def _schema_of(self, columns: dict[str, Contents], wrap_series: bool = False) -> Any:
        return require("pyarrow", "arrow").schema(
            self.field(name, contents, wrap_series=wrap_series)
            if self.schema is None
            else self.schema.field(name)
            for name, contents in columns.items()
        )

    def _by_name(self, columns: list[Contents]) -> dict[str, Contents]:
        return dict(zip(self.layout.names, columns, strict=True))

    def record_batch(self, batch: _core.Batch, schema: Any) -> Any:
        return record_batch_of(self.table(batch), schema)

    def _take_all(self, samples: list[Contents]) -> dict[str, Contents]:
        """What each column holds. Batches like the samples are held as Arrow, which is smaller."""
        early = self._schema_of(self._by_name(samples))
        parts, surveys, are_alike = [], [], dict[tuple[Any, ...], bool]()
        for batch in self:
            surveys.append(notes := _core.survey_table(self.table(batch)))
            if (shape := tuple(map(shape_of, notes))) not in are_alike:
                pairs = zip(notes, samples, strict=True)
                are_alike[shape] = all(Contents([n]).is_kept_by(sample) for n, sample in pairs)
            parts.append(self.record_batch(batch, early) if are_alike[shape] else batch)
        self._held.extend(parts)
        return self._by_name(list(map(Contents, zip(*surveys, strict=True))) or samples)

    def _tables_of(self, part: Any) -> Iterator[_core.Table]:
        """Of one that is held. Arrow becomes values again."""
        if isinstance(part, _core.Batch):
            yield self.table(part)
            return
        names = self.layout.names
        sources = ((rows_of(rows, 0, names[1:], has_keys=True), None) for rows in [part])
        for batch in unchanged(lambda: sources, Control(), self.environment):
            yield self.environment, Layout(names, True, len(names) - 1), batch

    def _built(self, schema: Any) -> Iterator[Any]:
        """All that is held, as Arrow. The schema may leave columns out."""
        for part in self:
            if isinstance(part, _core.Batch):
                yield self.record_batch(part, schema)
            elif _has_fields(part, schema):
                yield part if part.num_columns == len(schema) else part.select(schema.names)
            else:
                pieces = [record_batch_of(table, schema) for table in self._tables_of(part)]
                yield require("pyarrow", "arrow").concat_batches(pieces)

    def _all_built(self) -> tuple[Any, Iterator[Any]]:
        schema = self._schema_of(self._take_all(self._survey(0)))
        return schema, self._built(schema)

    def to_arrow(self) -> Any:
        schema, batches = self._all_built() if self.schema is None else self.stream()
        return require("pyarrow", "arrow").Table.from_batches(batches, schema)

    def stream(self, *, wrap_series: bool = False) -> tuple[Any, Generator[Any, None, None]]:
        """A schema, which unless it was given is that of the first batches, and record batches."""
        schema = self.schema
        if schema is None:
            columns = self._survey(_SAMPLE_BYTES)
            if not all(contents.is_decided for contents in columns):
                columns = self._survey(_MOST_SAMPLE_BYTES)
            schema = self._schema_of(self._by_name(columns), wrap_series)
        return schema, self.record_batches(schema, len(self._held))

    def record_batches(self, schema: Any, sampled: int = 0) -> Generator[Any, None, None]:
        """`sampled` counts the batches that the schema was inferred from."""
        for index, batch in enumerate(self):
            try:
                yield self.record_batch(batch, schema)
            except ConversionError as error:
                if self.schema is None and index >= sampled:
                    error.message += "; its type is that of the first records, so give schema="
                raise

    def _objects(self, column: int) -> NDArray[Any]:
        import numpy as np

        tables = chain.from_iterable(map(self._tables_of, self._held))
        parts = (_core.table_column(table, column, "O") for table in tables)
        return np.fromiter(chain.from_iterable(parts), object, sum(map(len, self._held)))

    def _array(self, column: int, contents: Contents) -> NDArray[Any]:
        import numpy as np

        is_real = contents.types in ({"DOUBLE"}, {"DOUBLE", "LONG"})
        if not is_real and contents.traits - {"inexact"} not in ({"LONG"}, {"BOOLEAN"}):
            return self._objects(column)
        kind = "f" if is_real else "i"
        parts = (_core.table_column(self.table(batch), column, kind) for batch in self._held)
        numbers = np.frombuffer(bytearray().join(parts), kind + "8")
        return numbers.astype(bool) if contents.first == "BOOLEAN" else numbers

    def to_numpy(self) -> tuple[NDArray[Any], ...]:
        return tuple(self._array(i, contents) for i, contents in enumerate(self._survey()))

    def _stays_python(self, name: str, contents: Contents) -> bool:
        if self.schema is None:
            return not contents.is_flat
        is_series = bool(contents.types & SERIES)
        return is_series and self.schema.field(name).type.num_fields > 0

    def to_pandas(self) -> Any:
        pd, pa = require("pandas", "pandas"), require("pyarrow", "pandas")
        samples = self._survey(0)
        is_flat = self.schema is None and all(each.is_flat for each in samples)
        columns = self._take_all(samples) if is_flat else self._by_name(self._survey())
        frame = {
            name: self._objects(i)
            for i, (name, contents) in enumerate(columns.items())
            if self._stays_python(name, contents)
        }
        schema = self._schema_of({name: columns[name] for name in columns if name not in frame})
        table = pa.Table.from_batches(self._built(schema), schema)
        for name in schema.names:
            frame[name] = pandas_column(table[name])
        return pd.DataFrame({name: frame[name] for name in columns}, copy=False)


def _has_fields(rows: Any, schema: Any) -> bool:
    return all(field.equals(rows.field(field.name), check_metadata=True) for field in schema)


def pandas_column(column: Any) -> Any:
    """Left to itself, pyarrow makes floats of integers that have a null beside them."""
    pd, pa = require("pandas", "pandas"), require("pyarrow", "pandas")
    if column.null_count and pa.types.is_integer(column.type):
        nullable = str(column.type).replace("u", "U").replace("int", "Int")
        return column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(nullable))
    if pa.types.is_dictionary(column.type) and hasattr(column.type.value_type, "storage_type"):
        whole = column.combine_chunks()  # such as pd.cut's, which pyarrow cannot give back
        codes, categories = whole.indices.fill_null(-1).to_numpy(), whole.dictionary.to_pandas()
        return pd.Series(pd.Categorical.from_codes(codes, categories, column.type.ordered))
    if column.type.num_fields > 0:
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    return column.to_pandas()
