"""The cures that an error suggests. Where the evidence is in doubt, there is none.

They stay out of its message, which a script can catch and return.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import Any

from warpscript_if import _core
from warpscript_if.errors import nearest_names

_VALUE = r"""(?:-?\d+(?:\.\d+)?|\$\w+|'[^']*'|"[^"]*")"""
_OPERATOR = r"(?:[-+*/%<>]|[<>=!]=|\*\*|&&|\|\|)"
_UNKNOWN_WORD = ("unknown_function", "unknown_variable", "unknown_macro")
_ASSIGNMENT = "to set a variable, give its value and then its name in quotes, as in 5 'x' STORE"
_DURATION = "a duration is a number, a space and one of ms s m h d w, as in 30 m"
_MISSPELLINGS = {
    r"[A-Z][A-Z>-]*\(.*": "arguments come first, with no parentheses, as in 4 SQRT",
    r"(?:[\[{]|<%).+|[^\[{]+(?:[\]}]|%>),?": (
        "{} is read as one word: each bracket needs spaces around it, as in [ 1 2 ] and <% 1 %>"
    ),
    rf"(?:{_VALUE}?,)+{_VALUE}?": "spaces separate values, with no commas, as in [ 1 2 ]",
    rf"{_VALUE}(?:{_OPERATOR}|(?!-){_OPERATOR}{_VALUE})": (
        "{} is read as one word: an operator follows its arguments and a space, as in 1 2 +"
    ),
    r"None|[Nn]ull": "a missing value is NULL",
    r"=": f"== compares; {_ASSIGNMENT}",
    r"\d+(?:ms|us|ns|s|min|[mhdw])": _DURATION,
}
_UNUSED_VALUES = rf"(?:\s+(?:{_OPERATOR}\s+)?{_VALUE})+(?:\s*$|\s+(?:\]|%>|<%|//))"
_COMPARISONS = ("<", "<=", ">", ">=")
_TEXT_AND_NUMBER = (["DOUBLE", "STRING"], ["LONG", "STRING"])
_CONVERSIONS = (
    "one is text and the other a number: TOLONG and TODOUBLE read a number, PARSETIME reads a "
    "time, and TOSTRING makes text"
)
_PARTS_OF_JOBS = ("begin", "each", "end", "group", "adds")
_SYNONYMS = {  # in pandas and Polars
    "columns": ("usecols",),
    "date_format": ("parse_dates", "dayfirst"),
    "group_by": ("by",),
    "on_error": ("on_bad_lines", "errors", "ignore_errors"),
    "order_by": ("sort_by", "sort", "sort_values"),
    "separator": ("sep", "delimiter"),
    "skip_lines": ("skiprows", "skip_rows"),
}
_JOB = "a ws.Job"
_FORMAT = 'a format, such as format="csv"'


def for_failure(
    code: str, subject: Any, function: str | None, found: list[str], line: str, at: int
) -> str | None:
    """What the failure itself shows. Its token starts `at` that index of the line."""
    word = "".join(line[at:].split()[:1])
    if code in _UNKNOWN_WORD:  # the name may have come from a string, as by LOAD
        is_spelt = subject and word.lstrip("!$@") == subject[0]
        return (_for_neighbours(word, line, at) or _for_word(word, line)) if is_spelt else None
    if not function:
        return None
    if (code, subject) == ("wrong_type", "NULL") or _refuses_null(code, function, found):
        return (
            "an empty cell or a missing key gives NULL: "
            "test for it first, as in $x ISNULL NOT <% ... %> IFT"
        )
    if re.fullmatch(_OPERATOR, function) and sorted(found[-2:]) in _TEXT_AND_NUMBER:
        return _CONVERSIONS
    if function == "IFT" and re.search(r"%>\s+<%(?:(?!<%|%>).)*%>\s+$", line[:at]):
        return "with a second macro for the other case, the function is IFTE"
    is_short = code == "stack_too_short" or "MARK" in found
    if is_short and word == function and not _takes_anything(function):
        is_early = re.match(_UNUSED_VALUES, line[at + len(word) :])
        return "arguments come before their function, as in 1 2 +" if is_early else None
    return None


