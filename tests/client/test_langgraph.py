import asyncio
from datetime import UTC, datetime, timedelta
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from finagent_memory.client import MemoryClient
from finagent_memory.client.langgraph import MemoryStore
from finagent_memory.schema.errors import InvalidInput

ITEMS = [
    (
        ("users", "ann"),
        "risk",
        {"note": "Avoids leverage and margin loans", "score": 2, "tags": {"tier": "a"}},
    ),
    (("users", "ann", "trades"), "1", {"note": "Bought crude oil futures", "score": 5}),
    (("users", "anna"), "risk", {"note": "Likes chip makers", "score": 9, "tags": {"tier": "b"}}),
    (("users/ann", "#%2F"), "a/b#c", {"score": 0}),
    (("desk", "trades"), "", {"score": 1, "list": [1, None, "é"]}),
]


@pytest.fixture
def store_of(server):
    with MemoryClient(server.url) as client:
        yield lambda actor, **options: MemoryStore(client.with_key(actor.secret), **options)


def plain(items):
    return sorted(
        ((item.namespace, item.key, item.value) for item in items if item), key=lambda item: item[:2]
    )


async def test_it_answers_as_langgraphs_own_store_does(desk, store_of):
    def answers(store):
        store.batch([PutOp(*item) for item in ITEMS])
        store.put(("users", "anna"), "gone", {"score": 3})
        store.delete(("users", "anna"), "gone")
        store.delete(("users", "anna"), "never there")
        filters = [
            {"score": 5},
            {"score": {"$gt": 1, "$lte": 5}},
            {"score": {"$ne": 2}},
            {"tags": {"tier": "b"}},
        ]
        listings = [
            {},
            {"prefix": ("users", "*")},
            {"suffix": ("trades",)},
            {"max_depth": 1, "offset": 1, "limit": 1},
        ]
        return [
            plain(store.get(namespace, key) for namespace, key, _ in ITEMS),
            store.get(("users", "anna"), "gone"),
            *(plain(store.search(prefix)) for prefix in ((), ("users",), ("users", "ann"), ("user",))),
            *(plain(store.search((), filter=one)) for one in filters),
            plain(item for offset in (0, 2, 4) for item in store.search((), limit=2, offset=offset)),
            *(store.list_namespaces(**one) for one in listings),
        ]

    expected = answers(InMemoryStore())

    assert len(expected[0]) == len(ITEMS)
    assert await asyncio.to_thread(answers, store_of(desk.alpha)) == expected


async def test_a_batch_reads_first_and_keeps_the_last_put(desk, store_of):
    store = store_of(desk.alpha)
    await store.aput(("a",), "k", {"n": 0})

    ops = [PutOp(("a",), "k", None), GetOp(("a",), "k"), PutOp(("a",), "k", {}), SearchOp(("a",))]
    _, got, _, found = await store.abatch(ops)

    assert got.value == found[0].value == {"n": 0}
    assert (await store.aget(("a",), "k")).value == {}


async def test_an_item_whose_label_another_writer_changed_is_still_read(desk, store_of):
    store = store_of(desk.alpha)
    fields = {"event_type": "langgraph.item.v1", "fact_key": "langgraph/a/#k", "correlation_id": "ticket 7"}
    await desk.alpha.store("n: 1", payload={"n": 1}, **fields)

    assert (await store.aget(("a",), "k")).value == {"n": 1}


async def test_a_query_searches_the_indexed_fields_by_meaning(desk, store_of):
    store = store_of(desk.alpha, fields=["note"])
    await store.abatch([PutOp(*item) for item in ITEMS])
    await store.aput(("users", "bob"), "secret", {"note": "Energy commodities"}, index=False)

    found = await store.asearch(("users",), query="energy commodities")

    assert found[0].value["note"] == "Bought crude oil futures"
    assert found[0].score > 0
    assert "secret" not in [item.key for item in found]
    assert "secret" in [item.key for item in await store.asearch(("users",))]
    pages = [
        await store.asearch(("users",), query="energy commodities", limit=2, offset=n) for n in (0, 2, 4)
    ]
    assert [item for page in pages for item in page] == found


