"""The library of functions: adding to it from Python, and looking names up in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, NoReturn, TypeVar

from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if.errors import Place, UnknownFunctionError, nearest_names

Body = TypeVar("Body", bound=Callable[..., object])


class PythonFunction(NamedTuple):
    signature: str
    body: Callable[..., object]

    def declare(self, name: str) -> None:
        _import_builtins()  # later, they would add their forms to this function
        _core.declare(name, self.signature, _first_line(self.body), self.body, False, True)
        PYTHON_FUNCTIONS[name] = self


PYTHON_FUNCTIONS: dict[str, PythonFunction] = {}
"""Those that `function` has made, by name."""


def function(name: str, *, results: int = 1) -> Callable[[Body], Body]:
    """Makes a Python function a WarpScript function, for the scripts that are read from now on.

    It takes one level for each parameter that has no default, the top of the stack last. It pushes
    what it returns: nothing if `results` is 0, and each item of a tuple if it is more than 1. Its
    exceptions become script errors. In a job it may be called from several threads.
    """
    if not isinstance(name, str) or len(name.split()) != 1:
        raise ValueError(
            f'a function needs a name with no spaces, as in @function("SHOUT"): {name!r}'
        )

    def declare(body: Body) -> Body:
        import inspect

        parameters = [
            parameter.name
            for parameter in inspect.signature(body).parameters.values()
            if parameter.default is parameter.empty
            and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        ]
        signature = " ".join([*parameters, "->", *["result"] * results])
        PythonFunction(signature, body).declare(name)
        return body

    return declare


def builtin(
    names: str, signature: str, *, environment: bool = False, shortcut: str | None = None
) -> Callable[[Body], Body]:
    """Declares a form of a built-in function, as FUNCTION does in C; the help is the docstring.

    With `environment`, the interpreter's Environment comes before the arguments. `shortcut` names
    one in csrc/library/numbers/shortcuts.h, which spares the usual cases a call of the body.
    """

    def declare(body: Body) -> Body:
        _core.declare(names, signature, _first_line(body), body, environment, False, shortcut)
        return body

    return declare


def _first_line(body: Callable[..., object]) -> str:
    return (body.__doc__ or "").strip().partition("\n")[0]


@cache
def _import_builtins() -> None:
    import pkgutil

    package = import_module("warpscript_if._host.functions")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")


def load_functions(_: Environment | None) -> None:
    """Declares the built-in functions that are written in Python."""
    _import_builtins()


class Form(NamedTuple):
    """One way to call a function."""

    signature: str
    """The arguments, deepest first, then `->` and the results."""
    summary: str

    def usage(self, name: str) -> str:
        """The call as a script has it, then its results."""
        arguments, _, results = self.signature.partition("->")
        return f"{arguments}{name}{f' ->{results}' if results else ''}"


def functions() -> dict[str, list[Form]]:
    """The forms of every function, by name in alphabetical order."""
    _import_builtins()
    forms: dict[str, list[Form]] = {}
    # A summary that starts "The same" refers to the form before it.
    rows = sorted(_core.functions(), key=lambda row: (row[0], row[2].startswith("The same"), row))
    for name, signature, summary in rows:
        forms.setdefault(name, []).append(Form(signature, summary))
    return forms


def help_text(name: str) -> str:
    """How to call a function, and what it does."""
    known = functions()
    if forms := known.get(name):
        return "\n".join(f"{form.usage(name)}\n    {form.summary}".rstrip() for form in forms)
    alike = [each for each in known if name.lower() in (each.lower(), *each.lower().split(".")[1:])]
    if alike and name not in unsupported_functions():
        raise UnknownFunctionError(f"unknown function {name}: did you mean {' or '.join(alike)}?")
    raise explain_unknown_function(name)


Explanation = tuple[str, list[Any]]
"""An error's message, and its subject: the unknown name, then the list of the nearest."""


def with_nearest(message: str, name: str, known: Iterable[str], prefix: str = "") -> Explanation:
    nearest = nearest_names(name, known)
    spelt = (
        f"'{each}' LOAD" if prefix == "$" and " " in each else prefix + each for each in nearest
    )
    question = f": did you mean {' or '.join(spelt)}?"
    return message + question * bool(nearest), [name, nearest]


@cache
def unsupported_functions() -> dict[str, str]:
    """Why each function of Warp 10 that is left out is."""
    from importlib.resources import files

    text = files("warpscript_if._host").joinpath("unsupported.txt").read_text(encoding="utf-8")
    sections = (section.partition("\n") for section in text.split("\n\n"))
    return {name: reason.rstrip(":") for reason, _, names in sections for name in names.split()}


def is_unsupported(_: Environment | None, name: str) -> bool:
    return name in unsupported_functions()


def explain_unknown_function(
    name: str, defined: Iterable[str] = (), places: Sequence[Place] = ()
) -> UnknownFunctionError:
    if reason := unsupported_functions().get(name):
        code, known = "unsupported_function", []
        complaint = f"{name} {reason}. ws.function can supply it from Python"
    else:
        code, known = "unknown_function", [*(row[0] for row in _core.functions()), *defined]
        complaint = f"unknown function {name[:100]}"
    message, subject = with_nearest(complaint, name, known)
    return UnknownFunctionError(message, places=places).classified(code, subject)


def refuse_function(_: Environment, name: str, defined: Iterable[str] | None) -> NoReturn:
    raise explain_unknown_function(name, defined or ())


def explain_unknown_variable(_: Environment, name: str, defined: list[str]) -> Explanation:
    return with_nearest(f"nothing is stored under {name[:100]!r}", name, defined[:1000], "$")


def function_names(_: Environment) -> list[str]:
    return list(functions())
