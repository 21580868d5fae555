"""Running scripts on a stack."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import Any

from warpscript_if import _core
from warpscript_if.environment import Environment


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


def _open(environment: Environment) -> _core.Stack:
    stack = _core.Stack(environment)
    environment.store_params(stack)
    return stack


class Stack:
    """An interpreter whose stack and variables last from one script to the next.

    `timeunits` is "ms", "us" or "ns". With `strict`, the conversions that lose data without a word
    in Warp 10 are errors. `macros` is a folder, or several, where `@dir/name` finds dir/name.mc2.
    `conf` maps configuration keys to strings, for MACROCONFIG. `store` is a Store for FETCH, or
    what makes one: series, the records of a job, or the path of a file of series. `params` maps
    names to the values of the variables that it starts with.
    """

    def __init__(self, **options: Any) -> None:
        self.environment = Environment(**options)
        self._core = _open(self.environment)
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
        from warpscript_if.notebook.display import stack_html

        return stack_html(self)


def run(code: str, /, *inputs: object, **options: Any) -> list[Any]:
    """Runs code on a new stack that holds `inputs`, and returns what is left, deepest first.

    The options are those of Stack.
    """
    stack = _open(Environment(**options))
    stack.push(*inputs)
    stack.exec(code, None)
    return stack.levels()
