"""Long runs of usual rows, which are cut, counted and converted many at a time."""

import random

import pytest
from text_tables import Reader, cut_finely, same

import warpscript_if as ws

ENDINGS = ["\n", "\r\n", "\r"]


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path, "csv")


def outcome(records):
    return list(records), [(error.record.key, str(error)) for error in records.rejects.errors]


@pytest.mark.parametrize("mark", ".,")
def test_decimals_of_any_length_are_read_as_python_does(read, mark):
    chance = random.Random(1)

    def digits(most):
        return "".join(chance.choices("0123456789", k=chance.randint(1, most)))

    texts = [
        f"{chance.choice(['', '-'])}{int(digits(whole))}.{digits(fraction)}"
        for whole, fraction in [(3, 3), (5, 5), (9, 20)]
        for _ in range(3000)
    ]
    texts += ["-0.0", "99999999", "-9999999", ".5", "-.5", "5.", "7", "1e3", "0.000001"]
    content = "n;x\n" + "".join(f"1;{text.replace('.', mark)}\n" for text in texts)
    same(read.column("x", content), [float(text) for text in texts])


@pytest.mark.parametrize("text", [".", "-.", "--1", "1-", "1.2.3", "1:5", "1/5", "1.é", "x"])
def test_what_is_nearly_a_decimal_is_refused(read, text):
    content = "n,x\n" + "1,2.5\n" * 50 + f"1,{text}\n"
    with pytest.raises(ws.InputError, match="line 52: the column 'x'"):
        read(content, types={"x": "double"})


def test_whole_numbers_of_any_length_are_read_as_python_does(read):
    chance = random.Random(2)
    numbers = [
        chance.choice([1, -1]) * chance.randrange(10 ** chance.randint(1, digits))
        for digits in (3, 9, 18)
        for _ in range(3000)
    ]
    numbers += [0, 99999999, -9999999, -10000000, 2**63 - 1, -(2**63)]
    same(read.column("x", "n,x\n" + "".join(f"1,{number}\n" for number in numbers)), numbers)


@pytest.mark.parametrize("text", ["2.5", "007", "-07", "-", "--1", "1-", "1:", "1é", "+1"])
def test_one_odd_text_among_whole_numbers_counts_wherever_it_is(read, monkeypatch, text):
    def others_and_odd(place):
        texts = ["12"] * 20_000
        texts[place] = text
        content = "n,x\n" + "".join(f"1,{text}\n" for text in texts)
        values = [row["x"] for _, row in read.records(content, on_error="skip")]
        return sorted(map(repr, values))

    wanted = others_and_odd(1)
    cut_finely(monkeypatch, 40_000)
    assert others_and_odd(15_000) == wanted


@pytest.mark.parametrize("seed", range(10))
def test_strings_are_utf8_just_where_python_says_so(read, seed):
    chance = random.Random(seed)
    good = ["a", "é", "\u07ff", "\u0800", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff"]
    bad = [b"\xf0\x8f\xbf\xbf", b"\xf4\x90\x80\x80", b"\xf0\x9f\x98", b"\xf5\x80\x80\x80"]
    bad += [b"\x80", b"\xc3", b"\xc1\xbf", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xe2\x82", b"\xff"]
    cells = ["".join(chance.choices(good, k=chance.randrange(1, 20))).encode() for _ in range(3000)]
    broken = sorted(chance.sample(range(100, 3000), seed))
    for number in broken:
        cells[number] = chance.choice([b"", b"w"]) + chance.choice(bad)
    content = b"n,s\n" + b"".join(b"1,%s\n" % cell for cell in cells)
    rows, rejects = outcome(read.records(content, on_error="skip"))
    assert [key for key, _ in rejects] == broken
    assert [row["s"] for _, row in rows] == [
        cell.decode() for number, cell in enumerate(cells) if number not in broken
    ]
    lines = [line for _, line in ws.read(read.save(content), strict=False)]
    assert [number for number, line in enumerate(lines[1:]) if "\ufffd" in line] == broken


@pytest.mark.parametrize("seed", range(30))
def test_a_few_unusual_rows_among_many_keep_their_numbers_and_lines(read, monkeypatch, seed):
    chance = random.Random(seed)
    ending, spare = chance.choice(ENDINGS), "," * chance.choice([0, 0, 2])
    lines, wanted, bad_lines, line = [f"k,v{ending}"], [], [], 2
    for _ in range(4000):
        kind = chance.randrange(1200) if len(wanted) > 100 else -1
        key, value, number = f"k{chance.randrange(5)}", chance.random(), len(wanted + bad_lines)
        usual = f"{key},{value:.3f}{spare}"
        unusual = ["", ",", "  ", key, f"{key},1,2", f"{key},x", f'"{key}{ending}",1.5']
        text = unusual[kind] if 0 <= kind < len(unusual) else usual
        lines.append(text + ("\r\n" if kind == len(unusual) else ending))
        if text == usual:
            wanted.append((number, [key, round(value, 3)]))
        elif text.startswith('"'):
            wanted.append((number, [key + ending, 1.5]))
        elif text.startswith("k"):
            bad_lines.append((number, line))
        line += 1 + text.count(ending)
    cut_finely(monkeypatch, chance.choice([5000, 20_000, 1 << 20]))
    for how in ({}, {"split_size": 7000}, {"group_by": "k"}, {"group_by": "k", "threads": 1}):
        records = read.records(
            "".join(lines),
            ws.Job("[ $key [ $k $v ] ]"),
            types={"k": "string", "v": "double"},
            on_error="skip",
            **how,
        )
        rows, rejects = outcome(records)
        assert rows == wanted
        assert [key for key, _ in rejects] == [number for number, _ in bad_lines]
        assert all(
            f"line {n}" in text for (_, n), (_, text) in zip(bad_lines, rejects, strict=True)
        )
