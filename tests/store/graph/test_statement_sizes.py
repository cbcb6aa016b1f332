"""No statement carries or removes much more than a page, here made small, whatever the store holds."""

import base64
import random

import pytest

from finagent_memory.schema import limits
from finagent_memory.store.archive.backup import back_up
from finagent_memory.store.archive.reader import open_archive
from finagent_memory.store.archive.restore import restore
from finagent_memory.store.format import chain
from finagent_memory.store.format.names import run_ledger
from finagent_memory.store.graph import append, erasure, ledgers, paging, receipt_erasure
from finagent_memory.store.graph.connection import Database, Transaction
from tests.store.archive.history import whole_graph

PAGE = 20_000
ITEM = 9_000
COUNT = 16
LARGEST = 3 * PAGE  # A page ends with the row that fills it, and rows repeat some of their content.


def length(value):
    if isinstance(value, dict):
        return length(list(value.values()))
    if isinstance(value, list | tuple):
        return sum(map(length, value))
    return len(value) if isinstance(value, str | bytes) else 0


@pytest.fixture
def statements(monkeypatch):
    """The length of each statement's parameters and of its result."""
    monkeypatch.setattr(paging, "PAGE_CHARS", PAGE)
    monkeypatch.setattr(append, "_STATEMENT_CHARS", PAGE)
    lengths = []

    def measured(run):
        async def run_and_measure(self, statement, parameters, *arguments, **options):
            row = await run(self, statement, parameters, *arguments, **options)
            lengths.extend((length(parameters), length(row)))
            return row

        return run_and_measure

    monkeypatch.setattr(Database, "_run_once", measured(Database._run_once))
    monkeypatch.setattr(Transaction, "run", measured(Transaction.run))
    return lengths


async def store_large(actor, **fields):
    memories = [{"text": f"Tick {n}", "payload": f"{n} " + "x" * ITEM, **fields} for n in range(COUNT)]
    return (await actor.call("create_memories", memories=memories))["memories"]


async def test_large_events_are_written_loaded_fetched_and_verified_in_pages(desk, statements):
    await desk.alpha.store("A small one comes first")
    stored = await store_large(desk.alpha)
    for version in range(COUNT):
        await desk.alpha.call("put_file", path="big.bin", body=random.Random(version).randbytes(ITEM))
    (await desk.server.store.tenants.get(desk.tenant_id)).drop()

    listed = (await desk.alpha.call("list_memories", order="oldest"))["memories"]
    verified = await desk.admin.call("verify_ledger")

    assert [memory["payload"] for memory in listed[1:]] == [memory["payload"] for memory in stored]
    assert verified["ok"] and verified["events_checked"] > 2 * COUNT
    assert PAGE < max(statements) < LARGEST


async def test_a_shelf_comes_whole_and_in_order(desk, statements):
    stored = await store_large(desk.alpha)
    database, last = desk.server.store.database, stored[-2]["seq"]
    (shelf,) = await ledgers.shelf_names(database, desk.tenant_id, "space:")

    pages = [page async for page in ledgers.shelf_pages(database, desk.tenant_id, shelf, last)]

    assert [event.header.seq for page in pages for event in page] == [m["seq"] for m in stored[:-1]]
    assert len(pages) > 1 and max(statements) < LARGEST


@pytest.mark.usefixtures("statements")
async def test_a_commit_of_several_statements_is_all_or_nothing(desk, monkeypatch):
    run, parts = Transaction.run, []

    async def fail_on_the_third(self, statement, parameters, **options):
        parts.append(statement)
        if len(parts) == 3:
            raise KeyError
        return await run(self, statement, parameters, **options)

    before = await desk.admin.call("verify_ledger")
    monkeypatch.setattr(Transaction, "run", fail_on_the_third)
    with pytest.raises(Exception, match="500"):
        await store_large(desk.alpha)

    assert await desk.admin.call("verify_ledger") == before
    assert len(await store_large(desk.alpha)) == len(await desk.alpha.texts()) == COUNT


async def test_backup_and_restore_go_in_pages(own_server, own_database, statements, tmp_path, monkeypatch):
    monkeypatch.setattr("finagent_memory.store.archive.restore._BATCH_BYTES", PAGE)
    monkeypatch.setattr("finagent_memory.store.engine.receipts._BATCH_BYTES", PAGE)
    files = [random.Random(version).randbytes(ITEM) for version in range(COUNT)]
    async with own_server() as server:
        desk = await server.desk()
        await store_large(desk.alpha)
        for body in files:
            await desk.alpha.call("put_file", path="big.bin", body=body)
            await desk.alpha.search("Tick " + base64.b32encode(body[:5_000]).decode(), limit=COUNT)
    graph = await whole_graph(own_database)
    statements.clear()

    await back_up(own_database, tmp_path / "desk.zip", lambda done, total: None)
    await own_database.run("MATCH (n) DETACH DELETE n", {})
    with open_archive(tmp_path / "desk.zip") as archive:
        await restore(own_database, archive, lambda done, total: None)

    assert PAGE < max(statements) < LARGEST
    assert await whole_graph(own_database) == graph


async def pages_of(actor, operation, items, **options):
    pages, cursor = [], None
    while cursor or not pages:
        page = await actor.call(operation, cursor=cursor, **options)
        pages.append(page[items])
        cursor = page["next_cursor"]
    return pages


@pytest.mark.parametrize("order", ["oldest", "newest"])
@pytest.mark.parametrize("bounded", [(limits, "PAGE_BYTES"), (paging, "PAGE_CHARS")], ids=["reply", "read"])
async def test_the_audit_log_is_the_same_in_small_pages(desk, monkeypatch, order, bounded):
    (whole,) = await pages_of(desk.admin, "list_events", "events", order=order)
    monkeypatch.setattr(*bounded, 1_000)

    pages = await pages_of(desk.admin, "list_events", "events", order=order)

    assert [event for page in pages for event in page] == whole
    assert (len(pages) > 1) == (bounded[0] is limits)


