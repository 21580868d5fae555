"""The includes of the C core point one way. import-linter does the same for Python."""

import re
from pathlib import Path

CORE = Path(__file__).parents[2] / "csrc"
CORE_LAYERS = [
    "value",
    "time geo",
    "series",
    "vm compiler trace native",
    "library",
    "job",
    "hadoop",
    "table",
    "shuffle",
    "groups",
    "state",
    "python",
]


def test_a_c_file_includes_from_its_own_layer_or_a_lower_one():
    heights = {name: height for height, layer in enumerate(CORE_LAYERS) for name in layer.split()}
    assert not {
        (path.relative_to(CORE).as_posix(), folder)
        for path in CORE.rglob("*.[ch]")
        for folder in re.findall(r'#include "(\w+)/', path.read_text(encoding="utf-8"))
        if heights[folder] > heights[path.relative_to(CORE).parts[0]]
    }
