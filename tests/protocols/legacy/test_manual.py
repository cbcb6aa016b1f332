"""The requests that the original manual prints, and the twenty cases of its test suite, judged by content.

Two of the twenty only open a Bolt connection; here they query the graph that the manual describes.
"""

import json
from datetime import datetime

import pytest

from tests.protocols.legacy.callers import BOTH_TYPES, data, message, posted, prose, rpc, texts
from tests.store.legacy.old_graph import cypher

SIX_TOOLS = {
    "store_memory",
    "retrieve_memory",
    "semantic_search",
    "get_statistics",
    "health_check",
    "create_relationship",
}
SIGNAL = {
    "query": "Trading signal analysis",
    "keywords": ["trading", "signal", "analysis"],
    "summary": "Analysis of market signals",
    "agent_id": "trading_agent_001",
}


async def test_each_port_answers_a_get_of_its_root_as_callers_expect(old):
    statuses = [(await client.get("/")).status_code for client in (old.main, old.mcp, old.a2a)]

    assert statuses == [200, 200, 405]


async def test_the_first_port_reports_its_health_and_serves_its_documentation(old):
    health = (await old.main.get("/health")).json()
    docs = await old.main.get("/docs")

    assert (health["status"], health["service"]) == ("healthy", "FinAgent Memory Server")
    assert datetime.fromisoformat(health["timestamp"]).tzinfo
    assert health["details"]["database"] == "connected"
    assert health["details"]["components"]
    assert (docs.status_code, docs.headers["content-type"].split(";")[0]) == (200, "text/html")


async def test_the_mcp_port_names_itself_and_reports_its_health(old):
    root, health = [(await old.mcp.get(path)).json() for path in ("/", "/health")]

    assert root.keys() == {"service", "version", "protocol", "note", "tools"}
    assert (root["service"], root["version"], set(root["tools"])) == (
        "FinAgent-MCP-Server",
        "2.0.0",
        SIX_TOOLS,
    )
    assert health.keys() == {"status", "service", "version", "timestamp", "protocol", "database"}
    assert (health["status"], health["database"]) == ("healthy", "connected")


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
async def test_the_six_tools_and_the_desks_own_are_listed_without_a_handshake(old, path):
    listing = await posted(old.mcp, path, rpc("tools/list", {}), BOTH_TYPES)

    tools = {tool["name"]: tool["inputSchema"]["properties"] for tool in listing["result"]["tools"]}
    assert tools.keys() == SIX_TOOLS | {"custom_analysis"}
    assert tools["store_memory"].keys() >= {
        *SIGNAL,
        "event_type",
        "log_level",
        "session_id",
        "correlation_id",
    }
    assert "Leave out" not in tools["store_memory"]["agent_id"]["description"]


async def test_what_one_agent_stores_is_retrieved_by_a_caller_who_names_none(old):
    stored = (await old.tool("store_memory", **SIGNAL))["stored_memory"]
    await old.store("Copper inventories fell")

    reply = await old.tool("retrieve_memory", search_query="market analysis", limit=5)

    row = reply["retrieved_memories"][0]
    assert (reply["status"], reply["count"]) == ("success", len(reply["retrieved_memories"]))
    assert (row["memory_id"], row["timestamp"]) == (stored["memory_id"], stored["timestamp"])
    assert (row["agent_id"], row["memory_type"], row["lookup_count"]) == (
        "trading_agent_001",
        "user_query",
        0,
    )
    assert row["content"] == stored["content"]
    assert row["content"] == {
        "query": SIGNAL["query"],
        "summary": SIGNAL["summary"],
        "keywords": SIGNAL["keywords"],
        "event_type": "USER_QUERY",
        "log_level": "INFO",
        "session_id": None,
        "correlation_id": None,
    }


async def test_a_stored_memory_is_linked_to_another_agents_like_it(old):
    first = await old.store("NVDA broke out on heavy volume", "momentum")

    reply = await old.tool("store_memory", query="NVDA is breaking out on high volume", agent_id="breakout")

    assert [link["memory_id"] for link in reply["stored_memory"]["linked_memories"]] == [first]


async def test_semantic_search_finds_by_meaning_and_keeps_to_its_threshold(old):
    await old.store("Hedge exposure and use stop losses to limit portfolio risk")
    await old.store("The cafeteria closes at three")

    reply = await old.tool(
        "semantic_search", query="risk management strategies", limit=10, similarity_threshold=0.3
    )

    assert texts(reply["results"]) == ["Hedge exposure and use stop losses to limit portfolio risk"]
    assert reply["results"][0]["similarity_score"] >= 0.3
    assert (reply["query"], reply["similarity_threshold"]) == ("risk management strategies", 0.3)


