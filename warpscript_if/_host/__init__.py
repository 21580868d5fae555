"""All that the C core asks of Python, by name. A module is imported when it is first needed.

A service, which a function reaches through `vm_call_host`, is given the interpreter's Environment
and then the core's arguments. It may run on any thread. The binding itself uses the other names.
The WarpScript functions that are written in Python are in functions/.
"""

from __future__ import annotations

from importlib import import_module

_NAMES = {
    "_engine.environment": "configuration",
    "_engine.threads": "is_main_thread",
    "_host.decimals": "Decimal declare_decimal_forms",
    "_host.failures": "describe from_conversion from_failure from_shuffle from_task",
    "_host.functions.decimals": (
        "decimal_from_text decimal_to_double decimal_to_long decimal_to_number"
    ),
    "_host.functions.integers": "integer_from_draw prime_from_draw",
    "_host.library": (
        "explain_unknown_variable function_names is_unsupported load_functions refuse_function"
    ),
    "_host.objects": "array_of classify equality_key",
    "_host.services.charsets": "charset_table decode_text encode_text",
    "_host.services.codecs": "deflate gunzip gzip gzip_quickly inflate",
    "_host.services.console": "log_message print_line",
    "_host.services.dumps": "json_as_wrappers",
    "_host.services.file_signs": "check_text_start",
    "_host.services.geometry": "buffer_geometry convert_geometry cover_geometry write_cells",
    "_host.services.linking": "digest library_files",
    "_host.services.locales": "number_symbols",
    "_host.services.macros": "explain_unknown_macro read_library_macro",
    "_host.services.packing": "open_spill_file pack_object split_decimal unpack_object",
    "_host.services.server": "check_hard_limit server_limits server_refusals",
    "_host.services.shared_memory": (
        "claim_shared forget_shared is_shared read_shared release_mutex try_mutex update_shared"
    ),
    "_host.services.spectra": "half_spectrum inverse_spectrum wavelet_filters",
    "_host.services.store": (
        "candidate_series deletable_on_server delete_stored fetch_from_server series_statistics "
        "set_stored_attributes store_is_server stored_series update_store"
    ),
    "_host.services.time_zones": "read_time_zone",
    "_values.times": "datetime",
    "_values": "ReadOnlyMap ReadOnlySet VList",
    "errors": "ConversionError InputError",
    "series": "Encoder GTS",
}


class _Table(dict[str, object]):
    def __missing__(self, name: str) -> object:
        module = next(module for module, names in _NAMES.items() if name in names.split())
        self[name] = getattr(import_module(f"warpscript_if.{module}"), name)
        return self[name]


TABLE = _Table()
