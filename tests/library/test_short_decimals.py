"""The core's arithmetic on decimals of up to 38 digits, against the host's on all of them."""

import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import warpscript_if as ws
from warpscript_if._engine.environment import Environment
from warpscript_if._host import decimals
from warpscript_if._host.functions import decimals as host


def decimal(chance):
    size = chance.choice([1, 1, 2, 3, 5, 16, 19, 20, 37, 38, 39])
    digits = "".join(chance.choices(chance.choice(["0123456789", "05", "9", "0"]), k=size))
    exponent = chance.choice([0, 0, -1, -2, -2, -7, 1, 3, -18, -19, -38, -39, 40, -1000, 1001])
    return decimals.admit(Decimal(f"{chance.choice('+-')}{digits}E{exponent}"))


def number(chance):
    plain = [
        0,
        1,
        -3,
        8,
        125,
        2**63 - 1,
        -(2**63),
        0.1,
        -0.0,
        2.0,
        0.5,
        1e10,
        1e-7,
        1e300,
        math.nan,
    ]
    return decimal(chance) if chance.random() < 0.7 else chance.choice(plain)


def outcome(function, *args):
    """By repr, which tells 1.0 from 1.00."""
    try:
        result = function(*args)
    except (ws.WarpScriptError, ArithmeticError):
        return "error"
    return repr(decimals.admit(result) if isinstance(result, Decimal) else result)


def check(name, body, cases):
    stack = ws.Stack()

    def run(*args):
        stack.exec("CLEAR")
        for argument in args:
            stack.push(argument)
        stack.exec(name)
        return stack.pop()

    for args in cases:
        assert outcome(run, *args) == outcome(body, *args), args


def on_decimals(body):
    return lambda *args: body(*map(decimals.as_decimal, args))


def pairs():
    chance = random.Random(1)
    return [chance.sample([decimal(chance), number(chance)], 2) for _ in range(1500)]


@pytest.mark.parametrize(("name", "body"), [(row[0], row[2]) for row in host._BINARY])
def test_arithmetic(name, body):
    check(name, on_decimals(body), pairs())


@pytest.mark.parametrize(("name", "relation"), host._RELATIONS.items())
def test_comparisons_are_exact(name, relation):
    near = [(Decimal(text), float(text)) for text in ("0.1", "0.5", "2.0", "1E+300", "1E-400")]
    check(name, lambda a, b: host._holds(relation, a, b), [*pairs(), *near])


@pytest.mark.parametrize(
    ("name", "body"),
    [
        *(row[:2] for row in host._UNARY),
        ("BDSIGNUM", lambda x: (x > 0) - (x < 0)),
        ("BDSCALE", host._scale),
        ("BD->", host._export),
        ("TOSTRING", str),
        ("TODOUBLE", float),
        ("TOLONG", lambda x: host.decimal_to_long(Environment(), x)),
        ("2 BDSCALE", lambda x: host._rescale(x, 2)),
        ("-1 BDSCALE", lambda x: host._rescale(x, -1)),
        ("1.5 BDCOMP", lambda x: (x > 1.5) - (x < 1.5)),
    ],
)
def test_functions_of_one(name, body):
    chance = random.Random(2)
    check(name, body, [[decimal(chance)] for _ in range(1000)])


def test_text():
    chance = random.Random(3)
    texts = ["".join(chance.choices("0015..eE+- x", k=chance.randrange(7))) for _ in range(4000)]
    texts += ["0" * 50 + "1", "1e4294967296", "1e-9223372036854775808", "0x1F", "1" * 39]
    check("->BD", decimals.as_decimal, [[text] for text in texts])


def test_a_key_is_the_same_however_it_was_made():
    wide = "'1E+50' ->BD '1.50' BDADD '1E+50' BDSUB"
    assert ws.run(f"[ SWAP '1.50' ->BD {wide} '1.5' ->BD ] UNIQUE SIZE", Decimal("1.50")) == [2]


def test_a_column_is_summed_and_written_back():
    prices = [Decimal("19.99"), Decimal("-0.01"), Decimal("9" * 30 + ".00")]
    table = pa.table({"price": pa.array(prices, pa.decimal128(38, 2))})
    job = ws.Job(begin="0 'sum' STORE", each="$sum $price + 'sum' STORE", adds=["sum"])
    sums = list(map(Decimal, ws.wrap(table, job).to_arrow()["sum"].to_pylist()))
    assert sums == [Decimal("19.99"), Decimal("19.98"), Decimal("1" + "0" * 28 + "18.98")]
