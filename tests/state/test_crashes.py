"""However a run dies, the parts and the rejects come to be those of one whole run."""

import errno
import os
import random
import resource
import signal
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import warpscript_if as ws

JOB = ws.Job(
    begin="0 'sum' STORE",
    each="$sum 100 $v / + 'sum' STORE [ $k $sum ]",
    end="[ $k $sum -1 * ]",
)
WRITES = {"fsync", "rename", "link", "unlink", "rmdir", "mkdir", "write", "truncate", "flush"}
WRITES |= {"execute", "executemany", "executescript"}
DEATHS_FOR_EACH_SEED = 50


def write(name, **options):
    records = ws.read(
        "in.csv", JOB, format="csv", on_error="skip", rejects=f"{name}.bad", **options
    )
    records.write(f"{name}/", "jsonl")


def output(name):
    return "".join(path.read_text() for path in sorted(Path(name).glob("part-*")))


def before_call(count, action):
    def profile(_, event, function):
        nonlocal count
        if event == "c_call" and function.__name__ in WRITES and (count := count - 1) == 0:
            action()

    sys.setprofile(profile)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def arrange(fate, chance, seconds):
    if fate == "any moment":
        threading.Timer(chance * seconds, die).start()
    elif fate == "size limit":
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(40_000**chance),) * 2)
    elif fate != "none":
        before_call(1 + int(chance * 50), die if fate == "step" else fill_disk)


def run_in_child(fate, chance, seconds, options):
    """Its exit code."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    code = 2
    try:
        arrange(fate, chance, seconds)
        write("out", state="state", **options)
        code = 0
    except (OSError, ws.InputError) as error:
        code = 2 if getattr(error, "code", None) == "damaged" else 1
    finally:
        os._exit(code)


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer's locks do not survive a fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(4))
def test_kills_and_full_disks_lose_and_repeat_nothing(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    rng, deaths = random.Random(seed), Counter()
    options = [{"group_by": "k"}, {}, {"group_by": "k", "idle": ("t", 30)}][seed % 3]
    rows = (f"k{rng.randrange(40)},{t},{rng.randrange(20)}\n" for t in range(3000))
    (source := Path("in.csv")).write_text(text := "k,t,v\n" + "".join(rows))
    started = time.monotonic()
    write("whole", **options)
    seconds, whole = 4 * (time.monotonic() - started), output("whole")
    source.write_text("")
    size = 0
    while deaths.total() < DEATHS_FOR_EACH_SEED + 10:
        is_late = deaths.total() >= DEATHS_FOR_EACH_SEED
        size = len(text) if is_late else min(size + rng.randrange(700), len(text))
        with source.open("a") as file:
            file.write(text[file.tell() : size])
        fate = rng.choice(["step", "step", "step", "any moment", "size limit", "no space"])
        code = run_in_child(fate, rng.random(), seconds, {**options, "finish": is_late})
        assert code in (0, 1, -signal.SIGKILL)
        deaths[fate] += code != 0
        assert whole.startswith(output("out"))
    assert run_in_child("none", 0, 0, {**options, "finish": True}) == 0
    assert output("out") == whole
    assert Path("out.bad").read_text() == Path("whole.bad").read_text() != ""
    assert all(path.name.startswith("part-") for path in Path("out").iterdir())
