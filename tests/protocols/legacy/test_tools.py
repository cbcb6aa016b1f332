"""The tools of the original service's first port, and what all tools do with arguments they never had."""

from uuid import uuid4

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from finagent_memory.schema.errors import Unavailable
from tests.protocols.legacy.callers import posted, rpc, texts, tool_call
from tests.refusals import refusal


async def test_the_first_port_lists_its_own_thirteen_tools(old):
    listing = await posted(old.main, "/mcp", rpc("tools/list", {}))

    assert {tool["name"] for tool in listing["result"]["tools"]} - {"custom_analysis"} == {
        "store_graph_memory",
        "store_graph_memories_batch",
        "retrieve_graph_memory",
        "retrieve_memory_with_expansion",
        "semantic_search_memories",
        "filter_graph_memories",
        "get_graph_memory_statistics",
        "get_trending_keywords",
        "prune_graph_memories",
        "publish_memory_event",
        "get_stream_statistics",
        "create_relationship",
        "health_check",
    }


async def test_the_older_names_reply_with_the_first_ports_extra_keys(old):
    stored = await old.graph_tool("store_graph_memory", query="Copper inventories fell", agent_id="metals")
    retrieved = await old.graph_tool("retrieve_graph_memory", search_query="copper")
    similar = await old.graph_tool("semantic_search_memories", query="copper stocks dropped")
    counted = await old.graph_tool("get_graph_memory_statistics")
    health = await old.graph_tool("health_check")

    assert texts(retrieved["retrieved_memories"]) == texts(similar["results"]) == ["Copper inventories fell"]
    assert retrieved["enhanced_features"] == counted["statistics"]["enhanced_features"]
    assert (similar["search_type"], counted["statistics"]["total_memories"]) == ("semantic", 1)
    assert health["health_report"]["overall_status"] == "healthy"
    for reply in (stored, retrieved, similar, counted, health):
        assert (reply["status"], reply["architecture"]) == ("success", "finagent-memory")


async def test_the_official_client_stores_with_metadata_spread_over_the_arguments(old, legacy_server):
    metadata = {"symbol": "NVDA", "confidence": 0.8, "source": {"feed": "sip"}, "kind": "BUY", "lots": [1, 2]}
    http = legacy_server.client(library=httpx2)

    async with Client(streamable_http_client(f"{legacy_server.url}/mcp", http_client=http)) as client:
        arguments = {"query": "Buy NVDA", "keywords": ["NVDA"], "summary": "A signal", "agent_id": "momentum"}
        result = await client.call_tool("store_graph_memory", arguments | metadata)

    assert not result.is_error
    (row,) = await old.rows()
    assert row["payload"] == metadata
    assert (row["confidence"], row["kind"], row.get("source")) == (0.8, "note", None)


@pytest.mark.parametrize(
    ("arguments", "payload"),
    [
        ({"payload": {"pe": 30}, "venue": "XNAS"}, {"pe": 30, "venue": "XNAS"}),
        ({"payload": {"venue": 1}, "venue": 2}, {"payload": {"venue": 1}, "venue": 2}),
        ({"payload": [1], "venue": "XNAS"}, {"payload": [1], "venue": "XNAS"}),
        ({"keywords": ["NVDA", None, 7]}, {"keywords": ["NVDA", None, 7]}),
        ({"sharpe": float("nan"), "big": 2**60 + 1}, {"sharpe": "nan", "big": 2**60 + 1}),
    ],
)
async def test_no_argument_is_dropped(old, arguments, payload):
    await old.store("Buy NVDA", **arguments)

    assert [row["payload"] for row in await old.rows()] == [payload]


async def test_an_argument_that_only_shares_a_fields_name_does_not_cost_the_write(old):
    theirs = {
        "known_at": "the open",
        "valid_from": "Q3",
        "valid_to": "2020-01-01",
        "derived_from": ["garch"],
        "visibility": "internal",
        "on_duplicate": "skip",
        "agent_id": "",
    }
    first = await old.store("Buy NVDA", **theirs)
    await old.store("Hold NVDA", valid_from="2020-01-01", valid_to="2999-01-01", derived_from=[first])

    ours, foreign = await old.rows()

    assert (foreign["payload"], foreign["visibility"]) == (theirs, "tenant")
    assert (ours["derived_from"], ours["valid_from"][:4], ours["valid_to"][:4]) == ([first], "2020", "2999")


