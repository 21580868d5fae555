import pytest

from warpscript_if.environment import Environment


@pytest.fixture
def set_hot(monkeypatch):
    """Sets how often code runs before it is optimised; 0 is never."""
    return lambda runs: monkeypatch.setattr(Environment, "hot", runs)
