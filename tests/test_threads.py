"""Jobs that are left, interrupted or still running when the process ends."""

import os
import signal
import subprocess
import sys
import threading

import pytest

import warpscript_if as ws

FOREVER = "<% true %> <% %> WHILE"


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "warpscript"]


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
    ],
)
def test_ctrl_c_stops_any_loop(work, lines):
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            work(lines)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not workers()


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
