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
