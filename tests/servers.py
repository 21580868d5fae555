"""Real servers on loopback, as fixtures."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """A server whose one user logs in by password. `url` suits libpq, psql and ws.read_table."""

    user, password, database = "tester", "open-sesame", "postgres"

    def __init__(self, programs, folder):
        self.programs, self.folder, self.port = programs, folder, free_port()
        self.url = f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{self.database}"

    def _run(self, program, *arguments):
        owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if owner:
            shutil.chown(self.folder, owner)
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=owner, check=True, timeout=120)

    def start(self):
        secret = self.folder / "password"
        secret.write_text(self.password)
        secret.chmod(0o644)
        login = ["-U", self.user, "--pwfile", secret, "--auth", "scram-sha-256"]
        self._run("initdb", *login, "--encoding", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode", "immediate")

    def psql(self, script, cwd=None):
        """Runs statements, and gives the rows that they print, with `|` between columns."""
        command = [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url]
        return subprocess.check_output(command, input=script, text=True, cwd=cwd, timeout=120)


@pytest.fixture(scope="session")
def postgres(needs):
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = needs("PostgreSQL", on_path or (debian and debian[-1]))
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        server = Postgres(Path(initdb).resolve().parent, Path(folder))
        server.start()
        yield server
        server.stop()


class MariaDB:
    """A server with an empty database, whose one user needs no password."""

    def __init__(self, program, folder):
        self.program, self.folder, self.port = program, folder, free_port()
        self._options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        self._options += ["--user=root"] * (os.geteuid() == 0)

    def start(self):
        install = ["mariadb-install-db", *self._options, "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True, timeout=120)
        address = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/s"]
        self._process = subprocess.Popen([self.program, *self._options, *address])
        deadline = time.monotonic() + 60
        while self._client("SELECT 1").returncode != 0:
            assert self._process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _client(self, script):
        command = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-uroot", "-BNr"]
        command += ["--local-infile", "--default-character-set=utf8mb4", "test"]
        return subprocess.run(command, input=script, capture_output=True, text=True, timeout=120)

    def sql(self, script):
        """Runs statements, and gives the rows that they print, with tabs between columns."""
        done = self._client(script)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout


@pytest.fixture(scope="session")
def mariadb(needs):
    program = needs("MariaDB", shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin"))
    with tempfile.TemporaryDirectory() as folder:
        server = MariaDB(program, folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
