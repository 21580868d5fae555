"""MATRIX and VECTOR, which are NumPy arrays that nothing changes, and fitting by least squares.

The core holds the small ones itself: see csrc/value/matrix.h.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from typing import TYPE_CHECKING, Any

from warpscript_if._host.library import builtin
from warpscript_if.errors import WarpScriptError
from warpscript_if.series import GTS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

_HIGHEST_DEGREE = 100


def _require_numbers(items: object) -> None:
    if not isinstance(items, list):
        raise WarpScriptError("needs a list of rows, each a list of numbers")
    if any(kind is bool or not issubclass(kind, Number) for kind in set(map(type, items))):
        raise WarpScriptError("needs lists that hold only numbers")


def _square(matrix: Array) -> Array:
    rows, columns = matrix.shape
    if rows != columns:
        raise WarpScriptError(f"needs a square matrix, not one of {rows} by {columns}")
    return matrix


@builtin("->MAT", "rows:LIST|VECTOR -> MATRIX", shortcut="->MAT")
def to_matrix(rows: list[Any] | Array) -> Array:
    """The matrix of a list of rows, or the one column of a vector."""
    import numpy as np

    if not isinstance(rows, list):
        return rows[:, None]
    for row in rows:
        _require_numbers(row)
    if len(set(map(len, rows))) != 1 or not rows[0]:
        raise WarpScriptError("needs rows that have one size and are not empty")
    return np.array(rows, float)


@builtin("->VEC", "numbers:LIST|MATRIX -> VECTOR", shortcut="->VEC")
def to_vector(numbers: list[Any] | Array) -> Array:
    """The vector of a list of numbers, or of a matrix with one column."""
    import numpy as np

    if isinstance(numbers, list):
        _require_numbers(numbers)
        return np.array(numbers, float)
    if numbers.shape[1] != 1:
        raise WarpScriptError(f"needs a matrix with one column, not {numbers.shape[1]}")
    return numbers[:, 0]


@builtin("MAT->", "matrix:MATRIX -> LIST", shortcut="MAT->")
@builtin("VEC->", "vector:VECTOR -> LIST", shortcut="MAT->")
def to_list(array: Array) -> Any:
    """The numbers of a vector, or the rows of a matrix, as a list."""
    return array.tolist()


@builtin("TRANSPOSE", "matrix:MATRIX -> MATRIX", shortcut="TRANSPOSE")
def transpose(matrix: Array) -> Array:
    """The matrix whose rows are the columns of another."""
    return matrix.T


@builtin("TR", "matrix:MATRIX -> DOUBLE", shortcut="TR")
def trace(matrix: Array) -> float:
    """The sum of the diagonal of a square matrix."""
    return float(sum(_square(matrix).diagonal().tolist()))


@builtin("DET", "matrix:MATRIX -> DOUBLE", shortcut="DET")
def determinant(matrix: Array) -> float:
    """The determinant of a square matrix."""
    import numpy as np

    with np.errstate(all="ignore"):
        return float(np.linalg.det(_square(matrix)))


@builtin("INV", "matrix:MATRIX -> MATRIX", shortcut="INV")
def inverse(matrix: Array) -> Array:
    """The inverse of a square matrix."""
    import numpy as np

    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        result = np.linalg.inv(_square(matrix))
        # Rounding hides most singular matrices from LAPACK. Skeel's condition number finds them,
        # and does not mistake rows in different units for one.
        condition = (abs(result) @ abs(matrix).sum(axis=1)).max()
        if not condition * np.finfo(float).eps > 0.1:
            return result
    raise WarpScriptError("needs a matrix that is not singular")


def _declare_operator(
    name: str, operation: Callable[[Any, Any], Any], summary: str, *forms: str
) -> None:
    def apply(a: Any, b: Any) -> Any:
        import numpy as np

        if np.ndim(a) and np.ndim(b):
            fit = a.shape[-1] == len(b) if operation is operator.matmul else a.shape == b.shape
            if not fit:
                raise WarpScriptError(f"needs sizes that agree, not {a.shape} and {b.shape}")
        with np.errstate(all="ignore"):
            return operation(a, b)

    apply.__doc__ = summary
    for form in forms:
        builtin(name, form, shortcut=operation.__name__)(apply)


_ALIKE = ("a:MATRIX b:MATRIX -> MATRIX", "a:VECTOR b:VECTOR -> VECTOR")
_WITH_NUMBER = (
    "a:MATRIX|VECTOR b:NUMBER -> MATRIX|VECTOR",
    "a:NUMBER b:MATRIX|VECTOR -> MATRIX|VECTOR",
)
_PRODUCTS = ("a:MATRIX b:MATRIX|VECTOR -> MATRIX|VECTOR", "a:VECTOR b:MATRIX -> VECTOR")

_declare_operator("+", operator.add, "Adds item by item.", *_ALIKE, *_WITH_NUMBER)
_declare_operator("-", operator.sub, "Subtracts item by item.", *_ALIKE)
_declare_operator("*", operator.mul, "Multiplies every item by a number.", *_WITH_NUMBER)
_declare_operator("*", operator.matmul, "The matrix product.", *_PRODUCTS)
_declare_operator("/", operator.truediv, "Divides every item.", "a:VECTOR b:NUMBER -> VECTOR")


@builtin("POLYFIT", "series:GTS degree:LONG by_bucket:BOOLEAN? -> LIST")
def fit_polynomial(series: GTS, degree: int, by_bucket: bool = False) -> Any:
    """The least-squares polynomial of ticks or bucket numbers, lowest coefficient first."""
    import numpy as np

    if not len(series) or series.values.dtype.kind not in "if":
        raise WarpScriptError("needs a series with numbers in it")
    if not 0 <= degree <= _HIGHEST_DEGREE:
        raise WarpScriptError(f"needs a degree from 0 to {_HIGHEST_DEGREE}")
    x = series.ticks
    if by_bucket:
        if series.buckets is None:
            raise WarpScriptError("needs a bucketized series: use BUCKETIZE")
        last, span, count = series.buckets
        x = (x - last) // span + (count - 1)
    # Powers of ticks since 1970 are all but proportional, so the fit is made on -1 to 1.
    low, high = float(x.min()), float(x.max())
    domain = [low, high] if low < high else [low - abs(low) - 1, high + abs(high) + 1]
    with np.errstate(all="ignore"):
        scaled = np.polynomial.polyutils.mapdomain(x, domain, [-1, 1])
        powers = np.polynomial.polynomial.polyvander(scaled, min(degree, len(x) - 1))
        fitted = np.linalg.lstsq(powers, series.values, rcond=None)[0]
        # Back to ticks by Horner's rule, which NumPy's Polynomial takes ten times as long over.
        line, coefficients = np.polynomial.polyutils.mapparms(domain, [-1, 1]), fitted[-1:]
        for lower in fitted[-2::-1]:
            coefficients = np.convolve(coefficients, line)
            coefficients[0] += lower
    return coefficients.tolist() + [0.0] * (degree + 1 - len(coefficients))
