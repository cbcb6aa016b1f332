"""A search takes its hits from the cache of content, and is still never stale."""

import asyncio
from dataclasses import replace

import pytest

from finagent_memory.store.graph import ledgers
from finagent_memory.store.ledger.heads import HeadQuestions
from tests.refusals import refusal


@pytest.fixture(scope="module")
async def replica(other_server):
    async with other_server(content_cache_mb=1) as server:
        yield server


@pytest.fixture
def fetches(monkeypatch):
    """The seqs that each fetch from Neo4j asked for."""
    asked, fetch = [], ledgers.fetch

    async def counted(database, wanted, *arguments, **options):
        asked.append([seq for layer in wanted for seq in layer.seqs])
        return await fetch(database, wanted, *arguments, **options)

    monkeypatch.setattr(ledgers, "fetch", counted)
    return asked


def content_at(server, desk):
    return server.store.tenants.cached(desk.tenant_id).main.content


async def test_a_search_fetches_only_what_is_not_cached(desk, fetches):
    small = await desk.alpha.store("Copper rallied")
    assert await desk.alpha.search_ids("copper") == [small["memory_id"]]
    assert fetches == []

    large = await desk.alpha.store("Copper slumped", payload={"prices": "1" * 40_000})
    assert len(await desk.alpha.search("copper")) == 2
    assert fetches == [[large["seq"]]]


async def test_a_cached_hit_equals_a_fetched_one(desk, other_server):
    await desk.alpha.store("Café prices rose 5%", payload={"é": [1.5, None]}, symbols=["KC"], summary="Up")
    basis = (await desk.alpha.call("search_memories", query="prices"))["basis"]
    async with other_server(content_cache_mb=0) as uncached:
        fetched = await replace(desk.alpha, server=uncached).search("prices", basis=basis)
        assert uncached.store.resources.contents.used == 0
    assert len(fetched) == 1
    assert await desk.alpha.search("prices", basis=basis) == fetched


async def test_a_forget_clears_the_cache_of_every_replica(desk, replica):
    far = replace(desk.alpha, server=replica)
    tip = await desk.alpha.store("An insider's tip")
    assert await far.search_ids("tip") == [tip["memory_id"]]
    assert all(content_at(server, desk).get(tip["seq"]) for server in (desk.server, replica))

    await desk.admin.call("forget_memory", memory_id=tip["memory_id"])
    assert await far.search_ids("tip") == []
    assert not any(content_at(server, desk).get(tip["seq"]) for server in (desk.server, replica))


async def test_content_that_is_forgotten_while_it_is_fetched_is_not_kept(desk, monkeypatch):
    tip = await desk.alpha.store("An insider's tip")
    await desk.alpha.search("tip")
    content = content_at(desk.server, desk)
    content.shrink_to(0)
    fetch = ledgers.fetch

    async def overtaken(*arguments, **options):
        monkeypatch.undo()
        found = await fetch(*arguments, **options)
        await desk.admin.call("forget_memory", memory_id=tip["memory_id"])
        return found

    monkeypatch.setattr(ledgers, "fetch", overtaken)
    await desk.alpha.search("tip")
    assert ledgers.fetch is fetch
    assert content.get(tip["seq"]) is None


async def test_a_key_revoked_elsewhere_gets_nothing_from_the_cache(desk, replica):
    far = replace(desk.alpha, server=replica)
    await far.store("Copper rallied")
    assert len(await far.search("copper")) == 1
    await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
    assert (await refusal(far.search("copper"))).status == 401


async def test_a_cached_hit_shows_its_lookups(desk):
    await desk.alpha.store("Copper rallied")
    for count in range(3):
        (hit,) = await desk.alpha.search("copper")
        assert hit["memory"]["lookup_count"] == count
        await desk.server.store.receipts.flush()


async def test_one_tenants_import_does_not_evict_anothers_content(replica):
    quiet, busy = await replica.desk(), await replica.desk()
    kept = await quiet.alpha.store("Copper rallied")
    memories = [{"text": "A row", "payload": [number, "x" * 20_000]} for number in range(80)]
    first, *_, last = (await busy.alpha.call("create_memories", memories=memories))["memories"]

    assert replica.store.resources.contents.used <= 2**20
    assert content_at(replica, busy).get(first["seq"]) is None
    assert content_at(replica, busy).get(last["seq"])
    assert content_at(replica, quiet).get(kept["seq"])


async def test_those_who_ask_during_a_question_share_the_next_one(desk, monkeypatch):
    heads, answered, may_return, sent = ledgers.heads, asyncio.Event(), asyncio.Event(), []
    database, name = desk.server.store.database, "only-asked-here"

    async def held(database, names):
        found = await heads(database, names)
        if name in names:
            sent.append(names)
            answered.set()
            await may_return.wait()
        return found

    monkeypatch.setattr(ledgers, "heads", held)
    monkeypatch.setattr("finagent_memory.store.ledger.heads._PATIENCE_SECONDS", 300)
    questions = HeadQuestions(database)
    early = questions.ask([name, desk.tenant_id])
    await answered.wait()
    stored = await desk.alpha.store("Written after the first answer")
    late = [questions.ask([name, desk.tenant_id]) for _ in range(5)]
    late.pop().cancel()
    may_return.set()

    assert (await early)[desk.tenant_id].seq < stored["seq"]
    assert {answer[desk.tenant_id].seq for answer in await asyncio.gather(*late)} == {stored["seq"]}
    assert len(sent) == 2


async def test_a_stalled_question_holds_up_only_those_who_asked_it(desk, monkeypatch):
    heads, stalled, may_return = ledgers.heads, asyncio.Event(), asyncio.Event()

    async def stalling(database, names):
        if "stalls" in names:
            stalled.set()
            await may_return.wait()
        return await heads(database, names)

    monkeypatch.setattr(ledgers, "heads", stalling)
    questions = HeadQuestions(desk.server.store.database)
    early = questions.ask(["stalls"])
    await stalled.wait()

    assert (await asyncio.wait_for(questions.ask([desk.tenant_id]), 20))[desk.tenant_id].seq > 0
    assert not early.done()
    may_return.set()
    assert (await early)["stalls"].seq == 0
