"""Numbers to and from text, conversions, and chance."""

import math
import os
import random
import struct
import uuid
from decimal import Decimal
from fractions import Fraction
from statistics import NormalDist

import pytest

import warpscript_if as ws


def each(code, items):
    return ws.run(f"<% DROP {code} %> LMAP", items)[0]


@pytest.fixture(scope="module")
def doubles():
    chance = random.Random(1)
    drawn = struct.unpack("20000d", chance.randbytes(160000))
    short = [round(chance.uniform(-1e4, 1e4), chance.randrange(8)) for _ in range(2000)]
    edges = [2.0**n for n in range(-1060, 1024)] + [float(f"1e{n}") for n in range(-320, 309)]
    return [number for number in (*drawn, *short, *edges) if math.isfinite(number)]


def assert_printed_as_by_repr(numbers):
    printed = each("TOSTRING", numbers)
    assert [Decimal(text) for text in printed] == [Decimal(repr(number)) for number in numbers]


def test_doubles_print_with_the_shortest_digits(doubles):
    assert_printed_as_by_repr(doubles)


def test_short_decimals_and_their_neighbours_print_as_by_repr():
    chance = random.Random(2)
    short = [round(10 ** chance.uniform(-4, 8), chance.randrange(11)) for _ in range(5000)]
    short += [0.001, 0.00099999, 9999999.99999999, 1e7]
    assert_printed_as_by_repr([math.nextafter(n, to) for n in short if n for to in (0, n, 1e9)])


def test_doubles_at_a_tie_print_as_by_repr():
    chance = random.Random(2)
    halves = [chance.randrange(2**52, 2**53) * 2.0**n for n in range(-8, 12) for _ in range(300)]
    decimals = [float(digits * 10**n) for digits in range(1, 100) for n in range(14, 25)]
    powers = [2.0**n for n in range(-1060, 1024)]
    neighbours = [math.nextafter(x, way) for x in decimals + powers for way in (0, math.inf)]
    assert_printed_as_by_repr(halves + decimals + neighbours)


def nearly_whole_multiples(ratio, limit):
    """The denominators of its convergents: no smaller multiplier brings it nearer to an integer."""
    before, multiplier = 0, 1
    while multiplier <= limit and (rest := ratio % 1):
        yield multiplier
        ratio = 1 / rest
        before, multiplier = multiplier, int(ratio) * multiplier + before


