"""The embedder against the replies that real providers give."""

import asyncio
import json
import time
from email.utils import formatdate

import numpy as np
import pytest

from finagent_memory.schema.errors import InvalidInput, StartupError, Unavailable
from finagent_memory.store.embedding.endpoint import EndpointEmbedder

TOO_LONG = {
    "vLLM": (
        400,
        {
            "object": "error",
            "message": "This model's maximum context length is 512 tokens. However, you requested 1451 "
            "tokens in the input for embedding generation. Please reduce the length of the input.",
        },
    ),
    "Ollama": (400, {"error": {"message": "the input length exceeds the context length"}}),
    "TEI": (413, {"message": "Input validation error: inputs must have less than 512 tokens. Given: 516"}),
    "llama.cpp": (
        500,
        {
            "error": {
                "message": "input (992 tokens) is too large to process. increase the physical batch size"
            }
        },
    ),
    "one that gives no reason": (400, {}),
}
LONG = "oil " * 125 + "gas " * 125


def embedding(request):
    (text,) = request.json["input"]
    vector = [text.count("oil"), text.count("gas"), 0.001]
    return 200, {}, json.dumps({"data": [{"embedding": vector}]}).encode()


def failure(status, body=None, headers=None):
    return status, headers or {}, json.dumps(body).encode()


def in_turn(*failures):
    waiting = list(failures)
    return lambda request: waiting.pop(0) if waiting else embedding(request)


@pytest.fixture
async def remote(mock_server):
    mock_server.reply = embedding
    embedder = EndpointEmbedder("small", mock_server.url, "secret")
    mock_server.requests.clear()
    yield embedder
    await embedder.aclose()


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that this test's task asks for, which pass at once."""
    asked, sleep = [], asyncio.sleep

    async def record(seconds, *result):
        if asyncio.current_task().get_name() != "embedding":
            return await sleep(seconds, *result)
        return asked.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", record)
    return asked


def embed(remote, text):
    return asyncio.create_task(remote.embed_query(text), name="embedding")


@pytest.mark.parametrize("provider", TOO_LONG)
async def test_a_window_beyond_the_token_limit_is_embedded_whole_and_always_alike(
    remote, mock_server, provider
):
    refusal = failure(*TOO_LONG[provider])
    mock_server.reply = lambda request: refusal if len(request.json["input"][0]) > 300 else embedding(request)

    (vector,) = await remote.embed_documents([LONG])

    oil, gas, _ = np.frombuffer(vector, np.int8)
    assert min(oil, gas) > 120
    assert (len(mock_server.requests), remote.fault) == (7, None)
    other = EndpointEmbedder("small", mock_server.url, None)
    await other.embed_query("gas " * 200)
    assert await other.embed_query(LONG + "and more") == vector
    await other.aclose()


async def test_a_text_that_is_never_taken_is_not_worth_retrying_but_a_broken_endpoint_is(remote, mock_server):
    mock_server.reply = lambda request: (
        failure(400) if "oil" in request.json["input"][0] else embedding(request)
    )
    with pytest.raises(InvalidInput, match="part of this text"):
        await remote.embed_documents([LONG])
    assert remote.fault is None

    mock_server.reply = lambda _: failure(400)
    with pytest.raises(Unavailable, match="answered 400"):
        await remote.embed_documents([LONG])


async def test_a_blank_window_is_not_sent(remote, mock_server):
    assert await remote.embed_documents(["", " \n"]) == [bytes(3)] * 2
    assert await remote.embed_query("oil") != bytes(3)
    assert len(mock_server.requests) == 1


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("form", ["seconds", "date", "milliseconds"])
async def test_the_pause_that_is_asked_for_is_kept_by_other_requests_too(
    remote, mock_server, pauses, status, form
):
    headers = {
        "seconds": {"Retry-After": "20"},
        "date": {"Retry-After": formatdate(time.time() + 20, usegmt=True)},
        "milliseconds": {"retry-after-ms": "20000"},
    }
    mock_server.reply = in_turn(failure(status, headers=headers[form]))

    assert await embed(remote, "oil")
    assert 10 < pauses[0] <= 20
    pauses.clear()
    assert await embed(remote, "gas")
    assert 10 < pauses[0] <= 20


async def test_a_long_pause_is_passed_on_to_the_caller(remote, mock_server):
    mock_server.reply = in_turn(failure(429, headers={"Retry-After": "600"}))

    with pytest.raises(Unavailable, match="rate limit") as raised:
        await remote.embed_query("oil")

    assert (raised.value.context, len(mock_server.requests)) == ({"retry_after": 600}, 1)


async def test_server_errors_are_retried_at_the_start_too(remote, mock_server):
    mock_server.reply = in_turn(failure(500), failure(502), failure(503, headers={"Retry-After": "soon"}))
    assert await remote.embed_query("oil")

    mock_server.reply = in_turn(failure(503, {"error": {"message": "Loading model"}}))
    await EndpointEmbedder("small", mock_server.url, None).aclose()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (failure(401, {"error": {"message": "Incorrect API key provided: secret"}}), "refuses the key"),
        (failure(404, {"error": {"message": "model not found"}}), "no such model"),
        (failure(429, {"error": {"code": "insufficient_quota"}}), "quota is used up"),
        (failure(307, headers={"Location": "/elsewhere"}), "answered 307"),
    ],
)
async def test_a_lasting_failure_is_named_and_not_retried(remote, mock_server, reply, cause):
    mock_server.reply = lambda _: reply

    with pytest.raises(Unavailable, match=cause) as raised:
        await remote.embed_query("oil")
    with pytest.raises(StartupError, match=cause):
        EndpointEmbedder("small", mock_server.url, "secret")

    assert len(mock_server.requests) == 2
    assert "secret" not in raised.value.detail


async def test_a_key_meant_for_another_program_is_never_sent(mock_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: another")
    mock_server.reply = embedding

    await EndpointEmbedder("small", f"{mock_server.url}/openai?api-version=1", None).aclose()

    (request,) = mock_server.requests
    assert request.path == "/openai/embeddings?api-version=1"
    assert "another" not in str(request.headers)
