"""Strings and series that a loop adds to and asks about, against plain models of them."""

import random

import pytest

import warpscript_if as ws


def units(text):
    data = text.encode("utf-16-le", "surrogatepass")
    return [data[at : at + 2] for at in range(0, len(data), 2)]


def text_of(some_units):
    return b"".join(some_units).decode("utf-16-le", "surrogatepass")


def test_strings_that_grow_from_one_another_stay_as_they_were():
    chance, texts, turns = random.Random(1), ["x" * 500], []
    for _ in range(1500):
        source = -1 if chance.random() < 0.8 else chance.randrange(len(texts))
        piece = chance.choice(["", "a", "é", "한", "😀", "\ud83d", "\ude00", "word " * 9])
        turns.append([source, piece])
        texts.append(text_of(units(texts[source] + piece)))
    script = """'turns' STORE 'texts' STORE
        [ $turns <% LIST-> DROP $texts ROT GET SWAP + $texts 2 PICK +! DROP SIZE %> FOREACH ]
        $texts"""
    sizes, found = ws.run(script, texts[:1], turns)
    assert found == texts
    assert sizes == [len(units(text)) for text in texts[1:]]


def test_strings_that_share_their_start_are_packed_apart():
    each = "[ 0 [ $value 1 40 <% DROP DUP 'more' + %> FOR ] ]"
    job = ws.Job(each, reduce="0 GET 2 ->LIST")
    [(_, found)] = ws.wrap([(0, "x" * 600)], job)
    assert found == ["x" * 600 + "more" * count for count in range(41)]


@pytest.mark.parametrize("alphabet", ["a", "aé", "é한😀a", "😀"])
def test_a_long_string_is_indexed_in_any_order(alphabet):
    chance = random.Random(2)
    texts = ["".join(chance.choices(alphabet, k=size)) for size in (130, 700, 700)]
    asks, expected, which, start = [], [], 0, 0
    for _ in range(2000):
        which = chance.randrange(3) if chance.random() < 0.1 else which
        held, count = units(texts[which]), chance.choice([0, 1, 2, 50, 9999])
        start = (start + chance.choice([0, 1, 1, -1, -2, 333])) % len(held)
        asks.append([which, start, count])
        expected.append([text_of(held[start : start + count]), text_of([held[start]]), len(held)])
    script = """'asks' STORE <% 'é' + DUP SIZE 1 - 0 SWAP SUBSTRING %> false LMAP 'texts' STORE
        $asks <% LIST-> DROP [ 'which' 'start' 'count' ] STORE $texts $which GET 's' STORE
          [ $s $start $count SUBSTRING $s $start GET $s SIZE ] %> false LMAP"""
    assert ws.run(script, texts, asks) == [expected]


def test_long_lines_of_one_size_are_not_taken_for_each_other(tmp_path):
    lines = ["é" * (n % 90) + "ab" * (90 - n % 90) + str(n % 10) for n in range(6000)]
    (path := tmp_path / "a.txt").write_text("\n".join(lines), encoding="utf-8")
    found = ws.read(path, ws.Job("[ $value SIZE $value 60 9 SUBSTRING ]"))
    assert list(found) == [(len(line), line[60:69]) for line in lines]


CHANGES = {
    "set": "$tick NaN NaN NaN $turn SETVALUE",
    "add": "$tick NaN NaN NaN $turn ADDVALUE",
    "sort": "SORT",
    "reverse": "RSORT",
    "shrink": "DUP SIZE 3 - 1 MAX SHRINK",
    "shift": "7 TIMESHIFT",
    "clone": "CLONE SWAP $kept SWAP +! DROP",
    "merge": "$kept 2 PICK +! DROP NEWGTS $tick NaN NaN NaN $turn ADDVALUE 2 ->LIST MERGE",
    "merge and drop": "NEWGTS $tick NaN NaN NaN $turn ADDVALUE 2 ->LIST MERGE",
}


def changed(points, change, tick, turn):
    ticks = [each for each, _ in points]
    if change == "set" and tick in ticks:
        return [*points[: ticks.index(tick)], (tick, turn), *points[ticks.index(tick) + 1 :]]
    if change in ("sort", "reverse", "shrink"):
        size = max(len(points) - 3, 1) if change == "shrink" else len(points)
        return sorted(points, reverse=change == "reverse")[:size]
    if change in ("shift", "clone"):
        return [(each + 7 * (change == "shift"), value) for each, value in points]
    return [*points, (tick, turn)]


@pytest.mark.parametrize("busiest", ["set", "sort", "merge and drop"])
def test_a_series_answers_for_its_ticks_after_every_change(busiest):
    chance, stack, points, kept = random.Random(3), ws.Stack(), [(0, 0)], []
    stack.exec("[] 'kept' STORE NEWGTS 0 NaN NaN NaN 0 ADDVALUE 'g' STORE")
    for turn in range(1, 1200):
        change = chance.choice([*CHANGES, *["set", "add", busiest] * 25])
        ticks = [tick for tick, _ in points]
        tick = chance.choice(ticks) if change == "set" and turn % 2 else chance.getrandbits(40)
        kept += [points] * (change in ("clone", "merge"))
        points = changed(points, change, tick, turn)
        stack.exec(f"{tick} 'tick' STORE {turn} 'turn' STORE $g {CHANGES[change]} 'g' STORE")
        stack.exec("[ $g FIRSTTICK $g LASTTICK $g TICKLIST $g VALUES ]")
        ticks, values = map(list, zip(*points, strict=True))
        assert stack.pop() == [min(ticks), max(ticks), ticks, values], change
    stack.exec("$kept")
    assert [[(row[0], row[-1]) for row in each.points()] for each in stack.pop()] == kept


def test_setvalue_replaces_the_first_of_points_that_share_a_tick():
    ticks = [(n * 37) % 100 for n in range(300)]
    script = "0 99 <% NaN NaN NaN -1 SETVALUE %> FOR VALUES"
    assert ws.run(script, ws.GTS("a", ticks, range(300))) == [[-1] * 100 + [*range(100, 300)]]


def test_a_merge_that_is_refused_leaves_its_first_series_whole():
    script = """'b' STORE 'a' STORE
        <% [ $a $a 0 1 TIMECLIP $b ] MERGE %> <% %> <% %> TRY $a"""
    first = ws.GTS("a", range(300), range(300))
    assert ws.run(script, first, ws.GTS("b", [1], ["text"]), strict=True) == [first]
