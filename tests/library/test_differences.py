"""Each difference that docs/compatibility.md lists, with Warp 10's answer and ours."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from notation import plain, same

import warpscript_if as ws

ROOT = Path(__file__).parents[2]
LINES = (ROOT / "tests/conformance/differences.jsonl").read_text("utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]
TOKENS = {"read": "any token", "write": "any token"}


def answer_to(script):
    try:
        return {"stack": plain(ws.run(script, store=ws.Store(), params=TOKENS))}
    except ws.UnknownFunctionError:
        raise
    except ws.WarpScriptError:
        return {"error": True}


@pytest.mark.parametrize("case", CASES, ids=lambda case: re.sub(r"[^\w.]+", " ", case["where"]))
def test_ours_is_the_listed_answer_and_not_warp10s(case):
    answer = answer_to(case["script"])
    assert same(case["ours"], answer, any_order=False), answer
    assert not same(case["warp10"], answer, any_order=False)


def test_each_row_of_the_page_has_a_case():
    page = (ROOT / "docs/compatibility.md").read_text("utf-8")
    tables = re.findall(r"\| Where \| Warp 10 \| Here \|\n.*\n((?:\|.*\n)+)", page)
    rows = Counter(re.findall(r"(?m)^\| (.*?)(?: ¹)? \|", "".join(tables)))
    assert rows == Counter({case["where"] for case in CASES})
