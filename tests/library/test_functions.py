"""Functions written in Python, and the reference that the declarations make."""

import filecmp
import os
import subprocess
import sys
from pathlib import Path

import pytest

import warpscript_if as ws
from warpscript_if._host.library import help_text

ROOT = Path(__file__).parents[2]


def test_parameters_without_defaults_take_levels():
    @ws.function("TEST.GREET")
    def greet(greeting, name, ending="!"):
        """Greets someone."""
        return f"{greeting} {name}{ending}"

    assert ws.run("0 'hello' 'you' TEST.GREET") == [0, "hello you!"]
    assert greet("a", "b") == "a b!"
    assert help_text("TEST.GREET") == "greeting name TEST.GREET -> result\n    Greets someone."
    with pytest.raises(ws.WarpScriptError, match="stack is too short"):
        ws.run("'hello' TEST.GREET")


def test_results_says_how_many_levels_are_pushed():
    seen = []
    ws.function("TEST.NOTE", results=0)(lambda value: seen.append(value))
    ws.function("TEST.DIVMOD", results=2)(lambda a, b: divmod(a, b))
    ws.function("TEST.SHORT", results=2)(lambda: [1])
    assert ws.run("7 2 TEST.DIVMOD [ 5 ] TEST.NOTE") == [3, 1]
    assert seen == [[5]]
    with pytest.raises(ws.WarpScriptError, match="must return 2 values"):
        ws.run("TEST.SHORT")


def test_an_exception_is_a_script_error():
    ws.function("TEST.INVERT")(lambda number: 1 / number)
    script = "<% 0 TEST.INVERT %> <% ERROR 0 GET 'message' GET %> <% %> TRY"
    assert ws.run(script) == ["TEST.INVERT ZeroDivisionError: division by zero"]
    with pytest.raises(ws.WarpScriptError) as caught:
        ws.run("0 TEST.INVERT")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_try_does_not_catch_an_interrupt():
    @ws.function("TEST.INTERRUPT")
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ws.run("<% TEST.INTERRUPT %> <% %> <% %> TRY")


def test_a_replacement_holds_for_code_that_is_read_later():
    ws.function("TEST.VERSION")(lambda: 1)
    stack = ws.Stack().exec("<% TEST.VERSION %> 'old' STORE")
    ws.function("TEST.VERSION")(lambda: 2)
    assert stack.exec("@old TEST.VERSION").levels() == [1, 2]
    assert len(ws.functions()["TEST.VERSION"]) == 1


def test_the_threads_of_a_job_call_it(tmp_path):
    ws.function("TEST.SHOUT")(lambda text: text.upper())
    lines = [f"line {number}" for number in range(2000)]
    (tmp_path / "lines").write_text("\n".join(lines))
    script = "<% %> <% TEST.SHOUT 2 ->LIST %> IFTE"
    records = ws.read(tmp_path / "lines", script, split_size=1000, threads=2)
    assert [value for _, value in records] == [line.upper() for line in lines]


@pytest.mark.parametrize("name", ["", "TWO WORDS", print])
def test_a_bad_name_is_refused(name):
    with pytest.raises(ValueError, match="needs a name"):
        ws.function(name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CALL", "CALL needs a Warp 10 server"),
        ("PGraphics", "PGraphics is not supported"),
        ("RSAGEN", "RSAGEN is not supported"),
        ("SWAPP", "did you mean SWAP"),
    ],
)
def test_an_unknown_function_is_explained(name, message):
    for attempt in (ws.run, help_text):
        with pytest.raises(ws.UnknownFunctionError, match=message):
            attempt(name)


def test_scripts_and_python_see_the_same_functions():
    assert ws.run("FUNCTIONS") == [list(ws.functions())]
    assert {"SWAP", "POPR255"} <= ws.functions().keys()


def test_the_reference_is_current(tmp_path):
    """Runs its examples too, in a process that has none of the functions that tests declare."""
    command = [sys.executable, ROOT / "tools/function_reference.py", tmp_path / "functions.md"]
    subprocess.run(command, check=True, env={**os.environ, "PYTHONPATH": str(ROOT)})
    pages = [page.relative_to(tmp_path) for page in tmp_path.rglob("*.md")]
    _, stale, missing = filecmp.cmpfiles(tmp_path, ROOT / "docs", pages, shallow=False)
    assert stale + missing == [], "run: python3 dev.py reference"


def test_help_gives_a_form_before_those_that_refer_to_it():
    assert [form.summary[:9] for form in ws.functions()["ATAN2"]] == ["The angle", "The same,"]


def test_an_unsupported_function_fails_only_if_it_is_called():
    signing = "<% 'x' 'k' PGPSIGN %> IFT"
    assert ws.run(f"false {signing} 1") == [1]
    with pytest.raises(ws.UnknownFunctionError, match=r"PGPSIGN is not supported(.|\n)*\^{7}"):
        ws.run(f"true {signing}")
    job = ws.Job(f"$value 9 > {signing} [ $key $value ]")
    assert list(ws.wrap([(0, 1)], job)) == [(0, 1)]
    assert [mistake.code for mistake in ws.check(job)] == ["unsupported_function"]
    with pytest.raises(ws.UnknownFunctionError) as caught:
        ws.run("PGPSIGN")
    assert caught.value.code == "unsupported_function"
    with pytest.raises(ws.UnknownFunctionError):
        ws.run("false <% PGPSING %> IFT")
