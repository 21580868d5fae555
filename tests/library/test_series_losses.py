"""Strict mode refuses what Warp 10 loses from a series without a word, and nothing else."""

import math
import random

import pytest

import warpscript_if as ws


def gts(values, ticks=None):
    ticks = ticks or " ".join(str(10 * (i + 1)) for i in range(len(values.split())))
    return f"[ {ticks} ] [] [] [] [ {values} ] MAKEGTS"


def mapped(values, mapper, window="0 0"):
    return f"[ {gts(values)} {mapper} {window} 0 ] MAP"


def bucketized(values, bucketizer):
    return f"[ {gts(values)} {bucketizer} 100 100 1 ] BUCKETIZE"


def reduced(values, reducer):
    return f"[ [ {' '.join(map(gts, values.split()))} ] [] {reducer} ] REDUCE"


def applied(values, operator):
    return f"[ {' '.join(f'[ {gts(value)} ]' for value in values.split())} [] {operator} ] APPLY"


def filtered(values, test):
    return f"[ [ {gts(values)} ] [] {test} ] FILTER"


def with_gap(values):
    return f"[ {gts(values, '10 30')} bucketizer.last 30 10 3 ] BUCKETIZE 0 GET"


def by_macro(result, override="false"):
    return f"[ {gts('1')} <% DROP {result} %> MACROMAPPER 0 0 0 1 {override} ] MAP"


def parsed(text, pattern):
    return f"'{text}' '{pattern} (?<VLv>.+)' SMARTPARSE"


