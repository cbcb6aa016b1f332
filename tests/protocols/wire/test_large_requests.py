"""Large bodies and replies, through a real server."""

import asyncio
import gc
import json
import tracemalloc

import pytest
from a2a.client import minimal_agent_card
from a2a.types import Part

from finagent_memory.app.http import rate_limits, uploads
from finagent_memory.schema import limits
from tests.desk import ask
from tests.protocols import probes

BULK = "[" + "{}," * 700_000 + "{}]"  # 2 MB, and 50 MB if it were decoded.


def over_rest(arguments):
    return "/v1/memories/batch", arguments


def over_mcp(arguments, envelope=None):
    params = {"name": "create_memories", "arguments": arguments, **(envelope or {})}
    return "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def over_a2a(arguments, envelope=None):
    parts = [{"kind": "data", "data": {"action": "create_memories", **arguments}}]
    message = {"kind": "message", "messageId": "m", "role": "user", "parts": parts, **(envelope or {})}
    return "/a2a", {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": message}}


def over_legacy_route(arguments):
    return "/memory/store", arguments


def over_legacy_tool(arguments):
    path, request = over_mcp(arguments)
    request["params"]["name"] = "store_graph_memories_batch"
    return path, request


async def refusal_of(client, path, request, bulk=BULK):
    """Send the request with `bulk` for "BULK", and check that it takes little memory, and keeps none."""
    body = json.dumps(request).replace('"BULK"', bulk).encode()
    gc.disable()  # In a quiet server, a full collection may be far off.
    tracemalloc.start()
    try:
        response = await client.post(
            path, content=body, headers={"Accept": "application/json", "Content-Type": "application/json"}
        )
        await client.get("/v1/me")  # By now the handler has returned.
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak < 8 * len(body)
    assert kept < len(body) / 2, response.text
    return response.text


@pytest.fixture
def small_payloads(monkeypatch):
    monkeypatch.setattr(limits, "PAYLOAD_BYTES", 10_000)


@pytest.mark.parametrize("over", [over_rest, over_mcp, over_a2a])
async def test_bulk_is_refused_by_name_without_being_decoded(server, small_payloads, over):
    for arguments, bulk, words in [
        ({"memories": [{"text": "t", "payload": "BULK"}]}, BULK, "payload must be at most 10,000 bytes"),
        ({"memories": [{"text": "t", "keywords": "BULK"}]}, BULK, "at most 256 items, not 700,001"),
        ({"memories": "BULK"}, BULK, "at most 5,000 items"),
        ({"memories": "BULK"}, json.dumps(BULK), "at most 5,000 items"),
        ({"other": "BULK"}, BULK, "other is not a known field"),
        ({"memories": "BULK"}, BULK[:-1], "-32700" if over is not over_rest else "not valid JSON"),
    ]:
        assert words in await refusal_of(server.root.http, *over(arguments), bulk)


@pytest.mark.parametrize("over", [over_mcp, over_a2a])
async def test_bulk_in_the_envelope_never_reaches_the_sdk(server, over):
    path, request = over({}, {"extensions": "BULK"})

    for sent in (request, {**request, "params": "BULK"}, "BULK"):
        assert "may hold 5,000 JSON values" in await refusal_of(server.root.http, path, sent)


async def test_a_keyless_request_has_a_limit_on_its_values(other_server, monkeypatch):
    monkeypatch.setattr(limits, "LEGACY_VALUES", 1_000)
    async with other_server(legacy=True, mcp_server_port=0, a2a_server_port=0) as server:
        for over in (over_legacy_route, over_legacy_tool, over_a2a):
            assert "may hold 1,000 JSON values" in await refusal_of(
                server.client(), *over({"events": "BULK"})
            )

        path, request = over_legacy_tool({"events": ["e"] * 400, "note": "x" * 100_000})
        response = await server.client().post(path, json=request, headers={"Accept": "application/json"})
        assert "once for each event" in response.text


async def test_a_large_batch_and_file_come_back_exactly(any_desk):
    payload = {"rows": [{}] * 20_000, "prices": [0.1, 2**60] * 5_000, "note": 'é"😀\\' * 9_000}
    memories = [{"text": f"Snapshot {number}", "payload": payload} for number in range(2)]
    text = 'a "line" é😀\n' * 30_000

    stored = await any_desk.alpha.call("create_memories", memories=memories, idempotency_key="k")
    again = await any_desk.alpha.call("create_memories", memories=memories, idempotency_key="k")
    listed = await any_desk.alpha.call("list_memories")
    await any_desk.alpha.over("mcp").call("put_file", path="a.txt", text=text)

    for reply in (stored, again, listed):
        assert [memory["payload"] for memory in reply["memories"]] == [payload, payload]
    assert (await any_desk.alpha.call("get_file_text", path="a.txt"))["text"] == text


async def test_a_large_reply_is_whole_in_structured_content_resources_and_streams(desk):
    payload = {"note": 'é"😀' * 60_000}
    memory_id = (await desk.alpha.store("A long note", payload=payload))["memory_id"]

    async with desk.alpha.mcp() as client:
        result = await client.call_tool("get_memory", {"memory_id": memory_id})
        (resource,) = (await client.list_resources()).resources
        (content,) = (await client.read_resource(resource.uri)).contents
    request = Part(text=json.dumps({"action": "get_memory", "memory_id": memory_id}))
    card = minimal_agent_card(f"{desk.server.url}/a2a", ["JSONRPC"])
    card.capabilities.streaming = True
    streamed = await ask(desk.alpha.a2a(card, streaming=True), request)

    for reply in (result.structured_content, json.loads(content.text), streamed):
        assert reply["payload"] == payload


async def test_a_large_reply_is_freed_once_it_is_sent(desk):
    size, client = 2_000_000, desk.alpha.http
    await desk.alpha.call("put_file", path="a.txt", body=b"x" * size)
    _, by_mcp = over_mcp({"path": "a.txt"})
    by_mcp["params"]["name"] = "get_file_text"

    for path, request in (("/mcp", by_mcp), over_a2a({"action": "get_file_text", "path": "a.txt"})):
        gc.disable()
        tracemalloc.start()
        try:
            async with client.stream(
                "POST", path, json=request, headers={"Accept": "application/json"}
            ) as reply:
                received = sum([len(chunk) async for chunk in reply.aiter_raw()])
            await client.get("/v1/me")
            # The database's driver keeps one buffer for each connection.
            ours = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(False, "*/neo4j/*")])
        finally:
            tracemalloc.stop()
            gc.enable()

        assert sum(trace.size for trace in ours.traces) < size < received


