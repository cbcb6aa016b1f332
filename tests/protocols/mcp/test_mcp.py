import json

import jsonschema
import pytest
from mcp import MCPError

from tests.protocols.messages import rpc

ORIGINAL_TOOLS = {
    "store_memory",
    "retrieve_memory",
    "semantic_search",
    "get_statistics",
    "health_check",
    "create_relationship",
}
ORIGINAL_ROW = set(
    "memory_id agent_id memory_type content summary keywords timestamp event_type lookup_count".split()  # noqa: SIM905
)


async def tools_of(actor):
    async with actor.mcp() as client:
        return {tool.name: tool for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize("mode", ["auto", "legacy", "2026-07-28"])
async def test_the_official_client_stores_and_finds_in_each_mode(desk, mode):
    async with desk.alpha.mcp(mode) as client:
        await client.call_tool("store_memory", {"query": "Copper inventories are falling"})
        found = await client.call_tool("retrieve_memory", {"search_query": "copper"})

    assert found.structured_content == json.loads(found.content[0].text)
    assert found.structured_content["retrieved_memories"][0]["text"] == "Copper inventories are falling"


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
async def test_each_older_revision_is_negotiated(server, revision):
    hello = rpc(
        "initialize", protocolVersion=revision, capabilities={}, clientInfo={"name": "t", "version": "1"}
    )

    greeting = await server.root.http.post("/mcp", json=hello)
    called = await server.root.http.post(
        "/mcp", json=rpc("tools/call", name="health_check"), headers={"MCP-Protocol-Version": revision}
    )

    assert greeting.json()["result"]["protocolVersion"] == revision
    assert "mcp-session-id" not in greeting.headers
    assert called.json()["result"]["structuredContent"]["status"] == "healthy"


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
async def test_a_bare_call_is_answered_in_json_without_a_redirect(server, path):
    response = await server.root.http.post(path, json=rpc("tools/call", name="who_am_i", arguments={}))

    assert response.status_code == 200
    assert response.json()["result"]["structuredContent"]["role"] == "admin"


async def test_broken_json_is_a_parse_error(server):
    response = await server.root.http.post("/mcp", content="{", headers={"Content-Type": "application/json"})

    assert (response.status_code, response.json()["error"]["code"]) == (400, -32700)


async def test_a_key_lists_only_the_tools_that_it_may_use(desk):
    agent, reviewer = await tools_of(desk.alpha), await tools_of(desk.reviewer)

    assert ORIGINAL_TOOLS | {"get_context", "get_memory", "list_memories", "get_facts"} <= set(agent)
    assert len(agent) <= 17
    assert (
        not {"about", "document_id", "relevant_only"} & agent["get_context"].input_schema["properties"].keys()
    )
    assert "retrieve_memory" in reviewer
    assert "store_memory" not in reviewer


async def test_toolsets_choose_what_is_listed_but_not_what_is_callable(extended):
    tools = await tools_of(extended.root)

    assert "echo_file" in tools
    assert "echo_name" not in tools
    assert await extended.root.over("mcp").call("echo_name", name="x") == {"name": "x"}


@pytest.mark.parametrize("name", ["create_key", "verify_memory", "no_such_tool"])
async def test_administration_and_verdicts_are_unknown_tools_even_to_an_admin(server, name):
    async with server.root.mcp() as client:
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool(name, {})


async def test_listed_schemas_are_lean_and_portable(server):
    tools = await tools_of(server.root)
    listing = json.dumps([tool.model_dump(exclude_none=True) for tool in tools.values()])

    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert all("type" in field for field in tool.input_schema["properties"].values())
    for unwanted in ("$ref", "anyOf", "ledger_hash"):
        assert unwanted not in listing
    assert len(listing) < 25_000
    assert tools["store_memory"].input_schema["required"] == ["query"]
    assert {"as_of", "symbols"} <= set(tools["retrieve_memory"].input_schema["properties"])
    assert tools["retrieve_memory"].annotations.read_only_hint
    assert tools["retract_memory"].annotations.destructive_hint


async def test_the_original_tools_keep_their_arguments_and_reply_keys(desk):
    call = desk.alpha.call
    original = {"keywords": ["AAPL"], "summary": "Apple", "agent_id": "alpha", "session_id": "s1"}
    first = await call("store_memory", query="Apple earnings beat estimates", **original)
    second = await call("store_memory", query="Wheat harvest is late", kind="lesson", event_type="CROP")
    source, target = (reply["stored_memory"]["memory_id"] for reply in (first, second))

    linked = await call(
        "create_relationship", source_memory_id=source, target_memory_id=target, relationship_type="CLARIFIES"
    )
    retrieved = await call("retrieve_memory", search_query="Apple earnings", limit=1)
    similar = await call("semantic_search", query="iPhone maker's quarterly profit")
    counted = await call("get_statistics")

    assert {reply["status"] for reply in (first, linked, retrieved, similar, counted)} == {"success"}
    assert {"timestamp", "content", "linked_memories", "status"} <= set(first["stored_memory"])
    (row,) = retrieved["retrieved_memories"]
    assert set(row) >= ORIGINAL_ROW | {"text", "kind", "status", "validity", "known_at", "track_record"}
    assert (row["memory_id"], row["memory_type"], retrieved["count"]) == (source, "user_query", 1)
    assert row["content"]["query"] == "Apple earnings beat estimates"
    assert [hit["memory_id"] for hit in similar["results"]] == [source]
    assert similar["results"][0]["similarity_score"] >= similar["similarity_threshold"] == 0.3
    assert counted["statistics"]["memory_types"] == {"user_query": 1, "crop": 1}
    assert counted["statistics"]["total_relationships"] == 1


async def test_the_original_tools_take_time_and_filters(desk):
    await desk.ingester.store("Bank is sound", visibility="tenant", known_at="2023-01-01", symbols="SIVB")
    await desk.ingester.store("Bank has failed", visibility="tenant", known_at="2023-03-10", symbols="SIVB")
    await desk.ingester.store("Bank is dull", visibility="tenant", known_at="2023-01-01", symbols="JPM")

    reply = await desk.alpha.call("retrieve_memory", search_query="bank", as_of="2023-03-01", symbols="SIVB")

    assert [row["text"] for row in reply["retrieved_memories"]] == ["Bank is sound"]
    assert reply["basis"]["as_of"].startswith("2023-03-01")


async def test_three_short_memories_make_a_short_reply(desk):
    await desk.alpha.call("create_memories", memories=[{"text": f"Oil is at {n}"} for n in (70, 80, 90)])

    reply = await desk.alpha.call("retrieve_memory", search_query="oil")

    assert reply["count"] == 3
    assert len(json.dumps(reply)) < 3_000


async def test_memories_and_facts_are_resources_within_scope(desk):
    stored = await desk.alpha.store("AAPL target 200", fact_key="AAPL/price_target")

    async with desk.alpha.mcp() as client:
        (listed,) = (await client.list_resources()).resources
        templates = (await client.list_resource_templates()).resource_templates
        memory = await client.read_resource(listed.uri)
        facts = await client.read_resource("memory://facts/AAPL%2Fprice_target")
    async with desk.risk.mcp() as client:
        assert (await client.list_resources()).resources == []
        with pytest.raises(MCPError) as refusal:
            await client.read_resource(listed.uri)

    assert listed.title == "AAPL target 200"
    assert templates[0].uri_template.format(**stored) == listed.uri
    assert json.loads(memory.contents[0].text)["text"] == "AAPL target 200"
    assert json.loads(facts.contents[0].text)["memories"][0]["memory_id"] == stored["memory_id"]
    assert refusal.value.data["code"] == "not_found"
