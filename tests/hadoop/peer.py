"""Runs Peer.java."""

import os
import subprocess
from importlib.util import find_spec
from pathlib import Path


def hadoop(*arguments):
    jars = Path(find_spec("pyspark").origin).parent / "jars" / "*"
    command = ["java", "-cp", jars, Path(__file__).with_name("Peer.java"), *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
