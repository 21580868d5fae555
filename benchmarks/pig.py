"""Times a call of WarpScriptRun with two scalar fields, beside a bare Python call."""

import time
import timeit

from warpscript_if.pig import WarpScriptRun

CALLS = 100_000


def nanoseconds(call, *arguments):
    timer = timeit.Timer(
        "call(a, b, c)",
        timer=time.process_time,
        globals=dict(zip("abc", arguments, strict=True), call=call),
    )
    return min(timer.repeat(3, CALLS)) / CALLS * 1e9


def main():
    for code, fields in [("+", (1, 2)), ("SWAP SIZE *", (2.5, "text"))]:
        peer = nanoseconds(lambda code, a, b: (b, a), code, *fields)
        for semantics in ("PERTHREAD", "SYNCHRONIZED", "NEW"):
            ours = nanoseconds(WarpScriptRun(f"-s {semantics}"), code, *fields)
            print(f"{code:12} {semantics:13} {ours:7.0f} ns  {ours / peer:5.1f}x a Python call")
