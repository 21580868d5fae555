"""First runs, each in a new process, as a user's script has them."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak: int
    """The most bytes that the process ever had resident."""
    growth: int
    """The part of that which the work added."""

    @classmethod
    def median_of(cls, costs):
        return cls(*map(median, zip(*costs, strict=True)))


def _peak():
    """From Linux, as ru_maxrss starts at that of the parent."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measured(work, *arguments):
    """Its Cost and its result."""
    before, started = _peak(), time.perf_counter()
    result = work(*arguments)
    return Cost(time.perf_counter() - started, _peak(), _peak() - before), result


def apart(work, *arguments):
    """Calls a function in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()
