"""Storing, duplicates, listing and filters."""

import asyncio

import pytest

from tests.refusals import refusal


async def test_every_field_comes_back_as_it_was_stored(any_desk):
    fields = {
        "summary": "Résumé ✓",
        "keywords": ["fx", "carry trade"],
        "symbols": ["EUR/USD"],
        "kind": "observation",
        "payload": {"z": [1, 2.5, None, True], "a": {"big": 1753371000123456789, "nul": "a\x00b"}},
        "source": "https://example.com/a?b=c",
        "confidence": 0.7,
        "fact_key": "EURUSD/carry",
        "event_type": "SIGNAL",
        "log_level": "INFO",
        "session_id": "s1",
        "correlation_id": "c1",
        "valid_from": "2020-01-01T00:00:00Z",
        "valid_to": "2999-01-01T00:00:00.000001Z",
    }
    stored = await any_desk.alpha.store("Carry is `rich`'; MATCH (n) DELETE n //\n", **fields)
    fetched = await any_desk.alpha.call("get_memory", memory_id=stored["memory_id"])

    assert {name: fetched[name] for name in fields} == fields
    assert fetched["text"] == "Carry is `rich`'; MATCH (n) DELETE n //\n"
    assert list(fetched["payload"]) == ["z", "a"]


async def test_storing_what_was_recalled_adds_nothing_and_gains_nothing(desk):
    first = await desk.alpha.http.post("/v1/memories", json={"text": "Rates will stay high"})
    await desk.alpha.store("Oil is cheap")
    before = [(r["memory"]["memory_id"], r["score"]) for r in await desk.alpha.search("rates")]
    again = [
        await desk.alpha.http.post("/v1/memories", json={"text": "Rates will stay high"}) for _ in range(50)
    ]

    assert (first.status_code, {reply.status_code for reply in again}) == (201, {200})
    assert {reply.json()["memory_id"] for reply in again} == {first.json()["memory_id"]}
    assert [(r["memory"]["memory_id"], r["score"]) for r in await desk.alpha.search("rates")] == before


async def test_a_duplicate_needs_the_same_space_author_and_fields(desk):
    original = await desk.alpha.store("Rates up", visibility="pool", payload={"a": 1, "b": 2})

    assert (await desk.alpha.store("Rates up", visibility="pool", payload={"b": 2, "a": 1}))["duplicate"]
    for actor, fields in [
        (desk.alpha, {"visibility": "private"}),
        (desk.alpha_peer, {}),
        (desk.alpha, {"source": "wire"}),
        (desk.alpha, {"valid_from": "2020-01-01"}),
        (desk.alpha, {"derived_from": [original["memory_id"]]}),
        (desk.alpha, {"on_duplicate": "keep"}),
    ]:
        stored = await actor.store(
            "Rates up", **{"visibility": "pool", "payload": {"a": 1, "b": 2}, **fields}
        )
        assert not stored["duplicate"], fields


async def test_decisions_are_never_duplicates_and_on_duplicate_can_refuse(desk):
    for _ in range(2):
        await desk.alpha.store("Buy", kind="decision", on_duplicate="error")
    note = await desk.alpha.store("Buy")
    refused = await refusal(desk.alpha.store("Buy", on_duplicate="error"))

    assert await desk.alpha.texts() == ["Buy"] * 3
    assert (refused.status, refused.context) == (409, {"memory_id": note["memory_id"]})


async def test_simultaneous_equal_writes_leave_one_memory(desk):
    stored = await asyncio.gather(*(desk.alpha.store("Rates up") for _ in range(12)))

    assert len({memory["memory_id"] for memory in stored}) == 1
    assert await desk.alpha.texts() == ["Rates up"]


async def test_a_batch_answers_each_input_in_order(any_desk):
    texts = ["One", "Two", "One", "Three"]
    stored = (await any_desk.alpha.call("create_memories", memories=[{"text": t} for t in texts]))["memories"]

    assert [(m["text"], m["duplicate"]) for m in stored] == list(zip(texts, [0, 0, 1, 0], strict=True))
    assert await any_desk.alpha.texts(order="oldest") == ["One", "Two", "Three"]


async def test_a_batch_is_all_or_nothing_and_a_dry_run_lists_every_fault(desk):
    memories = [
        {"text": "Good"},
        {"text": "Bad", "valid_to": "2001-01-01"},
        {"text": "Bad", "known_at": "soon"},
    ]
    refused = await refusal(desk.alpha.call("create_memories", memories=memories))
    tried = await desk.alpha.call("create_memories", memories=memories, dry_run=True)

    assert refused.field == "memories[1].valid_to"
    assert [(r["index"], r["problem"]["field"]) for r in tried["refusals"]] == [
        (1, "valid_to"),
        (2, "known_at"),
    ]
    assert await desk.alpha.texts() == []
    await desk.alpha.call("create_memories", memories=memories[:1])
    assert await desk.alpha.texts() == ["Good"]


