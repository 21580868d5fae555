"""Finds the series in Warp 10's input format, and in the files that `Records.write` makes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from math import nan
from typing import Any

from warpscript_if import _core
from warpscript_if.environment import Environment
from warpscript_if.errors import InputError, WarpScriptError
from warpscript_if.formats import paths
from warpscript_if.formats.compression import codec_named, codec_of
from warpscript_if.formats.storage import Storage
from warpscript_if.formats.streams import naming
from warpscript_if.job.plan import read
from warpscript_if.series import GTS, Encoder, Series

_TYPED = {b"PAR1\x15": "parquet", b"SEQ\x06": "sequence"}
_JSON_START = re.compile(r'\{"c":"')


def _within(value: object, *, wrapped: bool) -> Iterator[Series]:
    if isinstance(value, Series):
        yield value
    elif isinstance(value, bytes) and wrapped:
        yield Encoder.from_wrapper(value)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _within(item, wrapped=wrapped)


def _from_json(series: Any) -> GTS:
    """A point is its tick, any latitude and longitude, any elevation, and its value."""
    points = series["v"]
    elevations: list[Any] = [point[-2] if len(point) % 2 else None for point in points]
    return GTS(
        series["c"],
        [point[0] for point in points],
        [point[-1] for point in points],
        labels=series["l"],
        attributes=series["a"],
        latitudes=[point[1] if len(point) > 3 else nan for point in points],
        longitudes=[point[2] if len(point) > 3 else nan for point in points],
        elevations=elevations,
    )


def _in_text(text: str, timeunits: str) -> list[Series]:
    if '{""c"":""' in text:  # CSV
        text = text.replace('""', '"')
    elif not _JSON_START.search(text):
        return _core.read_input_format(Environment(timeunits=timeunits), text)
    elif "\t" in text:  # TSV
        text = text.replace("\\\\", "\\")
    decoder = json.JSONDecoder()
    starts = (found.start() for found in _JSON_START.finditer(text))
    return [_from_json(decoder.raw_decode(text, start)[0]) for start in starts]


def _in_file(storage: Storage, path: str, timeunits: str) -> list[Series]:
    with storage.open(path) as file:
        data = file.read(5) or b""
        name = next((name for magic, name in _TYPED.items() if data.startswith(magic)), None)
        if name:
            values = [value for _, value in read(path, format=name)]
            found = list(_within(values, wrapped=name == "sequence"))
            if values and not found:
                raise InputError("its records hold no series")
            return found
        data += file.readall()
    codec = codec_named("gzip") if data.startswith(b"\x1f\x8b") else codec_of(path)
    return _in_text((codec.decompress(data, 0) if codec else data).decode("utf-8-sig"), timeunits)


def series_at(path: str, timeunits: str) -> Iterator[Series]:
    """Of a file, a folder or a glob. Each file's first bytes tell its format."""
    storage = Storage()
    for file in paths.list_files(storage, paths.find(storage, path), "refuse"):
        try:
            with naming(file.path):
                yield from _in_file(storage, file.path, timeunits)
        except WarpScriptError as error:
            raise InputError(f"reading {file.path} {error.message}") from None
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"cannot read series from {file.path}: {error}") from None
