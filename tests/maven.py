"""Java libraries from Maven Central, fetched once into a folder that git ignores."""

import fcntl
import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(__file__).parent.parent / ".maven_cache"
HADOOP_CLIENT = "org.apache.hadoop:hadoop-client:3.3.6"

_PROJECT = """<project><modelVersion>4.0.0</modelVersion>
<groupId>tests</groupId><artifactId>jars</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = """<dependency>
<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"""


def _fetch(artifacts, folder):
    with tempfile.TemporaryDirectory(dir=CACHE) as draft:
        dependencies = "".join(_DEPENDENCY.format(*each.split(":")) for each in artifacts)
        Path(draft, "pom.xml").write_text(_PROJECT.format(dependencies))
        command = ["mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        subprocess.run(command, cwd=draft, check=True, timeout=600)
        Path(draft, "jars").rename(folder)


def class_path(*artifacts):
    """For each "group:artifact:version" and all that it needs. None if Java or Maven is missing."""
    folder = CACHE / hashlib.sha256(" ".join(artifacts).encode()).hexdigest()[:16]
    if not shutil.which("java") or not (folder.exists() or shutil.which("mvn")):
        return None
    CACHE.mkdir(exist_ok=True)
    with open(CACHE / "lock", "w") as lock:  # tests run in several processes
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _fetch(artifacts, folder)
    return f"{folder}/*"
