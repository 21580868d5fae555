"""Libraries that are installed only on request, as the extras of pyproject.toml."""

from __future__ import annotations

import sys
from typing import Any

from warpscript_if._imports import import_late


def require(module: str, extra: str) -> Any:
    """Imports a module, or raises an ImportError that gives the command to install it."""
    try:
        return import_late(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        message = f"needs the package {package}: pip install 'warpscript_if[{extra}]'"
        raise ModuleNotFoundError(message, name=package) from error


def is_instance(value: object, module: str, name: str) -> bool:
    """As isinstance, without importing a module that nobody has needed yet."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, getattr(library, name))