async def test_a_compiled_graph_remembers_between_invocations(desk, store_of):
    class State(TypedDict):
        visits: int

    def visit(state: State, *, store: BaseStore):
        item = store.get(("counters",), "visits")
        visits = item.value["n"] + 1 if item else 1
        store.put(("counters",), "visits", {"n": visits})
        return {"visits": visits}

    graph = StateGraph(State).add_node(visit).add_edge(START, "visit").compile(store=store_of(desk.alpha))

    assert await asyncio.to_thread(graph.invoke, {"visits": 0}) == {"visits": 1}
    assert await graph.ainvoke({"visits": 0}) == {"visits": 2}


async def test_a_pool_shares_its_items_and_keeps_private_ones_apart(desk, store_of):
    mine, theirs = (store_of(actor, visibility="pool") for actor in (desk.alpha, desk.alpha_peer))
    await mine.aput(("desk",), "limit", {"usd": 5})
    await store_of(desk.alpha).aput(("desk",), "limit", {"usd": 9})

    assert (await theirs.aget(("desk",), "limit")).value == {"usd": 5}
    assert await store_of(desk.coordinator).aget(("desk",), "limit") is None
    await theirs.adelete(("desk",), "limit")
    assert await mine.aget(("desk",), "limit") is None
    assert (await store_of(desk.alpha).aget(("desk",), "limit")).value == {"usd": 9}


async def test_in_a_run_it_sees_no_later_item_and_leaves_nothing_behind(desk, store_of):
    live = store_of(desk.alpha)
    await live.aput(("views",), "today", {"view": "Rates will fall"})
    run = await desk.coordinator.call("create_run", name="replay", clock="2024-01-05")
    past = store_of(await desk.key("alpha", "alpha", run_id=run["run_id"]))

    for view in ("A", "B", "A", None, "A"):
        await past.abatch([PutOp(("views",), "then", view and {"view": view})])
        assert [item.value["view"] for item in await past.asearch(("views",))] == ([view] if view else [])

    assert [item.key for item in await live.asearch(("views",))] == ["today"]


async def test_filters_take_more_than_langgraphs_own_store(desk, store_of):
    store = store_of(desk.alpha)
    await store.aput(("a",), "k", {"day": "2024-01-05", "tags": {"tier": "b"}, "pair": (1, 2)})
    await store.aput(("a",), "other", {"day": "2023-12-29", "n": 3})
    filters = [
        {"day": {"$gte": "2024-01-01"}},
        {"day": {"$in": ["2024-01-05", 7]}},
        {"tags.tier": "b"},
        {"tags.tier": {"$eq": "b"}},
        {"pair": {"$eq": (1, 2)}},
    ]

    for one in filters:
        assert [item.key for item in await store.asearch(("a",), filter=one)] == ["k"]
    assert [item.key for item in await store.asearch(("a",), filter={"n": {"$lt": float("inf")}})] == [
        "other"
    ]
    with pytest.raises(ValueError, match=r"\$regex") as refusal:
        await store.asearch(("a",), filter={"day": {"$regex": "2024"}})
    assert isinstance(refusal.value, InvalidInput)


async def test_created_at_lasts_until_a_delete_and_updated_at_follows_every_put(desk, store_of):
    store = store_of(desk.alpha)
    seen = []
    for value in ({"n": 1}, {"n": 2}, {"n": 2}, None, {"n": 2}):
        await store.abatch([PutOp(("a",), "k", value)])
        seen.append(await store.aget(("a",), "k"))

    first, changed, repeated, _, recreated = seen
    assert first.updated_at == first.created_at == changed.created_at == repeated.created_at
    assert first.updated_at < changed.updated_at < repeated.updated_at < recreated.created_at


