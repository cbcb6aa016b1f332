"""What the clients do when replies are late, lost or strange. A scripted transport plays the network."""

import inspect
import json
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from finagent_memory.client import (
    AsyncMemoryClient,
    Conflict,
    InvalidInput,
    MemoryClient,
    Overloaded,
    ServiceError,
    Tombstoned,
    Unavailable,
    UnexpectedReply,
    Unreachable,
)

URL = "http://127.0.0.1:1"
GRANT = {"grant_id": "g", "pool_id": "a", "reader_pool_id": "b", "created_at": "2024-03-01T00:00:00Z"}


def problem(status, code, headers=None, **fields):
    return httpx.Response(status, json={"code": code, "detail": "What to do.", **fields}, headers=headers)


class Network:
    """Gives the scripted replies in turn, and repeats the last."""

    def __init__(self, client_class, http_class):
        self.requests, self.pauses, self.script = [], [], [httpx.Response(200, json=GRANT)]
        http = http_class(transport=httpx.MockTransport(self._reply))
        self.client = client_class(URL, "secret", retries=3, http=http)

    def _reply(self, request):
        reply = self.script[min(len(self.requests), len(self.script) - 1)]
        self.requests.append(request)
        if isinstance(reply, Exception):
            raise reply
        return httpx.Response(reply.status_code, headers=reply.headers, content=reply.content)

    async def call(self, name, *args, **kwargs):
        result = getattr(self.client, name)(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    async def grant(self, **options):
        return await self.call("create_grant", "a", reader_pool_id="b", **options)


@pytest.fixture(
    params=[(MemoryClient, httpx.Client), (AsyncMemoryClient, httpx.AsyncClient)], ids=["sync", "async"]
)
def network(request, monkeypatch):
    network = Network(*request.param)

    async def pause(seconds):
        network.pauses.append(seconds)

    monkeypatch.setattr(
        "finagent_memory.client.connection.time", SimpleNamespace(sleep=network.pauses.append)
    )
    monkeypatch.setattr("finagent_memory.client.connection.asyncio", SimpleNamespace(sleep=pause))
    return network


async def test_a_write_is_retried_under_one_key_with_growing_pauses(network):
    network.script[:0] = [
        httpx.ReadTimeout(""),
        problem(503, "unavailable"),
        httpx.Response(502, text="<h1>"),
    ]

    assert (await network.grant()).grant_id == "g"
    await network.grant()

    *attempts, next_write = (request.headers["Idempotency-Key"] for request in network.requests)
    assert len(attempts) == 4
    assert len(set(attempts)) == 1
    assert next_write != attempts[0]
    assert 0 < network.pauses[0] <= network.pauses[1] <= network.pauses[2]


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_honoured(network, as_date):
    wait = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True) if as_date else "50"
    network.script.insert(0, problem(429, "overloaded", {"Retry-After": wait}))

    await network.grant()

    assert network.pauses == [pytest.approx(50, abs=15)]


async def test_a_wait_of_an_hour_is_left_to_the_caller(network):
    network.script.insert(0, problem(429, "overloaded", {"Retry-After": "3600"}))

    with pytest.raises(Overloaded):
        await network.grant()
    assert network.pauses == []


async def test_giving_up_names_the_key_under_which_to_try_again(network):
    network.script = [httpx.ConnectError("refused")]

    with pytest.raises(Unreachable, match=URL) as raised:
        await network.grant(idempotency_key="order-7")

    assert len(network.requests) == 4
    assert raised.value.context == {"idempotency_key": "order-7"}
    assert b"order-7" not in network.requests[0].content


@pytest.mark.parametrize(
    ("reply", "kind", "code"),
    [
        (problem(409, "tombstoned"), Tombstoned, "tombstoned"),
        (problem(409, "from_a_newer_server", hint="new"), Conflict, "from_a_newer_server"),
        (problem(418, "teapot"), ServiceError, "teapot"),
        (httpx.Response(404, text="<html>"), UnexpectedReply, "unexpected_reply"),
        (httpx.Response(200, text="<html>"), UnexpectedReply, "unexpected_reply"),
        (httpx.Response(307, headers={"Location": URL}), UnexpectedReply, "unexpected_reply"),
    ],
)
async def test_a_refusal_is_typed_and_not_retried(network, reply, kind, code):
    network.script = [reply]

    with pytest.raises(ServiceError) as raised:
        await network.grant()

    assert (type(raised.value), raised.value.code, len(network.requests)) == (kind, code, 1)


async def test_a_proxy_that_stays_down_is_unavailable(network):
    network.script = [httpx.Response(504, text="<html>")]

    with pytest.raises(Unavailable, match="504"):
        await network.grant()


async def test_unknown_reply_fields_are_ignored(network):
    network.script = [httpx.Response(200, json={**GRANT, "added_later": [1]})]

    assert (await network.grant()).created_at == datetime(2024, 3, 1, tzinfo=UTC)


async def test_dates_and_array_values_are_sent_as_plain_json(network):
    class Timestamp(datetime):
        pass

    values = [
        date(2024, 3, 1),
        datetime(2024, 3, 1, 9),
        Timestamp(2024, 3, 1, tzinfo=UTC),
        np.float32(0.5),
        np.arange(2),
    ]

    await network.call("request", "post", "v1/anything", {"values": values, "absent": None})

    sent = ["2024-03-01", "2024-03-01T09:00:00", "2024-03-01T00:00:00+00:00", 0.5, [0, 1]]
    assert json.loads(network.requests[0].content) == {"values": sent}


async def test_request_carries_raw_bytes_both_ways(network):
    network.script = [httpx.Response(200, content=b"\xff")]

    assert await network.call("request", "PUT", "/v1/file", {"n": 1}, content=b"\x00", reply=bytes) == b"\xff"
    assert (network.requests[0].url.query, network.requests[0].content) == (b"n=1", b"\x00")


@pytest.mark.parametrize(
    "arguments", [{"memory_id": ""}, {"memory_id": ".."}, {"memory_id": "m", "as_of": ""}]
)
async def test_what_a_url_would_change_is_refused_before_sending(network, arguments):
    with pytest.raises(InvalidInput):
        await network.call("get", **arguments)
    assert network.requests == []


def test_the_url_and_key_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("MEMORY_URL", f"{URL}/memory/")
    monkeypatch.setenv("MEMORY_API_KEY", "secret\n")

    with MemoryClient() as client:
        assert (client.url, client.key) == (f"{URL}/memory", "secret")
        assert "secret" not in repr(client)


@pytest.mark.parametrize(("url", "key"), [("127.0.0.1:1", "secret"), (URL, "secret\nline"), (URL, "secreté")])
def test_a_malformed_url_or_key_is_refused_without_quoting_the_key(url, key):
    with pytest.raises(InvalidInput, match="MEMORY_") as raised:
        MemoryClient(url, key)
    assert "secret" not in str(raised.value)
