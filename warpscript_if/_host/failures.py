"""Failures as they cross between the core and Python."""

from __future__ import annotations

from typing import Any

from warpscript_if.errors import (
    BadRecord,
    ConversionError,
    InputError,
    Place,
    UnknownFunctionError,
    WarpScriptError,
)

_WAYS_OUT = {
    "BREAK": "BREAK is outside any loop",
    "CONTINUE": "CONTINUE is outside any loop",
    "RETURN": "RETURN has no macro left to leave",
    "STOP": "STOP came before the script was ready",
}


def describe(exception: Exception) -> str:
    """The message for a script error that a Python function caused."""
    if isinstance(exception, WarpScriptError) and not exception.places:
        return exception.message
    return f"{type(exception).__name__}: {exception}"


def from_failure(kind: str, code: str | None, details: list[Any]) -> BaseException:
    """The exception for a failure of the C core."""
    message, function, found, top, places, cause, subject = details
    if kind == "memory":
        return MemoryError()
    if kind == "interrupt":
        return cause or KeyboardInterrupt()
    error_class = UnknownFunctionError if kind == "unknown function" else WarpScriptError
    located = [Place.at(*place) for place in places or ()]
    distinct = [place for i, place in enumerate(located) if place not in located[i - 1 : i]]
    error = error_class(_WAYS_OUT.get(kind, message), function, found, distinct)
    if error_class is UnknownFunctionError and isinstance(cause, UnknownFunctionError):
        code, subject = cause.code, cause.subject
    error.classified(code or error.code, subject)
    error.top = top or None
    error.__cause__ = None if isinstance(cause, WarpScriptError) else cause
    return error


def from_task(error: BaseException, of_source: bool, record: list[Any] | None) -> BaseException:
    """Makes a reader's failure an InputError, and gives a script's failure its record."""
    if not isinstance(error, WarpScriptError):
        return error
    if of_source:
        bad_input = InputError(error.message, "bad_record" if record else None)
        bad_input.record = BadRecord(None, *record) if record else None
        bad_input.__cause__ = error.__cause__
        return error.__cause__ if isinstance(error.__cause__, InputError) else bad_input
    error.record = BadRecord(None, *record) if record else None
    return error


def from_shuffle(error: BaseException) -> BaseException:
    """No script is at fault when values cannot be packed, sorted or spilled."""
    if not isinstance(error, WarpScriptError):
        return error
    if error.code == "cannot_pack":
        return ConversionError(error.message).classified(error.code)
    return InputError(error.message, error.code, error.subject)


def from_conversion(error: BaseException, details: list[Any]) -> BaseException:
    """Gives a failure to make a table its column, and the key and value of its record."""
    if not isinstance(error, WarpScriptError):
        return error
    column, *record = details
    subject = "" if column is None else f"the column {column!r} "
    misfit = ConversionError(subject + error.message).classified("misfit", column)
    misfit.record = BadRecord(None, *record) if record else None
    return misfit