def test_doubles_nearest_to_a_tie_print_as_by_repr():
    """Also proves the margin that number_writing.c needs: twice its TOLERANCE, in 2^-71."""
    numbers = []
    for exponent in range(-1074, 972):
        gap = Fraction(2) ** exponent / Fraction(10) ** math.floor(exponent * math.log10(2))
        assert 1 <= gap < 10
        # The ends of an interval are multiples of gap / 2. A double is a half if its twice is odd.
        for step, limit, margin in [(gap / 2, 2**54, 8), (2 * gap, 2**53, 16)]:
            *_, hardest = 1, *nearly_whole_multiples(step, limit)
            miss = abs(hardest * step - round(hardest * step))
            assert step.denominator == 1 or miss > Fraction(margin, 2**71)
            significands = [hardest // 2, hardest // 2 + 1, hardest]
            numbers += [math.ldexp(n, exponent) for n in significands if 2**52 <= n < 2**53]
    assert len(numbers) > 1000
    assert_printed_as_by_repr(numbers)


def test_the_least_doubles_print_with_two_digits_as_in_java():
    numbers = [n * 5e-324 for n in range(1, 2000)]
    assert each("TOSTRING", numbers[:20]) == [f"{number:.1E}" for number in numbers[:20]]
    assert_printed_as_by_repr(numbers[20:])


@pytest.mark.parametrize(
    "text",
    [
        "0.0",
        "-0.0",
        "1.0",
        "100.0",
        "0.001",
        "9.99E-4",
        "9999999.0",
        "1.0E7",
        "-1.2345678E7",
        "4.9E-324",
        "9.9E-324",
        "1.0E23",
        "1.7976931348623157E308",
        "NaN",
        "Infinity",
        "-Infinity",
    ],
)
def test_doubles_are_laid_out_as_in_java(text):
    assert ws.run("TODOUBLE TOSTRING", text) == [text]


@pytest.mark.parametrize("layout", ["{!r}", "{:.18e}", "{:.25e}", "{:.3e}", "{:.20f}"])
def test_doubles_are_read_exactly(doubles, layout):
    texts = [layout.format(number) for number in doubles]
    assert each("TODOUBLE", texts) == [float(text) for text in texts]


def test_short_numerals_are_read_whatever_the_place_of_their_sign_and_point():
    draw = random.Random(5)
    characters = "0123456789" * 2 + "...--/:é"
    for _ in range(4000):
        text = draw.choice(["", "-"]) + "".join(draw.choices(characters, k=draw.randrange(10)))
        try:
            expected = repr(float(text))
        except ValueError:
            with pytest.raises(ws.WarpScriptError, match="cannot read"):
                ws.run("TODOUBLE", text)
        else:
            assert repr(ws.run("TODOUBLE", text)[0]) == expected


def test_halfway_numerals_round_to_even():
    texts = [str(2**53 + n) for n in range(8)] + ["2.4703282292062327e-324", "1e309", "1e-400"]
    texts += ["0." + "0" * 400 + "1e401", "1e" + "9" * 30, "0e" + "9" * 30]
    assert each("TODOUBLE", texts) == [float(text) for text in texts]


def test_java_spellings_are_read():
    texts = [" 1.5\n", "+.5", "5.", "2f", "1e1D", "0x1.8p1", "-0X.8P0f"]
    assert each("TODOUBLE", texts) == [1.5, 0.5, 5.0, 2.0, 10.0, 3.0, -0.5]


@pytest.mark.parametrize(
    "text", ["", ".", "-", "f", "1e", "1e+", "0x1", "inf", "nan", "1,5", "1_0"]
)
def test_other_spellings_are_refused(text):
    with pytest.raises(ws.WarpScriptError, match="cannot read"):
        ws.run("TODOUBLE", text)


def test_longs_print_at_every_length():
    longs = [sign * (10**n + step) for n in range(19) for step in (-1, 0) for sign in (1, -1)]
    chance = random.Random(3)
    longs += [chance.getrandbits(bits) for bits in range(64) for _ in range(100)]
    longs += [*range(1000), 2**63 - 1, -(2**63)]
    assert each("TOSTRING", longs) == [str(number) for number in longs]


@pytest.mark.parametrize(
    ("code", "lenient"), [("'010' TOLONG", 8), ("'false' TOBOOLEAN", True), ("'0' TOBOOLEAN", True)]
)
def test_strictness_refuses_misleading_conversions(code, lenient):
    assert ws.run(code) == [lenient]
    with pytest.raises(ws.WarpScriptError, match="would read"):
        ws.run(code, strict=True)


def test_strictness_allows_what_means_what_it_says():
    assert ws.run("'07' TOLONG 'true' TOBOOLEAN '' TOBOOLEAN", strict=True) == [7, True, False]


def test_a_long_compares_with_infinity():
    assert ws.run("MAXLONG SWAP <", math.inf) == [True]


def test_exact_cubes_have_exact_roots():
    assert ws.run("CBRT", [n**3 for n in range(100)]) == [list(range(100))]


def test_a_formula_refuses_a_list_that_holds_itself():
    with pytest.raises(ws.WarpScriptError):
        ws.run("[] DUP DUP +! DROP ABS")


def test_normal_bounds_are_quantiles():
    wanted = [NormalDist(3, 2).inv_cdf(i / 65536) for i in range(1, 65536)]
    assert ws.run("3 2 65536 NBOUNDS")[0] == pytest.approx(wanted, abs=1e-11)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_uuids_differ_even_across_a_fork():
    stack, (reading, writing) = ws.Stack(), os.pipe()

    def draw():
        stack.exec("[ 1 40 <% DROP UUID %> FOR ]")
        return stack.pop()

    drawn = draw()
    if (child := os.fork()) == 0:
        os.write(writing, " ".join(draw()).encode())
        os._exit(0)
    os.waitpid(child, 0)
    drawn += draw() + os.read(reading, 4096).decode().split()
    os.close(reading)
    os.close(writing)
    assert len(set(drawn)) == 120
    assert all(str(uuid.UUID(text, version=4)) == text for text in drawn)


def test_unseeded_draws_differ_despite_a_seed():
    first, second = (ws.run("1 PRNG RAND UUID") for _ in range(2))
    assert first[0] != second[0]
    assert first[1] != second[1]
    assert str(uuid.UUID(first[1], version=4)) == first[1]


def test_a_digit_far_down_a_numeral_decides_its_rounding():
    halfway = "9007199254740993." + "0" * 1000
    for text in (halfway, halfway + "1", "0." + "0" * 1000 + "1" * 1000 + "e1000"):
        assert ws.run("TODOUBLE", text) == [float(text)]


@pytest.mark.parametrize(
    ("code", "lenient", "message"),
    [
        ("'14000000000000000001' JSON-> TOLONG", -4446744073709551615, "past 64 bits"),
        ("'14000000000000000001' JSON-> 10 FLOORMOD", -4446744073709551615 % 10, "past 64 bits"),
        ("3 39 **", int(3.0**39), "BDPOW"),
        ("2 64 **", 2**63 - 1, "BDPOW"),
        ("0 -1 **", 2**63 - 1, "BDPOW"),
        ("7.5 2 FLOORMOD", 1, "cut 7.5 to 7"),
        ("-0.5 2 FLOORDIV", 0, "cut -0.5 to 0"),
        ("[ 1.5 2 ] ADDEXACT", 3, "cut 1.5 to 1"),
        ("NaN 1 ADDEXACT", 1, "NaN"),
        ("[ 0 4 1.5 ] RANGE", [0, 1, 2, 3], "cut 1.5 to 1"),
        ("0 1 2 <% 1.5 + %> <% + %> FORSTEP", 3, "cut 2.5 to 2"),
        ("NaN s", 0, "NaN"),
        ("1.0E30 d", 2**63 - 1, "past 64 bits"),
        ("1700000000000123 ms", 1700000000000122880, "multiply it by 1000"),
    ],
)
def test_strictness_refuses_to_lose_digits(code, lenient, message):
    assert ws.run(code) == [lenient]
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run(code, strict=True)


@pytest.mark.parametrize(
    "code",
    [
        "10 18 ** 2 62 ** -2 63 ** 2 -1 ** 1 MAXLONG **",
        "7.5 2 FLOORDIV 8.0 3 FLOORMOD 2.5 TOLONG",
        "1700000000 s 1700000000123 ms 1700000000123456 us 1700000000123456789 ns 1.5 h",
        "[ 0.0 4.0 ] RANGE",
    ],
)
def test_strictness_allows_what_loses_nothing(code):
    assert ws.run(code, strict=True) == ws.run(code)


@pytest.mark.parametrize(
    ("code", "number", "result"),  # as Warp 10 gives them
    [
        ("s", "1.5", [1500000]),
        ("1.4 0.2 ~=", "1.5", [True]),
        ("->DOUBLEBITS DOUBLEBITS->", "0.1", [0.1]),
        ("[ 'a' 'b' 'c' ] SWAP SUBLIST", "1", [["b", "c"]]),
        ("3 <% %> FOR", "1.5", [1, 2, 3]),
        ("2.5 <% %> FOR", "1.5", [1.5, 2.5]),
        ("3 <% 1 + ->BD %> <% %> FORSTEP", "1", [1, 2, 3]),
        ("1 ->LIST RANGE", "2", [[0, 1]]),
        ("1 ->LIST TSELEMENTS->", "2024", [1704067200000000]),
        ("1 ->LIST 1 ADDYEARS", "2024", [[2025]]),
        ("1 ->LIST '>U64' PACK ->HEX", str(2**64 - 2), ["fffffffffffffffe"]),
        ("NEWGTS SWAP NaN NaN NaN 1 ADDVALUE TICKLIST", str(2**62 + 1), [[2**62 + 1]]),
        ("'v' STORE NEWGTS 1 NaN NaN NaN $v ADDVALUE VALUES", str(2**62), [[2.0**62]]),
    ],
)
def test_a_decimal_does_for_a_number(code, number, result):
    assert repr(ws.run(code, Decimal(number))) == repr(result)
    in_a_loop = f"'x' STORE 1 40 <% CLEAR $x {code} %> FOR"
    assert repr(ws.run(in_a_loop, Decimal(number))) == repr(result)
