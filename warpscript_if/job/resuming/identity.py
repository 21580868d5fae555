"""Which jobs can be resumed, and whether one is the job that made a state."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from copy import copy
from typing import Any

from warpscript_if import _core
from warpscript_if._engine.options import FormatOptions, ReadOptions, only
from warpscript_if._host.services.macros import gather_macros
from warpscript_if._support.secrets import redacted
from warpscript_if.errors import InputError, WarpScriptError
from warpscript_if.job.compiling import CompiledJob
from warpscript_if.job.grouping import named_columns

_SCRIPT, _GROUPS, _IDLE_COLUMN = "the script", "the grouping", "the column of idle="
_FOR_GOOD = (_GROUPS, _IDLE_COLUMN, "timeunits=", "format=", "rising=")
"""What is saved would mean something else if one of these changed."""
_MACRO = "the macro "
_NAMING_FUNCTIONS = {"IMPORT", "RUN", "EVAL"}
"""With these, code may call a macro whose name it never spells."""


def refuse_unresumable(job: CompiledJob, options: ReadOptions) -> None:
    script = job.scripts[0]
    reasons = {
        "reduce=, which needs all the records at once": len(job.scripts) > 1,
        "order_by=, which needs all the records at once": "order_by" in options,
        "a %file, as what its macro holds is in no variable": script.leaves_macro,
        "!$name, as what that binds is in no variable: write $name": any(
            re.search(r"(?<!\S)!\$\S", part.code) for part in (script, script.end) if part
        ),
    }
    for reason, applies in reasons.items():
        if applies:
            raise InputError(f"a job that has state= cannot have {reason}", "cannot_resume")


def _in_one_order(value: object, depth: int = 8) -> object:
    """That of a Python set differs from one process to the next."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if depth and isinstance(value, dict):
        return {key: _in_one_order(each, depth - 1) for key, each in value.items()}
    if depth and isinstance(value, list | tuple):
        return [_in_one_order(each, depth - 1) for each in value]
    return value


def _param_bytes(job: CompiledJob, value: object) -> str:
    stack = _core.Stack(job.environment)
    stack.push(_in_one_order(value))
    try:
        return _core.pack_levels(stack).hex()
    except WarpScriptError:
        return type(value).__name__


def with_pinned_macros(job: CompiledJob, libraries: Iterable[str]) -> CompiledJob:
    """With the library macros that it may call as they are now, however long it runs."""
    environment = copy(job.environment)
    macros, words = gather_macros(job.scripts, (), environment)
    if words & _NAMING_FUNCTIONS:
        macros, _ = gather_macros(job.scripts, libraries, environment)
    environment.pinned_macros = macros
    return job._replace(environment=environment)


def identity_of(job: CompiledJob, options: ReadOptions, salt: str) -> dict[str, str]:
    """Digests, so that no secret is saved."""
    script, environment, idle = job.scripts[0], job.environment, options.get("idle")
    facts: dict[str, Any] = {
        _SCRIPT: [[(part.part, part.code) for part in script.parts], script.adds],
        _GROUPS: [named_columns(options, "group_by"), bool(script.group)],
        _IDLE_COLUMN: idle and idle[0],
        "idle=": idle and idle[1],
        "timeunits=": environment.timeunits,
        "strict=": environment.strict,
        "conf=": redacted(environment.given_conf) or None,
        **{
            f"the param {name}": _param_bytes(job, each)
            for name, each in environment.params.items()
        },
        **{_MACRO + name: code for name, (code, _) in environment.pinned_macros.items()},
        **{f"{name}=": value for name, value in only(options, FormatOptions).items()},
        "format=": options.get("format", "text"),
        "the query": options.get("query"),
        "rising=": options.get("rising"),
        "parameters=": options.get("parameters") and repr(options.get("parameters")),
        "storage_options=": None,
        "recursive=": None,
    }
    texts = {
        name: json.dumps(_in_one_order(fact), sort_keys=True, default=list)
        for name, fact in facts.items()
        if fact is not None
    }
    return {
        name: hashlib.sha256((salt + text).encode()).hexdigest() for name, text in texts.items()
    }


def refuse_changes(before: dict[str, str], now: dict[str, str], folder: str, accepts: bool) -> None:
    """A macro that the state does not know has played no part in it."""
    names = [name for name in {**now, **before} if name in before or not name.startswith(_MACRO)]
    changed = [name for name in names if before.get(name) != now.get(name)]
    fixed = [name for name in changed if name in _FOR_GOOD]
    if fixed or (changed and not accepts):
        cure = "" if fixed else "give accept_changes=True to go on with the saved variables, or "
        raise InputError(
            f"since the state in {folder} was saved, {' and '.join(fixed or changed)} changed: "
            f"{cure}give state= a new folder to start again",
            "job_changed",
            changed,
        )
