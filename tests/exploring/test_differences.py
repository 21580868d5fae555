"""A failed comparison shows the first point that differs."""

import os
import subprocess
import sys

import numpy as np
import pytest

import warpscript_if as ws
from warpscript_if.command.main import main
from warpscript_if.exploring.pytest_plugin import pytest_assertrepr_compare

NAN = float("nan")
SPEED = ws.GTS("speed", [1, 2, 3], [NAN, 2.0, 3.0])


def explained(left, right):
    lines = pytest_assertrepr_compare("==", left, right)
    return lines and [line.partition(": ")[2].strip() or line for line in lines[1:]]


@pytest.mark.parametrize(
    ("other", "where", "left", "right"),
    [
        (
            ws.GTS("speed", [1, 2, 3], [NAN, 2.5, 0]),
            "point 1 of speed{}",
            "tick 2, value 2.0",
            "tick 2, value 2.5",
        ),
        (
            ws.GTS("speed", [1, 2], [NAN, 2.0]),
            "point 2 of speed{}",
            "tick 3, value 3.0",
            "no more points",
        ),
        (
            ws.GTS("speed", [1], [NAN], elevations=[7]),
            "point 0 of speed{}",
            "tick 1, value nan",
            "tick 1, elevation 7, value nan",
        ),
        (ws.GTS("speed", labels={"a": "b"}), "the labels", "{ }", "{ 'a' 'b' }"),
    ],
)
def test_the_first_difference(other, where, left, right):
    assert explained(SPEED, other) == [f"the first difference is at {where}", left, right]


def test_series_are_found_in_records_and_dicts():
    longs, doubles = ws.GTS("n", [1], [1]), ws.GTS("n", [1], [1.0])
    where, *_ = explained(
        [("a", SPEED), ("b", {"k": longs})], [("a", SPEED), ("b", {"k": doubles})]
    )
    assert where.endswith("item 1, item 1, key 'k', point 0 of n{}")


def test_other_values_are_left_to_pytest():
    assert explained([1, SPEED], [2, SPEED]) is None
    assert explained([np.arange(3)], [np.arange(4)]) is None


def test_pytest_shows_it(tmp_path):
    test = "def test():\n    assert ws.GTS('n', [1, 2], [5, 6]) == ws.GTS('n', [1, 2], [5, 7])"
    (tmp_path / "test_it.py").write_text(f"import warpscript_if as ws\n{test}")
    command = [sys.executable, "-m", "pytest", "-p", "warpscript_if.exploring.pytest_plugin"]
    variables = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert "right: tick 2, value 7" in done.stdout


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("$a WRAP $b WRAP == ASSERT", "right: tick 2, value 7"),
        ("$a $b\n== 'why' ASSERTMSG", "right: tick 2, value 7"),
        ("true <% [ $a ] [ $b ] == ASSERT %> IFT", "item 0, point 1 of {}"),
        ("$a VALUES [ 5 6 7 ] == ASSERT", "item 2\n    left:  nothing"),
        ("$a ->JSON $b ->JSON == ASSERT", "[[1,5],[2,7]]}"),
        ("'a b' 'a c' == ASSERT", "right: 'a c'"),
        ("$a CLONE == ASSERT", "compare what WRAP gives"),
        ("1 2 == DROP false ASSERT", None),
    ],
)
def test_a_macros_failed_comparison(tmp_path, capsys, test, expected):
    series = "[ 1 2 ] [] [] [] [ 5 {} ] MAKEGTS '{}' STORE "
    (tmp_path / "my").mkdir()
    (tmp_path / "my/m.mc2").write_text(
        f"{series.format(6, 'a')}{series.format(7, 'b')}{test} <% %>"
    )
    with pytest.raises(SystemExit):
        main(["test", str(tmp_path)])
    report = capsys.readouterr().out
    assert expected in report if expected else "hint" not in report
