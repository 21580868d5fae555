import sys

from warpscript_if.cli import main

sys.exit(main())
