"""What an interpreter is given besides its script."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from warpscript_if import _core
from warpscript_if._engine.conf import Conf
from warpscript_if._engine.options import Path
from warpscript_if._support.secrets import redacted
from warpscript_if.errors import ConversionError, InputError

TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}

Folders = Path | Iterable[Path] | None


class SeriesStore(Protocol):
    """What FETCH reads and UPDATE writes. It has a lock of its own."""

    def _find(self, name: str | None, labels: Mapping[str, str] | None) -> list[Any]: ...
    def _search(self, search: Any, timeunits: str) -> list[Any]:
        """Among them are all that a Search chooses."""

    def _add(self, pieces: list[Any], *, is_script: bool) -> None: ...
    def _set_attributes(self, models: list[Any], *, merge: bool) -> None: ...
    def _delete(self, selector: str, found: list[Any], span: tuple[int, int] | None) -> None: ...


class Observer(Protocol):
    """Hears of the statements that have run: see csrc/python/observer.c."""

    interval: int
    """The least nanoseconds between two calls, or 0 to hear of every statement."""
    is_paused: bytearray
    """One byte, which the core reads at each statement without calling Python."""

    def __call__(
        self, source: list[Any] | None, offset: int, ok: bool, nanoseconds: int, /
    ) -> Callable[[list[Any], dict[str, Any]], None] | None:
        """`source` is [origin, text]. What it returns is given the stack and the variables."""


class Environment:
    """The settings of an interpreter. It never changes, so the threads of a job share one."""

    hot = 16
    """Code is optimised when it has run this often. Tests compare 0, for never, with 1."""
    observer: Observer | None = None
    """Set by ws.trace and ws.profile before their job runs, which is then not optimised."""

    macros_read: dict[str, tuple[str, str]] | None = None
    """Set by a Stack, which has no threads: the code and path of each macro, as first read."""

    def __init__(
        self,
        *,
        timeunits: str | None = None,
        strict: bool = False,
        macros: Folders = None,
        conf: Mapping[str, object] | None = None,
        store: SeriesStore | None = None,
        params: Mapping[str, object] | None = None,
        as_server: bool = False,
    ) -> None:
        self.given_conf = Conf(conf) if conf else {}
        self.conf = _with_warp10_config(self.given_conf)
        """The caller's keys, over those of the file that warp10.config names."""
        self.timeunits = checked_timeunits(
            self.conf.get("warp.timeunits") if timeunits is None else timeunits
        )
        self.strict = strict
        self.as_server = as_server
        self.macros = () if macros is None else macro_folders(macros)
        """The real paths of the macro libraries, in the order of search."""
        self.store = store
        self.params = dict(params or {})
        """The variables that an interpreter starts with."""
        self.carried_macros: dict[str, tuple[str, str]] | None = None
        """For another machine: the code and path of each macro, which stand in for the folders."""
        self.pinned_macros: dict[str, tuple[str, str]] = {}
        """For a job that goes on: those that it has read already, and will not read again."""
        self.carried_functions: dict[str, Callable[..., object]] = {}
        """On another machine: the bodies of the caller's Python functions."""

    def store_params(self, stack: _core.Stack) -> None:
        """Gives an interpreter its own copy of each."""
        for name, value in self.params.items():
            if not isinstance(name, str) or name.startswith("$"):
                raise InputError(f"a param's name is a string with no $ before it, not {name!r}")
            try:
                stack.store(name, value)
            except ConversionError as error:
                raise InputError(f"the param {name}: {error}") from error

    def new_stack(self) -> _core.Stack:
        """An interpreter that has the params."""
        stack = _core.Stack(self)
        self.store_params(stack)
        return stack

    def run(self, code: str, *inputs: object, origin: str | None = None) -> list[Any]:
        """What code leaves on a new stack that holds `inputs`, deepest first."""
        stack = self.new_stack()
        stack.push(*inputs)
        stack.exec(code, origin)
        return stack.levels()

    @property
    def settings(self) -> tuple[int, bool, int, Observer | None, bool, bool]:
        """The part that the C core reads."""
        # A store stands in for a server, whose shipped configuration turns this on.
        support = self.conf.get("warp10.absent.label.support")
        is_server = self.as_server or self.store is not None
        absent_labels = is_server if support is None else support == "true"
        ticks = TICKS_PER_SECOND[self.timeunits]
        return ticks, self.strict, self.hot, self.observer, absent_labels, self.as_server


def checked_timeunits(timeunits: str | None) -> str:
    if timeunits is not None and timeunits not in TICKS_PER_SECOND:
        raise InputError(f"the time units must be ms, us or ns, not {timeunits!r}")
    return timeunits or "us"


def listed_folders(macros: Folders) -> list[Path]:
    return [macros] if isinstance(macros, str | os.PathLike) else list(macros or ())


def macro_folders(macros: Folders) -> tuple[str, ...]:
    """The real paths of one folder or of several, without repeats."""
    folders = listed_folders(macros)
    for folder in folders:
        if not os.path.isdir(folder):
            raise InputError(f"the macro library {os.fspath(folder)!r} is not a folder")
    return tuple(dict.fromkeys(map(os.path.realpath, folders)))


def configuration(environment: Environment) -> dict[str, str]:
    """What MACROCONFIG reads."""
    return redacted(environment.conf)


def _with_warp10_config(conf: Mapping[str, str]) -> dict[str, str]:
    if "warp10.config" not in conf:
        return dict(conf)
    from warpscript_if._engine.warp10_config import read_warp10_config

    return {**read_warp10_config(conf["warp10.config"], conf), **conf}
