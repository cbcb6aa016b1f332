"""The mirror: a copy of every ledger in plain files, updated in the background. No write waits for it."""

import asyncio
import errno
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import structlog
from filelock import FileLock, Timeout

from ...schema.errors import StartupError, Unavailable
from ..concurrency import detach
from ..graph import archive
from ..graph.connection import Database
from ..store import Store
from . import layout
from .copier import Copier, Diverged
from .folder import ArchiveFolder, sync_folder
from .layout import ArchiveError, Manifest

_PAUSE_SECONDS = 0.5
_HEALTHY_LAG_SECONDS = 10
_LAST_PASS_SECONDS = 5

log = structlog.get_logger()

# Mirrors whose last pass timed out. A thread may still be writing, so they stay locked until exit.
_timed_out: list["Mirror"] = []


class Mirror:
    def __init__(self, database: Database, root: Path) -> None:
        self._database = database
        self._root = root
        self._lock = FileLock(root / "mirror.lock", blocking=False, thread_local=False, mode=0o600)
        self._copier: Copier | None = None
        self._pass_lock = asyncio.Lock()
        self._standing_by = False
        self._caught_up_at = time.monotonic()  # When the last pass that succeeded began.
        self._fault: str | None = None

    def state(self) -> str:
        """The mirror's entry in /health. That needs no key, so this names no tenant and no path."""
        if self._standing_by:
            return "off"
        lag = time.monotonic() - self._caught_up_at
        if self._fault is None and lag < _HEALTHY_LAG_SECONDS:
            return "ok"
        cause = self._fault or f"{self._copier.behind if self._copier else 0} events to copy"
        return f"{lag:.0f} s behind: {cause}"

    async def catch_up(self) -> None:
        """Run one pass of the copier. A failure is logged once, and shown by `state`."""
        async with self._pass_lock:
            began = time.monotonic()
            try:
                await self._copy()
            except Exception as error:
                fault = _describe_fault(error)
                if fault != self._fault:
                    cause = str(error) if isinstance(error, ArchiveError | OSError) else type(error).__name__
                    log.warning("The mirror is falling behind", cause=cause)
                self._copier, self._fault = None, fault
            else:
                self._caught_up_at, self._fault = began, None

    async def follow(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await self.catch_up()
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), _PAUSE_SECONDS)
        await self.catch_up()

    def close(self) -> None:
        self._lock.release()

    async def _copy(self) -> None:
        # Replicas may be given the same folder. One writes it, and the others wait to take over.
        with suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire()
        self._standing_by = not self._lock.is_locked
        if self._standing_by:
            return
        self._copier = self._copier or await self._open()
        try:
            await self._copier.catch_up()
        except Diverged as error:
            await asyncio.to_thread(self._set_aside, str(error))
            self._copier = await self._open()
            await self._copier.catch_up()

    async def _open(self) -> Copier:
        info = await archive.store_info(self._database)
        if info is None:
            raise ArchiveError("The database holds no store.")
        folder = ArchiveFolder(self._root / layout.CURRENT)
        blank = Manifest(format=layout.FORMAT, schema=info.schema, model=info.model)
        try:
            manifest = await asyncio.to_thread(folder.recover, blank)
            if manifest.model != info.model:
                raise ArchiveError("The store's vectors now come from another model.")
        except ArchiveError as error:
            await asyncio.to_thread(self._set_aside, str(error))
            manifest = await asyncio.to_thread(folder.recover, blank)
        manifest.format, manifest.schema = layout.FORMAT, info.schema
        return Copier(self._database, folder, manifest)

    def _set_aside(self, cause: str) -> None:
        """Rename the copy rather than overwrite it: if the database was lost, it is the only one."""
        kept = self._root / f"{layout.SET_ASIDE}{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
        (self._root / layout.CURRENT).rename(kept)
        sync_folder(self._root)
        log.error(
            "Starting a new mirror. What is forgotten from now on stays in the old one",
            cause=cause,
            old=str(kept),
        )


def _describe_fault(error: Exception) -> str:
    if isinstance(error, Unavailable):
        return "the database is not answering"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "its disk is full"
    return f"cannot write ({error.strerror})" if isinstance(error, OSError) else "see the log"


@asynccontextmanager
async def mirroring(store: Store, root: Path) -> AsyncGenerator[Mirror]:
    try:
        await asyncio.to_thread(root.mkdir, mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StartupError(f"Cannot make {root} ({error.strerror}). Set another MEMORY_MIRROR_DIR.") from None
    mirror, stopping = Mirror(store.database, root), asyncio.Event()
    store.monitors["mirror"] = mirror.state
    task = detach(mirror.follow(stopping))
    try:
        yield mirror
    finally:
        stopping.set()
        try:
            await asyncio.wait_for(task, _LAST_PASS_SECONDS)
            mirror.close()
        except TimeoutError:
            _timed_out.append(mirror)
        del store.monitors["mirror"]
