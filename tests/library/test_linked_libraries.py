"""What the core does by calling OpenSSL and zlib itself, against Python's modules."""

import hashlib
import hmac
import random
import subprocess
import sys
import zlib

import pytest

import warpscript_if as ws

DIGESTS = ["MD5", "RIPEMD160", "SHA1"]
DIGESTS += [f"{family}{size}" for family in ("SHA", "SHA3.") for size in (224, 256, 384, 512)]
SIZES = [0, 1, 55, 56, 63, 64, 65, 200, 3000, 8192, 8193, 70_000, 2, 0]
SAMPLES = [bytes(random.Random(size).choices(b"abc\0\xff", k=size)) for size in SIZES]


def each(code, items):
    """In one interpreter, so that a call would show what the one before it had left."""
    return ws.run(f"<% {code} %> false LMAP", items)[0]


@pytest.mark.parametrize("name", DIGESTS)
def test_digests(name):
    algorithm = name.lower().replace(".", "_")
    assert each(name, SAMPLES) == [hashlib.new(algorithm, data).digest() for data in SAMPLES]


@pytest.mark.parametrize("name", ["SHA1", "SHA256"])
def test_hmacs_with_keys_of_any_size(name):
    pairs = [(message, key) for message in SAMPLES[:9] for key in SAMPLES[:9]]
    expected = [hmac.digest(key, message, name) for message, key in pairs]
    assert each(f"LIST-> DROP {name}HMAC", pairs) == expected


def test_digests_run_on_threads(tmp_path):
    lines = [f"line {n}" for n in range(200_000)]
    (path := tmp_path / "a.txt").write_text("\n".join(lines))
    records = ws.read(path, ws.Job("[ NULL $value 'UTF-8' ->BYTES MD5 ]"), threads=2)
    assert "one thread at a time" not in records.explain()
    assert [value for _, value in records] == [hashlib.md5(x.encode()).digest() for x in lines]


def test_compression_gives_the_same_bytes_whatever_came_before():
    samples = [*SAMPLES, bytes(65_536), bytes(65_537), bytes(500_000)]
    packed = each("DEFLATE", samples)
    assert packed == [zlib.compress(data) for data in samples]
    assert each("INFLATE", packed) == each("GZIP UNGZIP", samples) == samples
    assert {data[:10].hex() for data in each("GZIP", samples)} == {"1f8b08000000000000ff"}


def test_damaged_data_leaves_nothing_behind():
    sound = zlib.compress(b"some text, some text")
    items = [sound[:-1], sound, sound[:-1] + b"?", sound, b"", sound]
    found = each("'data' STORE <% $data INFLATE %> <% NULL %> <% %> TRY", items)
    assert found == [None, b"some text, some text"] * 3


@pytest.mark.parametrize("charset", ["ISO-8859-1", "windows-1252", "KOI8-R", "ascii", "mac_arabic"])
def test_character_sets_of_one_byte(charset):
    data = [bytes([65, byte]) for byte in range(256)]
    texts = [item.decode(charset, "replace") for item in data]
    assert each(f"'{charset}' BYTES->", data) == texts
    texts += ["€é", "я", "😀", "\ufffd", ""]
    expected = [text.encode(charset, "replace") for text in texts]
    assert each(f"'{charset}' ->BYTES", texts) == expected


HIDING = """
import sys, warpscript_if as ws
from warpscript_if._host import TABLE
files = TABLE["library_files"]
TABLE["library_files"] = lambda *args: [b"/no/such/module.so", *files(*args)[int(sys.argv[3]):]]
print(ws.run(sys.argv[1]), list(ws.read(sys.argv[2])))
"""


@pytest.mark.parametrize("hidden", ["1", "2"], ids=["the system's", "none"])
def test_a_python_that_hides_its_libraries_gives_the_same(tmp_path, hidden):
    calls = [*DIGESTS, "$b SHA256HMAC", "GZIP", "GZIP UNGZIP", "DEFLATE INFLATE"]
    script = "'616263' HEX-> 'b' STORE " + " ".join(f"$b {call}" for call in calls)
    pairs, path = list(enumerate("abc")), tmp_path / "a.seq"
    ws.wrap(pairs).write(path, compression="deflate", compression_type="record")
    shown = subprocess.check_output([sys.executable, "-c", HIDING, script, path, hidden], text=True)
    assert shown == f"{ws.run(script)} {pairs}\n"
