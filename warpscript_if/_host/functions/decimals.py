"""Arithmetic on BIGDECIMALs, and the forms that the operators and conversions have for them."""

from __future__ import annotations

import decimal
import operator
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from warpscript_if._engine.environment import Environment
from warpscript_if._host.decimals import (
    EXACT,
    MAX_DIGITS,
    MIXED_PAIRS,
    OPERAND,
    ROUNDING,
    admit,
    as_decimal,
    as_integer,
    declare,
    exponent_of,
    power_of_ten,
    signed_bit_length,
    too_large,
    whole_part,
)
from warpscript_if._host.library import builtin
from warpscript_if.errors import WarpScriptError

_ONE = Decimal(1)


def _require_divisor(divisor: Decimal) -> None:
    if not divisor:
        raise WarpScriptError("cannot divide by 0")


def _divide(a: Decimal, b: Decimal) -> Decimal:
    _require_divisor(b)
    # No quotient that ends has more digits than this, and the time taken is that of the precision.
    context = ROUNDING.copy()
    context.prec = len(a.as_tuple().digits) + 4 * len(b.as_tuple().digits)
    context.clear_flags()
    quotient = context.divide(a, b)
    if context.flags[decimal.Inexact]:
        raise WarpScriptError("cannot give a quotient whose digits never end: use BDDIVINT")
    return EXACT.plus(quotient)


def _divide_whole(a: Decimal, b: Decimal) -> Decimal:
    _require_divisor(b)
    quotient, preferred = EXACT.divide_int(a, b), exponent_of(a) - exponent_of(b)
    coarsest = exponent_of(EXACT.normalize(quotient)) if quotient else preferred
    return ROUNDING.quantize(quotient, power_of_ten(min(preferred, coarsest)))


def _remainder(a: Decimal, b: Decimal) -> Decimal:
    return EXACT.subtract(a, EXACT.multiply(_divide_whole(a, b), b))


def _power(base: Decimal, exponent: int) -> Decimal:
    if not 0 <= exponent < 10**9:
        raise WarpScriptError("needs an exponent of 0 to 999,999,999")
    if exponent == 0:
        return _ONE
    if not base:
        return EXACT.multiply(0, power_of_ten(exponent_of(base) * exponent))
    return EXACT.power(base, exponent)


def _round(rounding: str, number: Decimal) -> Decimal:
    return number.quantize(_ONE, rounding, ROUNDING)


def _round_half_up(number: Decimal) -> Decimal:
    return _round(decimal.ROUND_HALF_DOWN if number < 0 else decimal.ROUND_HALF_UP, number)


def _rescale(number: Decimal, scale: int) -> Decimal:
    if abs(scale) > ROUNDING.Emax:
        raise WarpScriptError("needs a scale that fits in 32 bits")
    scaled = ROUNDING.quantize(number, power_of_ten(-scale))
    if scaled != number:
        raise WarpScriptError(f"would have to round {number:.40g} to give it a scale of {scale}")
    return scaled


_UNARY: list[tuple[str, Callable[[Decimal], Decimal], str]] = [
    ("->BD", as_decimal, "Reads a number: in decimal, after 0x or 0b, or as signed bytes."),
    ("BDABS", Decimal.copy_abs, "The magnitude."),
    ("BDNEG", Decimal.copy_negate, "The number with its sign changed."),
    ("BDCEIL", partial(_round, decimal.ROUND_CEILING), "Rounds up to a whole number."),
    ("BDFLOOR", partial(_round, decimal.ROUND_FLOOR), "Rounds down to a whole number."),
    ("BDCLEAR", partial(_round, decimal.ROUND_DOWN), "Drops the fraction."),
    ("BDROUND", _round_half_up, "Rounds to the nearest whole number, and a half upwards."),
    ("BDSTRIP", EXACT.normalize, "The same number without trailing zeros."),
]
for _name, _unary, _help in _UNARY:
    declare(_name, f"x:{OPERAND} -> BIGDECIMAL", _help, _unary, as_decimal, shortcut=_name)

declare(
    "BDULP",
    f"x:{OPERAND} -> BIGDECIMAL",
    "The value of 1 in the last place.",
    lambda x: power_of_ten(exponent_of(x)),
    as_decimal,
)

# The operator that does the same for a BIGDECIMAL beside a number, if any, comes second.
_BINARY: list[tuple[str, str, Callable[[Decimal, Decimal], Decimal], str]] = [
    ("BDADD", "+", EXACT.add, "Adds exactly."),
    ("BDSUB", "-", EXACT.subtract, "Subtracts b from a exactly."),
    ("BDMUL", "*", EXACT.multiply, "Multiplies exactly."),
    ("BDDIV", "/", _divide, "Divides a by b exactly, and fails if the digits never end."),
    ("BDREM", "%", _remainder, "The remainder of a divided by b, with the sign of a."),
    ("BDDIVINT", "", _divide_whole, "The whole part of a divided by b."),
    ("BDMIN", "", lambda a, b: min(b, a), "The lesser number."),
    ("BDMAX", "", lambda a, b: max(b, a), "The greater number."),
]
for _name, _operator, _binary, _help in _BINARY:
    _forms = [(_operator, pair) for pair in MIXED_PAIRS if _operator]
    for _each, _pair in [(_name, f"a:{OPERAND} b:{OPERAND}"), *_forms]:
        declare(
            _each, f"{_pair} -> BIGDECIMAL", _help, _binary, as_decimal, as_decimal, shortcut=_name
        )

