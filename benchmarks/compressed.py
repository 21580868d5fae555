"""Counting the lines of a compressed file, as a ratio of wall time to decompressing it alone."""

import bz2
import sys
import tempfile
from functools import partial
from pathlib import Path

from isal import igzip

import warpscript_if as ws
from benchmarks.inputs import input_file
from benchmarks.interfaces import COUNT
from benchmarks.workloads import DATA, best_seconds

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def decompress(codec, path):
    with codec.open(path) as file:
        while file.read(1 << 20):
            pass


def count_lines(path):
    return list(ws.read(path, COUNT))


def main():
    text = input_file(DATA, "readings.csv", 0.2).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        for suffix, codec in {"gz": igzip, "bz2": bz2, "zst": zstd}.items():
            path = Path(folder, f"readings.{suffix}")
            path.write_bytes(codec.compress(text))
            assert count_lines(path) == [(0, text.count(b"\n"))]
            ours = best_seconds(partial(count_lines, path), 3)
            alone = best_seconds(partial(decompress, codec, path), 3)
            print(f"{suffix:4}{ours:7.3f} s, the codec alone{alone:7.3f} s: {ours / alone:.2f}")
