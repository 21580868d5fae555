"""The magics, in a real kernel."""

import os
import time
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

import warpscript_if as ws

pytestmark = pytest.mark.outside

PATIENCE = 60


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def messages(self, code):
        messages = []
        self.client.execute_interactive(code, output_hook=messages.append, timeout=PATIENCE)
        return [message["content"] for message in messages]

    def run(self, code, form="text/plain"):
        """All that a cell shows."""
        return "".join(
            content.get("text", "")
            + content.get("data", {}).get(form, "")
            + "\n".join(content.get("traceback", ()))
            for content in self.messages(code)
        )

    def complete(self, code):
        reply = self.client.complete(code, reply=True, timeout=PATIENCE)["content"]
        return [code[: reply["cursor_start"]] + match for match in reply["matches"]]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    (folder / "numbers.txt").write_text("1\n2\n")
    (folder / "twice.mc2").write_text("<% 2 * %> 'twice' STORE")
    variables = {"PYTHONPATH": str(Path(ws.__file__).parent.parent), "IPYTHONDIR": str(folder)}
    manager, client = start_new_kernel(cwd=folder, env=os.environ | variables)
    yield Kernel(manager, client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def kernel(running):
    running.run("%reset -f\n%load_ext warpscript_if\nimport warpscript_if as ws")
    return running


def test_stacks_last_from_cell_to_cell(kernel):
    assert kernel.run("%%warpscript -v\n1 2") == ""
    assert kernel.run("%%mc2 --stack other --local\n5") == "top: \t5"
    assert kernel.run("%mc2 + -1 *") == "top: \t-3"
    assert kernel.run("stack.pop(), other.pop()") == "(-3, 5)"
    assert kernel.run("%%mc2 --overwrite --timeunits ms\n1 s") == "top: \t1000"


def test_variables_go_in_and_out(kernel):
    kernel.run("a, b = 2, [3]")
    assert kernel.run("%%mc2 --in a,b --out c\n$b $a + 'c' STORE") == "(empty stack)"
    assert kernel.run("c") == "[3, 2]"
    assert kernel.run("%mc2 7 'a' STORE $a") == "top: \t7"


def test_files_of_code(kernel):
    assert kernel.run("%%mc2 -f twice.mc2\n21 @twice") == "top: \t42"
    assert kernel.run("%%mc2 -o -r\n%twice.mc2% 7 4 % @twice") == "top: \t6"


def test_a_cell_as_a_job(kernel):
    kernel.run("path, factor = 'numbers.txt', 10")
    cell = "%%mc2 --input {path} --each --in factor FLAGS\n[ 'k' $value TOLONG $factor * ]"
    assert "2 records" in kernel.run(cell.replace("FLAGS", ""), "text/html")
    assert kernel.run("list(records)") == "[('k', 10), ('k', 20)]"
    kernel.run(cell.replace("FLAGS", "--reduce '2 ->LIST' --records lists"))
    assert kernel.run("list(lists)") == "[('k', [10, 20])]"
    assert "emitted [ 'k' 20 ]" in kernel.run(cell.replace("FLAGS", "--trace"))
    assert "<details open" in kernel.run(cell.replace("FLAGS", "--trace"), "text/html")
    failing = "%%warpscript --input numbers.txt --each FLAGS\n$value '1' == ASSERT"
    assert "--failure" in kernel.run(failing.replace("FLAGS", ""), "text/html")
    assert "record 2 '2'" in kernel.run(failing.replace("FLAGS", "--failure"))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%mc2\n1\n'a' 2 *", "at line 3\n    'a' 2 *\n          ^"),
        ("%%mc2 --address here\n1", "unrecognized arguments"),
        ("%%mc2 --in missing\n1", "Python has no variable 'missing'"),
        ("%%mc2 --out missing\n1", "the script has no variable 'missing'"),
        ("%%mc2 -f missing.mc2\n1", "No such file"),
        ("%%mc2 --input missing.txt\nCLEAR", "missing.txt"),
        ("%%mc2 --stack ws\n1", "ws is not a ws.Stack"),
        ("%mc2 1\n%mc2 --timeunits ns", "--overwrite starts a new one"),
    ],
)
def test_errors_have_no_traceback(kernel, cell, message):
    shown = kernel.run(cell)
    assert message in shown
    assert "Traceback" not in shown


def test_an_interrupt_leaves_the_stack_usable(kernel):
    request = kernel.client.execute("%%mc2\n42 'started' STDOUT <% true %> <% %> WHILE")
    while kernel.client.get_iopub_msg(timeout=PATIENCE)["msg_type"] != "stream":
        pass
    time.sleep(0.1)
    kernel.manager.interrupt_kernel()
    reply = kernel.client.get_shell_msg(timeout=PATIENCE)
    assert reply["parent_header"]["msg_id"] == request
    assert "interrupted" in reply["content"]["evalue"]
    while not (shown := kernel.run("stack.exec('1').levels()[0]")):
        pass  # a kernel drops the requests that come right after an error
    assert shown == "42"


def test_completion_and_help(kernel):
    kernel.run("%mc2 1 'speed' STORE")
    assert kernel.complete("%%mc2\n1 2 ->LIS") == ["%%mc2\n1 2 ->LIST"]
    assert kernel.complete("%%mc2\nbucketizer.mean.c") == ["%%mc2\nbucketizer.mean.circular"]
    assert kernel.complete("%mc2 $sp") == ["%mc2 $speed"]
    assert kernel.complete("ws.wra") == ["ws.wrap"]
    for question in ("SWAP?", "%mc2 SWAP?", "%%mc2\nSWAP?"):
        assert "SWAP ->" in kernel.run(question)
    assert "LIST-> ->" in kernel.run("LIST->?")
    reply = kernel.client.inspect("%%mc2\n1 2 SWAP", reply=True, timeout=PATIENCE)
    assert "SWAP ->" in reply["content"]["data"]["text/plain"]


def test_a_list_of_series_is_a_plot(kernel):
    assert "<img" in kernel.run("[ws.GTS('a', [1], [2])] * 2", "text/html")
    assert kernel.run("[1]", "text/html") == kernel.run("[]", "text/html") == ""


def test_only_a_long_job_has_a_progress_bar(kernel):
    kernel.run("import time; ws.function('DOZE', results=0)(lambda: time.sleep(0.5))")
    widget = "application/vnd.jupyter.widget-view+json"
    for each, has_bar in {"": False, "DOZE": True}.items():
        messages = kernel.messages(f"list(ws.read('numbers.txt', ws.Job({each!r})))")
        assert any(widget in content.get("data", ()) for content in messages) == has_bar


def test_a_cell_sees_an_edited_macro_and_a_python_store(kernel, tmp_path):
    (tmp_path / "a").mkdir()
    macro = tmp_path / "a/b.mc2"
    kernel.run(f"import warpscript_if as ws; kept = ws.Store(); folder = {str(tmp_path)!r}")
    cell = "%%warpscript -s edited --macros {folder} --store kept\nCLEAR @a/b"
    for count in (1, 2):
        macro.write_text(f"<% {{ 'desc' 'Version {count}' }} INFO [ '' 'x' {{}} ] FIND SIZE %>")
        kernel.run(f"kept.add(ws.GTS('x', [1], [1], labels={{'k': '{count}'}}))")
        assert kernel.run(cell) == f"top: \t{count}"
        assert f"Version {count}" in kernel.run("%%warpscript -s edited\n@a/b?")
    macro.write_text("<% 'changed' %>")
    assert kernel.run(cell) == "top: \t'changed'"
