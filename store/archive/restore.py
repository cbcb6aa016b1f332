"""Restoring is a replay: the statement that first stored each event derives its nodes and edges again."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec

from ..format import chain
from ..format.events import Record
from ..graph import archive as graph
from ..graph import migrations
from ..graph.append import append
from ..graph.connection import Database
from ..graph.head import open_ledger
from . import layout
from .layout import ArchiveError, KeptReceipt, KeptRequest, LookupCount
from .reader import Archive

T = TypeVar("T")

_BATCH_ROWS = 1_000
_BATCH_BYTES = 8_000_000


async def restore(database: Database, archive: Archive, on_progress: Callable[[int, int], None]) -> None:
    """Fill an empty store from a checked archive. If interrupted, no server starts until it has run again."""
    if not await graph.is_free(database):
        raise ArchiveError(
            "The database already holds a store, and a restore never writes over one."
            " Set MEMORY_DATA_DIR to a new folder, or NEO4J_URI to an empty database."
        )
    await migrations.migrate(database)
    await graph.begin_restore(database)

    manifest, done = archive.manifest, 0
    for tenant_id in manifest.tenants:
        await open_ledger(database, tenant_id)
    # A tenant's own ledger goes last, because its events erase in the others.
    for ledger in sorted(manifest.heads, reverse=True):
        head = chain.genesis(ledger)
        kept = _without_erased(archive.records(ledger), archive.erased.get(ledger, set()))
        for records in _batches(kept, lambda record: len(record.sealed) + len(record.content or "")):
            if not await append(database, ledger, head, records):
                raise ArchiveError("Something else is writing to the database. Stop it, and restore again.")
            for record in records:
                head = head.after(record)
            done += len(records)
            on_progress(done, manifest.events)

    for write, rows in (
        (graph.add_requests, archive.rows(layout.REQUESTS, KeptRequest)),
        (graph.add_receipts, archive.rows(layout.RECEIPTS, KeptReceipt)),
        (graph.set_lookup_counts, archive.rows(layout.LOOKUPS, LookupCount)),
    ):
        for batch in _batches(rows, lambda row: len(layout.json_line(row))):
            await write(database, msgspec.to_builtins(batch))
    await graph.finish_restore(database, manifest.model)


def _without_erased(records: Iterable[Record], erased: set[int]) -> Iterator[Record]:
    for record in records:
        # Forgotten content is never written. The event that forgot it marks its node, as it did before.
        if record.header.seq in erased:
            record.content = record.salt = record.vector = None
        record.erased_by = None
        yield record


def _batches(rows: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += size_of(row)
        if len(batch) == _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
