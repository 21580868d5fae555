"""What a job that has state= or follow= emits, and when each use of that commits."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path as LocalPath
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from warpscript_if._engine.options import Path, WriteOptions, checked, takes
from warpscript_if._engine.threads import Batches, Control
from warpscript_if._io.urls import url_root, without_file_scheme
from warpscript_if.errors import InputError, OutputError
from warpscript_if.job.plan import Plan
from warpscript_if.job.records import Records
from warpscript_if.job.resuming.publishing import PartFolder
from warpscript_if.job.resuming.runs import COMMIT_SECONDS, Order, Run, preview, running
from warpscript_if.output.overlaps import refuse_overlaps
from warpscript_if.warp10 import server_named

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from warpscript_if.tables.export import Rows
    from warpscript_if.warp10.server import Warp10

_HELD_BACK = ("parquet", "sequence")
"""Formats that have not written all that they have been given until their file ends."""


class _Stretch(Records):
    """The records of a run up to its next commit. With `commits_within`, up to its last."""

    def __init__(self, run: Run, commits_within: bool = False) -> None:
        super().__init__(run.plan(), progress=False)
        self._run, self._commits_within = run, commits_within

    def _batches(self, plan: Plan, is_live: bool) -> Batches:
        run, is_live = self._run, is_live or self._run.tail.follows
        yield from run.batches(plan, Control(is_live=is_live))
        while self._commits_within and not run.tail.is_over:
            run.commit()
            yield from run.batches(plan, Control(is_live=is_live))


def _commit_as_it_goes(run: Run) -> None:
    run.tail.commit_seconds = COMMIT_SECONDS if run.store and run.tail.follows else None


class OngoingRecords(Records):
    """Each loop and each conversion is a run, which takes what no committed run has taken."""

    def __init__(self, order: Order) -> None:
        self._order, self.rejects, self.environment = order, order.rejects, order.job.environment
        self._begun, self.has_state = None, "state" in order.options

    def _plan(self) -> Plan:
        return preview(self._order)

    def _require_one_off(self, taker: str) -> None:
        raise InputError(f"{taker} cannot be records that have state= or follow=", "cannot_resume")

    def _repr_html_(self) -> str:
        from warpscript_if._display.values import records_html

        return records_html(None, self.environment.timeunits)

    def batches(self, *, is_live: bool = False) -> Batches:
        with running(self._order) as run:
            _commit_as_it_goes(run)
            yield from _Stretch(run, commits_within=True).batches(is_live=is_live)
            run.commit()

    @contextmanager
    def _rows(self, *arguments: Any, **options: Any) -> Iterator[Rows]:
        with running(self._order) as run:
            with _Stretch(run)._rows(*arguments, **options) as rows:
                yield rows
            run.commit()

    @takes(WriteOptions)
    def write(
        self,
        path: Path | BinaryIO | Warp10,
        format: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> None:
        """With state=, a folder gains parts that commit with it. See docs/state.md."""
        options = checked(options, WriteOptions, "Records.write")
        server = server_named(path)
        is_path = not server and isinstance(path, str | os.PathLike)
        folder = _folder_at(os.fspath(cast(Path, path))) if is_path and self.has_state else None
        with running(self._order) as run:
            is_stream = not (server or is_path)
            run.write_to(None if server else cast("Path | BinaryIO", path))
            if not (is_stream and format in _HELD_BACK):
                _commit_as_it_goes(run)
            if folder:
                self._refuse_loop(run, folder)
                return _write_parts(run, folder, format, options)
            stretch = _Stretch(run, commits_within=is_stream)
            while not run.tail.is_over:
                stretch.write(server or path, format, **options)
                if is_stream:
                    cast(BinaryIO, path).flush()
                run.commit()
        return None

    def _refuse_loop(self, run: Run, folder: str) -> None:
        order = self._order
        refuse_overlaps(run.tail.paths, folder, order.rejects.path)
        inputs = {os.path.realpath(os.path.join(order.folder, path)) for path in order.named}
        if os.path.realpath(folder) in {*inputs, order.path_of("state")}:
            raise OutputError(f"the output needs a folder of its own, not {folder}", "overlap")


def _folder_at(path: str) -> str:
    is_folder = path.endswith("/") or os.path.isdir(path) or not os.path.splitext(path)[1]
    if not path or url_root(path) or not is_folder:
        raise OutputError(
            "with state=, each run adds parts to its output, so that must be a folder on this "
            "machine: end its path with /"
        )
    return without_file_scheme(path)


def _write_parts(run: Run, path: str, format_name: str | None, options: WriteOptions) -> None:
    assert run.store
    folder, stretch = PartFolder(path, run.store), _Stretch(run)
    while not run.tail.is_over:
        draft: LocalPath = folder.new_draft()
        try:
            stretch.write(f"{draft}/", format_name, **options)
            parts = folder.pending(draft) if run.has_emitted else None
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        if not parts:
            shutil.rmtree(draft)
        run.commit(parts)  # If this fails, only the state can tell whether the draft is wanted.
