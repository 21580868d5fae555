"""The tables of docs/from-pandas.md, run beside the pandas code in their first column."""

import ast
import re
from pathlib import Path

import pandas as pd
import pytest

import warpscript_if as ws

ROOT = Path(__file__).parent.parent
FRAME = pd.read_csv(ROOT / "examples" / "sensors.csv")
SITES = {"boiler": "basement", "pump": "yard", "fan": "roof"}


def rows(heading):
    """The code in each row of the table under a heading."""
    section = (ROOT / "docs" / "from-pandas.md").read_text().split(f"## {heading}\n")[1]
    lines = section.split("\n## ")[0].splitlines()
    return [re.findall("`(.*?)`", line) for line in lines if line.startswith("| `")]


@pytest.mark.parametrize(("theirs", "_", "each"), rows("Rows"))
def test_rows(theirs, _, each):
    expected = eval(theirs, {"df": FRAME, "sites": SITES})
    expected = expected["value"] if isinstance(expected, pd.DataFrame) else expected
    found = ws.wrap(FRAME, ws.Job(each), params={"sites": SITES})
    assert [value for _, value in found] == expected.tolist()


@pytest.mark.parametrize(("theirs", "_", "reduce"), rows("Groups"))
def test_groups(theirs, _, reduce):
    expected = eval(f"df.groupby('sensor').value{theirs}", {"df": FRAME}).to_dict()
    assert dict(ws.wrap(FRAME, ws.Job("[ $sensor $value ]", reduce=reduce))) == expected


@pytest.mark.parametrize(("theirs", "_", "code"), rows("Time series"))
def test_time_series(theirs, _, code):
    ticks, values = [minute * 60 * 10**6 for minute in (10, 50, 70, 120)], [71.5, 73.0, 72.25, 74.5]
    expected = eval(theirs, {"s": pd.Series(values, pd.to_datetime(ticks, unit="us"))})
    script = f"[] [] [] $values MAKEGTS 's' STORE [ {code} ] FLATTEN 0 GET SORT"
    (found,) = ws.run(script, ticks, params={"values": values})
    assert found.values.tolist() == pytest.approx(expected.tolist())
    assert found.ticks.tolist() == expected.index.as_unit("us").asi8.tolist()


@pytest.mark.parametrize("row", rows("Traps"))
def test_traps(row):
    assert ws.run(row[0]) == [ast.literal_eval(row[1])]
