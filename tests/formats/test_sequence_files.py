import random
import shutil
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
import pytest
from hadoop.peer import hadoop

import warpscript_if as ws
from warpscript_if import _core
from warpscript_if._engine.environment import Environment
from warpscript_if._io.compression import codec_named
from warpscript_if.formats.hadoop.sequence import RECORD_SIZES
from warpscript_if.output.sequence_files import SequenceFileWriter

CODECS = ["deflate", "gzip", "bzip2", "snappy", "lz4", "zstd"]
FORMS = [("none", "block"), *((codec, kind) for codec in CODECS for kind in ("record", "block"))]
VALUES = [-7, 2.5, True, "é😀", b"\0\xff", None, {"a": 1.5, 2: {"b": None}}]
ITEMS = {"warpscript.writable.Peer$Items": "array:ObjectWritable"}


@pytest.fixture
def has_hadoop(needs):
    needs("Java", shutil.which("java"))
    needs("PySpark, for Hadoop's jars", find_spec("pyspark"))


def write(path, pairs, **options):
    with path.open("wb") as file:
        writer = SequenceFileWriter(file, **options)
        for batch in ws.wrap(pairs).batches():
            writer.write(batch)
        writer.close()
    return path


def blobs():
    chance = random.Random(1)
    sizes = [0, 300_000, *(chance.randrange(9000) for _ in range(300))]
    return [(f"key {i}", chance.randbytes(size // 8) * 8) for i, size in enumerate(sizes)]


@pytest.mark.parametrize(("codec", "kind"), FORMS)
def test_any_split_size_gives_each_record_once(tmp_path, codec, kind):
    path = write(tmp_path / "a.seq", blobs(), compression=codec, compression_type=kind)
    for size in (None, path.stat().st_size // 2, 10_007):
        assert list(ws.read(path, split_size=size)) == blobs()


@pytest.mark.parametrize("codec", CODECS)
def test_short_records_of_any_texture_among_long_ones(tmp_path, codec):
    chance = random.Random(3)

    def value():
        words = [chance.randbytes(chance.choice([1, 3, 17, 70, 300])) for _ in range(4)]
        return b"".join(chance.choices(words, k=chance.choice([0, 1, 2, 5, 30])))

    values = [value() for _ in range(600)]
    values[100:500:100] = bytes(65_532), bytes(65_533), chance.randbytes(9000), bytes(300_000)
    pairs = list(enumerate(values))
    path = write(tmp_path / "a.seq", pairs, compression=codec, compression_type="record")
    for size in (None, 20_011):
        assert list(ws.read(path, split_size=size)) == pairs


@pytest.mark.parametrize("name", ["snappy", "lz4"])
def test_the_core_reads_a_damaged_value_as_the_library_does_or_not_at_all(name):
    chance, codec, core = random.Random(4), codec_named(name), _core.Writables(Environment())
    for turn in range(3000):
        words = [chance.randbytes(chance.choice([1, 5, 20, 90])) for _ in range(3)]
        plain = b"".join(chance.choices(words, k=chance.randint(1, 40)))
        packed = bytearray(codec.compress(plain))
        for _ in range(turn % 3):
            packed[chance.randrange(len(packed))] = chance.choice([0, 255, chance.randrange(256)])
        record = RECORD_SIZES.pack(len(packed), 0) + packed
        found, used = core.decompress(record, name, b"", 0)
        assert used == len(record) or (turn % 3 and (found, used) == (b"", 0))
        with suppress(ws.InputError):  # the library may be stricter about how a block ends
            assert not used or found[RECORD_SIZES.size :] == codec.decompress(bytes(packed), 0)


def test_splits_may_lie_inside_the_header(tmp_path):
    for codec in ("none", "gzip"):
        path = write(tmp_path / "a.seq", [(1, "a"), (2, "b")], compression=codec)
        assert list(ws.read(path, split_size=3)) == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("value", [*VALUES, [], [1, ["a", None], {"b": [2.0]}]], ids=repr)
def test_a_value_reads_back(tmp_path, value):
    assert list(ws.read(write(tmp_path / "a.seq", [(value, value)]))) == [(value, value)]


def test_a_series_is_written_as_its_wrapper(tmp_path):
    [series] = ws.run("NEWGTS 'a' RENAME { 'k' 'v' } RELABEL 5 48.0 2.0 9 0.1 ADDVALUE")
    path = write(tmp_path / "a.seq", [("a", series)])
    [(_, back)] = ws.read(path, "<% %> <% UNWRAP 2 ->LIST %> IFTE")
    assert (back.name, back.labels, back.points()) == ("a", {"k": "v"}, series.points())


def test_no_records(tmp_path):
    assert list(ws.read(write(tmp_path / "a.seq", [], compression="zstd"))) == []


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([(1, 1), (2, 2.5)], {}, r"key 2: 2\.5.*DOUBLE does not fit .*LongWritable"),
        ([(1, 2**31)], {"value_class": "IntWritable"}, "does not fit .*IntWritable"),
        ([(1, {1})], {}, "no Writable holds a SET"),
        ([(1, 1)], {"key_class": "a.B"}, "a.B is unknown"),
    ],
)
def test_a_record_that_does_not_fit(tmp_path, pairs, options, message):
    with pytest.raises(ws.ConversionError, match=message):
        write(tmp_path / "a.seq", pairs, **options)


@pytest.mark.parametrize(
    ("codec", "kind"),
    [FORMS[0], ("lz4", "record"), ("snappy", "record"), ("zstd", "record"), ("snappy", "block")],
)
def test_damage_is_an_input_error_that_says_where(tmp_path, codec, kind):
    pairs, path = list(enumerate([*VALUES, [1, [2]]])), tmp_path / "a.seq"
    write(path, pairs, value_class="ObjectWritable", compression=codec, compression_type=kind)
    whole, chance = path.read_bytes(), random.Random(2)
    for size in range(0, len(whole), 3):
        path.write_bytes(whole[:size])
        try:
            found = list(ws.read(path))
            assert found == pairs[: len(found)]
        except ws.InputError as error:
            assert "a.seq" in str(error) and "offset" in str(error)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.choice([0, 1, 0x7F, 0x80, 0x8C, 0xFF])
        path.write_bytes(damaged)
        try:
            list(ws.read(path))
        except ws.InputError as error:
            assert "a.seq" in str(error)


def test_a_map_file_is_read_without_its_index(tmp_path):
    (folder := tmp_path / "part-0").mkdir()
    write(folder / "data", [("a", 1)])
    write(folder / "index", [("a", 100)])
    for path in (tmp_path, folder):
        assert list(ws.read(path, format="sequence")) == [("a", 1)]


@pytest.mark.outside
def test_hadoop_reads_our_files_and_we_read_its(tmp_path, has_hadoop):
    forms = [form for form in FORMS if form[0] != "zstd"]  # which needs Hadoop's native library
    jobs = [(blobs(), {"compression": codec, "compression_type": kind}) for codec, kind in forms]
    jobs += [([(value, value)], {}) for value in VALUES]
    jobs += [
        (list(enumerate(VALUES)), {"key_class": "VIntWritable", "value_class": "ObjectWritable"}),
        ([(3, 0.5)], {"key_class": "ShortWritable", "value_class": "FloatWritable"}),
        ([(1, VALUES)], {"value_class": "Peer$Items", "conf": ITEMS}),
    ]
    paths = [write(tmp_path / f"{i}", pairs, **options) for i, (pairs, options) in enumerate(jobs)]
    hadoop("copy", *paths)
    for path, (pairs, _) in zip(paths, jobs, strict=True):
        copy = ws.read(f"{path}.copy", format="sequence", conf=ITEMS, split_size=50_000)
        assert list(copy) == pairs


@pytest.mark.outside
def test_a_list_has_the_bytes_of_hadoops_array(has_hadoop):
    assert [ws.writables.encode([1, "a", np.int32(7), [2.5, None]]).hex()] == hadoop("list")