FILTERS = [
    ({"kind": "lesson"}, "a"),
    ({"symbols": "AAPL"}, "a"),
    ({"symbols": ["AAPL", "MSFT"]}, "ab"),
    ({"symbols": "aapl"}, ""),
    ({"exclude_symbols": "AAPL"}, "bc"),
    ({"keywords": "fx"}, "b"),
    ({"agent_id": "alpha_peer"}, "c"),
    ({"pool_id": "risk"}, ""),
    ({"visibility": "pool"}, "c"),
    ({"fact_key": "AAPL/pt"}, "a"),
    ({"fact_key_prefix": "AAPL/"}, "a"),
    ({"source": "wire"}, "b"),
    ({"event_type": "FILL", "log_level": "INFO"}, "b"),
    ({"event_type": "FILL", "log_level": "DEBUG"}, ""),
    ({"session_id": "s"}, "ab"),
    ({"correlation_id": "x"}, "c"),
    ({"min_confidence": 0.7}, "a"),
    ({"valid_from_before": "2021-01-01"}, "a"),
    ({"valid_from_after": "2021-01-01"}, "bc"),
    ({"known_after": "2999-01-01"}, ""),
    ({"payload": {"pe": {"$lt": 20}}}, "a"),
    ({"payload": {"deep.on": True}}, "b"),
    ({"payload": {"deep": {"on": 1}}}, ""),
    ({"payload": {"pe": {"$ne": 15}}}, "bc"),
    ({"payload": {"pe": {"$in": [25, "x"]}}}, "b"),
]


async def test_lists_and_searches_take_the_same_filters(desk):
    a = {
        "kind": "lesson",
        "symbols": ["AAPL"],
        "fact_key": "AAPL/pt",
        "confidence": 0.7,
        "payload": {"pe": 15},
    }
    b = {
        "symbols": ["MSFT"],
        "keywords": ["fx"],
        "source": "wire",
        "payload": {"pe": 25, "deep": {"on": True}},
    }
    await desk.alpha.store("note a", session_id="s", valid_from="2020-01-01", **a)
    await desk.alpha.store(
        "note b", session_id="s", event_type="FILL", log_level="INFO", confidence=0.69, **b
    )
    await desk.alpha_peer.store("note c", visibility="pool", correlation_id="x")

    for filters, expected in FILTERS:
        found = [result["memory"]["text"] for result in await desk.alpha.search("note", **filters)]
        assert sorted(found) == sorted(await desk.alpha.texts(**filters)) == [f"note {x}" for x in expected]


@pytest.mark.parametrize("order", ["newest", "oldest"])
async def test_pages_cover_the_first_pages_basis_once(desk, order):
    rows = [{"text": f"Row {c}", "known_at": f"2020-01-0{i % 2 + 1}"} for i, c in enumerate("abcdefg")]
    await desk.admin.call("create_memories", memories=rows)
    whole, paged, cursor = await desk.admin.texts(order=order), [], None
    for _ in range(4):
        page = await desk.admin.call("list_memories", order=order, limit=2, cursor=cursor)
        paged += [memory["text"] for memory in page["memories"]]
        cursor = page["next_cursor"]
        await desk.admin.store("Meanwhile", known_at="2020-01-01", on_duplicate="keep")

    assert (paged, page["total"], cursor) == (whole, 7, None)
    assert (await refusal(desk.admin.texts(cursor="nonsense"))).field == "cursor"


async def test_relationships_are_typed_directed_and_made_once(any_desk):
    alpha = any_desk.alpha
    cause, effect = [(await alpha.store(text))["memory_id"] for text in ("The Fed hiked", "Lunch was late")]
    ends = {"source_memory_id": cause, "target_memory_id": effect}
    made = [await alpha.call("link_memories", **ends, relationship_type="caused") for _ in range(2)]
    related = (await alpha.call("get_related", memory_id=effect))["related"]

    assert [link["duplicate"] for link in made] == [False, True]
    assert [(r["memory"]["memory_id"], r["relationship_type"], r["direction"]) for r in related] == [
        (cause, "CAUSED", "incoming")
    ]
    assert (await refusal(alpha.call("link_memories", **ends, relationship_type="A` B"))).status == 422
    assert (await alpha.call("count_memories"))["total_relationships"] == 1


async def test_statistics_trends_and_the_timeline_count_what_is_visible(desk):
    rows = [
        ("Banks fall", "2023-03-01"),
        ("Banks rally as banks recover", "2023-03-10"),
        ("Oil up", "2023-03-11"),
    ]
    memories = [{"text": t, "known_at": day, "visibility": "tenant", "event_type": "NEWS"} for t, day in rows]
    await desk.ingester.call("create_memories", memories=memories)
    await desk.alpha.store("Banks are cheap", kind="lesson")
    await desk.risk.store("Banks are dear")

    counted = await desk.alpha.call("count_memories")
    assert {name: value for name, value in counted.items() if name != "basis"} == {
        "total_memories": 4,
        "total_agents": 2,
        "total_relationships": 0,
        "memory_types": {"note": 3, "lesson": 1},
        "event_types": {"NEWS": 3},
        "statuses": {"active": 4},
        "agent_activity": {"ingester": 3, "alpha": 1},
    }
    trending = await desk.alpha.call("get_trending", as_of="2023-03-11", days_back=30, top_k=1)
    assert (trending["keywords"], trending["total_memories"]) == ([{"keyword": "banks", "count": 2}], 2)
    timeline = await desk.alpha.call("get_timeline", as_of="2024-01-01", buckets=2)
    assert [bucket["count"] for bucket in timeline["buckets"]] == [1, 2]