# A script with a hole, what loses something there, what does not, and a part of the message.
CASES = [
    (mapped("{}", "2 mapper.mul"), "72.5", "72.0", "write 2.0"),
    (mapped("{}", "100 mapper.mul"), "1e18", "1e15", "write 100.0"),
    (mapped("{}", "1 mapper.add"), "NaN", "1", "write 1.0"),
    (mapped("{}", "72 mapper.gt"), "72.5", "73.5", "write 72.0"),
    (mapped("{}", "0 mapper.eq"), "-0.5", "-0.0", "write 0.0"),
    (mapped("{}", "5 mapper.lt"), "NaN", "-Infinity", "write 5.0"),
    (mapped("{}", "5 mapper.gt"), "'9'", "9", "STRING"),
    (mapped("9", "{} mapper.gt"), "'10'", "'1'", "as text"),
    (mapped("5.0", "{} mapper.eq"), "'5'", "'5.0'", "as text"),
    (mapped("{}", "'10' mapper.gt"), "'9'", "'pear'", "as text"),
    (mapped("{}", "true mapper.ne"), "'false'", "false", "BOOLEAN"),
    (mapped("{}", "mapper.round"), "NaN", "2.5", "NaN"),
    (mapped("{}", "mapper.tolong"), "'9.5'", "'n/a'", "mapper.todouble"),
    (mapped("{}", "'de' mapper.parsedouble"), "9.5", "'9,5'", "mapper.todouble"),
    (bucketized("{} 4", "bucketizer.rms"), "3", "-4", "DOUBLE"),
    (bucketized("{} 4", "bucketizer.mad"), "3", "2", "DOUBLE"),
    (bucketized("{} MAXLONG", "bucketizer.mean"), "1", "-1", "DOUBLE"),
    (bucketized("{} MINLONG", "bucketizer.mean"), "-1", "1", "DOUBLE"),
    (bucketized("{}", "bucketizer.mean"), "'9.5'", "9.5", "STRING"),
    (bucketized("{}", "bucketizer.sum"), "true", "1", "BOOLEAN"),
    (bucketized("{}", "bucketizer.or"), "1", "true", "mapper.toboolean"),
    (bucketized("{} '10.5'", "bucketizer.max"), "'9.5'", "'09.5'", "STRING"),
    (bucketized("{} '9'", "bucketizer.min"), "'10'", "'2024-01-01'", "STRING"),
    (reduced("1 {}", "reducer.sum"), "2.5", "2.0", "cut 2.5"),
    (reduced("1 {}", "reducer.mean"), "2.5", "2", "cut 2.5"),
    (reduced("3 {}", "reducer.max"), "3.5", "2.5", "cut 3.5"),
    (reduced("0 {}", "reducer.min"), "-0.5", "0.5", "cut -0.5"),
    (reduced("{} 2", "reducer.max"), "true", "2.5", "one type"),
    (reduced("true {}", "reducer.and"), "1", "true", "BOOLEAN"),
    (applied("{0} {0}", "op.mul"), "'2'", "2", "STRING"),
    (applied("{} true", "op.or"), "1", "false", "BOOLEAN"),
    (applied("{} 5", "op.mask"), "1", "true", "BOOLEAN"),
    (applied("1 {}", "op.eq"), "1.0", "1.5", "one type"),
    (applied("1 {}", "op.ne"), "'1'", "'a'", "one type"),
    (applied("'9' {}", "op.lt"), "'10'", "'91'", "as text"),
    (f"[ [ {gts('3')} ] [ {gts('2')} ] {{}} [] op.sub ] APPLY", f"[ {gts('1')} ]", "", "two"),
    (filtered("72.5 {}", "72 filter.any.gt"), "1.0", "80.0", "write 72.0"),
    (filtered("72.5 {}", "72 filter.all.le"), "1.0", "80.0", "write 72.0"),
    (filtered("1.0 {}", "72 filter.last.eq"), "72.5", "73.5", "write 72.0"),
    (filtered("{}", "'10' filter.last.gt"), "9", "11", "as text"),
    (gts("4 {}") + " 2 /", "3", "6", "as in 2.0"),
    (f"{gts('{}')} {gts('2')} /", "3", "3.0", "DOUBLE"),
    (gts("4") + " '{}' ->BD *", "1.5", "2", "TODOUBLE"),
    (gts("{}") + " '10' >", "'9'", "'11'", "as text"),
    (gts("'9' {}") + " false MONOTONIC", "'10'", "'91'", "as text"),
    *(
        (gts("{}") + f" {call}", "'1'", "1", "STRING")
        for call in ["NORMALIZE", "ISONORMALIZE", "STANDARDIZE", "false RESETS"]
    ),
    (with_gap("1 {}") + " INTERPOLATE", "2", "3", "DOUBLE"),
    *(
        (f"[ {with_gap('1 {}')} {filler} ] FILL", "2", "21", "DOUBLE")
        for filler in [
            *(f"filler.{name}" for name in ["linear", "interpolate", "trend", "spline", "newton"]),
            "filler.akima",
            "2 filler.lowess",
        ]
    ),
    (f"[ {with_gap('1 2')} {{}} filler.value ] FILL", "0.5", "5.0", "DOUBLE"),
    (f"[ {with_gap('1 2')} <% 2 DROPN {{}} %> ] FILL", "NaN", "0", "DOUBLE"),
    (f"{with_gap('1 {}')} {gts('0', '20')} filler.interpolate FILL", "2", "3", "DOUBLE"),
    (f"{with_gap('{0} {0}')} {gts('0', '20')} filler.interpolate FILL", "'1'", "1", "STRING"),
    (with_gap("1 2") + " [ 48.0 {} NaN 0 ] FILLVALUE", "NaN", "2.0", "location"),
    (f"[ {with_gap('1 2')} {{}} ] FILLPREVIOUS", "NEWENCODER", "NULL", "drop item 1"),
    *(
        (template.format(point), lossy, sound, said)
        for template in ["NEWGTS {} ADDVALUE", "NEWGTS {} SETVALUE", "NEWENCODER [ {} ] ADDVALUE"]
        for point, lossy, sound, said in [
            ("{} NaN NaN NaN 1", "1.7", "2.0", "tick 1.7"),
            ("{} NaN NaN NaN 1", "'1.7' ->BD", "'2' ->BD", "tick 1.7"),
            ("1 NaN NaN {} 1", "35.5", "35.0", "elevation 35.5"),
            ("1 NaN NaN {} 1", "Infinity", "NaN", "64 bits"),
            ("1 48.5 {} NaN 1", "NaN", "350", "location"),
            ("1 48.5 {} NaN 1", "Infinity", "2.5", "location"),
            ("1 {} 2.5 NaN 1", "NaN", "90", "location"),
        ]
    ),
    (gts("1 {} ->BD", "1 2"), "'1.5'", "'2.0'", "convert a DOUBLE"),
    ("[ {} ] [] [] [] [ 1 ] MAKEGTS", "1.7", "2.0", "tick 1.7"),
    ("[ 1 ] [ {} ] [ 2.5 ] [] [ 1 ] MAKEGTS", "91", "48.5", "latitude 91"),
    ("[ 1 ] [ 48.5 ] [ {} ] [] [ 1 ] MAKEGTS", "", "2.5", "location"),
    ("[ 1 ] [] [] [ {} ] [ 1 ] MAKEGTS", "0.5", "NaN", "elevation 0.5"),
    ("[ [ 1 {} 1 ] ] ->ENCODER", "0.5", "5", "elevation 0.5"),
    (by_macro("[ 1.5 1 ]", "{}"), "true", "false", "tick 1.5"),
    (by_macro("[ NaN NaN NaN NaN {} ]", "true"), "1", "NULL", "NaN"),
    (by_macro("1 48.5 NaN NaN {}"), "1", "NULL", "location"),
    (gts("1", "{}") + " 0.001 TIMESCALE", "1500", "1700000000123000", "tick 1500"),
    (gts("1", "{}") + " 1.0 60 / TIMESCALE", "90", "120", "tick 90"),
    (gts("1", "{}") + " 1.5 TIMESCALE", "3", "4", "tick 3"),
    (gts("1", "{}") + " 1000 TIMESCALE", "1700000000123457", "1700000000123", "round the tick"),
    (gts("1") + " {} ATTICK", "10.5", "10.0", "tick 10.5"),
    (gts("1 2") + " [ [ {} Infinity ] ] CLIP", "10.5", "11.5", "tick 10.5"),
    (parsed("{} 1", "(?<Tns>.+)"), "1500", "2000", "time '1500'"),
    (parsed("{} 1", "(?<Ts>.+)"), "0.0000015", "1.5", "round the time"),
    (parsed("{} 1", "(?<elev>.+)"), "1.5", "15", "elevation 1.5"),
    (parsed("48{} 1", "(?<lat>[0-9]+)(:(?<lon>.+))?"), "", ":2", "location"),
    ("'1/48.5:{}/ a{{}} 1' PARSE", "NaN", "2.5", "location"),
    ("'1/{}:2.5/ a{{}} 1' PARSE", "91", "48.5", "latitude 91"),
    ("'1/NaN:{}/ a{{}} 1' PARSE", "2.5", "NaN", "location"),
    ("'1// a{{}} [ 2/{}:2.5/3 ]' PARSE", "NaN", "48.5", "location"),
]


