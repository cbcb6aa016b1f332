"""A backup: a fresh mirror with what lies beside the ledgers, packed into one file."""

import asyncio
import hashlib
import tempfile
import zipfile
from collections.abc import AsyncGenerator, Callable, Sequence
from pathlib import Path

import msgspec

from ...schema.basis import Basis
from .. import times
from ..format.names import run_of, tenant_of
from ..graph import archive, receipts
from ..graph.connection import Database
from . import layout
from .copier import Copier
from .folder import Folder, open_private, replacing
from .layout import ArchiveError, KeptReceipt, KeptRequest, LookupCount, Manifest
from .reader import Archive

_RECEIPTS_PER_PAGE = 1_000


async def back_up(database: Database, path: Path, on_progress: Callable[[int, int], None]) -> Manifest:
    """The file appears whole or not at all. Raises `ArchiveError` or `OSError`."""
    facts = await archive.store_facts(database)
    if facts is None:
        raise ArchiveError("The database holds no store to back up.")
    manifest = Manifest(format=layout.FORMAT, schema=facts.schema, model=facts.model)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        folder = Folder(Path(scratch) / "archive")
        await asyncio.to_thread(folder.recover, manifest)
        await Copier(database, folder, manifest).catch_up(on_progress)
        for name, pages in (
            (layout.REQUESTS, _requests(database, manifest)),
            (layout.RECEIPTS, _receipts(database, manifest)),
            (layout.LOOKUPS, _lookups(database, manifest)),
        ):
            with open_private(folder.root / name) as file:
                async for rows in pages:
                    await asyncio.to_thread(file.writelines, map(layout.json_line, rows))
        # Better to hear of a damaged store now than on the day of the restore.
        await asyncio.to_thread(Archive(folder.root).check)
        await asyncio.to_thread(_pack, folder.root, path, Path(scratch) / "packed")
    return manifest


async def _requests(database: Database, manifest: Manifest) -> AsyncGenerator[Sequence[KeptRequest]]:
    for ledger, tip in manifest.heads.items():
        async for page in archive.requests(database, ledger):
            yield [KeptRequest(ledger, *served) for served in page if served.seq <= tip.seq]


async def _lookups(database: Database, manifest: Manifest) -> AsyncGenerator[Sequence[LookupCount]]:
    for ledger in manifest.tenants:
        async for page in archive.lookup_counts(database, ledger, manifest.heads[ledger].seq):
            yield [LookupCount(ledger, *row) for row in page]


async def _receipts(database: Database, manifest: Manifest) -> AsyncGenerator[Sequence[KeptReceipt]]:
    owners = [(tenant_id, "") for tenant_id in manifest.tenants]
    owners += ((tenant_of(ledger), run_of(ledger)) for ledger in manifest.runs)
    for tenant_id, run_id in owners:
        head = manifest.heads[tenant_id].seq
        async for page in receipts.pages(
            database,
            tenant_id,
            run_id,
            since=-times.NEVER,
            before=(times.NEVER, ""),
            pool_id=None,
            agent_id=None,
            memory_ids=None,
            limit=_RECEIPTS_PER_PAGE,
        ):
            yield [row for row in page if msgspec.json.decode(row["basis"], type=Basis).as_of_seq <= head]


def _pack(folder: Path, path: Path, draft: Path) -> None:
    checksums: list[str] = []
    with (
        replacing(path, draft) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as packed,
    ):
        for member in sorted(filter(Path.is_file, folder.rglob("*"))):
            name = member.relative_to(folder).as_posix()
            with member.open("rb") as source:
                checksums.append(f"{hashlib.file_digest(source, 'sha256').hexdigest()}  {name}\n")
            packed.write(member, name)
        packed.writestr(layout.CHECKSUMS, "".join(checksums))
