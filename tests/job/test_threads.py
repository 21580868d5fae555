"""Jobs that are left, interrupted or still running when the process ends."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

import warpscript_if as ws

FOREVER = "<% true %> <% %> WHILE"


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "warpscript"]


@contextmanager
def interrupted():
    """By an alarm, as a thread that sent SIGINT might never get the GIL."""
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.fixture
def lines(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("line\n" * 1_000_000)
    return path


def test_leaving_a_loop_stops_workers_that_wait_for_room(lines):
    records = ws.read(lines, split_size=1_000_000, threads=3)
    for _ in records:
        assert workers()
        break
    assert not workers()


def test_closing_stops_a_script_that_never_ends(lines):
    with ws.read(
        lines, f"<% %> <% SWAP DUP 50 > <% {FOREVER} %> IFT 2 ->LIST %> IFTE", split_size=20
    ) as records:
        assert next(records) == ("line", 0)
    for worker in workers():  # closing waits only a moment, which a busy machine may outlast
        worker.join(30)
    assert not workers()


def test_a_job_can_be_left_during_a_python_function(lines):
    entered, may_return = threading.Event(), threading.Event()

    @ws.function("WAITFORTEST", results=0)
    def wait(offset):
        if offset > 100_000:
            entered.set()
            may_return.wait(30)

    pairs = iter(
        ws.read(lines, "<% %> <% SWAP DUP WAITFORTEST 2 ->LIST %> IFTE", split_size=50_000)
    )
    next(pairs)
    assert entered.wait(30)
    running = workers()
    del pairs
    may_return.set()
    for thread in running:
        thread.join(30)
    assert not workers()


def test_an_error_in_a_later_split_waits_for_the_earlier_records(lines):
    given = []
    script = "<% %> <% SWAP DUP 3000000 < 'too far' ASSERTMSG 2 ->LIST %> IFTE"
    with pytest.raises(ws.WarpScriptError, match="too far"):
        given.extend(offset for _, offset in ws.read(lines, script, split_size=400_000, threads=4))
    assert given == list(range(0, 3_000_000, 5))
    assert not workers()


def test_a_silent_pipe_gives_what_it_has_and_can_be_left(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = os.open(tmp_path / "pipe", os.O_RDWR)
    os.write(writer, b"first\nunfinished")
    with ws.read(tmp_path / "pipe") as records:
        assert next(records) == (0, "first")
    os.close(writer)
    assert not workers()


@pytest.mark.parametrize(
    "work",
    [
        lambda _: ws.run(f"<% {FOREVER} %> <% %> <% %> TRY"),
        lambda path: list(ws.read(path, FOREVER)),
        lambda _: list(ws.wrap([(1, 2)], FOREVER)),
        lambda _: ws.run("", *ws.run("1 1 60 <% DROP DUP 2 ->LIST %> FOR")),
    ],
)
def test_ctrl_c_stops_any_loop(work, lines):
    with interrupted():
        work(lines)
    assert not workers()


@pytest.mark.parametrize(
    "call",
    [
        "$spaces ' +[xy]' '' REPLACEALL",
        "$spaces ' * *+[xy]' MATCH",
        "$spaces 0 16000 SUBSTRING '( {1,2}){1,15}[xy]' '' REPLACE",
        "$lists ->JSON",
        "$lists SNAPSHOT",
        "$lists MSGFAIL",
        "$lists SHAPE",
        "$lists ->RLP",
        "$lists SIN",
        "$lists $lists $lists REPLACE",
    ],
)
def test_ctrl_c_stops_a_function_that_would_run_for_long(call):
    stack = ws.Stack()
    stack.variables["spaces"] = " " * 10_000_000
    stack.exec("1 1 60 <% DROP DUP 2 ->LIST %> FOR 'lists' STORE")
    with interrupted():
        stack.exec(call)


def test_a_process_ends_though_a_job_is_still_held(lines):
    program = f"import warpscript_if as ws; held = ws.read({str(lines)!r}); print(next(held))"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "(0, 'line')\n", "")


def test_a_stack_that_is_running_refuses_another_caller():
    stack = ws.Stack()
    ws.function("REENTER")(lambda: stack.pop())
    with pytest.raises(ws.WarpScriptError, match="already running"):
        stack.exec("1 REENTER")
    assert stack.pop() == 1


def test_threads_that_share_a_stack_lose_no_work():
    stack = ws.Stack()
    stack.exec("[] 'all' STORE")

    def work(_):
        done = 0
        while done < 200:
            with suppress(RuntimeError):
                stack.exec("1 50 <% TOSTRING $all SWAP +! DROP %> FOR")
                done += 1

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert stack.variables["all"] == [str(number) for number in range(1, 51)] * 400


FORKING_JOB = """
import os, sys, warpscript_if as ws

records = ws.read(sys.argv[1], split_size=1_000_000, threads=3)
next(records)
if os.fork() == 0:
    try:
        list(records)
    except RuntimeError as error:
        print(error, ws.run("1 2 +"), next(ws.read(sys.argv[1])))
else:
    print(os.wait()[1], [offset for offset, _ in records] == list(range(5, 5_000_000, 5)))
"""


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer's locks do not survive a fork")
def test_a_fork_leaves_the_job_to_the_parent(lines):
    command = [sys.executable, "-c", FORKING_JOB, lines]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.endswith("by a fork [3] (0, 'line')\n0 True\n")


def test_slow_steps_are_watched_however_quick_those_before_them_were():
    stack = ws.Stack()
    stack.variables["items"] = list(range(500_000))
    slow = "0 9999 <% 'turn' STORE $items UNIQUE DROP %> FOR"
    with pytest.raises(ws.WarpScriptError, match="TIMEBOX"):
        stack.exec(f"<% 0 'turn' STORE 0 99999 <% DROP %> FOR {slow} %> 50 ms TIMEBOX")
    assert stack.variables["turn"] < 100


def test_a_sort_that_is_stopped_leaves_the_list_as_it_was():
    items = [number * 0x9E3779B97F4A7C15 % 2**63 for number in range(2_000_000)]
    stack = ws.Stack()
    stack.variables["items"] = items
    with pytest.raises(ws.WarpScriptError, match="TIMEBOX"):
        stack.exec("<% $items LSORT %> 5 ms TIMEBOX")
    assert stack.variables["items"] == items
