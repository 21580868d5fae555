"""JSON-> and ->JSON, against Python's json."""

import json
import random
from decimal import Decimal

import pytest

import warpscript_if as ws

PARSED = ws.Job("[ $key $value JSON-> ]")


def random_text(draw):
    return "".join(draw.choices('abcxyz "\\/\n\x01é温😀', k=draw.choice([0, 1, 1, 3, 9, 40])))


def random_value(draw, depth=0):
    makers = [
        lambda: draw.randint(-(2**63), 2**63 - 1) >> draw.randrange(64),
        lambda: round(draw.uniform(-1, 1) * 10 ** draw.randrange(12), draw.randrange(18)),
        lambda: draw.random() * 10.0 ** draw.randint(-300, 300),
        lambda: random_text(draw),
        lambda: draw.choice([None, True, False]),
        lambda: [random_value(draw, depth + 1) for _ in range(draw.randrange(7))],
        lambda: {
            random_text(draw): random_value(draw, depth + 1) for _ in range(draw.randrange(14))
        },
    ]
    return draw.choice(makers if depth < 3 else makers[:5])()


def test_random_values_both_ways():
    draw = random.Random(1)
    for _ in range(500):
        value = random_value(draw)
        text = json.dumps(value, ensure_ascii=draw.random() < 0.5, indent=draw.choice([None, 1]))
        read, written = ws.run("JSON-> DUP ->JSON", text)
        assert repr(read) == repr(json.loads(written)) == repr(value)


def test_values_outlive_the_block_that_they_were_read_from(tmp_path):
    draw = random.Random(2)
    values = [{"n": n, "rest": [random_value(draw, 2)], "pad": "x" * 999} for n in range(3000)]
    path = tmp_path / "values.jsonl"
    path.write_text("\n".join(json.dumps(v, ensure_ascii=False) for v in values), encoding="utf-8")
    script = "[] 'all' CSTORE <% [ 0 $all ] %> <% $all SWAP JSON-> +! DROP DROP %> IFTE"
    assert list(ws.read(path, script)) == [(0, values)]


@pytest.mark.parametrize("in_a_job", [False, True])
def test_documents_that_are_nearly_alike(in_a_job):
    draw = random.Random(3)
    keys = [
        '"a"',
        '"\\u0061"',
        '"ab"',
        '"é"',
        '""',
        '"\\""',
        *(f'"{"k" * n}"' for n in (28, 29, 30)),
    ]
    numbers = ["0", "-0", "-0.0", "1234567", "12345678", "-1.5", "0.1234567", "1.12345678", "2.5e1"]

    def document(depth):
        def space():
            return draw.choice(["", "", "", " "])

        members = (
            f"{space()}{key}{space()}:{space()}"
            + (document(depth + 1) if depth < 2 and draw.random() < 0.3 else draw.choice(numbers))
            for key in draw.choices(keys[: draw.choice([2, 9])], k=draw.randrange(4))
        )
        return "{" + ",".join(members) + "}"

    texts = [document(0) for _ in range(5000)]
    if in_a_job:
        read = [value for _, value in ws.wrap(enumerate(texts), PARSED, strict=False)]
    else:
        (read,) = ws.run("<% JSON-> %> false LMAP", texts)
    assert repr(read) == repr([json.loads(text) for text in texts])


def test_text_that_is_cut_short_is_refused():
    text = '{"a": [1.5e+3, -20, true, "b\\u00e9\\n"], "c": {"d": null}}'
    for size in range(len(text)):
        with pytest.raises(ws.WarpScriptError, match="at character"):
            ws.run("JSON->", text[:size])
        with pytest.raises(ws.WarpScriptError, match="at character"):
            list(ws.wrap([(0, text)], ws.Job(f"$value JSON-> $value 0 {size} SUBSTRING JSON->")))


@pytest.mark.parametrize("number", [2**63, -(2**63) - 1, 14000000000000000001, 7**200])
def test_a_whole_number_past_64_bits_keeps_its_digits(number):
    text = f'{{"id":[{2**63 - 1},{number}]}}'
    read, written = ws.run("JSON-> DUP ->JSON", text)
    assert repr(read) == repr({"id": [2**63 - 1, Decimal(number)]})
    assert written == text
    assert ws.run("JSON-> TOSTRING", str(number)) == [str(number)]
    with pytest.raises(ws.WarpScriptError, match="the end of the number"):
        ws.run("JSON->", f"{number}x")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("'[' 1 17 <% DROP DUP + %> FOR JSON->", "nesting"),
        ("[] DUP DUP +! DROP ->JSON", "holds itself"),
        ("5 MAXJSON 'abcd' ->JSON", "limit of 5"),
        ("'1' 1 17 <% DROP DUP + %> FOR JSON->", "100,000 digits"),
        ("100000 MAXJSON [] 1 60 <% DROP DUP 2 ->LIST %> FOR ->JSON", "limit"),
    ],
)
def test_limits(script, message):
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run(script)


