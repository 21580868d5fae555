"""The output of a job whose input is a table that passes through: with `adds`, or no script."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from warpscript_if import _core
from warpscript_if._engine.pulling import batch_of
from warpscript_if._support.extras import require
from warpscript_if.tables.frames import chosen_columns
from warpscript_if.tables.inference import Contents, field_for
from warpscript_if.tables.kept_types import (
    ColumnTypes,
    is_scalar,
    kept_field,
    spelling_of,
)
from warpscript_if.tables.layout import Columns, Layout, Request, checked_names, checked_schema


class TableRequest(Request):
    """For records whose values are the rows of a table, as MAPs."""

    def __init__(self, names: Sequence[str], columns: Columns, schema: Any) -> None:
        super().__init__(columns, schema)
        self.names = list(names)
        self._known = set(names)
        self.added: Sequence[str] = ()
        """Those that a script has set, which have no type to keep."""
        self.types: ColumnTypes = {}
        self._listed: Layout | None = None

    def _layout_of_maps(self, first: _core.Batch | None) -> Layout:
        return super().layout(first or batch_of((0, dict.fromkeys(self.names))))

    def layout(self, first: _core.Batch | None) -> Layout:
        return self._listed or self._layout_of_maps(first)

    def list_cells(self) -> list[str] | None:
        """Expects LISTs in place of MAPs, if each cell has a column. Gives their order."""
        layout = self._layout_of_maps(None)
        if not isinstance(layout.value, list):
            return None
        self._listed = layout._replace(value=len(layout.value))
        return layout.value

    @property
    def is_all_typed(self) -> bool:
        """Whether no column needs its values to be seen, or a batch of the input."""
        return self.schema is None and all(
            is_scalar(self.types.get(name)) and name not in self.added for name in self.names
        )

    def given_field(self, name: str) -> Any:
        """That of a column whose type the caller has chosen, or None."""
        return None

    def cell_field(self, name: str, contents: Contents, timeunits: str, wrap_series: bool) -> Any:
        kept = None if name in self.added else self.types.get(name)
        return (
            self.given_field(name)
            or kept_field(name, kept, contents, timeunits)
            or field_for(name, contents, wrap_series=wrap_series)
        )

    def field(
        self, layout: Layout, name: str, contents: Contents, timeunits: str, wrap_series: bool
    ) -> Any:
        if layout.value is not True and name in self._known:
            return self.cell_field(name, contents, timeunits, wrap_series)
        if layout.value is True and name == layout.names[-1]:
            pa, nothing = require("pyarrow", "arrow"), Contents(())
            cells = (
                self.cell_field(each, contents.members.get(each, nothing), timeunits, wrap_series)
                for each in self.names
            )
            return pa.field(name, pa.struct(cells))
        return super().field(layout, name, contents, timeunits, wrap_series)

    def spelling(self) -> dict[str | None, Any]:
        """A column that the caller gives a type stays as ticks, which `ws.schema` loads."""
        kept = {} if self.schema else dict(self.types)
        passed = (name for name in kept if not (name in self.added or self.given_field(name)))
        return spelling_of({name: kept[name] for name in passed})


class AddsRequest(TableRequest):
    """The table has no key. `columns` picks some of its own, and `schema` gives some a type."""

    def __init__(self, names: Sequence[str], columns: Columns, schema: Any) -> None:
        picked = None if columns is None or columns is True else checked_names(columns)
        super().__init__(chosen_columns(names, picked, "the table"), columns, None)
        fields = () if schema is None else checked_schema(schema)
        self._given = {field.name: field for field in fields}
        if len(chosen_columns(self.names, list(self._given), "the table")) == len(self.names):
            self.names = list(self._given)

    def _layout_of_maps(self, first: _core.Batch | None) -> Layout:
        return Layout(self.names, False, self.names)

    def given_field(self, name: str) -> Any:
        return self._given.get(name)
