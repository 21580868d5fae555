import bz2
import gzip
import io
import logging
from importlib.util import find_spec

import pytest

import warpscript_if as ws
from warpscript_if.formats.sequence_writer import SequenceFileWriter

LINES = [f"{i},{i * 7919 % 10007}" for i in range(40_000)]
TEXT = "\n".join(LINES).encode()


def sequence_file(**options):
    writer = SequenceFileWriter(file := io.BytesIO(), **options)
    for batch in ws.wrap(enumerate(LINES)).batches():
        writer.write(batch)
    writer.close()
    return file.getvalue()


@pytest.fixture(scope="module")
def options(needs):
    """For an S3 server on loopback. The keys are made up, and given so that none are looked for."""
    needs("moto and s3fs", find_spec("moto") and find_spec("s3fs"))
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        given = {"key": "test", "secret": "test", "endpoint_url": endpoint}
        system = s3fs.S3FileSystem(**given)
        system.mkdir("bucket")
        files = {
            "days/1/a.txt": b"a\n",
            "days/1/_SUCCESS": b"",
            "days/2/b.txt": b"b\n",
            "days/2/empty.txt": b"",
            "big.txt": TEXT,
            "big.gz": gzip.compress(TEXT),
            "big.bz2": bz2.compress(TEXT, 1),
            "plain.seq": sequence_file(),
            "blocks.seq": sequence_file(compression="zstd"),
        }
        system.pipe({f"bucket/{name}": data for name, data in files.items()})
        yield given
        server.stop()


def values(path, options, **others):
    return [value for _, value in ws.read(f"s3://bucket/{path}", storage_options=options, **others)]


@pytest.mark.parametrize("name", ["big.txt", "big.gz", "big.bz2", "plain.seq", "blocks.seq"])
def test_files_are_read_by_ranges(options, name, caplog):
    caplog.set_level(logging.INFO, "werkzeug")
    assert values(name, options) == values(name, options, split_size=70_000) == LINES
    reads = [line for line in caplog.messages if f"GET /bucket/{name}" in line]
    assert reads and all('" 206 ' in line for line in reads)


def test_globs_and_folders(options):
    assert values("days/*/*.txt", options) == values("days/{1,2}", options) == ["a", "b"]
    assert values("days/", options, recursive=True) == ["a", "b"]
    assert values("d*/1", options) == ["a"]


def test_what_is_missing(options):
    with pytest.raises(ws.InputError, match=r"s3://bucket/days/\*.csv matches no file"):
        values("days/*.csv", options)
    with pytest.raises(ws.InputError, match="nowhere"):
        ws.read("nowhere://a/b")


@pytest.mark.parametrize(
    ("path", "format"), [("out.parquet", "parquet"), ("out.csv.gz", "csv"), ("out/", "jsonl")]
)
def test_tables_are_written_and_read_back(options, path, format):
    records, url = ws.wrap([("a", 1)]), f"s3://bucket/{path}"
    ws.wrap([]).write(url, format, storage_options=options)
    with pytest.raises(FileExistsError):
        records.write(url, format, storage_options=options)
    records.write(url, format, overwrite=True, storage_options=options)
    assert values(path, options, format=format) == [{"key": "a", "value": 1}]
