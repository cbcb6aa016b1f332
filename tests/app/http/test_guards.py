import asyncio

import pytest

from finagent_memory.app.http import rate_limits
from finagent_memory.schema import limits
from finagent_memory.schema.errors import Overloaded
from finagent_memory.store.caller import Caller
from tests.protocols import probes

ENDPOINTS = ["/v1/search", "/mcp", "/a2a"]
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.mark.parametrize("path", [*ENDPOINTS, "/"])
async def test_no_key_is_401_with_a_challenge(server, path):
    response = await server.client().post(path, json=PING)

    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    "host", ["memory.desk.example", "Memory:8000", "a.svc.example", "localhost:1", "[::1]:80"]
)
async def test_a_listed_host_is_served(extended, host):
    assert (await extended.root.http.post("/mcp", json=PING, headers={"Host": host})).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "localhost/x", "memory@other"])
async def test_an_unlisted_host_is_refused_by_the_name_of_the_setting(extended, host):
    for path in ENDPOINTS:
        response = await extended.root.http.post(path, json=PING, headers={"Host": host})

        assert response.status_code == 421
        assert "MEMORY_ALLOWED_HOSTS" in response.json()["detail"]


async def test_only_its_own_and_listed_origins_may_call(extended):
    for origin in (extended.url, "https://memory.desk.example", "https://app.desk.example"):
        assert (await extended.root.http.get("/v1/me", headers={"Origin": origin})).status_code == 200
    for origin in ("https://other.example", "http://localhost:1", "null"):
        for path in ENDPOINTS:
            response = await extended.root.http.post(path, json=PING, headers={"Origin": origin})
            assert (response.status_code, response.json()["code"]) == (403, "origin_not_allowed")


async def test_a_listed_origin_passes_a_browsers_preflight(extended):
    headers = {
        "Origin": "https://app.desk.example",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }

    response = await extended.client().options("/v1/search", headers=headers)

    assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, headers["Origin"])


async def test_a_stated_length_over_the_limit_is_refused_before_the_body_is_sent(server):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.settings.port)
    head = f"POST /v1/memories HTTP/1.1\r\nHost: localhost\r\nContent-Length: {limits.BODY_BYTES + 1}\r\n\r\n"
    writer.write(head.encode())

    assert b" 413 " in await reader.readline()
    writer.close()


@pytest.mark.parametrize("path", ENDPOINTS)
async def test_a_chunked_body_is_refused_once_it_passes_the_limit(server, monkeypatch, path):
    monkeypatch.setattr(limits, "BODY_BYTES", 1_000)

    async def chunks(count):
        for _ in range(count):
            yield b" " * 100

    assert (await server.root.http.post(path, content=chunks(10))).status_code != 413
    assert (await server.root.http.post(path, content=chunks(11))).json()["code"] == "too_large"


async def test_a_flooding_key_queues_behind_itself_and_then_is_refused(extended, monkeypatch):
    desk = await extended.desk()
    monkeypatch.setattr(rate_limits, "RUNNING_PER_KEY", 2)
    monkeypatch.setattr(rate_limits, "OPEN_PER_KEY", 4)
    probes.hold_calls()

    flood = [asyncio.create_task(desk.alpha.http.post("/v1/probes/wait")) for _ in range(5)]
    try:
        refused = await next(asyncio.as_completed(flood))
        for _ in range(2):
            await probes.arrivals.get()
        other = await desk.risk.http.get("/v1/me")
        queued = probes.arrivals.empty()
        monkeypatch.setattr(rate_limits, "OPEN_OVERALL", 4)
        when_full = await desk.risk.http.get("/v1/me")
    finally:
        probes.gate.set()

    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert (other.status_code, queued, when_full.status_code) == (200, True, 429)
    assert sorted(reply.status_code for reply in await asyncio.gather(*flood)) == [200] * 4 + [429]
    assert (await desk.alpha.http.get("/v1/me")).status_code == 200


def test_a_rate_limit_allows_a_seconds_worth_at_once_and_then_refills():
    limit, caller = rate_limits.RateLimit(10), Caller("t", "p", "a", "agent")
    for _ in range(10):
        limit.spend(caller, now=5)

    with pytest.raises(Overloaded):
        limit.spend(caller, now=5.05)
    limit.spend(caller, now=5.1)


async def test_the_rate_limit_is_for_each_key(desk, other_server):
    async with other_server(rate_limit=0.001) as limited:
        alpha, risk = (limited.client(actor.secret) for actor in (desk.alpha, desk.risk))
        replies = [await client.get("/v1/me") for client in (alpha, alpha, risk)]

    assert [reply.status_code for reply in replies] == [200, 429, 200]
    assert int(replies[1].headers["retry-after"]) > 1
