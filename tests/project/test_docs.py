"""Runs the examples of each page, and checks the output that the page shows.

A page's blocks run in order, as one program, in an empty folder with a copy of examples/. The word
after a block's opening fence says what is done with it:

python    Is run. It sees the names that earlier blocks defined.
output    Is what the python block before it must print on standard output. Without one, that
          block must print nothing.
console   Each line that starts with "$ " is run by the shell, and must print the lines below it, on
          standard output and error together. A command goes on past a line that ends in "\\".
any word, followed by title="NAME"
          Is written to the file NAME, and is not run.

Other blocks, such as py, sh and text, are only shown. In expected output, "..." stands for any
text, and spaces at the end of a line do not count.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import warpscript_if as ws

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [page for page in PAGES if page.exists()]
BLOCK = re.compile(r'(?ms)^```(\w*)(?: title="([^"]*)")?\n(.*?)^```')
COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)")
PLUGIN = "warpscript_if.exploring.pytest_plugin"  # which pytest finds only once it is installed
SEPARATOR = "\x1e"


class Example(NamedTuple):
    line: int
    code: str
    output: str = ""


def examples_of(page):
    """Each block that runs, as Python."""
    text = page.read_text("utf-8")
    examples = []
    for block in BLOCK.finditer(text):
        kind, name, body = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        if name:
            path = f"__import__('pathlib').Path({name!r})"
            folder = f"{path}.parent.mkdir(parents=True, exist_ok=True)"
            examples.append(Example(line, f"{folder}; {path}.write_text({body!r}, 'utf-8')"))
        elif kind == "python":
            examples.append(Example(line, body))
        elif kind == "output":
            examples[-1] = examples[-1]._replace(output=body)
        elif kind == "console":
            examples += [
                Example(line, f"__import__('os').system({f'exec 2>&1; {command}'!r})", output)
                for command, output in COMMAND.findall(body)
            ]
    return examples


def trimmed(text):
    return "".join(line.rstrip() + "\n" for line in text.strip("\n").splitlines())


def name_of(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")


def as_case(page):
    starts_spark = any("pyspark" in example.code for example in examples_of(page))
    return pytest.param(page, id=name_of(page), marks=[pytest.mark.outside] * starts_spark)


@pytest.mark.parametrize("page", [as_case(page) for page in PAGES if examples_of(page)])
def test_the_examples_print_what_is_shown(page, tmp_path, tmp_path_factory):
    examples = examples_of(page)
    program = "".join(f"{example.code}\nprint(end={SEPARATOR!r})\n" for example in examples)
    (tmp_path / "page.py").write_text(program, "utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    command = tmp_path_factory.mktemp("bin") / "warpscript"  # as the package may not be installed
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m warpscript_if "$@"\n')
    command.chmod(0o755)
    path = os.pathsep.join(
        [str(command.parent), os.path.dirname(sys.executable), os.environ["PATH"]]
    )
    done = subprocess.run(
        [sys.executable, "-u", "page.py"],
        cwd=tmp_path,
        env={**os.environ, "PATH": path, "COLUMNS": "100", "PYTEST_PLUGINS": PLUGIN},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr

    matches = doctest.OutputChecker().check_output
    wrong = [
        f"{name_of(page)}:{example.line} prints\n{printed}"
        for example, printed in zip(examples, done.stdout.split(SEPARATOR)[:-1], strict=True)
        if not matches(trimmed(example.output), trimmed(printed), doctest.ELLIPSIS)
    ]
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_api_reference_has_every_public_name():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert set(re.findall(r"(?m)^::: warpscript_if\.(\w+)", page)) == {*dir(ws)} - {"__version__"}