async def test_statistics_count_memories_agents_and_the_relationships_made(old):
    source = await old.store("Copper inventories fell", "metals", event_type="ALPHA_SIGNAL")
    target = await old.store("Utilities are defensive", "sectors")

    linked = await old.tool(
        "create_relationship",
        source_memory_id=source,
        target_memory_id=target,
        relationship_type="RELATED_TO",
    )
    figures = (await old.tool("get_statistics"))["statistics"]

    assert (linked["status"], linked["relationship_type"]) == ("success", "RELATED_TO")
    assert (figures["total_memories"], figures["total_agents"], figures["total_relationships"]) == (2, 2, 1)
    assert figures["memory_types"] == {"alpha_signal": 1, "user_query": 1}
    assert figures["agent_activity"] == {"metals": 1, "sectors": 1}
    assert figures.keys() >= {"operation_count", "indexer_available", "interface_stats"}


async def test_the_manuals_placeholder_ids_get_an_error_in_the_original_shape(old):
    reply = await old.tool(
        "create_relationship",
        source_memory_id="uuid-1",
        target_memory_id="uuid-2",
        relationship_type="RELATED_TO",
    )

    assert (reply["status"], reply["code"]) == ("error", "not_found")
    assert "memory" in reply["message"]


async def test_the_health_tool_says_healthy(old):
    reply = await old.tool("health_check")

    assert reply.keys() == {"status", "database_health", "interface_health", "timestamp"}
    assert (reply["status"], reply["database_health"]) == ("healthy", {"status": "healthy"})


async def test_the_a2a_message_stores_and_each_other_action_sees_it(old):
    task = await old.send({"action": "store", "key": "market_data", "value": "..."})

    assert (task["status"]["state"], task["artifacts"][0]["name"]) == ("completed", "memory-result")
    assert prose(task) == "✅ Stored memory: market_data"
    (row,) = await old.rows()
    assert (row["agent_id"], row["event_type"]) == ("a2a_client", "MEMORY_STORE")
    assert (row["text"], row["summary"], row["keywords"]) == ("...", "Stored: market_data", ["market_data"])
    for request in (
        {"action": "retrieve", "key": "market_data"},
        {"action": "search", "query": "market_data"},
        {"action": "list"},
    ):
        assert "market_data: ..." in prose(await old.send(request))
    assert "1 memories" in prose(await old.send({"action": "stats"}))
    assert prose(await old.send({"action": "health"})) == "✅ Memory system is healthy"


async def test_a_greeting_is_answered_and_kept(old):
    task = await old.send("Hello from a connectivity test")

    assert task["status"]["state"] == "completed"
    assert texts(await old.rows(event_type="A2A_NOTE")) == ["Hello from a connectivity test"]


async def test_ten_a2a_stores_keep_their_ids_and_are_all_there(old):
    for number in range(10):
        request = message({"action": "store", "key": f"speed_{number}", "value": f"value {number}"}, number)
        assert (await posted(old.a2a, "/", request))["id"] == number

    listed = data(await old.send({"action": "list"}))["memories"]
    assert texts(listed) == [f"value {number}" for number in reversed(range(10))]


async def test_the_custom_tool_serves_keyless_callers_on_all_three_protocols(old):
    await old.store("AAPL valuation", pe=30)
    question = {"data": "AAPL valuation", "parameters": {"figure": "pe"}}

    assert (await posted(old.main, "/v1/custom/analysis", question))["mean"] == 30
    assert (await old.tool("custom_analysis", **question))["mean"] == 30
    assert json.loads(prose(await old.send({"action": "custom_analysis", **question})))["mean"] == 30


async def test_the_graph_has_the_manuals_shape_and_takes_its_custom_nodes(old, admin, neo4j):
    memory_id = await old.store(**SIGNAL, session_id="s1", correlation_id="c1")
    shape = "MATCH (m:Memory {memory_id: $id})-[:CREATED_BY]->(a:Agent) RETURN keys(m), a.agent_id"
    extend = """MATCH (m:Memory {memory_id: $id})
        CREATE (m)-[:ANALYZED_BY]->(:CustomAnalysis {analysis_id: $id, created_at: datetime()})"""
    theirs = "MATCH (:Memory {memory_id: $id})-[:ANALYZED_BY]->(a:CustomAnalysis) RETURN a.analysis_id"

    ((properties, author),) = await cypher(neo4j, shape, id=memory_id)
    await cypher(neo4j, extend, id=memory_id)

    assert author == "trading_agent_001"
    assert set(properties) >= {
        *("memory_id", "agent_id", "memory_type", "content", "content_text", "summary", "keywords"),
        *(
            "timestamp",
            "event_type",
            "log_level",
            "session_id",
            "correlation_id",
            "lookup_count",
            "created_at",
        ),
    }
    assert (await old.graph_tool("prune_graph_memories", max_age_days=0))["deleted_count"] == 1
    await admin.call("forget_memory", memory_id=memory_id)
    assert await cypher(neo4j, theirs, id=memory_id) == [[memory_id]]
    assert (await admin.call("verify_ledger"))["ok"]
