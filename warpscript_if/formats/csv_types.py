"""What a column of CSV text holds, and its conversion, both by pyarrow's compute functions."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from warpscript_if._extras import require
from warpscript_if.errors import InputError

_log = logging.getLogger(__name__)
pa, pc = require("pyarrow", "arrow"), require("pyarrow.compute", "arrow")

TYPES = {
    "long": [pa.int64()],
    "double": [pa.float64()],
    "boolean": [pa.bool_()],
    "timestamp": [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")],
}
"""The names that `types=` takes, besides "string", with what may be tried for each."""

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N"]
_GROUPED_NUMBER = r"^\s*[-+]?(\d+|\d{1,3}([.,' \x{A0}\x{202F}]\d{3})+)([.,]\d+)?\s*$"
_EXACT_IN_DOUBLE = 2**53


def _any_match(texts: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def _is_large(numbers: Any) -> bool:
    least, most = pc.min_max(numbers).as_py().values()
    return least is not None and max(-least, most) > _EXACT_IN_DOUBLE - 1


def _without_missing(texts: Any) -> Any:
    trimmed = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.is_in(trimmed, pa.array(_MISSING)), None, trimmed)


def _has_codes(texts: Any) -> bool:
    """Whether any is like 007 or 0x1F, which would not be the same as a number."""
    zero_first = pc.and_(pc.greater(texts, "0/"), pc.less(texts, "1"))
    return _any_match(texts.filter(zero_first), "^0[0-9xX]")


class Spelling:
    """How a file writes its numbers."""

    def __init__(self, decimal: str, thousands: str | None) -> None:
        if decimal not in (".", ",") or thousands == decimal or thousands == "":
            raise InputError('decimal must be "." or ",", and thousands another character')
        self._decimal, self._thousands = decimal, thousands

    def _cast(self, texts: Any, name: str) -> Any:
        """None if some text is not of that type."""
        if name in ("long", "double"):
            if self._thousands:
                texts = pc.replace_substring(texts, self._thousands, "")
            if self._decimal == ",":  # a point is then no part of a number
                texts = pc.replace_substring(pc.replace_substring(texts, ".", "!"), ",", ".")
        for arrow_type in TYPES[name]:
            with suppress(pa.ArrowInvalid):
                texts[:20].cast(arrow_type)  # as a cast is slow to fail
                return texts.cast(arrow_type)
        return None

    def convert(self, texts: Any, name: str, column: str) -> Any:
        converted = self._cast(texts, name)
        if converted is None:
            converted = self._cast(texts := _without_missing(texts), name)
        if converted is None:
            while len(texts) > 1:  # to find the culprit by halves
                head = texts[: len(texts) // 2]
                texts = head if self._cast(head, name) is None else texts[len(head) :]
            raise InputError(f"the column {column!r} holds {texts[0].as_py()!r:.200}, no {name}")
        return converted

    def _first_fit(self, texts: Any) -> set[str] | None:
        if texts.null_count == len(texts):
            return set()
        for name in TYPES:
            if (values := self._cast(texts, name)) is None:
                continue
            if name not in ("long", "double"):
                return {name}
            if _has_codes(texts):
                return {"string"}
            is_large = _is_large(values) and _any_match(texts, r"^[-+]?\d{16,}$")
            return {name, "large"} if is_large else {name}
        return None

    def traits_of(self, texts: Any, column: str, earlier: set[str]) -> set[str]:
        """The name of the narrowest type, with "large" if a double could round an integer."""
        found = self._first_fit(texts)
        if found is None:
            found = self._first_fit(texts := _without_missing(texts))
        if found is None:
            self._explain_text(texts.drop_null(), column, bool(earlier & {"long", "double"}))
        return {"string"} if found is None else found

    def _explain_text(self, texts: Any, column: str, began_as_numbers: bool) -> None:
        """Says why a column that looks like numbers is not."""
        others = texts.filter(pc.invert(pc.match_substring_regex(texts, _GROUPED_NUMBER)))
        marked = texts.filter(pc.match_substring(texts, "," if self._decimal == "." else "."))
        keep = f"types={{{column!r}: 'string'}} (--types {column + '=string'!r})"
        if len(marked) and not len(others):
            raise InputError(
                f"the column {column!r} holds numbers such as {marked[0].as_py()!r}: give "
                f"decimal= or thousands= (--decimal, --thousands), or {keep} to keep it as text"
            )
        if len(others) and (began_as_numbers or 2 * len(others) < len(texts)):
            _log.warning(
                "the column %r is read as text, as it holds %.100r among its numbers; %s says so",
                *(column, others[0].as_py(), keep),
            )


def type_with(traits: Iterable[str]) -> str:
    """The name of the type that holds every value of a column exactly."""
    seen = set(traits)
    if seen in ({"long", "large"}, {"long", "double"}):
        return "long" if "large" in seen else "double"
    return seen.pop() if len(seen) == 1 else "string"
