"""Replacing every stored vector after a change of model. No server may be running meanwhile."""

from collections.abc import Callable

from ..embedding.embedder import Embedder
from ..format.events import MemoryStored, skim_content
from ..graph import ledgers, migrations
from ..graph.connection import Connection, Database


async def reembed(
    connection: Connection, embedder: Embedder, on_progress: Callable[[int, int], None]
) -> None:
    """`on_progress` gets events done and in total. If interrupted, no server starts until this is rerun."""
    database = Database(connection)
    try:
        await database.connect()
        await migrations.migrate(database)
        await migrations.set_model(database, "an unfinished reembed")
        heads = await ledgers.heads(database, await ledgers.ledger_names(database))
        done, total = 0, sum(head.seq for head in heads.values())
        for ledger, head in heads.items():
            async for records in ledgers.records(database, ledger, 0, head.seq):
                texts = {
                    record.header.seq: skim_content(record.content).embedded
                    for record in records
                    if isinstance(record.header.data, MemoryStored) and record.content is not None
                }
                vectors = await embedder.embed_documents(list(texts.values()))
                await ledgers.set_vectors(database, ledger, list(zip(texts, vectors, strict=True)))
                done += len(records)
                on_progress(done, total)
        await migrations.set_model(database, embedder.name)
    finally:
        await database.close()
