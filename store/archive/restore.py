"""Restoring an archive by appending its events again, which also rebuilds their nodes and edges."""

from collections.abc import Callable, Iterable, Iterator

import msgspec

from ..format import chain
from ..format.events import Record
from ..graph import archive as graph
from ..graph import migrations, receipt_erasure
from ..graph.append import append, record_length
from ..graph.connection import Database
from ..graph.head import open_ledger
from ..graph.paging import batches
from . import layout
from .layout import ArchiveError, LookupLine, ReceiptLine, RequestLine
from .reader import Archive

_BATCH_ROWS = 1_000
_BATCH_BYTES = 8_000_000


async def restore(database: Database, archive: Archive, on_progress: Callable[[int, int], None]) -> None:
    """Fill an empty store from a checked archive. If interrupted, no server starts until it has run again."""
    if not await graph.can_restore_into(database):
        raise ArchiveError(
            "The database already holds a store, and a restore never writes over one."
            " Set MEMORY_DATA_DIR to a new folder, or NEO4J_URI to an empty database."
        )
    await migrations.migrate(database)
    await graph.begin_restore(database)

    manifest, done = archive.manifest, 0
    for tenant_id in manifest.tenants:
        await open_ledger(database, tenant_id)
    # A tenant's main ledger goes last, because its `Forgotten` events change the other ledgers' nodes.
    for ledger in sorted(manifest.heads, reverse=True):
        head = chain.genesis(ledger)
        kept = _without_erased(archive.records(ledger), archive.erased.get(ledger, set()))
        for records in batches(kept, record_length, _BATCH_ROWS, _BATCH_BYTES):
            if not await append(database, ledger, head, records):
                raise ArchiveError("Something else is writing to the database. Stop it, and restore again.")
            for record in records:
                head = head.after(record)
            done += len(records)
            on_progress(done, manifest.events)

    # Each restored forget began a search of the receipts. Those in the archive have lost their queries
    # already, so the searches are finished now, while there is nothing to search.
    for tenant_id in await receipt_erasure.unfinished_tenants(database):
        await receipt_erasure.finish(database, tenant_id)
    for write, rows in (
        (graph.add_requests, archive.rows(layout.REQUESTS, RequestLine)),
        (graph.add_receipts, archive.rows(layout.RECEIPTS, ReceiptLine)),
        (graph.set_lookup_counts, archive.rows(layout.LOOKUPS, LookupLine)),
    ):
        for batch in batches(rows, lambda row: len(layout.json_line(row)), _BATCH_ROWS, _BATCH_BYTES):
            await write(database, msgspec.to_builtins(batch))
    await migrations.set_model(database, manifest.model)
    await graph.finish_restore(database)


def _without_erased(records: Iterable[Record], erased: set[int]) -> Iterator[Record]:
    for record in records:
        # Never write forgotten content. Appending the `Forgotten` event sets `erased_by` again.
        if record.header.seq in erased:
            record.content = record.salt = record.vector = None
        record.erased_by = None
        yield record
