"""What the C core asks of Python, through `vm_call_host`.

A service is given the interpreter's Environment, then the core's arguments. It may run on any
thread. The module of a service is imported when it is first called.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module

_MODULES = {
    "buffer_geometry": "_geometry",
    "check_text_start": "formats.encodings",
    "configuration": "environment",
    "convert_geometry": "_geometry",
    "cover_geometry": "_geometry",
    "decimal_from_text": "_builtins.decimals",
    "decimal_to_double": "_builtins.decimals",
    "decimal_to_long": "_builtins.decimals",
    "decode_text": "_codecs",
    "deflate": "_codecs",
    "encode_text": "_codecs",
    "explain_unknown_function": "library",
    "explain_unknown_macro": "_macros",
    "explain_unknown_variable": "library",
    "function_names": "library",
    "gunzip": "_codecs",
    "gzip": "_codecs",
    "gzip_quickly": "_codecs",
    "half_spectrum": "_spectra",
    "inflate": "_codecs",
    "integer_from_draw": "_builtins.integers",
    "inverse_spectrum": "_spectra",
    "load_functions": "library",
    "number_symbols": "_locales",
    "prime_from_draw": "_builtins.integers",
    "print_line": "library",
    "read_library_macro": "_macros",
    "stored_series": "store",
    "update_store": "store",
    "read_time_zone": "_time_zones",
    "wavelet_filters": "_spectra",
    "write_cells": "_geometry",
}


class _Services(dict[str, Callable[..., object]]):
    def __missing__(self, name: str) -> Callable[..., object]:
        self[name] = getattr(import_module(f"warpscript_if.{_MODULES[name]}"), name)
        return self[name]


SERVICES = _Services()
