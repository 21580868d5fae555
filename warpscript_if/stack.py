"""Running scripts on a stack."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

from warpscript_if import _core
from warpscript_if._engine.environment import Environment, listed_folders
from warpscript_if._engine.options import InterpreterOptions, StackOptions, checked, takes
from warpscript_if.errors import InputError
from warpscript_if.store import Store
from warpscript_if.warp10 import server_named

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Variables(MutableMapping[str, Any]):
    """The variables of a Stack. Values are copied in and out."""

    def __init__(self, stack: _core.Stack) -> None:
        self._stack = stack

    def __getitem__(self, name: str) -> Any:
        return self._stack.load(name)

    def __setitem__(self, name: str, value: object) -> None:
        self._stack.store(name, value)

    def __delitem__(self, name: str) -> None:
        self._stack.forget(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stack.names())

    def __len__(self) -> int:
        return len(self._stack.names())

    def __repr__(self) -> str:
        return repr(dict(self))


def environment_of(
    options: InterpreterOptions, *, strict: bool = False, folders: Iterable[str] = ()
) -> Environment:
    """`strict` is the default, and `folders` have macros too, after those of the options."""
    environment = Environment(
        timeunits=options.get("timeunits"),
        strict=bool(options.get("strict", strict)),
        macros=[*listed_folders(options.get("macros")), *folders] or None,
        conf=options.get("conf"),
        params=options.get("params"),
        as_server=bool(options.get("as_server")),
    )
    if not all(type(value) in (str, int, float, bool) for value in environment.params.values()):
        from warpscript_if.tables.values import as_params  # as datetime is slow to import

        environment.params = as_params(environment.params, environment)
    if (store := options.get("store")) is not None:
        made = store if isinstance(store, Store) else server_named(store)
        environment.store = Store(store, timeunits=environment.timeunits) if made is None else made
    return environment


class Stack:
    """An interpreter whose stack and variables last from one script to the next."""

    @takes(StackOptions)
    def __init__(self, **options: Unpack[StackOptions]) -> None:
        """It gives Warp 10's answers, unless it is `strict`."""
        self.environment = environment_of(checked(options, StackOptions, "ws.Stack"))
        self.environment.macros_read = {}
        self._core = _core.Stack(self.environment)
        self.environment.store_params(self._core)
        self.variables = Variables(self._core)

    def exec(self, code: str, *, origin: str | None = None) -> Stack:
        """Runs code, which errors call `origin`. After an error, the stack is as that left it."""
        self._core.exec(code, origin)
        return self

    def push(self, *values: object) -> Stack:
        """Pushes copies, the last on top."""
        self._core.push(*values)
        return self

    def pop(self) -> Any:
        """Removes the top level and returns it."""
        return self._core.pop()

    def peek(self, level: int = 1) -> Any:
        """A copy of a level; 1 is the top."""
        return self._core.level(level)

    def levels(self) -> list[Any]:
        """A copy of every level, deepest first."""
        return self._core.levels()

    def reload_macros(self) -> None:
        """If the file of a library's macro has changed, has them all loaded again when called."""
        from warpscript_if._host.services.macros import read_library_macro

        read = self.environment.macros_read or {}
        if any(read_library_macro(self.environment, name) != read[name] for name in read):
            self._core.forget_macros()
            read.clear()

    # The rest of the names that Warp 10's own stack has, as scripts for warp10-jupyter use them.

    execMulti = exec

    def load(self, name: str) -> Any:
        """A copy of a variable, or None if there is none."""
        return self.variables.get(name)

    def store(self, name: str, value: object) -> None:
        self.variables[name] = value

    def get(self, index: int) -> Any:
        """A copy of a level; 0 is the top."""
        return self.peek(index + 1)

    def clear(self) -> None:
        """Drops every level, and keeps the variables."""
        self.exec("CLEAR")

    def depth(self) -> int:
        return len(self)

    def __len__(self) -> int:
        return self._core.depth()

    def __iter__(self) -> Iterator[Any]:
        """From the top down."""
        return iter(self.levels()[::-1])

    def __repr__(self) -> str:
        rows = (
            f"{level if level > 1 else 'top'}: \t{value!r}" for level, value in enumerate(self, 1)
        )
        return "\n".join(rows) or "(empty stack)"

    def _repr_html_(self) -> str:
        from warpscript_if._display.values import stack_html

        return stack_html(self._core, self.environment.timeunits)


@takes(StackOptions)
def run(code: str, /, *inputs: object, **options: Unpack[StackOptions]) -> list[Any]:
    """Runs code on a new stack that holds `inputs`, and returns what is left, deepest first."""
    if not isinstance(code, str):
        raise InputError(
            f"ws.run takes code, not {type(code).__name__}: a job runs by ws.wrap or ws.read"
        )
    if not options:  # checking them takes longer than a short script does
        return Environment().run(code, *inputs)
    return environment_of(checked(options, StackOptions, "ws.run")).run(code, *inputs)