declare(
    "BDDIVIDEANDREMAINDER",
    f"a:{OPERAND} b:{OPERAND} -> BIGDECIMAL BIGDECIMAL",
    "The whole part of a divided by b, then the remainder.",
    lambda a, b: (_divide_whole(a, b), _remainder(a, b)),
    as_decimal,
    as_decimal,
)
declare(
    "BDCOMP",
    f"a:{OPERAND} b:{OPERAND} -> LONG",
    "-1, 0 or 1, as a is less than, equal to or greater than b.",
    lambda a, b: (a > b) - (a < b),
    as_decimal,
    as_decimal,
    shortcut="BDCOMP",
)
declare(
    "BDSIGNUM",
    f"x:{OPERAND} -> LONG",
    "-1, 0 or 1, by the sign.",
    lambda x: (x > 0) - (x < 0),
    as_decimal,
    shortcut="BDSIGNUM",
)
declare(
    "BDPOW",
    f"x:{OPERAND} exponent:LONG|BIGDECIMAL -> BIGDECIMAL",
    "x to a whole power that is not negative.",
    _power,
    as_decimal,
    as_integer,
)
declare(
    "BDSCALE",
    f"x:{OPERAND} scale:LONG -> BIGDECIMAL",
    "The same number with so many digits after the point. It never rounds.",
    _rescale,
    as_decimal,
    int,
    shortcut="rescale",
)


@builtin("BDSCALE", "x:BIGDECIMAL -> LONG", shortcut="BDSCALE")
def _scale(number: Decimal) -> int:
    """The number of digits after the point, which is negative for a multiple of ten like 1E+3."""
    return -exponent_of(number)


def _holds(relation: Callable[[Any, Any], bool], a: Decimal | float, b: Decimal | float) -> bool:
    if a != a or b != b:  # NaN, which Decimal refuses to put in order
        return relation is operator.ne
    return relation(*(x if isinstance(x, Decimal) else Decimal.from_float(x) for x in (a, b)))


_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
for _name, _relation in _RELATIONS.items():
    for _pair in MIXED_PAIRS:
        declare(
            _name,
            f"{_pair} -> BOOLEAN",
            "Compares exactly, whatever the scale.",
            partial(_holds, _relation),
            shortcut=_name,
        )


@builtin("BD->", "x:BIGDECIMAL as_bytes:BOOLEAN? -> STRING|BYTES", shortcut="BD->")
def _export(number: Decimal, as_bytes: bool = False) -> str | bytes:
    """The digits with no exponent, or a whole number as signed bytes, the highest first."""
    if as_bytes:
        integer = as_integer(number)
        return integer.to_bytes(signed_bit_length(integer) // 8 + 1, "big", signed=True)
    if abs(exponent_of(number)) > MAX_DIGITS:
        raise too_large()
    return f"{number:f}"


@builtin("TOSTRING", "x:BIGDECIMAL -> STRING", shortcut="TOSTRING")
def _to_string(number: Decimal) -> str:
    """The digits, with an exponent if the scale is negative or the number is below a millionth."""
    return EXACT.to_sci_string(number)


def decimal_from_text(_: Environment, text: str) -> Decimal:
    """What a table's column of decimals holds."""
    return admit(as_decimal(text))


@builtin("TOLONG", "x:BIGDECIMAL -> LONG", environment=True, shortcut="TOLONG")
def decimal_to_long(environment: Environment, number: Decimal) -> int:
    """The lowest 64 bits of the whole part."""
    whole = whole_part(number)
    wrapped = (whole + 2**63) % 2**64 - 2**63
    if wrapped != whole and environment.strict:
        raise WarpScriptError(
            f"would turn {number:.40g}, which is past 64 bits, into {wrapped}: "
            "keep it as a BIGDECIMAL, or use TOSTRING or TODOUBLE"
        )
    return wrapped


@builtin("TODOUBLE", "x:BIGDECIMAL -> DOUBLE", environment=True, shortcut="TODOUBLE")
def decimal_to_double(_: Environment, number: Decimal) -> float:
    """The nearest DOUBLE."""
    return float(number)


def decimal_to_number(_: Environment, number: Decimal) -> int | float:
    """What stands for it where a NUMBER is wanted, be that a count, a tick or a measure."""
    return (
        int(number) if number.copy_abs() > 2**53 and -(2**63) <= number < 2**63 else float(number)
    )


@builtin("TOBOOLEAN", "x:BIGDECIMAL -> BOOLEAN")
def _to_boolean(number: Decimal) -> bool:
    """Whether the whole part is other than 0."""
    return number.copy_abs() >= 1
