"""ws.Job, and the scripts that it stands for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from warpscript_if._engine.kinds import NAMES
from warpscript_if._engine.options import Code
from warpscript_if._engine.scripts import UNCHANGED, Script
from warpscript_if.errors import InputError

_JOB_PREFIX = "job:"


class Job(NamedTuple):
    """A script in parts. Each is inline code, "@file" or a path, and leaves the pairs it emits."""

    each: Code = "[ $key $value ]"
    """Runs on an empty stack, with the record in `$key` and `$value`."""
    begin: Code | None = None
    """Runs before the first record of each split, or of each group."""
    end: Code | None = None
    """Runs after the last."""
    reduce: Code | None = None
    """Runs on each key that the rest emitted, below the list of its values."""
    group: Code | None = None
    """Leaves the key of a record's group. Each group has its own variables, begin and end."""
    adds: Sequence[str] | None = None
    """Variables to add to each row of a table, which goes out unless `each` runs STOP."""

    def __str__(self) -> str:
        """As a configuration holds it."""
        import json

        return _JOB_PREFIX + json.dumps(self._asdict(), default=lambda path: f"@{os.fspath(path)}")

    @classmethod
    def from_text(cls, text: str) -> Job | None:
        """What `str` made the text from, if it was a Job."""
        if not text.startswith(_JOB_PREFIX):
            return None
        import json

        try:
            return cls(**json.loads(text.removeprefix(_JOB_PREFIX)))
        except (TypeError, ValueError) as error:
            raise InputError(f"{_JOB_PREFIX} must be followed by a JSON object of parts") from error


class Stages(list[Script]):
    """Scripts that have been read, and that share an environment."""


def _part(name: str, code: Code | None) -> Script | None:
    script = None if code is None else Script.of(code)
    if script and script.leaves_macro and name != "reduce":
        raise InputError(f"a Job's {name} is inline code, '@file' or a path, not {code!r}")
    return script and script._replace(part=name)


def _adding(job: Job, reduce: Code | None) -> Job:
    adds = [job.adds] if isinstance(job.adds, str) else job.adds
    names: list[Any] = list(adds or ()) if NAMES.accepts(adds) else [None]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise InputError(f"adds= must be a list of different names, not {job.adds!r:.200}")
    if reduce is not None:
        raise InputError("a job that has adds= emits rows, not pairs, so reduce= cannot apply")
    return job._replace(each="" if job.each == Job().each else job.each, adds=names)


def stages(script: Code | Job | None, reduce: Code | None = None) -> Stages:
    """The script for the records, then the one for the groups if there is one."""
    if not isinstance(script, Job):
        mapper = UNCHANGED if script is None else Script.of(script)
    elif script.reduce is not None and reduce is not None:
        raise InputError("reduce= is given twice: in the Job, and beside it")
    else:
        reduce = reduce if script.reduce is None else script.reduce
        script = script if script.adds is None else _adding(script, reduce)
        each, begin, end = map(_part, Job._fields[:3], script[:3])
        group = _part("group", script.group)
        mapper = (each or Script.of(script.each))._replace(
            begin=begin, end=end, group=group, has_groups=bool(group)
        )
        mapper = mapper._replace(adds=None if script.adds is None else tuple(script.adds))
    return Stages(filter(None, [mapper, _part("reduce", reduce)]))
