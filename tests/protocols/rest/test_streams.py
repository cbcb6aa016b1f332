"""Streams on the wire. What a subscriber may see is tested in tests/store/feed."""

import asyncio
import json
import socket
from contextlib import aclosing
from uuid import uuid4

import pytest
from a2a.types import Message, Part, Role, SendMessageRequest, TaskState
from a2a.utils.errors import InvalidParamsError
from httpx import URL
from mcp import MCPError
from mcp.client.subscriptions import ResourcesListChanged, ResourceUpdated, SubscriptionLost
from prometheus_client.parser import text_string_to_metric_families

from finagent_memory.app.http import connection as http_connection
from finagent_memory.client import Unauthenticated, Unreachable
from finagent_memory.store.feed import subscriptions
from tests.desk import Actor
from tests.protocols.messages import card_for
from tests.streams import PATIENCE, take, texts, watch

STREAM = "/v1/ledger/stream"


async def frame_of(lines):
    fields = {}
    async with asyncio.timeout(PATIENCE):
        while line := await anext(lines):
            name, _, fields[name] = line.partition(": ")
    return fields


async def subscribers_reach(server, count):
    async with asyncio.timeout(PATIENCE):
        while True:
            families = text_string_to_metric_families((await server.root.http.get("/metrics")).text)
            (gauge,) = [family for family in families if family.name == "finagent_memory_subscribers"]
            if gauge.samples[0].value == count:
                return
            await asyncio.sleep(0.05)


def a2a_watch(client, **arguments):
    part = Part(text=json.dumps({"action": "watch", **arguments}))
    message = Message(message_id=str(uuid4()), role=Role.ROLE_USER, parts=[part])
    return aclosing(client.send_message(SendMessageRequest(message=message)))


async def test_last_event_id_goes_before_the_query_and_a_problem_ends_the_stream(desk):
    await desk.alpha.call("create_memories", memories=[{"text": "One"}, {"text": "Two\n\ndata: lines"}])

    async with desk.alpha.http.stream("GET", STREAM, params={"after_seq": 0}) as response:
        lines = response.aiter_lines()
        opening, first = await frame_of(lines), await frame_of(lines)
    headers = {"Last-Event-ID": first["id"]}
    async with desk.alpha.http.stream("GET", STREAM, params={"after_seq": 0}, headers=headers) as response:
        lines = response.aiter_lines()
        _, second = await frame_of(lines), await frame_of(lines)
        await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
        last = await frame_of(lines)
        assert [line async for line in lines] == []

    assert response.headers["content-type"].startswith("text/event-stream")
    assert list(opening) == ["id"]
    assert json.loads(first["data"])["id"] == first["id"]
    assert json.loads(second["data"])["memory"]["text"] == "Two\n\ndata: lines"
    assert (last["event"], json.loads(last["data"])["code"]) == ("problem", "unauthenticated")
    assert json.loads(last["data"])["request_id"] == response.headers["x-request-id"]
    assert (await desk.admin.http.head(STREAM)).status_code == 200


async def test_a_heartbeat_moves_the_place_past_what_was_filtered_out(desk, monkeypatch):
    monkeypatch.setattr(subscriptions, "HEARTBEAT_SECONDS", 0.05)
    async with desk.alpha.http.stream("GET", STREAM, params={"kind": "decision"}) as response:
        lines = response.aiter_lines()
        note = await desk.alpha.store("A note")

        while not (frame := await frame_of(lines))["id"].startswith(f"{note['seq']}_"):
            assert list(frame) == ["id"]

    assert list(frame) == ["id"]


async def test_another_replica_streams_the_same_and_a_stream_does_not_hold_up_its_end(desk, other_server):
    async with other_server() as replica:
        alpha, risk = (Actor(replica, actor.secret) for actor in (desk.alpha, desk.risk))
        async with watch(alpha) as revoked, watch(desk.alpha) as here:
            await desk.alpha.store("Written elsewhere")
            assert await take(revoked, 1) == await take(here, 1)
            await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
            with pytest.raises(Unauthenticated):
                await take(revoked, 1)
        outlasting = await watch(risk).__aenter__()

    with pytest.raises(Unreachable):
        await take(outlasting, 1)
    await desk.risk.store("Meanwhile")
    async with watch(desk.risk, after=outlasting.last_id) as resumed:
        assert texts(await take(resumed, 1)) == ["Meanwhile"]


async def test_a_reader_that_stops_is_cut_off_and_can_resume(desk, server, monkeypatch):
    monkeypatch.setattr(http_connection, "STALL_SECONDS", 0.1)
    written = [f"Chart {number}" for number in range(8)]
    await desk.alpha.call("create_memories", memories=[{"text": t, "payload": "x" * 10**6} for t in written])
    await subscribers_reach(server, 0)
    loop, url = asyncio.get_running_loop(), URL(server.url)

    with socket.socket() as stalled:
        stalled.setblocking(False)
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        await loop.sock_connect(stalled, (url.host, url.port))
        request = f"GET {STREAM}?after_seq=0 HTTP/1.1\r\nAuthorization: Bearer {desk.alpha.secret}\r\n\r\n"
        await loop.sock_sendall(stalled, request.encode())
        received = b""
        while b"\n\n" not in received:
            received += await loop.sock_recv(stalled, 512)
        await subscribers_reach(server, 0)

    monkeypatch.undo()
    last_id = received.partition(b"\nid: ")[2].partition(b"\n")[0].decode()
    async with watch(desk.alpha, after=last_id) as resumed:
        assert texts(await take(resumed, 8)) == written