async def test_an_event_that_happens_twice_is_logged_twice_unless_it_is_a_retry(old):
    ids = [await old.store("Order filled", idempotency_key=key) for key in ("first", "second", "second")]

    assert [row["memory_id"] for row in await old.rows()] == [ids[2], ids[0]]
    assert ids[1] == ids[2]


async def test_a_batch_stores_what_it_can_and_says_what_it_skipped(old):
    events = [
        {"agent_id": "metals", "content": "Copper inventories fell", "venue": "LME"},
        {"content": "Nobody's"},
        {"agent_id": "metals"},
        {"agent_id": "rates", "content": {"tenor": "10y", "yield": 4.2}, "event_type": "CURVE"},
        {"agent_id": "rates", "content": "Cites nothing real", "derived_from": [str(uuid4())]},
    ]

    reply = await old.graph_tool("store_graph_memories_batch", events=events, session_id="morning")

    assert (reply["stored_count"], [skipped["index"] for skipped in reply["skipped"]]) == (2, [1, 2, 4])
    assert "agent_id" in reply["skipped"][0]["reason"]
    rows = {row["event_type"]: row for row in await old.rows(session_id="morning")}
    assert (rows["BATCH_EVENT"]["text"], rows["BATCH_EVENT"]["payload"]) == (
        events[0]["content"],
        {"venue": "LME"},
    )
    assert rows["CURVE"]["payload"] == {"content": events[3]["content"]}
    found = await old.graph_tool("retrieve_graph_memory", search_query="10y yield", limit=1)
    assert found["retrieved_memories"][0]["agent_id"] == "rates"


async def test_filters_pick_by_label_time_and_payload_and_page_by_offset(old):
    await old.store("First", "metals", event_type="SIGNAL", session_id="s1")
    await old.store("Second", "metals", event_type="ORDER", log_level="ERROR", symbol="HG")
    await old.store("Third", "rates", event_type="SIGNAL", correlation_id="backtest-7")
    second = (await old.rows())[1]["timestamp"]

    for filters, expected in [
        ({"agent_id": "metals"}, ["Second", "First"]),
        ({"event_type": "SIGNAL", "agent_id": None}, ["Third", "First"]),
        ({"event_types": ["ORDER", "SIGNAL"], "log_levels": ["ERROR"]}, ["Second"]),
        ({"session_id": "s1"}, ["First"]),
        ({"correlation_id": "backtest-7"}, ["Third"]),
        ({"start_time": second}, ["Third", "Second"]),
        ({"end_time": second}, ["Second", "First"]),
        ({"symbol": "HG"}, ["Second"]),
    ]:
        assert texts(await old.rows(**filters)) == expected, filters
    page = await old.graph_tool("filter_graph_memories", filters={}, limit=1, offset=1)
    assert (texts(page["filtered_memories"]), page["filter_criteria"]) == (["Second"], {})


async def test_expansion_adds_a_hits_neighbours(old):
    hit, neighbour = await old.store("Copper inventories fell"), await old.store("Chile's port is on strike")
    await old.graph_tool(
        "create_relationship", source_memory_id=hit, target_memory_id=neighbour, relationship_type="clarifies"
    )

    reply = await old.graph_tool("retrieve_memory_with_expansion", search_query="copper inventories", limit=1)

    rows = [
        (row["memory_id"], row["is_related"], row.get("related_to")) for row in reply["retrieved_memories"]
    ]
    assert (rows, reply["expansion_enabled"]) == ([(hit, False, None), (neighbour, True, hit)], True)


async def test_trending_ranks_the_words_of_recent_memories(old, admin):
    await admin.store("Tulips, tulips and tulips", known_at="2020-01-01", visibility="tenant")
    for text in ("Copper rallied", "Copper inventories fell", "Gold rallied as copper did"):
        await old.store(text)

    reply = await old.graph_tool("get_trending_keywords", days_back=7, top_k=2)

    assert [(word["keyword"], word["count"]) for word in reply["keywords"]] == [("copper", 3), ("rallied", 2)]
    assert (reply["days_analyzed"], reply["total_memories"]) == (7, 3)


