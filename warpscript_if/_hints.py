"""The cures that an error suggests. Where the evidence is in doubt, there is none.

They stay out of its message, which a script can catch and return.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from warpscript_if import _core

_VALUE = r"""(?:-?\d+(?:\.\d+)?|\$\w+|'[^']*'|"[^"]*")"""
_OPERATOR = r"(?:[-+*/%<>]|[<>=!]=|\*\*|&&|\|\|)"
_UNKNOWN_WORD = ("unknown function ", "nothing is stored under ", "no macro is stored under ")
_MISSPELLINGS = {
    r"[A-Z][A-Z>-]*\(.*": "arguments come first, with no parentheses, as in 4 SQRT",
    r"(?:[\[{]|<%).+|[^\[{]+(?:[\]}]|%>),?": (
        "{} is read as one word: each bracket needs spaces around it, as in [ 1 2 ] and <% 1 %>"
    ),
    rf"(?:{_VALUE}?,)+{_VALUE}?": "spaces separate values, with no commas, as in [ 1 2 ]",
    rf"{_VALUE}(?:{_OPERATOR}|(?!-){_OPERATOR}{_VALUE})": (
        "{} is read as one word: an operator follows its arguments and a space, as in 1 2 +"
    ),
}
_UNUSED_VALUES = rf"(?:\s+(?:{_OPERATOR}\s+)?{_VALUE})+(?:\s*$|\s+(?:\]|%>|<%|//))"
_COMPARISONS = ("<", "<=", ">", ">=")
_LEFTOVERS = "the script must leave only [ key value ] pairs"
_JOB = "a ws.Job or --each"
_FORMAT = "format= or --format, such as csv"


def for_failure(message: str, function: str | None, found: str, line: str, at: int) -> str | None:
    """What the failure itself shows. Its token starts `at` that index of the line."""
    word = "".join(line[at:].split()[:1])
    if message.startswith(_UNKNOWN_WORD):
        return _for_word(message, word, line)
    if function and _refuses_null(message, function, found.split()):
        return (
            "an empty cell or a missing key gives NULL: "
            "test for it first, as in $x ISNULL NOT <% ... %> IFT"
        )
    is_short = ", but the stack is " in message or "MARK" in found.split()
    is_shuffle = ":" not in message and not re.fullmatch(_OPERATOR, word)
    if is_short and word == function and not is_shuffle:
        is_early = re.match(_UNUSED_VALUES, line[at + len(word) :])
        return "arguments come before their function, as in 1 2 +" if is_early else None
    return None


def _for_word(message: str, word: str, line: str) -> str | None:
    if not word or word.lstrip("!$@") not in message:  # it came from a string, as by LOAD
        return None
    for pattern, hint in _MISSPELLINGS.items():
        if re.fullmatch(pattern, word):
            return hint.format(word)
    return for_bare_name(word, [name for _, name in re.findall(r"""(['"])(\w+)\1 +STORE""", line)])


def for_bare_name(word: str, variables: Collection[object]) -> str | None:
    """For an unknown function."""
    return f"{word} is a variable, whose value is ${word}" if word in variables else None


def _refuses_null(message: str, function: str, found: list[str]) -> bool:
    if re.fullmatch(r"(?:needs|cannot) .*\b(?:not|a|is) NULL", message):
        return True
    if "NULL" not in found or ", but the stack is " in message:
        return False
    # For each form, the types that it refuses. The top of the stack is last in both.
    misfits = [
        {
            given
            for given, taken in zip(found[::-1], types[::-1], strict=False)
            if given not in taken
        }
        for _, types, _ in _core.forms(function)
    ]
    return function in _COMPARISONS or (message.startswith("needs `") and {"NULL"} in misfits)


def for_job_code(message: str, line: str) -> str | None:
    """For a job's inline code, which is this one line."""
    if not message.startswith("unknown function "):
        return None
    is_path = os.path.isfile(line) or re.fullmatch(r"\S+\.mc2", line)
    return f'to run the code in a file, write "@{line}"' if is_path else None


def for_job_variable(message: str, is_classic: bool, input_holds: str | None) -> str | None:
    """For a name that the code for a record lacks. `input_holds` is as Input.holds."""
    if not (match := re.fullmatch(r"nothing is stored under '([^']*)'", message)):
        return None
    if is_classic and match[1] in ("key", "value"):
        return f"only {_JOB} has $key and $value: this script finds its record on the stack"
    needs = [_JOB] * is_classic + [_FORMAT] * (input_holds == "lines")
    if not needs or not input_holds:
        return None
    reading = "the input is read as lines of text; " * (input_holds == "lines")
    return f"{reading}if {match[1]} is a column, it needs {', and '.join(needs)}"


def for_leftovers(message: str, part: str | None) -> tuple[str, str] | None:
    """The message with the part of the Job named, and the cure."""
    if not message.startswith(_LEFTOVERS):
        return None
    left = message.partition("(deepest first): ")[2]
    if re.fullmatch(r"(?:LIST of (?![01]\b)\d+(?:, |$))+", left):
        hint = "for more than two columns, make the value a list, as in [ $a [ $b $c ] ]"
    elif part == "reduce":
        hint = "it starts with the key below its values: 2 ->LIST pairs the key with one result"
    elif not part and re.search(r"^BOOLEAN true|, BOOLEAN false", left):
        hint = (
            f"unlike {_JOB}, it must use up what it is given: "
            "a key, a value and false for each record, then true alone"
        )
    else:
        hint = "put what it should emit in a pair, as in [ 'total' $n ], and DROP the rest"
    return message.replace("the script", part or "the script", 1), hint
