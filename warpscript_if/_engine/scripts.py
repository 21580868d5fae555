"""Code as a job runs it: where it came from, which part it is, and what it is given."""

from __future__ import annotations

import os
from enum import IntEnum
from typing import NamedTuple

from warpscript_if import _core
from warpscript_if._engine.options import Code
from warpscript_if.errors import InputError, WarpScriptError, hints


class Convention(IntEnum):
    """What a script is given for a record, and what it leaves: see csrc/job/task.h."""

    PAIRS = 0
    VALUES = 1
    CALLS = 2
    UNCHANGED = 3


class Script(NamedTuple):
    """Code that has been read from its file, if it had one."""

    code: str
    origin: str | None = None
    """The file that the code came from."""
    leaves_macro: bool = False
    """The code is run once, and leaves the macro to call for each record."""
    part: str | None = None
    """Which part of a Job it is. The `each` part stands for the job, and holds these three:"""
    begin: Script | None = None
    end: Script | None = None
    group: Script | None = None
    has_groups: bool = False
    """By that part, or by columns."""
    convention: Convention = Convention.PAIRS
    input_holds: str | None = None
    """As Input.holds."""
    adds: tuple[str, ...] | None = None

    @classmethod
    def of(cls, script: Code) -> Script:
        if not isinstance(script, str | os.PathLike):
            order = ": swap the script and the input" * hasattr(script, "columns")
            raise InputError(
                f"a script is code, a path or a Job, not {type(script).__name__}{order}"
            )
        if isinstance(script, str) and not script.startswith(("@", "%")):
            return cls(script)
        path = script[1:] if isinstance(script, str) else os.fspath(script)
        try:
            with open(path, encoding="utf-8-sig") as file:
                return cls(file.read(), path, isinstance(script, str) and script.startswith("%"))
        except (OSError, UnicodeError) as error:
            hint = "; inline code that starts with @ needs a space before it"
            raise InputError(
                f"cannot read the script {path}: {error}{'' if path.endswith('.mc2') else hint}"
            ) from error

    @property
    def name(self) -> str | None:
        """What errors call it."""
        return self.origin or self.part

    @property
    def parts(self) -> list[Script]:
        """In the order that they run."""
        return [part for part in (self.group, self.begin, self, self.end) if part]

    @property
    def folders(self) -> list[str]:
        """Where the macros beside the script are."""
        return [os.path.dirname(os.path.abspath(part.origin)) for part in self.parts if part.origin]

    def advise(self, error: WarpScriptError, part: str | None) -> None:
        """Gives an error the cure that depends on the job, and on the part that was running."""
        if error.code == "not_pairs":
            error.message = f"{part or 'the script'} {error.message}"
            error.advice = hints.for_leftovers(error.subject, part)
        elif error.code == "not_empty":
            error.message = f"{part} {error.message}"
            error.advice = "STORE a result in a variable that adds= names; STOP drops a row"
        elif error.advice:
            return
        elif error.code == "unknown_function":
            line = error.places[0].text if error.places else None
            if any(each.code == line and not each.origin for each in self.parts):
                error.advice = hints.for_job_code(str(line))
        elif error.code == "unknown_variable" and self.convention is Convention.PAIRS:
            name, nearest = error.subject
            holds = self.input_holds if part in (None, "each") and not nearest else None
            error.advice = hints.for_job_variable(name, not part, holds)
            if part == "each" and isinstance(name, str):
                is_added = name in (self.adds or ())
                error.advice = hints.for_unset(name, self.code, is_added) or error.advice

    def push(self, task: _core.Stack) -> None:
        """Pushes the code itself as a macro."""
        if not self.leaves_macro:
            task.push_macro(self.code, self.name)
            return
        given = set(task.names())
        task.exec(self.code, self.name)
        left = task.levels()
        if [repr(level) for level in left] != ["<MACRO>"]:
            raise WarpScriptError(
                f"{self.origin or 'the code'} must leave one macro, but it left {left!r:.200}"
            )
        for name in set(task.names()) - given:
            task.forget(name)
        task.exec("CLEARDEFS CLEARREGS", None)


UNCHANGED = Script("", convention=Convention.UNCHANGED)
"""Stands for no script."""
