"""Making a backup: a ZIP file of the ledgers, idempotency records, receipts and lookup counts."""

import asyncio
import hashlib
import tempfile
import zipfile
from collections.abc import AsyncGenerator, Callable, Sequence
from pathlib import Path

import msgspec

from ...schema.basis import Basis
from ..format.names import run_of, tenant_of
from ..graph import archive, receipts
from ..graph.connection import Database
from . import layout
from .copier import Copier
from .folder import ArchiveFolder, open_private, replacing
from .layout import ArchiveError, LookupLine, Manifest, ReceiptLine, RequestLine
from .reader import Archive

_RECEIPTS_PER_PAGE = 1_000


async def back_up(database: Database, path: Path, on_progress: Callable[[int, int], None]) -> Manifest:
    """The file appears whole or not at all. Raises `ArchiveError` or `OSError`."""
    info = await archive.store_info(database)
    if info is None:
        raise ArchiveError("The database holds no store to back up.")
    manifest = Manifest(format=layout.FORMAT, schema=info.schema, model=info.model)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        folder = ArchiveFolder(Path(scratch) / "archive")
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
        # Check now, so that a damaged store is reported before anyone needs the backup.
        await asyncio.to_thread(Archive(folder.root).check)
        await asyncio.to_thread(_pack, folder.root, path, Path(scratch) / "packed")
    return manifest


async def _requests(database: Database, manifest: Manifest) -> AsyncGenerator[Sequence[RequestLine]]:
    for ledger, head in manifest.heads.items():
        async for page in archive.requests(database, ledger):
            yield [RequestLine(ledger, *record) for record in page if record.seq <= head.seq]


async def _lookups(database: Database, manifest: Manifest) -> AsyncGenerator[Sequence[LookupLine]]:
    for ledger in manifest.tenants:
        async for page in archive.lookup_counts(database, ledger, manifest.heads[ledger].seq):
            yield [LookupLine(ledger, *row) for row in page]


async def _receipts(database: Database, manifest: Manifest) -> AsyncGenerator[Sequence[ReceiptLine]]:
    owners = [(tenant_id, "") for tenant_id in manifest.tenants]
    owners += ((tenant_of(ledger), run_of(ledger)) for ledger in manifest.runs)
    for tenant_id, run_id in owners:
        head = manifest.heads[tenant_id].seq
        async for page in receipts.pages(database, tenant_id, run_id, limit=_RECEIPTS_PER_PAGE):
            yield [row for row in page if msgspec.json.decode(row["basis"], type=Basis).as_of_seq <= head]


def _pack(folder: Path, path: Path, temporary: Path) -> None:
    checksums: list[str] = []
    with (
        replacing(path, temporary) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as packed,
    ):
        for member in sorted(filter(Path.is_file, folder.rglob("*"))):
            name = member.relative_to(folder).as_posix()
            with member.open("rb") as source:
                checksums.append(f"{hashlib.file_digest(source, 'sha256').hexdigest()}  {name}\n")
            packed.write(member, name)
        packed.writestr(layout.CHECKSUMS, "".join(checksums))
