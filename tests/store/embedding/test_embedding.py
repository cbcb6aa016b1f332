import asyncio
import json
import shutil
import threading
from functools import partial

import pytest
from huggingface_hub import constants

from finagent_memory.schema.errors import StartupError, Unavailable
from finagent_memory.store.embedding import models
from finagent_memory.store.embedding.cache import VectorCache
from finagent_memory.store.embedding.embedder import DEFAULT_MODEL, load_embedder
from finagent_memory.store.embedding.models import MAX_WINDOWS
from tests.store.search.rows import Row, hits

PADDING = "The committee met and reviewed the minutes of its previous meeting. "


def load(model, cache_dir, url=None, api_key=None):
    return load_embedder(str(model), url=url, api_key=api_key, cache_dir=cache_dir)


async def similarities(embedder, texts, query):
    rows = [Row(*pair) for pair in zip(texts, await embedder.embed_documents(texts), strict=True)]
    ranked = hits(rows, query, await embedder.embed_query(query))
    return [hit.similarity for hit in sorted(ranked, key=lambda hit: hit.position)]


async def test_the_default_model_matches_meaning(minilm):
    bank, oil = await similarities(minilm, ["The lender went bust", "Crude oil rallied"], "bank failure")

    assert (minilm.name, minilm.dimensions) == (DEFAULT_MODEL, 384)
    assert bank > oil + 0.2


async def test_a_vector_does_not_depend_on_the_texts_beside_it(minilm):
    texts = [f"Headline {n} " * (n % 7 + 1) for n in range(40)] + ["", "\ud800", "Headline 0 "]

    assert await minilm.embed_documents(texts) == [minilm.embed_now(text) for text in texts]


async def test_two_threads_give_the_vectors_of_one(minilm):
    texts = [(PADDING * 12)[:length] for length in range(1, 800, 23)]

    assert [minilm.embed_now(text, hurry=True) for text in texts] == list(map(minilm.embed_now, texts))


async def test_the_end_of_a_long_text_is_embedded(minilm):
    texts = [PADDING * 40 + "Crude oil rallied as OPEC cut supply. " * 15, PADDING * 45]

    with_ending, without = await similarities(minilm, texts, "petroleum prices")

    assert with_ending > without + 0.15


async def test_a_query_has_one_vector_and_a_document_a_capped_number(minilm):
    text = PADDING * 400

    assert len(await minilm.embed_query(text)) == 384
    assert len((await minilm.embed_documents([text]))[0]) == 384 * MAX_WINDOWS
    assert len(await minilm.embed_query(text)) == 384


async def test_queries_and_single_writes_pass_a_stalled_import_and_imports_take_turns(minilm, monkeypatch):
    release, done = threading.Event(), []

    def embed(text, _, hurry):
        if text.startswith("bulk"):
            release.wait(30)
        done.append(text)
        return bytes(384)

    monkeypatch.setattr(minilm, "embed_now", embed)
    large = asyncio.create_task(minilm.embed_documents([f"bulk large {n} {PADDING}" for n in range(2000)]))
    small = asyncio.create_task(minilm.embed_documents([f"bulk small {n} {PADDING}" for n in range(20)]))
    async with asyncio.timeout(20):
        await minilm.embed_query("a query")
        await minilm.embed_documents(["a write"])
    assert done == ["a query", "a write"]

    release.set()
    await asyncio.gather(large, small)
    assert max(n for n, text in enumerate(done) if "small" in text) < 1000


def test_the_cache_drops_what_was_used_longest_ago():
    cache = VectorCache(capacity=2500)
    cache.put("a", bytes(1000))
    cache.put("b", bytes(1000))
    cache.get("a")
    cache.put("c", bytes(1000))

    assert [bool(cache.get(text)) for text in "abc"] == [True, False, True]


async def test_no_model_gives_no_vectors(tmp_path):
    embedder = load("none", tmp_path)

    assert (embedder.name, embedder.dimensions) == ("none", 0)
    assert await embedder.embed_documents(["a", "b"]) == [await embedder.embed_query("a")] * 2 == [b"", b""]


@pytest.fixture
def hub(mock_server, monkeypatch):
    for name in ("hf_hub_url", "hf_hub_download"):
        monkeypatch.setattr(models, name, partial(getattr(models, name), endpoint=mock_server.url))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return mock_server


