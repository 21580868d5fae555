"""Strings and regular expressions, where the conformance cases do not reach."""

import random
import re
import sys
import unicodedata

import pytest

import warpscript_if as ws


def test_join_keeps_the_separators_after_leading_empty_strings():
    assert ws.run("[ '' '' 'a' ] ',' JOIN") == [",,a"]


@pytest.mark.parametrize(("function", "convert"), [("TOLOWER", str.lower), ("TOUPPER", str.upper)])
def test_case_agrees_with_python(function, convert):
    # Unicode 3.2 is known to every Python, so its characters change alike in all of them.
    characters = (chr(code) for code in range(min(sys.maxunicode, 0x10500)))
    known = [c for c in characters if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs")]
    known = [c for c in known if unicodedata.ucd_3_2_0.category(convert(c)[0]) != "Cn"]
    for text in (" ".join(known), *("".join(known[start:128]) for start in range(129))):
        assert ws.run(function, text) == [convert(text)]


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        ("a)", "closes nothing"),
        ("[a", "not closed"),
        ("(*ACCEPT)", "nothing to repeat"),
        ("a\\K", "escape is unknown"),
        ("(?R)", "kind of group is unknown"),
        ("\\p{Nothing}", "property is unknown"),
        ("(" * 5000, "nested too deeply"),
        ("[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:16],
)
def test_a_malformed_pattern_says_what_is_wrong(pattern, problem):
    with pytest.raises(ws.WarpScriptError, match=problem):
        ws.run("MATCHER", pattern)


@pytest.mark.parametrize("letter", "aé")
def test_a_pattern_gives_the_same_groups_once_it_is_machine_code(letter):
    script = "[ SWAP 1 100 <% DROP DUP '(.)(x)?-(\\d+)|(y)' MATCH SWAP %> FOR DROP ] UNIQUE"
    assert ws.run(script, f"{letter}-12") == [[[f"{letter}-12", letter, None, "12", None]]]


def test_plain_patterns_replace_as_str_does():
    draw = random.Random(1)
    for _ in range(2000):
        letters = draw.choice(["ab", "a.|", "a \\é", "a"])
        text = "".join(draw.choices(letters, k=draw.choice([0, 3, 17, 70, 700])))
        part = "".join(draw.choices(letters, k=draw.choice([1, 1, 2, 3, 5, 32, 33])))
        arguments = text, re.escape(part), "<$0>"
        assert ws.run("3 DUPN REPLACEALL 4 ROLLD REPLACE", *arguments) == [
            text.replace(part, f"<{part}>"),
            text.replace(part, f"<{part}>", 1),
        ]


def test_templates_are_filled_in_however_many_or_long():
    templates = [f"{n}{'-' * (n % 100 == 0) * 5000}{{{{a}}}}" for n in range(600)] * 2
    (filled,) = ws.run("<% { 'a' 'x<y' } TEMPLATE %> false LMAP", templates)
    assert filled == [template.replace("{{a}}", "x&lt;y") for template in templates]


def test_a_long_repeat_gets_the_stack_that_it_needs():
    assert ws.run("'(?:(a)|b)*' MATCH 1 GET", "ab" * 200_000) == ["a"]


def test_a_runaway_match_ends_in_an_error():
    with pytest.raises(ws.WarpScriptError, match="backtracks too much"):
        ws.run("'(a+)+[bc]' MATCH", "a" * 2000)


def test_a_matcher_outlives_the_cache_and_its_interpreter():
    script = "'(a)+' MATCHER 1 2000 <% TOSTRING DUP MATCH SIZE 1 == ASSERT %> FOR"
    (matcher,) = ws.run(script)
    assert ws.run("MATCH", "aa", matcher) == [["aa", "a"]]


def test_an_empty_match_never_cuts_a_character():
    assert ws.run("'' '-' REPLACEALL", "a😀") == ["-a-😀-"]


def test_groups_of_input_lines_outlive_their_block(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("".join(f" K{n % 3}=v{n}\n" for n in range(300_000)))
    script = """
        {} 'first' CSTORE
        <% $first <% 2 ->LIST %> FOREACH %>
        <% SWAP DROP TRIM '(.*)=(.*)' MATCH 'm' STORE
           $first $m 1 GET CONTAINSKEY NOT <% $m 2 3 SUBLIST $m 1 GET PUT %> IFT DROP %>
        IFTE
    """
    assert list(ws.read(str(path), script)) == [(f"K{n}", [f"v{n}"]) for n in range(3)]


def test_bad_utf8_is_replaced_as_python_does():
    """But for encoded surrogates, each of which is one fault to Java and three to Python."""
    chance = random.Random(8)
    good = [
        text.encode() for text in ["a", "plain text", "é", "ࠀ", "温", "\ud7ff", "😀", "\U0010ffff"]
    ]
    bad = [bytes([byte]) for byte in b"\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe1\xf0\xf1\xf4\xf5"]
    for _ in range(3000):
        data = b"".join(chance.choices(good * 12 + bad * 2, k=chance.randrange(20)))
        expected = data.decode(errors="replace")
        assert ws.run(f"'{data.hex()}' HEX-> 'UTF-8' BYTES->") == [expected]
    assert ws.run("'61eda08080' HEX-> 'UTF-8' BYTES->") == ["a\ufffd\ufffd"]


@pytest.mark.parametrize(("function", "convert"), [("TOLOWER", str.lower), ("TOUPPER", str.upper)])
def test_case_of_mixed_text(function, convert):
    chance = random.Random(9)
    for _ in range(2000):
        text = "".join(chance.choices("aZ @[`{éÉжЖ温Ⓐⓐ𐐀𐐨" * 8 + "ßİıȺ", k=chance.randrange(70)))
        assert ws.run(f"'{text}' {function}") == [convert(text)]


@pytest.mark.parametrize("repeat", ["", "+"])
@pytest.mark.parametrize(
    "members",
    [r"\s", r"\S", r"\d", r"\D", r"\w", r"\W", "[^a-z0-9]", r"[\]\[ -]", r"[^\W_]", r"[\t,\S]"],
)
def test_a_busy_class_is_replaced_as_in_python(members, repeat):
    draw = random.Random(members)
    texts = ["".join(draw.choices("ab_Z09 \t,-[]é\xa0٣😀", k=size % 20)) for size in range(400)]
    code = "[ 'texts' 'pattern' ] STORE $texts <% DROP $pattern '<$0>' REPLACEALL %> LMAP"
    expected = [re.sub(members + repeat, r"<\g<0>>", text, flags=re.ASCII) for text in texts]
    assert ws.run(code, texts, members + repeat) == [expected]
