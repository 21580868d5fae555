"""The C libraries that the core calls directly: see csrc/library/bytes/linking.h."""

from __future__ import annotations

import os
import sys
from importlib import import_module

from warpscript_if._engine.environment import Environment

# A module that is linked with each, and the system's own copy.
_LIBRARIES = {
    "OpenSSL": ("_hashlib", b"libcrypto.so.3"),
    "Zstandard": (
        "_zstd" if sys.version_info >= (3, 14) else "backports.zstd._zstd",
        b"libzstd.so.1",
    ),
    "zlib": ("zlib", b"libz.so.1"),
}


def library_files(_: Environment, library: str) -> list[bytes | None]:
    """Where to look, in order. None is Python's executable, which some modules are part of."""
    module, system_file = _LIBRARIES[library]
    path = getattr(import_module(module), "__file__", None)
    return [os.fsencode(path) if path else None, system_file]


def digest(_: Environment, algorithm: str, head: bytes, tail: bytes) -> bytes:
    """For a Python whose OpenSSL cannot be called."""
    import hashlib

    name = algorithm.lower().replace("-", "_")
    return hashlib.new(name, head + tail, usedforsecurity=False).digest()
