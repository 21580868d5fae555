"""Points that are sure to grow are never handed to zlib. That must not change any wrapper."""

import random
import zlib

import pytest

import warpscript_if as ws

GZIP_START = b"\x1f\x8b\x08"


def draw_data(draw):
    """Often close to where compressing starts to pay, by repeats or by few symbols."""
    first, count = draw.randrange(128), draw.choice([2, 4, 8, 16, 32, 64, 128])
    symbols = draw.choice([range(first, first + count), draw.sample(range(256), count)])
    data = bytes(draw.choices(symbols, k=draw.randrange(3, 200)))
    for _ in range(draw.randrange(4)):
        start = draw.randrange(len(data))
        data += data[start : start + draw.randrange(3, 25)] + draw.randbytes(1)
    return data


def points_in(uncompressed):
    """They are the one field of a WRAPMV!, after its type and a size of one or two bytes."""
    return uncompressed[2 + (uncompressed[1] >= 128) : -1]


@pytest.mark.parametrize("seed", range(3))
def test_points_are_compressed_just_when_that_is_shorter(seed):
    draw = random.Random(seed)
    code = """<% 'data' STORE NEWENCODER 7 NaN NaN NaN $data ADDVALUE 'encoder' STORE
        [ $encoder WRAPMV! $encoder WRAPRAW ] %> false LMAP"""
    (results,) = ws.run(code, [draw_data(draw) for _ in range(3000)])
    for uncompressed, wrapper in results:
        points = points_in(uncompressed)
        compressor = zlib.compressobj(wbits=31)
        pays = len(compressor.compress(points) + compressor.flush()) < len(points)
        assert (points not in wrapper and GZIP_START in wrapper) if pays else points in wrapper
