import asyncio
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from finagent_memory.client import MemoryClient
from finagent_memory.client.langgraph import MemoryStore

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


async def test_a_query_searches_the_indexed_fields_by_meaning(desk, store_of):
    store = store_of(desk.alpha, fields=["note"])
    await store.abatch([PutOp(*item) for item in ITEMS])
    await store.aput(("users", "bob"), "secret", {"note": "Energy commodities"}, index=False)

    found = await store.asearch(("users",), query="energy commodities")

    assert found[0].value["note"] == "Bought crude oil futures"
    assert found[0].score > 0
    assert "secret" not in [item.key for item in found]
    assert await store.aget(("users", "bob"), "secret")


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
