"""The C libraries that the core calls directly: see csrc/library/bytes/linking.h."""

from __future__ import annotations

import os
import sys
from importlib import import_module

from warpscript_if._engine.environment import Environment

_MODULES = {
    "OpenSSL": "_hashlib",
    "Zstandard": "_zstd" if sys.version_info >= (3, 14) else "backports.zstd._zstd",
    "zlib": "zlib",
}


def module_linked_with(_: Environment, library: str) -> bytes | None:
    """The path of a module that is now loaded, or None if it is part of Python's executable."""
    path = getattr(import_module(_MODULES[library]), "__file__", None)
    return os.fsencode(path) if path else None


def digest(_: Environment, algorithm: str, head: bytes, tail: bytes) -> bytes:
    """For a Python whose OpenSSL cannot be called."""
    import hashlib

    name = algorithm.lower().replace("-", "_")
    return hashlib.new(name, head + tail, usedforsecurity=False).digest()
