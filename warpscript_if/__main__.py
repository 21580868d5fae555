import sys

from warpscript_if.command.main import main

sys.exit(main())
