"""Java libraries from Maven Central, fetched once into a folder that git ignores."""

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


def class_path(*artifacts):
    """For each "group:artifact:version" and all that it needs. None if Java or Maven is missing."""
    folder = CACHE / hashlib.sha256(" ".join(artifacts).encode()).hexdigest()[:16]
    if not shutil.which("java") or not (folder.exists() or shutil.which("mvn")):
        return None
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            dependencies = "".join(_DEPENDENCY.format(*each.split(":")) for each in artifacts)
            Path(draft, "pom.xml").write_text(_PROJECT.format(dependencies))
            command = ["mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(command, cwd=draft, check=True, timeout=600)
            Path(draft, "jars").rename(folder)
    return f"{folder}/*"
