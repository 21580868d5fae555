"""Encodings and compression, against Python's own and with hostile input."""

import base64
import contextlib
import gzip
import random
import zlib

import pytest

import warpscript_if as ws
from warpscript_if._host.services import codecs

SAMPLES = [random.Random(size).randbytes(size) for size in (*range(12), 55, 56, 1000)]


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("B64", lambda data: base64.b64encode(data).decode()),
        ("B64URL", lambda data: base64.urlsafe_b64encode(data).decode()),
        ("HEX", bytes.hex),
        ("BIN", lambda data: "".join(f"{byte:08b}" for byte in data)),
    ],
)
def test_encodings_agree_with_python(name, encode):
    for data in SAMPLES:
        assert ws.run(f"->{name} DUP {name}->", data) == [encode(data), data]


def test_opb64_keeps_the_order_of_the_bytes():
    assert sorted(SAMPLES, key=lambda data: ws.run("->OPB64", data)) == sorted(SAMPLES)


def test_a_lone_surrogate_is_encoded_as_a_question_mark():
    code = "'s' STORE $s ->HEX $s URLENCODE $s 'UTF-8' ->BYTES $s HASH 'a?b' HASH =="
    assert ws.run(code, "a\ud83db") == ["613f62", "a%3Fb", b"a?b", True]


def test_siphash_gives_the_published_vector():
    keys = 0x0706050403020100, 0x0F0E0D0C0B0A0908
    assert ws.run("HASH ->HEX", bytes(range(15)), *keys) == ["a129ca6149be45e5"]


def test_every_member_of_a_gzip_stream_is_read():
    assert ws.run("UNGZIP", gzip.compress(b"one") + gzip.compress(b"two")) == [b"onetwo"]


@pytest.mark.parametrize(("code", "pack"), [("UNGZIP", gzip.compress), ("INFLATE", zlib.compress)])
def test_decompression_refuses_bombs_and_stumps(code, pack, monkeypatch):
    monkeypatch.setattr(codecs, "MAX_INFLATED_SIZE", 100_000)
    assert ws.run(code, pack(bytes(100_000))) == [bytes(100_000)]
    with pytest.raises(ws.WarpScriptError, match="more than 100,000 bytes"):
        ws.run(code, pack(bytes(100_001)))
    with pytest.raises(ws.WarpScriptError, match="cut short"):
        ws.run(code, pack(b"text")[:-1])


@pytest.mark.parametrize("charset", ["rot13", "hex", "unicode_escape", "a\0b", ""])
def test_only_character_sets_are_accepted(charset):
    with pytest.raises(ws.WarpScriptError, match="no character set"):
        ws.run("->BYTES", "text", charset)


@pytest.mark.parametrize("code", ["RLP->", "VARINT->", "'<L63s9>D' UNPACK", "3 9 Z->", "PICKLE->"])
def test_random_bytes_give_a_value_or_a_script_error(code):
    chance = random.Random(2)
    for _ in range(300):
        with contextlib.suppress(ws.WarpScriptError):
            assert len(ws.run(code, chance.randbytes(chance.randrange(12)))) == 1


def test_rlp_refuses_a_list_that_holds_itself():
    with pytest.raises(ws.WarpScriptError, match="nested"):
        ws.run("[] DUP DUP +! DROP ->RLP")


def test_bitsets_are_equal_by_content():
    code = "'0100' HEX-> BYTESTOBITS '01' HEX-> BYTESTOBITS 2 DUPN == ROT ROT 2 ->LIST ->SET SIZE"
    assert ws.run(code) == [True, 1]
