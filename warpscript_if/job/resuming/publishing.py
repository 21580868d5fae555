"""Output that commits with the state: parts in a folder, and lines in the file of rejects.

Each is drafted and synced, then named in the state's commit, and then moved into place. The next
run repeats that last step, in case this one died before it.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Any

from warpscript_if._io.remote_files import explained
from warpscript_if.errors import OutputError
from warpscript_if.job.resuming.store import Store, sync
from warpscript_if.output.destinations import OutputExistsError

_DRAFTED_PART = "part-00000"


def _parts_in(draft: Path) -> list[Path]:
    return [path for path in draft.rglob(f"{_DRAFTED_PART}.*") if path.is_file()]


def _sync_folders(top: Path, files: list[Path]) -> None:
    for folder in {top / folder for file in files for folder in file.relative_to(top).parents}:
        sync(folder)


class PartFolder:
    def __init__(self, path: str, store: Store) -> None:
        self._folder, self._root = Path(os.path.realpath(path)), store.root
        job = self._root["id"]
        with explained("write", path):
            self._folder.mkdir(parents=True, exist_ok=True)
            sync(self._folder.parent)
            for stale in self._folder.glob(f".{job}-*.draft"):
                shutil.rmtree(stale)
            if self._root.get("output") != str(self._folder):
                self._refuse_others(job, Path(store.folder))
        self._root["output"] = str(self._folder)

    def _refuse_others(self, job: str, state: Path) -> None:
        own = re.compile(rf"part-\d+-{job}\..*|[._].*")
        for path in self._folder.rglob("*"):
            is_hidden = path.relative_to(self._folder).parts[0].startswith(".")
            if (
                path.is_file()
                and not is_hidden
                and path.parent != state
                and not own.fullmatch(path.name)
            ):
                raise OutputExistsError(
                    f"the folder {self._folder} holds {path.name}, which is not from this state, "
                    "and a job that has state= replaces nothing: name a new folder"
                )

    def new_draft(self) -> Path:
        draft = self._folder / f".{self._root['id']}-{os.urandom(4).hex()}.draft"
        with explained("write", str(self._folder)):
            draft.mkdir()
        return draft

    def pending(self, draft: Path) -> dict[str, Any]:
        """What the commit is to say, once the draft is written."""
        with explained("write", str(self._folder)):
            _sync_folders(self._folder, _parts_in(draft))
        name = f"part-{self._root['commits'] + 1:08d}-{self._root['id']}"
        return {"draft": str(draft), "name": name}


def publish_parts(pending: dict[str, Any]) -> None:
    draft, published = Path(pending["draft"]), []
    if not draft.exists():
        return
    with explained("write", str(draft.parent)):
        for part in _parts_in(draft):
            place = draft.parent / part.parent.relative_to(draft)
            place.mkdir(parents=True, exist_ok=True)
            published.append(part.rename(place / part.name.replace(_DRAFTED_PART, pending["name"])))
        _sync_folders(draft.parent, published)
        shutil.rmtree(draft)


def rejects_draft(store: Store) -> Path:
    """For the commit that comes next."""
    return Path(store.folder, f"rejects-{store.root['commits'] + 1}.jsonl")


def check_rejects(path: str, store: Store) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise OutputError(f"with state=, rejects= must be a file, and {path} is none")
    if store.root.get("rejects") != path and os.path.exists(path) and os.path.getsize(path):
        raise OutputExistsError(
            f"{path} is not from this state, and a job that has state= replaces nothing: give "
            "rejects= a new file"
        )
    store.root["rejects"] = path


def pending_rejects(path: str, draft: Path) -> dict[str, Any]:
    with explained("write", path), open(path, "ab") as file, open(draft, "rb") as lines:
        os.fsync(lines.fileno())
        return {"draft": draft.name, "path": path, "size": file.tell()}


def publish_rejects(pending: dict[str, Any], store: Store) -> None:
    draft, path = Path(store.folder, pending["draft"]), pending["path"]
    if not draft.exists():
        return
    with explained("write", path), open(path, "ab") as file, open(draft, "rb") as lines:
        file.truncate(min(pending["size"], file.tell()))
        shutil.copyfileobj(lines, file)
        file.flush()
        os.fsync(file.fileno())
        sync(os.path.dirname(path))
    draft.unlink()


def publish(store: Store) -> None:
    """What the latest commit names, if it is not yet in place."""
    pending = store.root.get("pending", {})
    if "parts" in pending:
        publish_parts(pending["parts"])
    if "rejects" in pending:
        publish_rejects(pending["rejects"], store)
