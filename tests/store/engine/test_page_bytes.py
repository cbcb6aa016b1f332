"""Every list of memories is bounded in bytes, and all of it can still be read."""

import pytest

from finagent_memory.client import AsyncMemoryClient
from finagent_memory.schema import limits
from tests.desk import Refused

PAYLOAD = {"rows": ["x" * 10_000]}


@pytest.fixture(autouse=True)
def two_to_a_page(monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", 25_000)


@pytest.fixture
async def source(desk):
    """A memory with five large ones that cite it, are linked to it, and are versions of one fact."""
    source = await desk.alpha.store("The source")
    fields = {"payload": PAYLOAD, "derived_from": [source["memory_id"]], "fact_key": "copper"}
    memories = [
        {"text": f"Copper in month {n}", "valid_from": f"2020-0{n}-01", **fields} for n in range(1, 6)
    ]
    for memory in (await desk.alpha.call("create_memories", memories=memories))["memories"]:
        assert memory["payload"] == PAYLOAD
        await desk.alpha.call(
            "link_memories", source_memory_id=source["memory_id"], target_memory_id=memory["memory_id"]
        )
    return source["memory_id"]


async def walk(actor, operation, **query):
    pages = [await actor.call(operation, **query)]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(await actor.call(operation, **query, cursor=cursor))
    return [[memory["text"][-1] for memory in page["memories"]] for page in pages]


async def test_a_listing_ends_each_page_at_the_bound(desk, source):
    query = {"fact_key": ["copper"], "validity": ["current", "superseded"], "order": "oldest", "limit": 1000}
    assert await walk(desk.alpha, "list_memories", **query) == [["1", "2"], ["3", "4"], ["5"]]
    with_payload = {**query, "payload": {"rows": PAYLOAD["rows"]}}
    assert await walk(desk.alpha, "list_memories", **with_payload) == [["1", "2"], ["3", "4"], ["5"]]


async def test_a_series_and_a_lineage_have_pages(desk, source):
    expected = [["1", "2"], ["3", "4"], ["5"]]
    assert await walk(desk.alpha, "get_facts", fact_key="copper", series=True) == expected
    assert await walk(desk.alpha, "get_derived", memory_id=source) == expected


async def test_the_client_joins_the_pages_of_what_it_returns_whole(desk, source):
    for n in range(3):
        near = await desk.alpha.store(f"Unrelated topic {'abc'[n]}", payload=PAYLOAD)
        await desk.alpha.call("link_memories", source_memory_id=source, target_memory_id=near["memory_id"])

    async with AsyncMemoryClient(desk.server.url, desk.alpha.secret) as client:
        assert len((await client.facts("copper", series=True)).memories) == 5
        assert len((await client.derived(source)).memories) == 5
        assert len((await client.related(source, relationship_type="RELATED_TO")).related) == 4
    assert len((await desk.alpha.call("get_related", memory_id=source))["related"]) == 2


async def test_a_search_says_when_it_left_hits_out_and_a_context_reads_on(desk, source):
    query = {"query": "copper", "fact_key": ["copper"], "validity": ["current", "superseded"]}

    cut = await desk.alpha.call("search_memories", **query)
    whole = await desk.alpha.call("search_memories", **query, limit=2)

    assert cut["results"] == whole["results"]
    assert (cut["truncated"], whole.get("truncated")) == (True, None)
    assert len((await desk.alpha.call("get_context", **query))["memory_ids"]) == 5


async def test_a_memory_larger_than_a_page_has_one_to_itself(desk):
    for name in "12":
        await desk.alpha.store(f"Table {name}", payload=["x" * 30_000])

    assert await walk(desk.alpha, "list_memories", order="oldest") == [["1"], ["2"]]


async def test_outcomes_count_towards_a_page_and_never_outgrow_one(desk):
    decisions = [await desk.alpha.store(f"Buy lot {name}", kind="decision") for name in "12"]

    async def settle(decision, horizon):
        await desk.alpha.call(
            "record_outcome", memory_id=decision["memory_id"], value=0.1, horizon=horizon, metrics=PAYLOAD
        )

    for decision in decisions:
        for horizon in ("1d", "5d", "5d"):
            await settle(decision, horizon)
    with pytest.raises(Refused, match="at most 25,000 bytes together"):
        await settle(decisions[0], "20d")

    assert await walk(desk.alpha, "list_memories", order="oldest") == [["1"], ["2"]]
    read = await desk.alpha.call("get_memory", memory_id=decisions[0]["memory_id"])
    assert [(one["horizon"], one["metrics"]) for one in read["outcomes"]] == [
        ("1d", PAYLOAD),
        ("5d", PAYLOAD),
    ]


async def test_a_long_history_has_pages(desk, monkeypatch):
    memory_id = (await desk.alpha.store("Tin is short", visibility="pool"))["memory_id"]
    for reason in "abc":
        await desk.alpha_peer.call("dispute_memory", memory_id=memory_id, reason=reason)
    whole = await desk.alpha.call("get_history", memory_id=memory_id)
    monkeypatch.setattr(limits, "PAGE_SIZE", 2)

    first = await desk.alpha.call("get_history", memory_id=memory_id)
    rest = await desk.alpha.call("get_history", memory_id=memory_id, cursor=first["next_cursor"])

    assert [event["reason"] for event in first["events"]] == [None, "a", "b"]
    assert (first["events"] + rest["events"], rest.get("next_cursor")) == (whole["events"], None)
