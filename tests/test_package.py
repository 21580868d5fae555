import re
import subprocess
import sys
from pathlib import Path

import warpscript_if as ws


def test_the_stub_lists_every_public_name():
    stub = Path(ws.__file__).with_suffix(".pyi").read_text()
    assert sorted([*re.findall(r" as (\w+)", stub), "__version__"]) == dir(ws)
    assert all(getattr(ws, name) for name in ws.__all__)


def test_a_job_on_text_imports_no_heavy_library():
    program = """
import sys, warpscript_if as ws
assert len(list(ws.read(ws.__file__, ws.Job(), reduce="2 ->LIST"))) > 1
print(*{"numpy", "pandas", "pyarrow", "tqdm"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"
