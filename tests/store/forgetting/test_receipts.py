"""Receipts that showed a forgotten memory lose their query, however many receipts there are."""

import asyncio
from types import SimpleNamespace

import pytest

from finagent_memory.store import store
from finagent_memory.store.concurrency import started
from finagent_memory.store.graph import paging, receipt_erasure
from tests.store.forgetting.calls import id_of

STORED_QUERIES = "MATCH (r:MemoryReceipt {tenant_id: $tenant}) WHERE r.request IS NOT NULL RETURN r.request"


@pytest.fixture
async def tip(desk):
    """The id of a memory. A search for "tip" finds only that, and one for "tin" only another."""
    known = {"visibility": "tenant", "known_at": "2020-01-01"}
    await desk.ingester.store("Tin is tight", symbols=["tin"], **known)
    return await id_of(desk.ingester.store("A tip from an insider", symbols=["tip"], **known))


@pytest.fixture
async def stored_queries(desk, graph):
    async def read():
        await desk.server.store.receipts.flush()
        rows = await graph(STORED_QUERIES, tenant=desk.tenant_id)
        return sorted("tip" if '"tip"' in request else "tin" for (request,) in rows)

    return read


async def search_for_both(agent):
    for symbol in ("tip", "tin"):
        await agent.search(symbol, symbols=[symbol])


@pytest.mark.parametrize("page_chars", [1, paging.PAGE_CHARS], ids=["one erased at once", "many"])
async def test_every_page_of_every_run_is_searched(desk, tip, stored_queries, monkeypatch, page_chars):
    agents = [desk.alpha]
    for _ in range(2):  # On a clock that stands still, a run's receipts all have one time.
        run = await desk.admin.call("create_run", name="trial", clock="2021-01-01")
        agents.append(await desk.key("alpha", "alpha", run_id=run["run_id"]))
    for agent in agents * 4:
        await search_for_both(agent)
    assert await stored_queries() == ["tin"] * 12 + ["tip"] * 12
    monkeypatch.setattr(receipt_erasure, "_SEARCHED_AT_ONCE", 3)
    monkeypatch.setattr(paging, "PAGE_CHARS", page_chars)

    await desk.admin.call("forget_memory", memory_id=tip, reason="Inside information")

    assert await stored_queries() == ["tin"] * 12
    assert desk.tenant_id not in await receipt_erasure.unfinished_tenants(desk.server.store.database)


async def test_during_the_search_writes_go_on_and_no_read_has_the_query(desk, tip, monkeypatch):
    searching, released, finish = asyncio.Event(), asyncio.Event(), receipt_erasure.finish

    async def held(database, tenant_id):
        if tenant_id == desk.tenant_id:
            searching.set()
            await released.wait()
        await finish(database, tenant_id)

    await search_for_both(desk.alpha)
    monkeypatch.setattr(receipt_erasure, "finish", held)
    forgetting = asyncio.create_task(desk.admin.call("forget_memory", memory_id=tip, reason="Asked to"))
    try:
        await searching.wait()
        await desk.alpha.store("Written meanwhile")
        listed = (await desk.admin.call("list_receipts"))["receipts"]
        assert not forgetting.done()
    finally:
        released.set()

    assert [receipt["request"] and receipt["request"]["query"] for receipt in listed] == ["tin", None]
    assert (await forgetting)["forgotten"] == [tip]


@pytest.mark.slow  # A server in a parallel test would finish the search too early.
async def test_a_server_that_starts_finishes_an_interrupted_search(
    desk, other_server, tip, stored_queries, monkeypatch
):
    async def never(*arguments):
        pass

    async def reported(database, tenant_id, finish=receipt_erasure.finish):
        await finish(database, tenant_id)
        if tenant_id == desk.tenant_id:
            finished.set()

    finished = asyncio.Event()
    await search_for_both(desk.alpha)
    monkeypatch.setattr(receipt_erasure, "finish", never)
    await desk.admin.call("forget_memory", memory_id=tip, reason="Asked to")
    assert await stored_queries() == ["tin", "tip"]

    monkeypatch.setattr(receipt_erasure, "finish", reported)
    async with other_server():
        await finished.wait()

    assert await stored_queries() == ["tin"]


async def test_a_search_that_another_replica_finishes_while_it_is_read_is_left_out():
    async def read_bulk(statement, parameters):
        return [[["half read", None], [None, None]]]

    # It has no other method, so any further statement would raise.
    assert await receipt_erasure.finish(SimpleNamespace(read_bulk=read_bulk), "tenant") is None


async def test_no_failure_keeps_the_sweep_from_another_tenant_or_its_next_pass(monkeypatch):
    finished = asyncio.Queue()

    async def fail(*arguments):
        raise RuntimeError("Unforeseen")

    async def tenants(database):
        return ["broken", "sound"]

    async def finish_erasures(tenant_id):
        await (fail if tenant_id == "broken" else finished.put)(tenant_id)

    monkeypatch.setattr(store, "erasure", SimpleNamespace(finish=fail))
    monkeypatch.setattr(store, "receipt_erasure", SimpleNamespace(unfinished_tenants=tenants))
    monkeypatch.setattr(store, "_ERASURE_SWEEP_SECONDS", 0)
    database = SimpleNamespace(require_room=lambda size, urgent: None)
    sweep = store._finish_erasures(database, SimpleNamespace(finish_erasures=finish_erasures))

    async with started(sweep):
        assert [await finished.get(), await finished.get()] == ["sound", "sound"]
