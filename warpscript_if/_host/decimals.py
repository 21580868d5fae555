"""BIGDECIMAL values: Python's Decimals, held to the rules of Java's BigDecimal.

Those are exact, finite and have no negative zero. A scale is the negative of an exponent. The
core holds those of up to 38 digits itself: see csrc/value/decimal.h.
"""

from __future__ import annotations

import decimal
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from importlib import import_module
from typing import Any, cast

from warpscript_if._engine.environment import Environment
from warpscript_if._host.library import builtin
from warpscript_if.errors import ConversionError, WarpScriptError

# Between binary and decimal, Python takes quadratic time and cannot be interrupted.
MAX_DIGITS = 100_000
MAX_BITS = 332_192
MAX_EXPONENT = 2**31 - 1

EXACT = decimal.Context(
    prec=MAX_DIGITS,
    Emin=-MAX_EXPONENT,
    Emax=MAX_EXPONENT,
    capitals=1,
    clamp=0,
    traps=[decimal.Clamped, decimal.InvalidOperation, decimal.Rounded, decimal.Subnormal],
)
ROUNDING = EXACT.copy()
ROUNDING.traps[decimal.Rounded] = False

Operand = Decimal | int | float | str | bytes
OPERAND = "BIGDECIMAL|NUMBER|STRING|BYTES"
MIXED_PAIRS = ("a:BIGDECIMAL|NUMBER b:BIGDECIMAL", "a:BIGDECIMAL b:NUMBER")  # for the operators

_DECIMAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_PREFIXED = re.compile(r"(-?)0(?:x([-+]?[0-9a-fA-F]+)|b([-+]?[01]+))")


def too_large() -> WarpScriptError:
    return WarpScriptError(f"needs more than the {MAX_DIGITS:,} digits that a BIGDECIMAL may have")


def require_bits(count: int) -> None:
    if count > MAX_BITS:
        raise too_large()


def exponent_of(number: Decimal) -> int:
    return cast(int, number.as_tuple().exponent)


def power_of_ten(exponent: int) -> Decimal:
    return EXACT.create_decimal((0, (1,), exponent))


def java_text(number: float) -> str:
    return cast(str, Environment().run("TOSTRING", number)[0])


def _parse(text: str) -> Decimal:
    if prefixed := _PREFIXED.fullmatch(text):
        minus, hexadecimal, binary = prefixed.groups()
        magnitude = int(hexadecimal, 16) if hexadecimal else int(binary, 2)
        return as_decimal(-magnitude if minus else magnitude)
    if not _DECIMAL.fullmatch(text):
        raise WarpScriptError(f"cannot read {text[:200]!r} as a BIGDECIMAL")
    try:
        return EXACT.create_decimal(text)
    except decimal.DecimalException:
        raise too_large() from None


def as_decimal(operand: Operand) -> Decimal:
    """A DOUBLE counts as the digits that it prints as, and BYTES as a signed integer."""
    if isinstance(operand, Decimal):
        return operand
    if isinstance(operand, int):
        require_bits(operand.bit_length())
        return Decimal(operand)
    if isinstance(operand, bytes):
        if not operand:
            raise WarpScriptError("needs at least one byte")
        return as_decimal(int.from_bytes(operand, "big", signed=True))
    return _parse(operand if isinstance(operand, str) else java_text(operand))


def whole_part(number: Decimal) -> int:
    if number and number.adjusted() >= MAX_DIGITS:
        raise too_large()
    return int(number)


def as_integer(operand: Operand) -> int:
    if isinstance(operand, int):
        return operand
    number = as_decimal(operand)
    if number != number.to_integral_value(context=ROUNDING):
        raise WarpScriptError(f"needs a whole number, not {number:.40g}")
    return whole_part(number)


def signed_bit_length(integer: int) -> int:
    return max(integer, ~integer).bit_length()


def admit(number: Decimal) -> Decimal:
    """Vets each Decimal on its way to the core, which may be before any BD function was named."""
    _declare_forms()
    if not number.is_finite():
        raise ConversionError(f"a BIGDECIMAL cannot be {number}")
    return Decimal(number) if number else number.copy_abs()  # never of a subclass


def declare_decimal_forms(_: Environment) -> None:
    _declare_forms()


@cache
def _declare_forms() -> None:
    for module in ("decimals", "integers"):
        import_module(f"warpscript_if._host.functions.{module}")


def declare(
    names: str,
    signature: str,
    summary: str,
    body: Callable[..., object],
    *converters: Callable[[Any], object],
    shortcut: str | None = None,
) -> None:
    """Declares a form whose arguments go through the converters, if there are any."""

    def call(*args: object) -> object:
        try:
            converted = (convert(each) for convert, each in zip(converters, args, strict=True))
            return body(*(converted if converters else args))
        except decimal.DecimalException:
            raise too_large() from None

    call.__doc__ = summary
    builtin(names, signature, shortcut=shortcut)(call)
