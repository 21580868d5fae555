import os
import signal

import pytest

from warpscript_if._engine.environment import Environment

pytest_plugins = ["servers"]

# Tests send these, which a shell's background job and nohup would have them ignore.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def set_hot(monkeypatch):
    """Sets how often code runs before it is optimised; 0 is never."""
    return lambda runs: monkeypatch.setattr(Environment, "hot", runs)


@pytest.fixture(scope="session")
def needs():
    """Gives what was found of an outside program. If nothing was, a test skips, or fails in CI."""

    def check(name, found):
        if not found:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {name}")
        return found

    return check


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
