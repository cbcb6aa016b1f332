"""Callers without a key stay in their tenant, and the store's rules hold on their paths."""

import json
import re

import pytest

from finagent_memory.store.caller import Permission
from tests.protocols.legacy.callers import OldCaller, data, message, posted, rpc, texts, tool_call

OF_AN_AGENT = (Permission.READ, Permission.WRITE, Permission.AMEND)
WRONG = "Acme is being bought"

# Every path that writes, as a function from a text to a port, a path and a body.
WRITES = {
    "store_memory": lambda text: ("mcp", "/mcp", tool_call("store_memory", {"query": text})),
    "store_graph_memory": lambda text: ("main", "/mcp", tool_call("store_graph_memory", {"query": text})),
    "batch": lambda text: (
        "main",
        "/mcp",
        tool_call("store_graph_memories_batch", {"events": [{"agent_id": "a", "content": text}]}),
    ),
    "publish": lambda text: (
        "main",
        "/mcp",
        tool_call("publish_memory_event", {"event_type": "NEWS", "event_data": {"headline": text}}),
    ),
    "a2a store": lambda text: ("a2a", "/", message({"action": "store", "key": "news", "value": text})),
    "a2a note": lambda text: ("a2a", "/", message(text)),
    "coordinator": lambda text: (
        "a2a",
        "/",
        rpc("send_message", {"message": {"type": "strategy_insights", "data": text}}),
    ),
    "signal": lambda text: ("a2a", "/a2a/signals/transmit", {"signal_data": {"why": text}}),
    "strategy": lambda text: ("a2a", "/a2a/strategies/share", {"strategy_data": {"why": text}}),
    "fallback": lambda text: ("main", "/memory/store", {"query": text}),
    "risk event": lambda text: ("mcp", "/api/v1/record_event", {"summary": text}),
    "risk model": lambda text: ("mcp", "/api/v1/store_model_parameters", {"model_id": "m", "note": text}),
}


async def test_without_legacy_mode_nothing_is_served_without_a_key(server, desk):
    for _, path, body in (write("Buy NVDA") for write in WRITES.values()):
        assert (await server.client().post(path, json=body)).status_code == 401, path
    assert (await desk.alpha.http.post("/memory/store", json={"query": "Buy NVDA"})).status_code == 404


async def test_a_bad_key_is_refused_and_not_taken_for_none(legacy_server):
    response = await OldCaller(legacy_server, "fam_revoked").main.post("/memory/store", json={"query": "x"})

    assert response.status_code == 401


async def test_no_memory_crosses_between_the_keyless_tenant_and_another(old, desk):
    theirs = await desk.alpha.store("NVDA is our largest position", visibility="tenant")
    ours = await old.store("NVDA is on the watch list", "alpha", pool_id="alpha", tenant_id=desk.tenant_id)

    found = await old.tool("retrieve_memory", search_query="NVDA", tenant_id=desk.tenant_id)
    link = await old.tool("create_relationship", source_memory_id=ours, target_memory_id=theirs["memory_id"])

    assert texts(found["retrieved_memories"]) == ["NVDA is on the watch list"]
    assert link["code"] == "not_found"
    assert (await old.main.get(f"/v1/memories/{ours}")).status_code == 200
    assert (await old.main.get(f"/v1/memories/{theirs['memory_id']}")).status_code == 404
    assert await desk.admin.texts() == ["NVDA is our largest position"]


async def test_a_keyless_caller_may_do_no_more_than_an_agent_on_any_protocol(old, legacy_server):
    beyond = [one for one in legacy_server.operations.values() if one.needs not in OF_AN_AGENT]
    assert {"create_key", "create_tenant", "forget_memory", "verify_memory"} <= {one.name for one in beyond}

    for operation in beyond:
        method, path = operation.route
        response = await old.main.request(method, re.sub(r"\{.*?\}", "x", path))
        over_mcp = await posted(old.mcp, "/mcp", tool_call(operation.name, {}))
        over_a2a = await old.send({"action": operation.name})

        assert response.status_code == 403, operation.name
        assert "error" in over_mcp or over_mcp["result"]["structuredContent"]["code"] == "forbidden"
        assert data(over_a2a).get("code") == "forbidden" or data(over_a2a)["message"].startswith(
            "action must"
        )
    assert (await old.main.get("/metrics")).status_code == 403
    assert (await old.tool("store_memory", query="Known all along", known_at="2008-09-01"))[
        "code"
    ] == "forbidden"


async def test_a_keyless_caller_follows_the_events_of_its_own_tenant_alone(old, desk):
    cursor = data(await old.send({"action": "watch"}))["resume_after"]
    await desk.alpha.store("NVDA is our largest position", visibility="tenant")
    await old.store("NVDA is on the watch list")

    events = json.dumps(data(await old.send({"action": "watch", "after": cursor})))

    assert ("watch list" in events, "largest position" in events) == (True, False)


async def test_another_sites_page_cannot_use_the_keyless_ports(old):
    for origin, status in (("https://news.example", 403), (str(old.a2a.base_url).rstrip("/"), 200)):
        response = await old.a2a.post("/", json=message({"action": "list"}), headers={"Origin": origin})
        assert response.status_code == status


async def test_an_agent_that_is_given_a_key_keeps_reading_what_was_shared(old, admin, legacy_server):
    await old.store("Copper inventories fell", "metals")
    key = await admin.call("create_key", pool_id="alpha", agent_id="momentum", role="agent")

    assert texts(await OldCaller(legacy_server, key["secret"]).rows()) == ["Copper inventories fell"]


@pytest.mark.parametrize("name", WRITES)
async def test_a_retracted_text_cannot_come_back(old, admin, name):
    port, path, body = WRITES[name](f"{WRONG}, says the {name}")
    await posted(getattr(old, port), path, body)
    (row,) = await old.rows()
    await admin.call("retract_memory", memory_id=row["memory_id"], reason="A rumour")

    again = await getattr(old, port).post(path, json=body)

    assert "retracted" in json.dumps(again.json())
    assert await old.rows() == []
