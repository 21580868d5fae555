"""The folder that state= names: one SQLite database, whose layout docs/state.md gives.

The root holds a checksum of everything else, so a row that is altered, lost or stale shows.
"""

from __future__ import annotations

import fcntl
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from warpscript_if._io.remote_files import explained
from warpscript_if.errors import InputError
from warpscript_if.job.resuming.checksums import crc32

VERSION = 1
_APPLICATION = int.from_bytes(b"WSif", "big")
_DATABASE, _DRAFT = "state.sqlite", "state.new"
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {VERSION};
    BEGIN;
    CREATE TABLE root (data BLOB NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE files (number INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE pages (number INTEGER PRIMARY KEY, data BLOB NOT NULL);
    COMMIT;
"""


def sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _encoded(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _put_root(database: sqlite3.Connection, root: dict[str, Any]) -> None:
    database.execute("DELETE FROM root")
    database.execute("INSERT INTO root VALUES (?, ?)", (data := _encoded(root), crc32(data)))


class Store:
    """One transaction after another. What is put in it is seen by no other until `commit`."""

    def __init__(self, folder: str, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self._checksums: dict[int, int] = {}
        """Of the rows of `files`."""
        with self._explained():
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN")
            [(application,)] = database.execute("PRAGMA application_id")
            [(version,)] = database.execute("PRAGMA user_version")
            if application == _APPLICATION and version > VERSION:
                raise InputError(
                    f"the state in {folder} has the layout {version}: it is damaged, or needs a "
                    "later release",
                    "damaged",
                )
            rows = database.execute("SELECT CAST(data AS BLOB), checksum FROM root").fetchall()
        if len(rows) != 1 or crc32(rows[0][0] or b"") != rows[0][1]:
            raise self.damage("its root fails its checksum")
        self.root: dict[str, Any] = json.loads(rows[0][0])

    def damage(self, cause: object) -> InputError:
        return InputError(
            f"the state in {self.folder} is damaged, as {cause}: restore it from a copy, or start "
            "again with new folders for the state and the output",
            "damaged",
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeError) as error:
            if any(word in str(error) for word in ("full", "I/O", "locked", "readonly", "open")):
                raise InputError(f"cannot use the state in {self.folder}: {error}") from error
            raise self.damage(f"SQLite says: {error}") from error

    def size(self) -> int:
        """The bytes that are in use."""
        with self._explained():
            used = "(page_count - freelist_count) * page_size"
            tables = "pragma_page_count, pragma_freelist_count, pragma_page_size"
            return int(self._database.execute(f"SELECT {used} FROM {tables}").fetchone()[0])

    def files(self) -> dict[int, dict[str, Any]]:
        with self._explained():
            rows = dict(self._database.execute("SELECT number, CAST(data AS BLOB) FROM files"))
        self._checksums = {number: crc32(data or b"") for number, data in rows.items()}
        if sum(self._checksums.values()) != self.root["files"]:
            raise self.damage("its list of files fails its checksum")
        return {number: json.loads(data) for number, data in rows.items()}

    def put_files(self, changed: dict[int, dict[str, Any]]) -> None:
        """After `files`."""
        rows = [(number, _encoded(fields)) for number, fields in changed.items()]
        self._checksums |= {number: crc32(data) for number, data in rows}
        self.root["files"] = sum(self._checksums.values())
        with self._explained():
            self._database.executemany("REPLACE INTO files VALUES (?, ?)", rows)

    def page(self, number: int, checksum: int) -> bytes:
        with self._explained():
            query = "SELECT CAST(data AS BLOB) FROM pages WHERE number = ?"
            (data,) = self._database.execute(query, (number,)).fetchone() or (b"",)
        if crc32(data or b"") != checksum:
            raise self.damage(f"its page {number} fails its checksum")
        return data or b""

    def put_pages(self, pages: Iterable[tuple[int, bytes]]) -> None:
        with self._explained():
            self._database.executemany("REPLACE INTO pages VALUES (?, ?)", pages)

    def drop_pages(self, numbers: Iterable[int]) -> None:
        with self._explained():
            self._database.executemany("DELETE FROM pages WHERE number = ?", zip(numbers))

    def commit(self) -> None:
        self.root["commits"] += 1
        with self._explained():
            _put_root(self._database, self.root)
            self._database.execute("COMMIT")
            self._database.execute("BEGIN")
        with explained("use the state in", self.folder):
            sync(os.path.dirname(self.folder))  # as the folder itself may be new


def _connect(path: str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)


def _start(database: sqlite3.Connection) -> None:
    database.executescript(_SCHEMA)
    _put_root(database, {"id": os.urandom(4).hex(), "commits": 0, "files": 0})


def _create(folder: str) -> None:
    """The database gets its name once it is whole, so an empty one is always a damaged one."""
    names = [name for name in os.listdir(folder) if name != "lost+found" and name[0] != "."]
    if others := [name for name in names if not name.startswith(_DRAFT)]:
        raise InputError(
            f"the folder {folder} holds {others[0]} and no {_DATABASE}: it is no job's state, or "
            "a damaged one; for a new job give state= a folder of its own",
            "damaged",
        )
    for name in names:
        os.unlink(f"{folder}/{name}")
    try:
        with closing(_connect(f"{folder}/{_DRAFT}")) as database:
            database.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
            _start(database)
    except sqlite3.Error as error:
        raise InputError(f"cannot make the state in {folder}: {error}") from error
    sync(f"{folder}/{_DRAFT}")
    os.rename(f"{folder}/{_DRAFT}", f"{folder}/{_DATABASE}")


def has_store(folder: str) -> bool:
    return os.path.exists(f"{folder}/{_DATABASE}")


@contextmanager
def viewed(folder: str) -> Iterator[Store]:
    """As of the latest commit, even while a run holds it."""
    if not has_store(folder):
        raise InputError(f"{folder} holds no job's state")
    with closing(_connect(f"{folder}/{_DATABASE}")) as database:
        yield Store(folder, database)


@contextmanager
def blank(folder: str) -> Iterator[Store]:
    """As a first run would find it, but in memory."""
    with closing(_connect(":memory:")) as database:
        _start(database)
        yield Store(folder, database)


@contextmanager
def held(folder: str) -> Iterator[Store]:
    """For one run, which the system lets go of however the process ends."""
    with ExitStack() as stack:
        with explained("use the state in", folder):
            with suppress(FileExistsError):
                os.makedirs(folder)
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, lock)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                message = f"the state in {folder} is locked: another run is using it"
                raise InputError(message, "state_in_use") from None
            if not has_store(folder):
                _create(folder)
        yield stack.enter_context(viewed(folder))
