"""Live jobs, and how they stop."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import warpscript_if as ws

COUNT = [
    "--begin",
    "0 'n' STORE",
    "--each",
    "$n 1 + 'n' STORE [ $value $n ]",
    "--end",
    "[ 'end' $n ]",
]
ROOT = str(Path(ws.__file__).parents[1])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("logs")


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


@contextmanager
def command(*words):
    with subprocess.Popen(
        [sys.executable, "-m", "warpscript_if", "run", *COUNT, *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env={**os.environ, "PYTHONPATH": ROOT},
    ) as job:
        try:
            yield job
        finally:
            job.kill()


def await_that(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def pairs_in(*paths):
    return [tuple(json.loads(line).values()) for p in paths for line in p.read_text().splitlines()]


@pytest.mark.parametrize("state", [None, "state"])
def test_a_loop_follows_growth_new_files_and_rotation(state):
    append("logs/app.log", "a\nb")
    with ws.read("logs", follow=True, state=state) as records:
        assert next(records) == (0, "a")
        append("logs/app.log", "c\n")
        assert next(records) == (2, "bc")
        append("logs/other", "d\n")
        assert next(records) == (0, "d")
        append("logs/app.log", "e\n")
        os.rename("logs/app.log", "logs/app.log.1")
        append("logs/app.log", "f\n")
        assert [next(records), next(records)] == [(5, "e"), (0, "f")]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_groups_of_a_table_that_is_followed_expire():
    append("logs/t", "k,t\na,1\n")
    job = ws.Job("[ $k $t ]", end="[ $k 'end' ]")
    with ws.read("logs", job, format="csv", follow=True, group_by="k", idle=("t", 5)) as records:
        assert next(records) == ("a", 1)
        append("logs/t", "b,9\n")
        assert [next(records), next(records)] == [("a", "end"), ("b", 9)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_without_state_a_signal_runs_end(number):
    with command("logs/late", "--follow") as job:
        append("logs/late", "a\nunfinished")
        assert job.stdout.readline() == b"a\t1\n"
        job.send_signal(number)
        assert (job.stdout.read(), job.wait()) == (b"end\t1\n", 0)


def test_with_state_it_commits_as_it_goes_and_at_a_signal():
    def parts():
        return pairs_in(*sorted(Path("out").glob("part-*")))

    words = ["logs", "--state", "state", "-o", "out/", "--output-format", "jsonl"]
    append("logs/log", "a\n")
    with command(*words, "--follow") as job:
        await_that(parts)
        append("logs/log", "b\n")
        job.terminate()
        assert job.wait() == 0
    assert parts() == [("a", 1), ("b", 2)]
    with command(*words, "--finish") as job:
        assert job.wait() == 0
    assert parts()[2:] == [("end", 2)]


@pytest.mark.parametrize(("flags", "status"), [(["--follow"], 0), ([], 128 + signal.SIGTERM)])
def test_what_came_through_a_pipe_is_kept(flags, status):
    with command("-o", "out.jsonl", *flags) as job:
        job.stdin.write(b"line\n" * 20_000)  # more than a pipe holds, so the job has started
        job.terminate()
        assert job.wait() == status
    assert pairs_in(Path("out.jsonl"))[-2:] == [("line", 20_000), ("end", 20_000)]


def test_a_live_job_never_reads_its_own_output():
    append("logs/log", "a\n")
    with pytest.raises(ws.Error, match="would replace the input"):
        ws.read("logs/*", follow=True, state="state").write("logs/out/", "jsonl")
    assert pairs_in(*Path("logs/out").glob("part-*")) == [(0, "a")]