async def test_a_batch_finds_the_earlier_versions_of_many_long_keys(desk, store_of):
    store = store_of(desk.alpha)
    keys = [f"{n}{'é' * 450}" for n in range(30)]
    await store.abatch([PutOp(("a",), key, {"n": 1}) for key in keys])

    await store.abatch([PutOp(("a",), key, {"n": 2}) for key in keys])

    assert [item.created_at < item.updated_at for item in await store.asearch((), limit=50)] == [True] * 30


async def test_putting_a_value_again_sheds_no_dispute_and_outlives_no_retraction(desk, store_of):
    store = store_of(desk.alpha)

    async def put_again():
        await store.aput(("a",), "k", {"note": "The dividend is $2.50"})
        return (await desk.alpha.call("list_memories"))["memories"][0]

    await put_again()
    memory_id = (await put_again())["memory_id"]
    await desk.alpha.call("dispute_memory", memory_id=memory_id, reason="The filing says $0.25")
    assert (await put_again())["status"] == "disputed"

    await desk.alpha.call("retract_memory", memory_id=memory_id, reason="The filing says $0.25")
    assert await store.aget(("a",), "k") is None


@pytest.fixture
async def backtest(desk):
    """An agent in a run, and a function that moves the clock to some minutes after its start."""
    start = datetime(2024, 1, 5, tzinfo=UTC)
    run = await desk.coordinator.call("create_run", name="replay", clock=start)

    async def at(minute):
        await desk.coordinator.call("move_clock", run_id=run["run_id"], to=start + timedelta(minutes=minute))

    return await desk.key("alpha", "alpha", run_id=run["run_id"]), at


async def test_an_item_expires_by_the_runs_clock_unless_it_is_read(store_of, backtest):
    agent, at = backtest
    store = store_of(agent, ttl={"default_ttl": 60})
    for name in ("got", "searched", "peeked", "untouched"):
        await store.aput((name,), "k", {"n": 1})
    await store.aput(("lasting",), "k", {"n": 1}, ttl=None)
    as_put = await store.aget(("got",), "k")

    await at(59)
    assert await store.aget(("got",), "k")
    assert await store.asearch(("searched",))
    assert await store.aget(("peeked",), "k", refresh_ttl=False)
    assert len(await store.alist_namespaces()) == 5
    await at(60)
    assert await store.alist_namespaces() == [("got",), ("lasting",), ("searched",)]
    await at(118)
    assert await store.aget(("got",), "k", refresh_ttl=False) == as_put
    await at(120)
    assert [item.namespace for item in await store.asearch(())] == [("lasting",)]


async def test_a_ttl_runs_on_the_servers_time_and_reading_often_writes_little(desk, store_of):
    store = store_of(desk.alpha)
    await store.aput(("a",), "brief", {"n": 1}, ttl=1e-6)
    await store.aput(("a",), "k", {"n": 1}, ttl=600)

    for _ in range(4):
        assert [item.key for item in await store.asearch(("a",))] == ["k"]

    every_version = {"fact_key": ["langgraph/a/#k"], "validity": ["current", "superseded", "expired"]}
    assert len(await desk.alpha.texts(**every_version)) == 2
    with pytest.raises(ValueError, match="ttl must be more than 0"):
        await store.aput(("a",), "k", {"n": 2}, ttl=0)


@pytest.mark.parametrize("value", [{"n": 2}, None])
async def test_a_refresh_does_not_undo_a_write_that_came_after_its_read(desk, store_of, monkeypatch, value):
    reader, writer = store_of(desk.alpha), store_of(desk.alpha)
    await writer.aput(("a",), "k", {"n": 1}, ttl=60)
    refresh = reader.client.store_batch

    def write_then_refresh(*arguments, **options):
        writer.batch([PutOp(("a",), "k", value)])
        return refresh(*arguments, **options)

    monkeypatch.setattr(reader.client, "store_batch", write_then_refresh)

    assert (await reader.aget(("a",), "k")).value == {"n": 1}
    item = await writer.aget(("a",), "k")
    assert (item and item.value) == value
