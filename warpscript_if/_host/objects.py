"""The Python objects that the core does not know by their type."""

from __future__ import annotations

from collections.abc import Mapping, Set
from importlib import import_module
from typing import Any

from warpscript_if._support.extras import is_instance
from warpscript_if._values import VList
from warpscript_if.errors import ConversionError


def equality_key(value: Any) -> object:
    """For C, which compares by this the objects that it cannot look into. 1.0 is not 1.00."""
    if is_instance(value, "decimal", "Decimal"):
        return value.as_tuple()
    if is_instance(value, "numpy", "ndarray"):
        return value.shape, value.tobytes()
    return id(value)


def array_of(cells: bytes, rows: int, columns: int) -> Any:
    """For C, which holds small matrices itself. A vector has no columns."""
    import numpy as np

    return np.frombuffer(cells).reshape((rows, columns) if columns else rows).copy()


def classify(value: Any) -> tuple[str | None, object]:
    """For C, which converts only the common types: a WarpScript type, or None, and its content."""
    if isinstance(value, list):
        return "VLIST" if isinstance(value, VList) else None, list(value)
    if isinstance(value, Mapping):
        return "MAP", [item for pair in value.items() for item in pair]
    if isinstance(value, Set):
        return "SET", list(value)
    if isinstance(value, bytearray | memoryview):
        return None, bytes(value)
    if is_instance(value, "decimal", "Decimal"):
        from warpscript_if._host.decimals import admit

        return "BIGDECIMAL", admit(value)
    if is_instance(value, "numpy", "generic") and value.dtype.kind in "biuf":
        return None, value.item()
    if (
        is_instance(value, "numpy", "ndarray")
        and value.ndim in (1, 2)
        and value.dtype.kind in "iuf"
    ):
        import_module("warpscript_if._host.functions.matrices")  # which adds forms to + and its kin
        return "VECTOR" if value.ndim == 1 else "MATRIX", value.astype("float64", order="C")
    raise ConversionError(f"WarpScript has no type for a Python {type(value).__name__}")
