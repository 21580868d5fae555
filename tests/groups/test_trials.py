"""Groups over CSV that is read before its rows are counted give what one thread does."""

import random

import pytest

import warpscript_if as ws
from warpscript_if.formats.tabular import file_sets, surveys

JOB = ws.Job(
    begin="0.0 'sum' STORE",
    each="$x 13 != ASSERT $sum $x + 'sum' STORE [ $name [ $key $sum ] ]",
)
OPTIONS = {"format": "csv", "group_by": "name", "types": {"name": "string", "x": "double"}}
PLAIN_ODDITIES = ["", "a,", "a,13"]
OTHER_ODDITIES = [
    '"a",1',
    '"a\nb,2\n' + "c,3\n" * 200 + '",4',
    '"a\\"b",5',
    "a,oops",
    "a,1,2",
    '"a',
]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    for module in (surveys, file_sets):
        monkeypatch.setattr(module, "PIECE_SIZE", 300)


@pytest.fixture
def surveyed(monkeypatch):
    """A list that is not empty once a whole survey has been asked for."""
    calls, survey = [], file_sets.FileSet.survey
    monkeypatch.setattr(file_sets.FileSet, "survey", lambda *a: calls.append(1) or survey(*a))
    return calls


def write_files(folder, chance, oddities):
    for number in range(chance.randint(1, 3)):
        lines = [f"k{chance.randrange(9)},{chance.randrange(9)}.5" for _ in range(400)]
        for _ in range(chance.randrange(3)):
            lines.insert(chance.randrange(len(lines)), chance.choice(oddities))
        text = chance.choice(["\n", "\r\n", "\r"]).join(["name,x", *lines, ""])
        (folder / f"{number}.csv").write_bytes(text.encode())


def outcome(folder, **options):
    pairs, records = [], ws.read(folder, JOB, **OPTIONS, **options)
    try:
        pairs.extend(records)
    except ws.Error as error:
        return pairs, str(error)
    return pairs, records.rejects.count, list(map(str, records.rejects.errors))


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("seed", range(25))
def test_any_file_gives_the_same(tmp_path, seed, on_error):
    write_files(tmp_path, random.Random(seed), PLAIN_ODDITIES + OTHER_ODDITIES)
    wanted = outcome(tmp_path, threads=1, on_error=on_error)
    assert outcome(tmp_path, threads=3, on_error=on_error) == wanted


@pytest.mark.parametrize("seed", range(5))
def test_a_plain_file_is_read_once(tmp_path, seed, surveyed):
    write_files(tmp_path, random.Random(seed), PLAIN_ODDITIES)
    found = outcome(tmp_path, threads=2, on_error="skip")
    assert len(found[0]) >= 400
    assert not surveyed
    assert outcome(tmp_path, threads=1, on_error="skip") == found
