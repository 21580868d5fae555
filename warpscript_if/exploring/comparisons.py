"""Says why a macro's `== ASSERT` failed, by running its tests again and watching the `==`."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from warpscript_if._engine.environment import Environment
from warpscript_if.errors import Error, WarpScriptError
from warpscript_if.exploring.differences import differences
from warpscript_if.series import GTS

_BEFORE_COMPARISON = re.compile(rb"""(?:(['"]).*?\1|\S+)\s+==\s""")
_COMPARISON = re.compile(rb"==\s")
_SAME_CONTENT = "both hold the same, but == does not look inside series: compare what WRAP gives"


class _Operands:
    """An Observer that keeps what the latest `==` was given, if it led straight to a failure."""

    interval = 0
    is_paused = bytearray(1)

    def __init__(self) -> None:
        self.found: list[Any] = []
        self._latest: list[Any] = []
        self._statements_since = 0

    def __call__(
        self, source: list[Any] | None, offset: int, ok: bool, nanoseconds: int, /
    ) -> Callable[[list[Any], dict[str, Any]], None] | None:
        if source is None:
            return None
        code = source[1].encode(errors="surrogatepass")
        if not ok and code.startswith(b"ASSERT", offset):
            message = code.startswith(b"ASSERTMSG", offset)
            self.found = self._latest if self._statements_since <= message else []
        self._statements_since = (
            0 if _COMPARISON.match(code, offset) else self._statements_since + 1
        )
        return self._keep if ok and _BEFORE_COMPARISON.match(code, offset) else None

    def _keep(self, stack: list[Any], _: dict[str, Any]) -> None:
        self._latest = stack[-2:]


def _unwrapped(value: Any) -> Any:
    """Tests compare wrappers, as `==` of two series gives a series."""
    if isinstance(value, str | bytes):
        with suppress(Error):
            return GTS.from_wrapper(value) or value
    return value


def explanation(name: str, environment: Environment) -> str | None:
    """For the macro of that name. The environment must be a new one, as for its first run."""
    environment.observer = operands = _Operands()
    with suppress(WarpScriptError):
        environment.new_stack().test_macro(name)
    if len(operands.found) != 2:
        return None
    for left, right in (map(_unwrapped, operands.found), operands.found):
        if first := next(differences(left, right), None):
            return "\n  ".join(first.lines())
    return _SAME_CONTENT
