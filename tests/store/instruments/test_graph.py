"""Instruments and links in Neo4j, as a user's own Cypher sees them."""

import asyncio

import pytest

from finagent_memory.store import times
from finagent_memory.store.engine import instrument_graph
from finagent_memory.store.graph.instruments import Lease, LeaseLost, Progress, tenants_behind
from tests.store.instruments.master import load, publish, version

EDGES = """MATCH (m:Memory)-[:ABOUT]->(i:Instrument {tenant_id: $tenant})
    WITH m, i ORDER BY m.content_text, i.symbol RETURN collect([m.content_text, i.symbol])"""


async def edges(desk):
    return (await desk.server.store.database.read(EDGES, {"tenant": desk.tenant_id}))[0]


async def updated_edges(desk, graph=None):
    async with asyncio.timeout(30):
        while not await (graph or desk.server.store.instrument_graph).update(desk.tenant_id):
            await asyncio.sleep(0.05)  # Another server on this database has the lease.
    return await edges(desk)


async def test_edges_follow_the_master_the_memories_and_the_mends(desk):
    memory = await publish(desk, "Facebook sues Novartis", "2014-01-01")
    await load(desk, [version("meta", "FB", "Facebook"), version("nvidia", "NVDA", "Novartis")])
    assert await updated_edges(desk) == [[memory["text"], "FB"], [memory["text"], "NVDA"]]

    await load(desk, [version("meta", "META", "Meta"), version("nvidia", "NVDA", "Nvidia", correction=True)])
    await desk.alpha.store("Buy $NVDA")
    assert await updated_edges(desk) == [["Buy $NVDA", "NVDA"], [memory["text"], "META"]]

    await desk.admin.call(
        "mend_link", memory_id=memory["memory_id"], action="remove", instrument_id="FB", reason="No"
    )
    assert await updated_edges(desk) == [["Buy $NVDA", "NVDA"]]


async def test_what_is_not_yet_known_joins_the_graph_when_it_is(desk, monkeypatch):
    await load(
        desk, [version("meta", "FB", "Facebook"), version("meta", "META", "Meta", valid_from="2200-01-01")]
    )
    await publish(desk, "Facebook today")
    await publish(desk, "Facebook tomorrow", "2200-01-01")
    assert await updated_edges(desk) == [["Facebook today", "FB"]]

    class Later:
        now = staticmethod(lambda: times.now() + 300 * 365 * times.DAY)

    monkeypatch.setattr(instrument_graph, "times", Later)
    assert await updated_edges(desk) == [["Facebook today", "META"], ["Facebook tomorrow", "META"]]


async def test_a_forgotten_memory_loses_its_edges_at_once_and_for_good(desk):
    await load(desk)
    memory = await desk.alpha.store("Buy $NVDA")
    assert await updated_edges(desk) == [["Buy $NVDA", "NVDA"]]

    await desk.admin.call("forget_memory", memory_id=memory["memory_id"])
    assert await edges(desk) == []

    await updated_edges(desk)
    late = Lease(desk.server.store.database, desk.tenant_id, "a pass that began before the forget")
    progress = await late.claim()
    await late.set_edges({memory["memory_id"]: ["nvidia"]})
    await late.release(progress)
    assert await edges(desk) == []


async def test_one_replica_works_at_a_time_and_another_takes_up_what_is_left(desk):
    store = desk.server.store
    slow = Lease(store.database, desk.tenant_id, "another replica")
    progress = await slow.claim()
    await load(desk)
    await desk.alpha.store("Buy $NVDA")
    restarted = instrument_graph.InstrumentGraph(store.resources)

    assert not await restarted.update(desk.tenant_id)
    assert desk.tenant_id in await tenants_behind(store.database, times.now())
    await slow.release(progress)
    assert await updated_edges(desk, restarted) == [["Buy $NVDA", "NVDA"]]
    assert desk.tenant_id not in await tenants_behind(store.database, times.now())
    with pytest.raises(LeaseLost):
        await slow.set_edges({})


async def test_a_users_own_edge_to_an_instrument_of_their_own_is_left_alone(desk):
    await load(desk)
    memory = await desk.alpha.store("Buy $NVDA")
    await desk.server.store.database.run(
        """MATCH (m:Memory {memory_id: $id})
        CREATE (m)-[:ABOUT]->(:Instrument {tenant_id: $tenant, symbol: 'OWN'})""",
        {"id": memory["memory_id"], "tenant": desk.tenant_id},
    )
    assert await updated_edges(desk) == [["Buy $NVDA", "NVDA"], ["Buy $NVDA", "OWN"]]

    await desk.admin.call(
        "mend_link", memory_id=memory["memory_id"], action="remove", instrument_id="NVDA", reason="No"
    )
    assert await updated_edges(desk) == [["Buy $NVDA", "OWN"]]


async def test_a_memory_whose_edges_are_right_is_not_locked(desk):
    await load(desk)
    memory = await desk.alpha.store("Buy $NVDA")
    await updated_edges(desk)

    async with desk.server.store.database.transaction() as commit:
        await commit.run(
            "MATCH (m:Memory {memory_id: $id}) SET m.seq = m.seq + 0", {"id": memory["memory_id"]}
        )
        await load(desk, [version("nvidia", "NVDA", "Nvidia Corp", sector="chips")])
        assert await updated_edges(desk) == [["Buy $NVDA", "NVDA"]]


async def test_a_pass_can_be_cancelled_although_its_lease_cannot_be_released(desk, monkeypatch):
    graph, working = instrument_graph.InstrumentGraph(desk.server.store.resources), asyncio.Event()

    async def endless_pass(lease, *_):
        await lease.release(Progress(0, 0, times.NEVER))  # As if another replica had taken it over.
        working.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(graph, "_pass", endless_pass)
    task = asyncio.create_task(graph.update(desk.tenant_id))
    await working.wait()
    task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.slow
async def test_the_server_keeps_the_graph_up_by_itself(desk):
    await load(desk)
    await desk.alpha.store("Buy $NVDA")

    async with asyncio.timeout(60):
        while not await edges(desk):
            await asyncio.sleep(0.1)
    assert await edges(desk) == [["Buy $NVDA", "NVDA"]]
