"""Files from which large shelves load faster than from Neo4j. Any of them may be deleted at any time.

A file holds one shelf of a tenant's main ledger, up to a seq. It is valid while the database has the same
history up to there, and nothing in it has been forgotten since. One that is not valid is deleted.
"""

import asyncio
import os
import shutil
from collections.abc import Callable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import structlog

from ...schema.errors import Unavailable
from ..concurrency import detach
from ..format.chain import Head, sha256
from ..format.events import Forgotten
from ..format.names import ERASURE_SHELF
from ..graph import erasure, ledgers
from ..graph.connection import Database
from ..graph.disk import RESERVE_BYTES, has_room
from ..times import NEVER
from .cache import SavableShelf, Shelf
from .frames import Damaged, FrameReader, reading, writing

LARGE_EVENTS = 5_000  # A smaller shelf loads quickly enough from Neo4j.

_SWEEP_SECONDS = 30

log = structlog.get_logger()


class Label(msgspec.Struct, frozen=True):
    """The first frame of a file."""

    version: str
    ledger: str
    shelf: str
    seq: int
    hash: str
    event_count: int


class _Save(NamedTuple):
    label: Label
    temporary: Path
    task: asyncio.Task[None]


class DiskCache:
    def __init__(self, folder: Path, database: Database, version: str) -> None:
        """`version` names what else a file depends on: the code, the model and the store's generation."""
        self._folder = folder
        self._database = database
        self._version = version
        self._save: _Save | None = None
        # By file: its label, and the seq and hash of the last forget that was found to have spared it.
        self._spared: dict[Path, tuple[Label, int, str]] = {}
        self._sweep_wanted = asyncio.Event()
        for interrupted in folder.glob("*.tmp"):
            interrupted.unlink()

    async def load(self, ledger: str, name: str, upto: int, empty: Callable[[], Shelf]) -> tuple[Shelf, int]:
        """The shelf as it was saved, and the seq of that, at most `upto`. Or else an empty shelf, and 0."""
        path, shelf = self._path(ledger, name), empty()
        if not isinstance(shelf, SavableShelf) or not os.path.exists(path):  # noqa: ASYNC240, PTH110
            return shelf, 0
        try:
            async with reading(path) as file:
                label = await self._valid_label(path, file)
                if label.seq > upto:
                    raise Damaged("It is ahead of the ledger.")
                await shelf.load(file)
            return shelf, label.seq
        except Unavailable:
            raise
        except Exception as error:
            with suppress(Unavailable):
                await self._discard(path, error)
            return empty(), 0

    async def saved_events(self, ledger: str, name: str) -> int:
        """How many events a shelf's file holds; 0 without a file."""
        with suppress(OSError, Damaged, msgspec.MsgspecError):
            async with reading(self._path(ledger, name)) as file:
                return (await file.value(Label)).event_count
        return 0

    def has_room_for(self, shelf: Shelf) -> bool:
        """With a second reserve to spare, so that a cache is never why writes are refused."""
        return has_room(self._folder.parent, shelf.nbytes + RESERVE_BYTES)

    async def save(self, ledger: str, name: str, shelf: SavableShelf, head: Head) -> None:
        """Save one shelf at a time. If the caller is cancelled, the save goes on: see `finish`."""
        label = Label(self._version, ledger, name, head.seq, head.hash, shelf.event_count)
        temporary = self._path(ledger, name).with_suffix(f".{os.urandom(8).hex()}.tmp")
        self._save = _Save(label, temporary, detach(self._write(label, shelf, temporary)))
        await self.finish()

    async def finish(self) -> None:
        """Wait for the save that is under way, if there is one."""
        if self._save:
            await asyncio.wait([self._save.task])

    async def abandon(self) -> None:
        """Stop the save that is under way, and leave nothing of it but perhaps a finished file."""
        if save := self._save:
            if not save.task.cancelling():
                save.task.cancel()
            await asyncio.wait([save.task])
            await _delete(save.temporary)

    async def sweep(self, ledger: str | None = None) -> None:
        """Delete whatever is not valid, of one ledger or of all. A forget waits for this."""
        save = self._save
        if save and not save.task.done() and ledger in (None, save.label.ledger):
            try:
                await self._check(save.label)
            except Damaged:
                if self._save is save:
                    await self.abandon()
        pattern = f"{sha256(ledger)[:24]}-*.bin" if ledger else "*.bin"
        for path in await asyncio.to_thread(lambda: list(self._folder.glob(pattern))):
            try:
                async with reading(path) as file:
                    await self._valid_label(path, file)
            except FileNotFoundError:
                pass
            except (OSError, Damaged, msgspec.MsgspecError) as error:
                await self._discard(path, error)

    def sweep_soon(self) -> None:
        self._sweep_wanted.set()

    async def keep_sweeping(self) -> None:
        """Finds what was forgotten through other replicas, even in tenants that nobody reads here."""
        while True:
            self._sweep_wanted.clear()
            try:
                await self.sweep()
            except Exception as error:
                log.warning("The projection cache could not be checked", error=str(error))
            with suppress(TimeoutError):
                async with asyncio.timeout(_SWEEP_SECONDS):
                    await self._sweep_wanted.wait()

    async def _write(self, label: Label, shelf: SavableShelf, temporary: Path) -> None:
        try:
            # A forget that is too late for this check finds the save when it sweeps.
            await self._check(label)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            async with writing(self._path(label.ledger, label.shelf), temporary) as file:
                await file.value(label)
                await shelf.save(file, label.seq)
        except Exception as error:
            log.warning("A projection could not be saved", tenant_id=label.ledger, error=repr(error))
        self.sweep_soon()

    async def _valid_label(self, path: Path, file: FrameReader) -> Label:
        label = await file.value(Label)
        if label.version != self._version or path != self._path(label.ledger, label.shelf):
            raise Damaged("It is from before an upgrade, a reembed or a restore, or is of another space.")
        await self._check(label)
        return label

    async def _check(self, label: Label) -> None:
        """Raises `Damaged` if the history differs, or if an event that the file holds has been forgotten."""
        database, path = self._database, self._path(label.ledger, label.shelf)
        known = self._spared.get(path)
        _, seq, hash_ = known if known and known[0] == label else (label, label.seq, label.hash)
        if (mark := await ledgers.mark(database, label.ledger, seq)) is None or mark.hash != hash_:
            raise Damaged("The database has another history.")
        last = None
        async with aclosing(ledgers.shelf_pages(database, label.ledger, ERASURE_SHELF, NEVER, seq)) as pages:
            async for page in pages:
                for last in page:
                    erased = cast(Forgotten, last.header.data).erased.get(label.ledger, ())
                    earlier = [each for each in erased if each <= label.seq]
                    if earlier and await erasure.is_any_on_shelf(
                        database, label.ledger, label.shelf, earlier
                    ):
                        raise Damaged("Something in it has been forgotten.")
        if last and (mark := await ledgers.mark(database, label.ledger, last.header.seq)):
            self._spared[path] = label, last.header.seq, mark.hash

    async def _discard(self, path: Path, cause: Exception) -> None:
        await _delete(path)
        log.info("Deleted a file of the projection cache", file=path.name, cause=str(cause))

    def _path(self, ledger: str, shelf: str) -> Path:
        return self._folder / f"{sha256(ledger)[:24]}-{sha256(shelf)[:24]}.bin"


async def _delete(path: Path) -> None:
    try:
        await asyncio.to_thread(path.unlink, missing_ok=True)
    except OSError as error:
        raise Unavailable(f"A file of the projection cache cannot be deleted ({error.strerror}).") from None


def delete_folder(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
