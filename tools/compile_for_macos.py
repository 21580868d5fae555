"""Compiles and links the core for macOS, with the system's headers and symbols that Zig carries."""

import re
import subprocess
import sys
import sysconfig

from setup import FLAGS, MODE_FLAGS, SOURCES, library_flags

TARGETS = ["aarch64-macos.11.0", "x86_64-macos.11.0"]
# Python and PCRE2 are here only as headers, so the link must fail, and for their symbols alone.
EXPECTED = re.compile(r"error: undefined symbol: _+(Py|pcre2_)\w+\n( +note: .*\n)*")


def complaints(target):
    command = [sys.executable, "-m", "ziglang", "cc", "-target", target, "-shared"]
    command += [*FLAGS, *MODE_FLAGS["release"], "-Werror", "-Icsrc"]
    command += ["-O0", "-g0", "-fno-sanitize=all"]  # Clang warns before it optimises
    command += ["-isystem", sysconfig.get_path("include")]
    command += library_flags()
    command += [*SOURCES, "-o", f"build/{target}.so"]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    rest, expected = EXPECTED.subn("", done.stderr)
    return rest if rest or expected else "the linker looked for no symbols"


if __name__ == "__main__":
    for target in TARGETS:
        if found := complaints(target):
            sys.exit(f"{target}:\n{found}")
        print(f"The core compiles and links for {target}")
