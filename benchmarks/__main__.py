"""python -m benchmarks [TOPIC] [ARGUMENT...]. A topic is a module here, by default workloads."""

import sys
from importlib import import_module
from pathlib import Path

names_topic = len(sys.argv) > 1 and (Path(__file__).parent / f"{sys.argv[1]}.py").exists()
import_module(f"benchmarks.{sys.argv.pop(1) if names_topic else 'workloads'}").main()
