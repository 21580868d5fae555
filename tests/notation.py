"""Compares a stack with a case's answer: see conformance/README.md for the notation."""

import decimal
import json
import math
from collections.abc import Mapping, Set

import warpscript_if as ws


def plain(value):
    """A value from the stack, in the notation of the cases."""
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, ws.VList):
        return {"vlist": [plain(v) for v in value]}
    if isinstance(value, (list, tuple)):
        return [plain(v) for v in value]
    if isinstance(value, Mapping):
        return {"map": [[plain(k), plain(v)] for k, v in value.items()]}
    if isinstance(value, Set):
        return {"set": [plain(v) for v in value]}
    if isinstance(value, (ws.GTS, ws.Encoder)):
        kind = "gts" if isinstance(value, ws.GTS) else "encoder"
        series = {
            kind: value.name,
            "labels": dict(value.labels),
            "attributes": dict(value.attributes),
        }
        if kind == "gts" and value.buckets is not None:
            series["buckets"] = list(value.buckets)
        return {**series, "points": [plain(point) for point in value.points()]}
    return {"opaque": type(value).__name__}


def same_items(want, got, any_order):
    left = list(got)
    for item in want:
        match = next((i for i, other in enumerate(left) if same(item, other, any_order)), None)
        if match is None:
            return False
        del left[match]
    return not left


def same(want, got, any_order):
    if type(want) is not type(got):
        return False
    if isinstance(want, float):
        if want == 0 == got:
            return True
        return math.isclose(want, got, rel_tol=1e-9, abs_tol=1e-12) or (
            math.isnan(want) and math.isnan(got)
        )
    if isinstance(want, list):
        in_order = len(want) == len(got) and all(
            same(w, g, any_order) for w, g in zip(want, got, strict=True)
        )
        return in_order or (any_order and same_items(want, got, any_order))
    if not isinstance(want, dict):
        return bool(want == got)
    if want.keys() != got.keys():
        return False
    if "opaque" in want:
        return True
    for kind in ("map", "set"):
        if kind in want:
            return same_items(want[kind], got[kind], any_order)
    if "points" in want:  # Points that share a tick may come in any order.
        ticks = [p[0] for p in want["points"]] == [p[0] for p in got["points"]]
        header = all(want[k] == got[k] for k in want if k != "points")
        return ticks and header and same_items(want["points"], got["points"], False)
    return all(same(want[k], got[k], any_order) for k in want)


def fault(case):
    """What is wrong with the answer to this case, or nothing."""
    try:
        got = plain(ws.run(case["script"]))
    except ws.UnknownFunctionError as error:
        return f"unknown function: {error}"
    except ws.WarpScriptError as error:
        return "" if case.get("error") else f"error: {error}"
    if case.get("error"):
        return f"no error, got {json.dumps(got)}"
    want, any_order = case["stack"], case.get("any_order", False)
    if len(want) == len(got) and all(same(w, g, any_order) for w, g in zip(want, got, strict=True)):
        return ""
    return f"want {json.dumps(want)}\n    got  {json.dumps(got)}"
