"""The command for pig.streaming.udf.python.command: python3 -m warpscript_if.pig"""

import sys

from warpscript_if.errors import InputError, WarpScriptError
from warpscript_if.pig.serving import control

PIGS_ARGUMENTS = 9

if len(sys.argv) - 1 != PIGS_ARGUMENTS:
    sys.exit(f"{__doc__}\nPig starts it, and cannot if a path that it passes has a space.")
try:
    control(sys.argv[1:])
except (WarpScriptError, InputError) as error:
    sys.exit(str(error))  # Pig shows standard error as the task's failure
