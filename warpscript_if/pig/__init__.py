"""WarpScript over Pig's tuples, bags and maps, from Python or from Pig itself: see docs/pig.md."""

from warpscript_if.pig.run import WarpScriptRun
from warpscript_if.pig.serving import outputSchema

__all__ = ["WarpScriptRun", "outputSchema"]
