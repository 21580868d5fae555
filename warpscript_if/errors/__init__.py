"""The package's exceptions, and how a script's failure is shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

_Error = TypeVar("_Error", bound="Error")

TRACING = "ws.trace(job, input, failure=True)"

_WIDEST_EXCERPT = 100
_BLANK_LINE = ', a blank line, which format="csv" or on_error="skip" would pass over'


class Place(NamedTuple):
    """A token of a script. Lines and columns count from 1."""

    origin: str | None
    line: int
    column: int
    text: str

    @classmethod
    def at(cls, origin: str | None, script: str, offset: int) -> Place:
        """The token that starts `offset` bytes into the script."""
        encoded = script.encode(errors="surrogatepass")
        before = (encoded[:offset] + b"^").splitlines()
        column = len(before[-1].decode(errors="surrogatepass"))
        lines = [*encoded.splitlines(), b""]
        return cls(origin, len(before), column, lines[len(before) - 1].decode(errors="replace"))

    def __str__(self) -> str:
        return f"{self.origin}, line {self.line}" if self.origin else f"line {self.line}"

    def excerpt(self) -> str:
        """The line, or the part of a long one around the token, above a caret."""
        text = self.text.replace("\t", " ")
        indent = len(text) - len(text.lstrip())
        start = max(min(indent, self.column - 1), self.column - _WIDEST_EXCERPT // 2)
        shown = text[start : start + _WIDEST_EXCERPT]
        token = shown[self.column - 1 - start :].split(" ")[0]
        return f"    {shown}\n    {' ' * (self.column - 1 - start)}{'^' * max(len(token), 1)}"


class BadRecord(NamedTuple):
    """The record that a script failed on. In a text file, the key is the line's byte offset."""

    path: str | None
    key: Any
    value: Any

    def __str__(self) -> str:
        is_line = self.path and isinstance(self.key, int) and isinstance(self.value, str)
        where = f"{'offset' if is_line else 'key'} {shortened(self.key)}"
        blank = is_line and not self.value.strip()
        hint = _BLANK_LINE * bool(blank)
        return f"{f'{self.path}, ' if self.path else ''}{where}: {shortened(self.value)}{hint}"


class Error(Exception):
    """What the package's own errors have. docs/errors.md lists the codes.

    A message spells an option as Python does, `name=` or `name=value`, and a command puts its
    flag there.
    """

    code = "error"
    """The kind of error, which unlike the message stays the same between releases."""
    subject: Any = None
    """What the error is about, if its code has that."""
    record: BadRecord | None = None
    """If only one record is at fault, which on_error="skip" would pass over."""

    def classified(self: _Error, code: str, subject: object = None) -> _Error:
        self.code, self.subject = code, subject
        return self

    @property
    def headline(self) -> str:
        return str(self)


class WarpScriptError(Error):
    """A script failed."""

    code = "script_failed"

    def __init__(
        self,
        message: str,
        function: str | None = None,
        found: str | None = None,
        places: Sequence[Place] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.function = function
        """The function that failed."""
        self.found = found
        """The types that it was given, deepest first."""
        self.places = list(places)
        """Where it failed, then the calls that led there."""
        self.top: str | None = None
        """The top levels of the stack as it failed, deepest first."""
        self.group: tuple[Any] | None = None
        """The key of the group that it failed in, alone in a tuple."""
        self.is_traceable = False
        """It is of a job that ws.trace could run again."""
        self.advice: str | None = None
        """The hint to fall back on, from what only the checker or the job knows."""

    @property
    def hint(self) -> str | None:
        """The likely cure."""
        from warpscript_if.errors.hints import for_failure

        _, _, column, line = self.places[0] if self.places else Place(None, 1, 1, "")
        found = (self.found or "").split()
        evident = for_failure(self.code, self.subject, self.function, found, line, column - 1)
        return evident or self.advice

    @property
    def headline(self) -> str:
        said = f"{self.function}: {self.message}" if self.function else self.message
        return f"{said} (found {self.found})" if self.found else said

    def __str__(self) -> str:
        lines = [self.headline]
        for depth, place in enumerate(self.places):
            lines += [f"  {'called from' if depth else 'at'} {place}", place.excerpt()]
        if self.top:
            lines.append(f"  with the stack ending in {self.top}")
        if self.record:
            lines.append(f"  on the record at {self.record}")
        if self.group:
            lines.append(f"  in the group {shortened(self.group[0])}")
        if self.is_traceable and self.places and (self.record or self.group):
            lines.append(f"  to see the steps that led there: {TRACING}")
        if hint := self.hint:
            lines.append(f"  hint: {hint}")
        return "\n".join(lines)


class UnknownFunctionError(WarpScriptError):
    """A script names a function that does not exist here."""

    code = "unknown_function"


class ConversionError(WarpScriptError, ValueError):
    """A value cannot cross between Python and WarpScript, or into a typed column."""

    code = "no_conversion"


class SplitError(WarpScriptError):
    """A job gives another answer when its input is cut."""

    code = "depends_on_splits"


class InputError(Error):
    """The input or the configuration is bad."""

    code = "bad_input"

    def __init__(self, message: str, code: str | None = None, subject: object = None) -> None:
        super().__init__(message)
        self.classified(code or self.code, subject)

    def name_file(self, path: str | None) -> None:
        """Puts the path before the message, unless that has it."""
        if path and path not in str(self):
            self.args = (f"{path}: {self}",)


class OptionError(InputError, TypeError):
    """An option is unknown, or has a value that it cannot take. Its name is the subject."""


class OutputError(InputError):
    """Records cannot be written where, or as, they were asked to be."""

    code = "bad_output"


class ServerError(InputError):
    """A Warp 10 server refused a request, or its reply did not come whole."""

    code = "server_failed"

    def __init__(
        self,
        message: str,
        status: int | None = None,
        outlook: str = "final",
        retry_after: float = 0,
        had_effect: bool = True,
    ) -> None:
        super().__init__(message)
        self.status = status
        """HTTP's, if that is what was wrong."""
        self.outlook = outlook
        """For another try: "busy" is likely to pass, "fault" may, and "final" will not."""
        self.retry_after = retry_after
        """The seconds that the server asked for."""
        self.had_effect = had_effect
        """False if it is certain that the server did nothing."""


class Part(NamedTuple):
    """A run of what was to be written. Both ranges count from 0, in the order of the output."""

    records: range
    points: range
    outcome: str
    """One of "stored", "without attributes", "in doubt" and "not stored"."""


class WriteError(OutputError):
    """Not all was written to a Warp 10 server, which cannot take back what was."""

    code = "write_failed"

    def __init__(self, message: str, parts: Sequence[Part] = ()) -> None:
        super().__init__(message)
        self.parts = list(parts)
        """In order. Nothing after the last was written."""


def nearest_names(name: str, known: Iterable[str]) -> list[str]:
    """Those that a misspelt name could have been meant for."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name[:100].lower(), by_lower_case, n=3, cutoff=0.7)
    return [by_lower_case[match] for match in matches]


def shortened(value: object) -> str:
    text = repr(value[:1000] if isinstance(value, str | bytes) else value)
    return text if len(text) <= 2 * _WIDEST_EXCERPT else text[: 2 * _WIDEST_EXCERPT] + "..."