def test_a_whole_number_past_64_bits_is_formatted_as_in_warp_10():
    (text,) = ws.run("JSON-> STRINGFORMAT", "%,d %<+030d", "[14000000000000000001]")
    assert text == "14,000,000,000,000,000,001 +00000000014000000000000000001"
    with pytest.raises(ws.WarpScriptError, match="needs a whole number"):
        ws.run("STRINGFORMAT", "%d", [Decimal("1.5")])


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.tsv"])
def test_whole_numbers_past_64_bits_reach_text_files(tmp_path, name):
    ws.wrap([(0, "14000000000000000001")], PARSED).write(tmp_path / name)
    assert "14000000000000000001" in (tmp_path / name).read_text()


def test_a_column_of_numbers_of_every_size_keeps_its_digits(tmp_path):
    texts = ["1", "14000000000000000001", "2.5"]
    ws.wrap(list(enumerate(texts)), PARSED).write(tmp_path / "a.parquet")
    assert [row["value"] for _, row in ws.read(tmp_path / "a.parquet")] == [*map(Decimal, texts)]


def test_whole_numbers_past_63_bits_fit_an_unsigned_column():
    def column(kind, *numbers):
        records = ws.wrap([(0, str(number)) for number in numbers], ws.Job("[ $key $value ->BD ]"))
        return records.to_arrow(schema={"key": "int64", "value": kind})["value"].to_pylist()

    assert column("uint64", 1, 2**64 - 1) == [1, 2**64 - 1]
    for kind, number in [("uint64", 2**64), ("int64", 2**63), ("uint32", 2**63), ("int8", 1.5)]:
        with pytest.raises(ws.WarpScriptError, match=f"cannot hold {number} exactly"):
            column(kind, number)


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("7 1 '7' 2", "7"),
        ("'null' 1 NULL 2", "null"),
        ("1.5 1 '1.5' ->BD 2", "1.5"),
        ("'ff' HEX-> 1 '/w==' 2", "/w=="),
    ],
)
def test_strictness_refuses_keys_that_collide(tmp_path, keys, name):
    (lenient,) = ws.run(f"{{ {keys} }} ->JSON")
    assert lenient == f'{{"{name}":1,"{name}":2}}'
    with pytest.raises(ws.WarpScriptError, match=f"two keys of a map as '{name}'"):
        ws.run(f"[ {{ {keys} }} ] ->JSON", strict=True)
    for path in ("a.jsonl", "a.tsv"):
        with pytest.raises(ws.WarpScriptError, match="two keys"):
            ws.wrap([(0, 0)], ws.Job(f"[ 0 [ {{ {keys} }} ] ]")).write(tmp_path / path)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("""'{"a":1,"b":2,"a":3}' JSON->""", "two values for one key, STRING 'a'"),
        ("{ 7 1 '7' 2 } MAPID", "two keys that read '7'"),
        ("'ff' HEX-> BYTESTOBITS ->JSON", "no form for"),
    ],
)
def test_strictness_refuses_other_losses(code, message):
    ws.run(code)
    with pytest.raises(ws.WarpScriptError, match=message):
        ws.run(code, strict=True)


def test_strictness_allows_keys_that_lose_nothing():
    assert ws.run("{ 7 1 '8' 2 7.0 3 } ->JSON", strict=True) == ['{"7":1,"8":2,"7.0":3}']
    assert ws.run("JSON->", '{"a":[1],"a":[1]}', strict=True) == [{"a": [1]}]


def test_jsonstrict_quotes_what_is_no_number():
    script = "[ NaN -1.0 0.0 / 1.5 ] 'a' STORE JSONSTRICT $a ->JSON JSONLOOSE $a ->JSON"
    assert ws.run(script) == ['["NaN","-Infinity",1.5]', "[NaN,-Infinity,1.5]"]


def test_jsonpretty_indents_only_objects():
    pretty, compact = ws.run("JSONPRETTY DUP ->JSON SWAP JSONCOMPACT ->JSON", [{"a": [1, {}]}, []])
    assert pretty == '[ {\n  "a" : [ 1, { } ]\n}, [ ] ]'
    assert compact == '[{"a":[1,{}]},[]]'