def served(content):
    return 200, {"ETag": f'"{len(content)}"', "X-Repo-Commit": "0" * 40}, content


def test_a_damaged_file_is_fetched_again_and_then_a_start_needs_no_network(hub, minilm_folder, tmp_path):
    folder = shutil.copytree(minilm_folder, tmp_path / "models" / minilm_folder.name)
    (folder / "tokenizer.json").write_text("{")
    hub.reply = lambda _: served((minilm_folder / "tokenizer.json").read_bytes())

    assert load(DEFAULT_MODEL, tmp_path).dimensions == 384
    assert hub.requests
    hub.requests.clear()
    assert load(DEFAULT_MODEL, tmp_path).dimensions == 384
    assert not hub.requests


@pytest.mark.parametrize(
    ("model", "reply", "line"),
    [
        (DEFAULT_MODEL, served(b"not a model"), "wrong SHA-256"),
        (DEFAULT_MODEL, (403, {}, b""), "Could not download"),
        ("someone/unknown", (404, {"X-Error-Code": "RepoNotFound"}, b""), "Could not download"),
        ("someone/broken", served(b"not a model"), "cannot be opened"),
        ("./missing", None, "does not exist"),
    ],
)
def test_a_model_that_cannot_be_had_is_one_clear_line(hub, tmp_path, model, reply, line):
    hub.reply = lambda _: reply

    with pytest.raises(StartupError, match=line) as raised:
        load(model, tmp_path)
    assert "\n" not in str(raised.value)


def test_a_folder_is_known_by_its_weights_and_not_its_path(minilm_folder, tmp_path):
    with pytest.raises(StartupError, match=r"must hold tokenizer\.json"):
        load(tmp_path, tmp_path)
    assert load(minilm_folder, tmp_path).name == DEFAULT_MODEL


def embeddings(request):
    return (
        200,
        {},
        json.dumps({"data": [{"embedding": [0.5, -1, 0]} for _ in request.json["input"]]}).encode(),
    )


@pytest.fixture
async def remote(mock_server, tmp_path):
    mock_server.reply = embeddings
    embedder = load("small", tmp_path, url=f"{mock_server.url}/v1/", api_key="secret")
    yield embedder
    await embedder.aclose()


async def test_an_endpoint_embeds_each_window_once(remote, mock_server):
    short, long, again = await remote.embed_documents(["oil", "a" * 1000 + "b" * 1000, "oil"])

    assert short == again == await remote.embed_query("oil") == bytes([64, 256 - 127, 0])
    assert (remote.dimensions, long) == (3, short * 2)
    assert sorted(r.json["input"] for r in mock_server.requests[1:]) == [["a" * 1000], ["b" * 1000], ["oil"]]
    assert {(r.path, r.headers["Authorization"], r.json["model"]) for r in mock_server.requests} == {
        ("/v1/embeddings", "Bearer secret", "small")
    }


@pytest.mark.parametrize(
    ("status", "content", "fault"),
    [
        (500, b"cannot embed private text", "answered 500"),
        (200, b"<html>", "one embedding"),
        (200, b'{"data": [{"embedding": [1, 2]}]}', "2 dimensions instead of 3"),
    ],
)
async def test_a_failing_endpoint_is_an_error_and_a_fault_until_it_recovers(
    remote, mock_server, status, content, fault
):
    mock_server.reply = lambda _: (status, {}, content)
    with pytest.raises(Unavailable, match=fault) as raised:
        await remote.embed_documents(["private text"])
    assert fault in remote.fault
    assert "private" not in raised.value.detail

    mock_server.reply = embeddings
    assert await remote.embed_documents(["private text"])
    assert remote.fault is None


async def test_a_rate_limit_is_waited_out_a_few_times(remote, mock_server):
    limited = (429, {"Retry-After": "0"}, b"")
    mock_server.reply = lambda request: limited if len(mock_server.requests) < 4 else embeddings(request)
    assert await remote.embed_query("oil")

    mock_server.reply = lambda _: limited
    with pytest.raises(Unavailable, match="429"):
        await remote.embed_query("gold")


def test_an_endpoint_that_refuses_the_key_stops_the_start(mock_server, tmp_path):
    mock_server.reply = lambda _: (401, {}, b"")

    with pytest.raises(StartupError, match="answered 401"):
        load("small", tmp_path, url=mock_server.url)