@pytest.mark.parametrize(("script", "lossy", "sound", "said"), CASES)
def test_only_a_loss_is_refused(script, lossy, sound, said):
    ws.run(script.format(lossy))
    with pytest.raises(ws.WarpScriptError, match=r"would .*: ") as raised:
        ws.run(script.format(lossy), strict=True)
    assert said in str(raised.value)
    shown = script.format(sound) + " SNAPSHOT"
    assert ws.run(shown, strict=True) == ws.run(shown)


def test_a_compiled_loop_refuses_a_late_fraction():
    script = "NEWGTS SWAP <% NaN NaN NaN 1 ADDVALUE %> FOREACH"
    with pytest.raises(ws.WarpScriptError, match=r"tick 100\.5"):
        ws.run(script, [*range(100), 100.5], strict=True)


# Every aggregator

ARGUMENTS = {"BOOLEAN": "true", "LONG": "3", "STRING": "'UTC'", "LIST": "[ 0.5 ]"}
NUMBERS = ("NUMBER", "NUMBER|STRING", "SCALAR")


def aggregators(number):
    """The code that makes each aggregator, with `number` wherever either type of number will do."""
    arguments = ARGUMENTS | dict.fromkeys(NUMBERS, number) | {"STRING|NUMBER": number}
    found = {}
    for name, forms in ws.functions().items():
        if name.startswith(("bucketizer.", "mapper.", "reducer.")):
            wanted = forms[0].signature.partition("->")[0].split()
            types = [argument.partition(":")[2] for argument in wanted if argument[-1] != "?"]
            if all(kind in arguments for kind in types):
                found[name] = " ".join([*(arguments[kind] for kind in types), name])
    return found