async def begin_upload(actor):
    """Announce a body of the largest size. The server says "Continue" when it has given it a turn."""
    reader, writer = await asyncio.open_connection("127.0.0.1", actor.server.settings.port)
    writer.write(
        f"POST /v1/memories HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {actor.secret}\r\n"
        f"Expect: 100-continue\r\nContent-Length: {limits.BODY_BYTES}\r\n\r\n".encode()
    )
    return asyncio.create_task(reader.readuntil(b"\r\n\r\n")), reader, writer


async def test_large_bodies_take_turns_and_small_requests_pass_them(desk, monkeypatch):
    monkeypatch.setattr(rate_limits, "RUNNING_PER_KEY", 1)
    first, _, first_writer = await begin_upload(desk.alpha)
    assert b" 100 " in await first
    same_key, _, same_key_writer = await begin_upload(desk.alpha)
    other, _, other_writer = await begin_upload(desk.risk)
    assert b" 100 " in await other
    third, _, third_writer = await begin_upload(desk.alpha_peer)

    await desk.alpha.store("A small request")
    assert (same_key.done(), third.done()) == (False, False)

    other_writer.close()
    assert b" 100 " in await third
    first_writer.close()
    assert b" 100 " in await same_key
    same_key_writer.close()
    third_writer.close()


async def test_a_slow_upload_gives_up_its_turn_to_one_that_waits(desk, monkeypatch):
    monkeypatch.setattr(uploads, "GRACE_SECONDS", 0.05)
    stalled = [await begin_upload(actor) for actor in (desk.alpha, desk.risk)]
    for continued, _, _ in stalled:
        assert b" 100 " in await continued

    await desk.alpha_peer.call("put_file", path="large.bin", body=b"x" * (uploads.MEDIUM_BYTES + 1))

    answers = [asyncio.create_task(reader.readline()) for _, reader, _ in stalled]
    assert b" 429 " in await next(asyncio.as_completed(answers))
    for _, _, writer in stalled:
        writer.close()
    await asyncio.wait(answers)


async def test_one_key_builds_few_large_replies_at_a_time(extended):
    desk = await extended.desk()
    probes.hold_calls()
    calls = [asyncio.create_task(desk.alpha.http.post("/v1/probes/wait-to-reply")) for _ in range(6)]
    try:
        for _ in range(rate_limits.LARGE_REPLIES_PER_KEY):
            await probes.arrivals.get()
        await desk.alpha.search("a few results")
        await desk.risk.call("list_memories")
        assert probes.arrivals.empty()
    finally:
        probes.gate.set()

    assert [reply.status_code for reply in await asyncio.gather(*calls)] == [200] * 6
    for _ in range(6 - rate_limits.LARGE_REPLIES_PER_KEY):
        probes.arrivals.get_nowait()
