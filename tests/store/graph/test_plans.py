"""A read of a few things touches a few index entries, whichever plan Neo4j chooses."""

from collections import namedtuple

import pytest

from finagent_memory.store.format.names import SPACE_SHELF
from finagent_memory.store.graph import connection, ledgers, receipt_erasure, receipts
from finagent_memory.store.graph.connection import PLANNED_ONCE
from finagent_memory.store.times import NEVER

STORED = 600
FEW = 250  # More than the largest of these pages.

Filled = namedtuple("Filled", "database tenant_id shelf last")


@pytest.fixture(scope="module")
async def filled(server):
    desk, database = await server.desk(), server.store.database
    memories = [{"text": "Tick", "payload": number, "visibility": "tenant"} for number in range(STORED)]
    last = (await desk.alpha.call("create_memories", memories=memories))["memories"][-1]["seq"]
    shown = {"tenant_id": desk.tenant_id, "run_id": "run", "after_seq": 1}
    await receipts.write(database, [shown | {"shown_at": n, "receipt_id": "a"} for n in range(STORED)], [])
    return Filled(database, desk.tenant_id, SPACE_SHELF + "tenant", last)


@pytest.fixture(params=["in one map", "apart"])
def most_rows(filled, monkeypatch, request):
    """Gives the most rows that any step of a read's plan handled. Parameters can change the plan."""

    def rows_of(plan):
        return max([plan["rows"], *map(rows_of, plan.get("children", ()))])

    async def measure(read):
        statements = []

        def recorded(statement, parameters, as_sent=connection._as_sent):
            if filled.tenant_id in str(parameters):
                sent = as_sent(statement, parameters)
                statements.append(sent if request.param == "in one map" else (statement, parameters))
            return as_sent(statement, parameters)

        with monkeypatch.context() as patch:
            patch.setattr(connection, "_as_sent", recorded)
            assert await read
        statement, parameters = statements[0]
        async with filled.database._session() as session:
            result = await session.run("PROFILE " + statement.removeprefix(PLANNED_ONCE), parameters)
            return rows_of((await result.consume()).profile)

    return measure


async def test_a_fetch_seeks_each_event_and_keeps_to_the_cut(filled, most_rows):
    database, tenant_id, shelf, last = filled

    async def fetched(seqs):
        wanted = [ledgers.Wanted(tenant_id, last - 1, [shelf], seqs)]
        events, _ = await ledgers.fetch(database, wanted, NEVER, [], vectors=False)
        return [event.header.seq for event in events]

    assert await fetched([last - 1, last]) == [last - 1]
    assert await most_rows(fetched([last - 2, last - 1])) == 2
    assert FEW < await most_rows(fetched(list(range(last)))) < 2 * STORED


async def test_a_page_of_receipts_reads_no_further_than_its_end(filled, most_rows):
    place = filled.database, filled.tenant_id, "run"

    assert await most_rows(anext(receipts.pages(*place, limit=10))) < FEW
    assert await most_rows(anext(receipts.brief_pages(*place, until=NEVER))) < FEW
    assert await most_rows(anext(receipts.pages(*place, limit=STORED))) == STORED


async def test_a_page_of_a_shelf_reads_no_further_than_its_end(filled, most_rows, monkeypatch):
    database, tenant_id, shelf, last = filled
    monkeypatch.setattr(ledgers, "_SHELF_EVENTS_PER_PAGE", 10)

    assert await most_rows(ledgers._shelf_page(database, tenant_id, shelf, 0, last)) < FEW


async def test_a_page_of_the_search_for_receipts_to_erase_reads_no_further(filled, most_rows, monkeypatch):
    database, tenant_id, *_ = filled
    monkeypatch.setattr(receipt_erasure, "_SEARCHED_AT_ONCE", 100)

    async def search():
        await receipt_erasure._erase_in_run(database, tenant_id, "run", [])
        return True

    assert await most_rows(search()) == 100
    assert await most_rows(database.read(receipt_erasure._NEXT_RUN, {"tenant": tenant_id, "run": ""})) == 1
