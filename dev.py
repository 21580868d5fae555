#!/usr/bin/env python3
"""Sets up .venv, builds the core, and runs one task: python3 dev.py TASK [ARGUMENT...]

example    the main job, on a small file
test       the tests; arguments go to pytest
sanitize   the tests under AddressSanitizer and UBSan, which leaves that build in place
races      the tests of threads under ThreadSanitizer, which leaves that build in place
fuzz       libFuzzer on each parser, with clang: fuzz [SECONDS [TARGET...]]
oldest     the tests that need no server, on the oldest Python and libraries that are allowed
macos      compiles and links the core for both kinds of Mac, with Zig
format     reformats the code
reference  writes docs/functions.md and docs/functions/ from the functions' declarations
docs       builds the manual as a site in build/site; `docs serve` shows it in a browser
lint       checks formatting, lints and types
benchmark  times the workloads beside other engines; try --help
"""

import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / "bin"
OLDEST_PYTHON = "3.10"
# Each process may start a Spark of its own, so they are few.
IN_PARALLEL = ("-n", "auto", "--maxprocesses=4", "--dist=loadfile", "--max-worker-restart=0")
QUICK_TESTS = ("-m", "not outside", *IN_PARALLEL)
FUZZER_FLAGS = "-seed=1 -timeout=30 -malloc_limit_mb=1000000000 -verbosity=0 -print_final_stats=1"


def run(program, *arguments, **environment):
    command = [BIN / program, *arguments]
    variables = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    if status := subprocess.run(command, cwd=ROOT, env=variables, check=False).returncode:
        sys.exit(status)


def install(extra):
    if not BIN.exists():
        venv.create(BIN.parent, with_pip=True)
    stamp = BIN.parent / f"installed-{extra}"
    if not stamp.exists() or stamp.stat().st_mtime < (ROOT / "pyproject.toml").stat().st_mtime:
        print(f"Installing the package and its '{extra}' extra in .venv", file=sys.stderr)
        run(
            "python",
            "-m",
            "pip",
            "install",
            "-q",
            "--disable-pip-version-check",
            "-e",
            f".[{extra}]",
        )
        stamp.touch()


def build(extra, mode=None):
    install(extra)
    mode = mode or os.environ.get("WARPSCRIPT_BUILD", "release")
    run("python", "setup.py", "-q", "build_ext", "--inplace", WARPSCRIPT_BUILD=mode)
    run("python", "-m", "compileall", "-q", "warpscript_if")  # as pip does when it installs


def output_of(*command):
    return subprocess.check_output(command, text=True, cwd=ROOT).strip()


def c_files(pattern):
    return sorted(path for folder in ("csrc", "tests") for path in (ROOT / folder).rglob(pattern))


def example():
    build("build")
    job = ["examples/csv_to_series.mc2", "examples/readings.csv"]
    run("python", "-m", "warpscript_if", "run", *job, "--reduce", "MERGE SORT 2 ->LIST")


def test(*arguments):
    build("test")
    run("python", "-m", "pytest", *IN_PARALLEL, *arguments)


def sanitize(*arguments):
    build("test", "sanitized")
    # ASan must come first, and must find C++'s throw, which pyarrow uses, as it starts.
    libraries = [
        output_of("cc", f"-print-file-name={name}") for name in ("libasan.so", "libstdc++.so.6")
    ]
    # Python leaks at exit by design. Leaked values are caught by an assertion in each heap.
    options = "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=2048"
    arguments = ("-m", "pytest", "--capture=sys", *QUICK_TESTS, *arguments)
    run("python", *arguments, LD_PRELOAD=" ".join(libraries), ASAN_OPTIONS=options)


def races(*arguments):
    build("test", "races")
    tests = arguments or (
        "tests/job/test_threads.py",
        "tests/job/test_jobs.py",
        "tests/groups",
        "tests/shuffle/test_reducing.py",
        "tests/store/test_store.py",
    )
    library = output_of("cc", "-print-file-name=libtsan.so")
    options = f"halt_on_error=1:die_after_fork=0:suppressions={ROOT}/tests/races.supp"
    environment = {
        "LD_PRELOAD": library,
        "TSAN_OPTIONS": options,
        "ARROW_DEFAULT_MEMORY_POOL": "system",  # the sanitizer cannot follow Arrow's own allocator
    }
    run("python", "-m", "pytest", "--capture=sys", *IN_PARALLEL, *tests, **environment)


def fuzz(seconds="5", *targets):
    build("test")
    folder = ROOT / "build" / "fuzz"
    run(shutil.which("make"), "-s", f"-j{os.cpu_count()}", "-f", "tests/fuzz/Makefile")
    run("python", "tests/fuzz/seeds.py", folder / "inputs", PYTHONPATH=f"{ROOT}:{ROOT}/tests")
    flags = [f"-max_total_time={seconds}", f"-artifact_prefix={folder}/", *FUZZER_FLAGS.split()]
    options = "allocator_may_return_null=1:max_allocation_size_mb=32"
    for target in targets or sorted(os.listdir(folder / "inputs")):
        print("Fuzzing", target, flush=True)
        inputs = folder / "inputs" / target
        run(folder / "fuzzer", *flags, inputs, WARPSCRIPT_TARGET=target, ASAN_OPTIONS=options)


def oldest(*arguments):
    install("portability")
    folder = ROOT / "build" / "oldest"
    python = folder / "bin" / "python"
    run("uv", "venv", "-q", "--clear", "--python", OLDEST_PYTHON, folder)
    wanted = ["-r", "pyproject.toml", "--extra=all", "--extra=build", "--extra=test-tools"]
    run("uv", "pip", "install", "-q", "--python", python, "--resolution=lowest-direct", *wanted)
    run(python, "setup.py", "-q", "build_ext", "--inplace", WARPSCRIPT_BUILD="checked")
    run(python, "-m", "pytest", *QUICK_TESTS, *arguments)


def macos():
    install("portability")
    run("python", "tools/compile_for_macos.py")


def reference():
    build("build")
    run("python", "tools/function_reference.py", "docs/functions.md")


def docs(command="build", *arguments):
    build("docs")
    run("mkdocs", command, *arguments)


def format_code():
    install("lint")
    run("ruff", "check", "-q", "--fix-only")
    run("ruff", "format", "-q")
    run("clang-format", "-i", *c_files("*.[ch]"))


def lint(*files):
    install("lint")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("clang-format", "--dry-run", "-Werror", *c_files("*.[ch]"))
    run("mypy")
    run("lint-imports", "--no-cache")
    python = output_of(
        BIN / "python", "-c", "import sysconfig; print(sysconfig.get_path('include'))"
    )
    flags = [
        "-std=gnu11",
        "-fwrapv",
        "-Icsrc",
        "-isystem",
        python,
        "-isystem",
        BIN.parent / "include",
        "-isystem",
        BIN.parent / "src/libpcre2/deps/sljit/sljit_src",
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(
            pool.map(
                lambda file: run("clang-tidy", "--quiet", file, "--", *flags),
                files or c_files("*.c"),
            )
        )


def benchmark(*arguments):
    build("benchmark", "release")
    run("python", "-m", "benchmarks", *arguments)


TASKS = {
    "example": example,
    "test": test,
    "sanitize": sanitize,
    "races": races,
    "fuzz": fuzz,
    "oldest": oldest,
    "macos": macos,
    "format": format_code,
    "reference": reference,
    "docs": docs,
    "lint": lint,
    "benchmark": benchmark,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    TASKS[sys.argv[1]](*sys.argv[2:])