def _takes_anything(function: str) -> bool:
    """As the functions that only move levels do, which any values may follow."""
    is_typed = any(":" in signature for signature, *_ in _core.forms(function))
    return not is_typed and not re.fullmatch(_OPERATOR, function)


def _for_neighbours(word: str, line: str, at: int) -> str | None:
    if re.fullmatch(r"\$?\w+", word) and re.match(
        r"\s+(?:\+?=|STORE)(?!\S)", line[at + len(word) :]
    ):
        return _ASSIGNMENT
    is_unit = re.fullmatch("(?:sec|second|min|minute|hour|day|week)s?", word)
    return _DURATION if is_unit and re.search(r"(?<!\S)\d+\s+$", line[:at]) else None


def _for_word(word: str, line: str) -> str | None:
    for pattern, hint in _MISSPELLINGS.items():
        if re.fullmatch(pattern, word):
            return hint.format(word)
    return for_bare_name(word, [name for _, name in re.findall(r"""(['"])(\w+)\1 +STORE""", line)])


def for_bare_name(word: str, variables: Collection[object]) -> str | None:
    """For an unknown function."""
    return f"{word} is a variable, whose value is ${word}" if word in variables else None


def _refuses_null(code: str, function: str, found: list[str]) -> bool:
    if "NULL" not in found or code == "stack_too_short":
        return False
    # For each form, the types that it refuses. The top of the stack is last in both.
    misfits = [
        {
            given
            for given, taken in zip(found[::-1], types[::-1], strict=False)
            if given not in taken
        }
        for _, types, *_ in _core.forms(function)
    ]
    return function in _COMPARISONS or (code == "wrong_arguments" and {"NULL"} in misfits)


def for_job_code(line: str) -> str | None:
    """For an unknown function in a job's inline code, which is this one line."""
    is_path = os.path.isfile(line) or re.fullmatch(r"\S+\.mc2", line)
    return f'to run the code in a file, write "@{line}"' if is_path else None


def for_job_variable(name: str, is_classic: bool, input_holds: str | None) -> str | None:
    """For a name that the code for a record lacks. `input_holds` is as Input.holds."""
    if is_classic and name in ("key", "value"):
        return f"only {_JOB} has $key and $value: this script finds its record on the stack"
    needs = [_JOB] * is_classic + [_FORMAT] * (input_holds == "lines")
    if not needs or not input_holds:
        return None
    reading = "the input is read as lines of text; " * (input_holds == "lines")
    return f"{reading}if {name} is a column, it needs {', and '.join(needs)}"


def for_unset(name: str, each: str, is_added: bool) -> str | None:
    """For a variable that had no value when `each` read it, or when its row was to go out."""
    quoted = rf"""['"]{re.escape(name)}['"]"""
    if re.search(rf"{quoted}\s+STORE", each):
        return f"if it lasts from one record to the next, begin must set it, as in 0 '{name}' STORE"
    return _ASSIGNMENT if is_added and re.search(quoted, each) else None


def for_option(name: str, known: Collection[str]) -> str:
    """What follows "is not an option of ws.read"."""
    if name in _PARTS_OF_JOBS and "group_by" in known:
        return f", but a part of the job, as in ws.Job({name}=...)"
    synonyms = [each for each in known if name in _SYNONYMS.get(each, ())]
    if meant := synonyms or nearest_names(name, known):
        return f": did you mean {' or '.join(f'{each}=' for each in meant)}?"
    return f", which takes {', '.join(f'{each}=' for each in sorted(known))}"


def for_leftovers(left: Sequence[int | bool | None], part: str | None) -> str:
    """`left` has the size of each list that a part of a Job left, each BOOLEAN, and else None."""
    if all(type(size) is int and size > 1 for size in left):
        return "for more than two columns, make the value a list, as in [ $a [ $b $c ] ]"
    if part == "reduce":
        return "it starts with the key below its values: 2 ->LIST pairs the key with one result"
    if not part and (left[0] is True or any(level is False for level in left[1:])):
        return (
            f"unlike {_JOB}, it must use up what it is given: "
            "a key, a value and false for each record, then true alone"
        )
    return "put what it should emit in a pair, as in [ 'total' $n ], and DROP the rest"
