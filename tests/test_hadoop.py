import hashlib
import json
import struct
from collections.abc import Mapping
from pathlib import Path

import pytest

import warpscript_if as ws

DATA = Path(__file__).parent / "hadoop" / "data"
CASES = [json.loads(line) for line in (DATA / "cases.jsonl").read_text().splitlines()]


def text(value):
    return json.dumps(value, separators=(",", ":"))


def plain(value):
    if isinstance(value, float):
        return {"d": struct.pack(">d", value).hex()}
    if isinstance(value, bytes):
        return {"b": value.hex()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {"m": sorted((plain(pair) for pair in value.items()), key=lambda p: text(p[0]))}
    return value


def digest(records):
    return hashlib.sha256("".join(text(plain(r)) + "\n" for r in records).encode()).hexdigest()


def read(case):
    source = ws.input_format(case["class"], case["conf"])
    splits = list(source.get_splits())
    if "splits" in case:
        splits.sort(key=lambda split: (split.path, split.start))
    return [(split, list(source.create_record_reader(split))) for split in splits]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reads_as_hadoop_does(case, monkeypatch):
    monkeypatch.chdir(DATA)
    if case.get("error"):
        with pytest.raises(ws.InputError):
            read(case)
        return
    parts = read(case)
    records = [record for _, part in parts for record in part]
    assert plain(records[:5]) == case["records"]
    assert (len(records), digest(records)) == (case["count"], case["sha256"])
    if "splits" in case:
        found = [(split.start, split.length, digest(part)) for split, part in parts]
        assert found == [(s["start"], s["length"], s["sha256"]) for s in case["splits"]]
