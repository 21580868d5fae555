"""PARSE, called for each line as a job calls it."""

import pytest

import warpscript_if as ws


def test_series_of_one_heading_change_apart():
    script = """
        '1// a{b=c} 1' DUP PARSE 0 GET '+x' RENAME { 'b' 'd' } RELABEL DUP LABELS 1 'e' PUT DROP
        SWAP PARSE 0 GET 2 ->LIST TOSELECTOR
    """
    assert ws.run(script) == [["ax{b=d}", "a{b=c}"]]


def test_any_number_of_headings_outlive_their_lines(tmp_path):
    selectors = [f"n%20{n % 7}{{a={n % 17000},b={'x' * 50}}}" for n in range(40000)]
    (path := tmp_path / "lines.txt").write_text("".join(f"1// {s} 1\n" for s in selectors))
    records = ws.read(path, ws.Job("[ NULL $value PARSE 0 GET TOSELECTOR ]"))
    assert [selector for _, selector in records] == selectors


def test_a_bad_heading_fails_each_time():
    stack = ws.Stack()
    for _ in range(2):
        with pytest.raises(ws.WarpScriptError, match="name=value"):
            stack.exec("'1// a{b} 1' PARSE")


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n", "\n\n"])
def test_lines_of_any_length_end_in_any_way(end):
    text = end.join(f"{n}// {'a' * n}{{}} {n}" for n in range(1, 140))
    (series,) = ws.run("PARSE", text)
    assert [(s.name, list(s.values)) for s in series] == [("a" * n, [n]) for n in range(1, 140)]


@pytest.mark.parametrize("size", [0, 1, 14, 15, 16, 70])
def test_a_selector_escapes_each_character_as_urlencode_does(size):
    texts = ["a" * size + chr(code) for code in range(1, 200)]
    code = """<% 'text' STORE NEWGTS 'n' $text + RENAME { $text $text } RELABEL TOSELECTOR
        $text URLENCODE 2 ->LIST %> false LMAP"""
    for selector, escaped in ws.run(code, texts)[0]:
        assert selector == f"n{escaped}{{{escaped}={escaped}}}"
