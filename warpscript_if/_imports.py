"""Importing what is needed only once a job has started."""

from __future__ import annotations

import gc
import sys
from importlib import import_module
from types import ModuleType


def import_late(name: str) -> ModuleType:
    """With the collector paused: beside pandas or Polars, its pass takes as long as the import."""
    if name in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.enable()
