"""What an interpreter is given besides its script."""

from __future__ import annotations

from warpscript_if.errors import InputError

TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


class Environment:
    """The settings of an interpreter. It never changes, so the threads of a job share one."""

    hot = 16
    """Code is optimised when it has run this often. Tests compare 0, for never, with 1."""

    def __init__(self, *, timeunits: str = "us", strict: bool = False) -> None:
        if timeunits not in TICKS_PER_SECOND:
            raise InputError(f"the time units must be ms, us or ns, not {timeunits!r}")
        self.timeunits = timeunits
        self.strict = strict

    @property
    def settings(self) -> tuple[int, bool, int]:
        """The part that the C core reads."""
        return TICKS_PER_SECOND[self.timeunits], self.strict, self.hot