async def test_pages_of_receipts_end_at_their_size(desk, statements, monkeypatch):
    queries = [f"{number} " + "q" * ITEM for number in range(8)]
    for query in queries:
        await desk.alpha.search(query)
    monkeypatch.setattr(limits, "PAGE_BYTES", 2 * PAGE)

    pages = await pages_of(desk.admin, "list_receipts", "receipts")

    assert [receipt["request"]["query"] for page in pages for receipt in page] == queries[::-1]
    assert list(map(len, pages)) == [5, 3]


@pytest.mark.parametrize("known_at", [None, "2020-06-01"], ids=["as written", "as time passes"])
async def test_batches_of_the_feed_end_at_their_size(desk, monkeypatch, known_at):
    run = await desk.coordinator.call("create_run", name="trial", clock="2020-01-01")
    agent = await desk.key("alpha", "alpha", run_id=run["run_id"])
    after = (await agent.call("watch"))["resume_after"]
    stored = await store_large(agent, known_at=known_at)
    await desk.coordinator.call("move_clock", run_id=run["run_id"], to="2021-01-01")
    monkeypatch.setattr(limits, "PAGE_BYTES", PAGE)

    batches = []
    while (batch := await agent.call("watch", after=after, type=["memory.stored"]))["events"]:
        batches.append([event["memory_id"] for event in batch["events"]])
        after = batch["resume_after"]

    assert [sent for batch in batches for sent in batch] == [memory["memory_id"] for memory in stored]
    assert max(map(len, batches)) == 2


@pytest.mark.usefixtures("statements")
# An interrupted erasure needs Neo4j to itself: a server in a parallel test would finish it too early.
@pytest.mark.parametrize("is_cut_short", [False, pytest.param(True, marks=pytest.mark.slow)])
async def test_a_large_forget_holds_from_its_commit_and_leaves_nothing(
    desk, graph, monkeypatch, is_cut_short
):
    async def held():
        ((contents, requests),) = await graph(
            """RETURN COUNT { (e:Memory {ledger: $tenant}) WHERE e.content IS NOT NULL },
                COUNT { (r:MemoryReceipt {tenant_id: $tenant}) WHERE r.request IS NOT NULL }""",
            tenant=desk.tenant_id,
        )
        return contents, requests

    async def never(*arguments):
        pass

    store, finish, finish_receipts = desk.server.store, erasure.finish, receipt_erasure.finish
    await store_large(desk.alpha, symbols=["ACME"])
    for number in range(5):
        await desk.alpha.search(f"Tick {number} " + "q" * ITEM)
    if is_cut_short:
        monkeypatch.setattr(erasure, "finish", never)
        monkeypatch.setattr(receipt_erasure, "finish", never)

    await desk.admin.call("forget_memories", symbols=["ACME"], reason="Asked to")

    assert all(await held()) if is_cut_short else await held() == (0, 0)
    (await store.tenants.get(desk.tenant_id)).drop()
    assert await desk.alpha.texts() == []
    assert {r["request"] for r in (await desk.admin.call("list_receipts"))["receipts"]} == {None}
    verified = await desk.admin.call("verify_ledger")
    copied = [page async for page in ledgers.records(store.database, desk.tenant_id, 0, verified["seq"])]
    assert verified["ok"]
    assert sum(record.erased_by is not None for page in copied for record in page) == COUNT
    assert "Tick" not in str(copied)

    await finish(store.database)
    await finish_receipts(store.database, desk.tenant_id)
    assert await held() == (0, 0)
    assert await desk.admin.call("verify_ledger") == verified


async def test_a_run_is_discarded_in_pages_with_its_waiting_receipts(desk, graph, statements, monkeypatch):
    run = await desk.coordinator.call("create_run", name="trial", clock="2020-01-01")
    agent, log = await desk.key("alpha", "alpha", run_id=run["run_id"]), desk.server.store.receipts
    await store_large(agent)
    deleted, execute = [], Database.run

    async def counting(self, statement, parameters, **options):
        row = await execute(self, statement, parameters, **options)
        deleted.extend(row if "MATCH (n:LedgerEvent)" in statement else ())
        return row

    async def not_yet():
        """As on another replica, which the deletion does not wait for."""

    with monkeypatch.context() as patch:
        patch.setattr(Database, "run", counting)
        patch.setattr(log, "flush", not_yet)
        await agent.search("Tick")
        await desk.coordinator.call("delete_run", run_id=run["run_id"])
        assert log.waiting
    await log.flush()

    assert sum(deleted) == COUNT and max(deleted) <= 3
    ledger = run_ledger(desk.tenant_id, run["run_id"])
    left = (
        "MATCH (n:LedgerEvent|LedgerHead|MemoryReceipt) WHERE $name IN [n.ledger, n.run_id] RETURN count(n)"
    )
    assert await graph(left, name=ledger) == await graph(left, name=run["run_id"]) == [[0]]


async def test_a_first_write_that_comes_after_its_run_was_deleted_leaves_no_head(desk):
    database, ledger = desk.server.store.database, run_ledger(desk.tenant_id, "deleted")
    head = (await ledgers.heads(database, [desk.tenant_id]))[desk.tenant_id]

    for governed_at, names in ((head.governed_at - 1, []), (head.governed_at, [ledger])):
        written = await append.append(database, ledger, chain.genesis(ledger), [], governed_at=governed_at)
        assert (written, await ledgers.ledger_names(database, ledger)) == (bool(names), names)
    await ledgers.discard(database, ledger)
