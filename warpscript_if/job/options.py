"""Keyword options that several classes share out between them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from warpscript_if.errors import InputError


def option_names(*classes: type) -> set[str]:
    """The keyword-only arguments, with defaults, of these classes and their bases."""
    constructors = [vars(base).get("__init__") for cls in classes for base in cls.__mro__]
    return {name for init in constructors for name in getattr(init, "__kwdefaults__", None) or ()}


def refuse_unknown(given: Iterable[str], known: Collection[str], taker: str) -> None:
    for name in given:
        if name not in known:
            listed = ", ".join(f"{option}=" for option in sorted(known))
            raise InputError(f"{name}= is not an option of {taker}, which takes {listed}")


def checked_separator(separator: str) -> str:
    """For the fields of a table as text. None of these can be part of a number or an escape."""
    allowed = ",;\t| :^~\x01\x1f"
    if separator == "\\t":  # as it is typed in a shell
        return "\t"
    if not isinstance(separator, str) or len(separator) != 1 or separator not in allowed:
        raise InputError(f"separator must be one of the characters {allowed!r}, not {separator!r}")
    return separator