async def test_events_can_be_fetched_without_a_stream(any_desk):
    alpha = any_desk.alpha
    start = await alpha.call("watch")
    written = [f"Tick {number}" for number in range(101)]
    await any_desk.risk.store("Not for alpha")
    await alpha.call("create_memories", memories=[{"text": text} for text in written])

    first = await alpha.call("watch", after=start["resume_after"])
    second = await alpha.call("watch", after=first["resume_after"])
    third = await alpha.call("watch", after=second["resume_after"])

    assert [event["memory"]["text"] for event in first["events"] + second["events"]] == written
    assert (first["more"], second["more"], start["events"], third["events"]) == (True, False, [], [])


@pytest.mark.parametrize("version", ["0.3", "1.0"])
async def test_a2a_streams_events_as_the_artifacts_of_a_task(desk, server, version):
    card = await card_for(server, version)
    client = desk.alpha.a2a(card, streaming=True)

    async with a2a_watch(client, symbols="NVDA") as updates:
        (opening,) = await take(updates, 1)
        await desk.risk.store("Hidden", symbols="NVDA")
        for text, symbol in (("Other", "AMD"), ("First", "NVDA"), ("Second", "NVDA")):
            await desk.alpha.store(text, symbols=symbol)
        live = [update.artifact_update for update in await take(updates, 2)]
    await subscribers_reach(server, 0)
    async with a2a_watch(client, after=live[0].metadata["resume_after"]) as updates:
        _, resumed = await take(updates, 2)
        await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
        with pytest.raises(InvalidParamsError, match="revoked"):
            await take(updates, 1)
    with pytest.raises(InvalidParamsError, match="symbol is not a known field"):
        async with a2a_watch(desk.risk.a2a(card, streaming=True), symbol="NVDA") as updates:
            await take(updates, 1)

    assert opening.task.status.state == TaskState.TASK_STATE_WORKING
    assert {update.task_id for update in live} == {opening.task.id}
    assert [json.loads(u.artifact.parts[0].text)["memory"]["text"] for u in live] == ["First", "Second"]
    assert resumed.artifact_update.artifact == live[1].artifact


async def test_mcp_notifies_of_changes_only_to_resources_that_the_key_reads(desk, server):
    hidden, own = [(await actor.store("Long gold"))["memory_id"] for actor in (desk.risk, desk.alpha)]
    uris = [f"memory://memories/{hidden}", f"memory://memories/{own}", "memory://facts/AAPL/target"]

    async with desk.alpha.mcp() as client:
        async with client.listen(resource_subscriptions=uris) as changes:
            await desk.risk.call("retract_memory", memory_id=hidden, reason="Wrong")
            await desk.alpha.call("expire_memory", memory_id=own)
            assert await take(changes, 1) == [ResourceUpdated(uris[1])]
            await desk.alpha.store("AAPL target 200", fact_key="AAPL/target")
            assert await take(changes, 1) == [ResourceUpdated(uris[2])]
        await subscribers_reach(server, 0)

        async with client.listen(resources_list_changed=True, tools_list_changed=True) as changes:
            await desk.alpha.store("New")
            assert await take(changes, 1) == [ResourcesListChanged()]
            await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
            with pytest.raises(SubscriptionLost) as ending:
                await take(changes, 1)

    assert not changes.honored.tools_list_changed
    assert ending.value.__cause__.data["code"] == "unauthenticated"


async def test_mcp_reads_filtered_events_in_order_when_notified(desk):
    decisions = "memory://events?kind=decision"

    async def read(uri):
        return json.loads((await client.read_resource(uri)).contents[0].text)

    async with desk.alpha.mcp() as client, client.listen(resource_subscriptions=[decisions]) as changes:
        place = (await read(decisions))["resume_after"]
        memories = [{"text": "Buy", "kind": "decision"}, {"text": "Hm"}, {"text": "Sell", "kind": "decision"}]
        await desk.alpha.call("create_memories", memories=memories)
        assert await take(changes, 1) == [ResourceUpdated(decisions)]
        batch = await read(f"{decisions}&after={place}")

    assert [event["memory"]["text"] for event in batch["events"]] == ["Buy", "Sell"]


@pytest.mark.parametrize(
    ("uris", "complaint"),
    [
        (["file:///notes"], "URI starts with"),
        (["memory://events?kind=rumour"], r"kind\[0\] must be one of"),
        ([f"memory://events?symbols={number}" for number in range(17)], "at most 16"),
    ],
)
async def test_mcp_refuses_a_bad_subscription_at_once(server, uris, complaint):
    async with server.root.mcp() as client:
        with pytest.raises(MCPError, match=complaint):
            async with client.listen(resource_subscriptions=uris):
                pass
