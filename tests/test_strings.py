"""Strings and regular expressions, where the conformance cases do not reach."""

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