def outcome(name, code, columns, width, strict=True):
    """The ticks and values that an aggregator gives, or the error."""
    series = [ws.GTS("s", range(len(values)), values, labels={"UTC": "a"}) for values in columns]
    call = {
        "bucketizer": f"[ SWAP 0 GET {code} 99 {width + 1} 0 ] BUCKETIZE",
        "mapper": f"[ SWAP 0 GET {code} {width} 0 0 ] MAP",
        "reducer": f"[ SWAP [] {code} ] REDUCE",
    }[name.partition(".")[0]]
    try:
        (result,) = ws.run(call, series, strict=strict)[0]
    except ws.WarpScriptError as error:
        return error
    return [(point[0], point[-1]) for point in result.points()]


def agree(a, b):
    return len(a) == len(b) and all(
        s == t and (x == y or math.isclose(x, y, rel_tol=1e-12) or (x != x and y != y))
        for (s, x), (t, y) in zip(a, b, strict=True)
    )


WRITES_NUMBERS = ("join", "tostring")  # 1 and 1.0 are rightly other texts


@pytest.mark.parametrize("seed", range(4))
def test_an_aggregator_fails_just_where_longs_would_change_its_answer(seed):
    chance = random.Random(seed)
    with_doubles = aggregators("2.0")
    assert len(with_doubles) > 150
    for name, code in aggregators("2").items():
        for _ in range(0 if any(word in name for word in WRITES_NUMBERS) else 12):
            size, width = chance.choice([(1, 0), (2, 0), (2, 1), (4, 3), (20, 19)])
            columns = [
                [chance.randint(-2, 12) / 4 if real else chance.randint(0, 4) for _ in range(size)]
                for real in chance.choices([False, True], k=3)
            ]
            twins = [[float(value) for value in values] for values in columns]
            truth = outcome(name, with_doubles[name], twins, width, strict=False)
            lenient = outcome(name, code, columns, width, strict=False)
            strict = outcome(name, code, columns, width)
            if isinstance(truth, Exception) or isinstance(lenient, Exception):
                continue
            if not isinstance(strict, Exception):
                assert agree(strict, truth), (code, columns, width)
                assert agree(strict, lenient), (code, columns, width)
            elif "pass over" not in str(strict) and "only text" not in str(strict):
                # Two cuts in one row can cancel out.
                assert not agree(lenient, truth) or "first series" in str(strict), (code, columns)


def test_no_aggregator_drops_text_that_it_would_take_as_numbers():
    for name, code in aggregators("2.0").items():
        for width in (0, 1):
            numbers = outcome(name, code, [[9.0, 10.0, 1.0]] * 2, width)
            texts = outcome(name, code, [["9", "10", "1"]] * 2, width)
            if not isinstance(numbers, Exception) and not isinstance(texts, Exception):
                assert [(t, float(v)) for t, v in texts if "join" not in name] == [
                    (t, float(v)) for t, v in numbers if "join" not in name
                ], code
