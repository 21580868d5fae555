"""Builds the C core.

WARPSCRIPT_BUILD=checked adds assertions. To those, =sanitized adds ASan and UBSan, and =races TSan.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

MODE = os.environ.get("WARPSCRIPT_BUILD", "release")
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
CHECKED = ["-O1", "-g1", "-UNDEBUG", "-Werror"]
MODE_FLAGS = {
    "release": ["-O3", "-g1", "-DNDEBUG"],
    "checked": CHECKED,
    "sanitized": [*CHECKED, "-DSANITIZED", *SANITIZERS],
    "races": [*CHECKED, "-fsanitize=thread"],
}
WRAPPED = [f"-Wl,--wrap={name}" for name in ("malloc", "calloc", "realloc")]
MODE_LINK_FLAGS = {"sanitized": SANITIZERS + WRAPPED, "races": ["-fsanitize=thread"]}
TEST_SOURCES = ["tests/failing_allocator.c"] if MODE == "sanitized" else []
FLAGS = [
    "-std=gnu11",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-fvisibility=hidden",
    "-fwrapv",  # LONGs wrap around
    "-ffp-contract=off",  # Java rounds each operation
    "-fno-tree-slp-vectorize",  # a value is read as the two halves that it was written as
    "-D_REENTRANT",  # or macOS hides lgamma_r
]
SOURCES = sorted(str(path) for path in Path("csrc").rglob("*.c"))
LINKED_LICENCES = {"PCRE2.md": "pcre2/LICENCE.md", "sljit.txt": "sljit/LICENSE"}


def pcre2_file(pattern):
    (file,) = (file for file in metadata.files("pcre2") if file.match(pattern))
    return Path(file.locate()).resolve()


def library_flags():
    """The source of sljit, which makes our native code, comes with PCRE2."""
    headers = [pcre2_file("include/pcre2.h"), pcre2_file("sljit_src/sljitLir.h")]
    return [f"-isystem{header.parent}" for header in headers]


def is_fresh(target):
    rule = target.with_suffix(".d")
    if not (target.exists() and rule.exists()):
        return False
    sources = [Path(__file__), *map(Path, rule.read_text().replace("\\\n", " ").split()[1:])]
    return all(s.exists() and s.stat().st_mtime < target.stat().st_mtime for s in sources)


class BuildCore(build_ext):
    """Compiles on every core, and only what has changed."""

    def finalize_options(self):
        super().finalize_options()
        # Left alone, each editable install would compile everything again in a new folder.
        self.build_temp = f"build/temp.{self.plat_name}-{sys.implementation.cache_tag}/{MODE}"
        self.force = True

    def run(self):
        super().run()
        if not self.inplace:  # Python run in this folder imports the source, not what pip installed
            self.copy_extensions_to_source()

    def build_extension(self, extension):
        extension.extra_compile_args += library_flags()
        extension.extra_objects = [str(pcre2_file("lib*/libpcre2-8.a"))]
        compile_serially = self.compiler.compile

        def compile_in_parallel(sources, **options):
            objects = self.compiler.object_filenames(sources, output_dir=options["output_dir"])
            stale = [s for s, o in zip(sources, objects, strict=True) if not is_fresh(Path(o))]
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(lambda source: compile_serially([source], **options), stale))
            return objects

        self.compiler.compile = compile_in_parallel
        super().build_extension(extension)


class BuildPackage(build_py):
    """Adds the licences of what the core links, which must go wherever it does."""

    def run(self):
        super().run()
        folder = Path(self.build_lib, "warpscript_if", "licenses")
        self.mkpath(str(folder))
        for name, pattern in LINKED_LICENCES.items():
            self.copy_file(str(pcre2_file(pattern)), str(folder / name))


if __name__ == "__main__":
    setup(
        cmdclass={"build_ext": BuildCore, "build_py": BuildPackage},
        ext_modules=[
            Extension(
                "warpscript_if._core",
                sources=SOURCES + TEST_SOURCES,
                include_dirs=["csrc"],
                libraries=["m"],
                extra_compile_args=[*FLAGS, *MODE_FLAGS[MODE], "-MMD"],
                extra_link_args=MODE_LINK_FLAGS.get(MODE, []),
            )
        ],
    )