async def test_pruning_expires_the_old_and_unread_and_leaves_a_record(old, admin):
    long_ago = {"known_at": "2020-01-01", "visibility": "tenant"}
    unread = await admin.store("Nobody reads about tin", **long_ago)
    await admin.store("Everybody reads about gold", **long_ago)
    await admin.store("The limit is ten", fact_key="limit", valid_from="2020-01-01", **long_ago)
    await old.store("Copper is news")
    await old.tool("retrieve_memory", search_query="gold", limit=1)

    reply = await old.graph_tool("prune_graph_memories")

    assert (reply["deleted_count"], reply["criteria"]) == (1, {"max_age_days": 180, "min_lookup_count": 1})
    assert set(texts(await old.rows())) == {
        "Everybody reads about gold",
        "The limit is ten",
        "Copper is news",
    }
    assert unread["text"] in await admin.texts(as_of="2021-01-01")
    history = await admin.call("get_history", memory_id=unread["memory_id"])
    assert history["events"][-1]["reason"].startswith("Pruned: older than 180 days")


async def test_pruning_refuses_an_argument_that_it_would_not_honour(old):
    await old.store("Copper is news")

    reply = await old.graph_tool("prune_graph_memories", max_age_days=0, dry_run=True)

    assert (reply["status"], "dry_run" in reply["message"]) == ("error", True)
    assert texts(await old.rows()) == ["Copper is news"]


async def test_a_published_event_is_kept_and_counted(old):
    await old.store("No event")

    reply = await old.graph_tool(
        "publish_memory_event", event_type="LIMIT_HIT", event_data={"book": "rates"}, priority="high", desk=3
    )
    figures = (await old.graph_tool("get_stream_statistics"))["statistics"]

    (row,) = await old.rows(event_type="LIMIT_HIT")
    assert (reply["event_id"], reply["event_type"], reply["priority"]) == (
        row["memory_id"],
        "LIMIT_HIT",
        "high",
    )
    assert row["payload"] == {"event_data": {"book": "rates"}, "priority": "high", "desk": 3}
    assert (figures["total_events"], figures["events_by_type"]) == (1, {"LIMIT_HIT": 1})


async def test_a_write_that_the_database_missed_is_no_result(old, legacy_server, monkeypatch):
    async def away(*arguments):
        raise Unavailable("The database is away.")

    monkeypatch.setattr(legacy_server.store.tenants, "attempt", away)

    reply = await posted(old.main, "/mcp", tool_call("store_graph_memory", {"query": "Buy NVDA"}))

    assert "result" not in reply
    assert reply["error"]["message"] == "The database is away."


async def test_with_a_key_the_same_names_work_under_its_scope_without_legacy_mode(server):
    desk = await server.desk("mcp")
    await desk.alpha.call("store_graph_memory", query="Trim NVDA", agent_id="alpha", lots=3)
    batch = await desk.risk.call(
        "store_graph_memories_batch",
        events=[{"content": "NVDA is at its limit"}, {"content": "x", "agent_id": "b"}],
    )

    (row,) = (await desk.alpha.call("retrieve_graph_memory", search_query="NVDA"))["retrieved_memories"]
    assert (row["text"], row["visibility"], row["payload"]) == ("Trim NVDA", "private", {"lots": 3})
    assert [skipped["index"] for skipped in batch["skipped"]] == [1]
    assert (await refusal(desk.risk.call("store_graph_memory", query="x", agent_id="alpha"))).status == 403
    misspelt = desk.alpha.call("retrieve_graph_memory", search_query="NVDA", asof="2020-01-01")
    assert (await refusal(misspelt)).field == "asof"
    pruned = await desk.risk.call("prune_graph_memories", max_age_days=0, min_lookup_count=9)
    assert (pruned["deleted_count"], await desk.alpha.texts()) == (1, ["Trim NVDA"])
