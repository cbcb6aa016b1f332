"""Faults that users have met in other memory services, and that no test of a single subject covers."""

import json
from functools import partial

import pytest

from finagent_memory.schema.errors import StartupError
from finagent_memory.store.archive.reembed import reembed
from finagent_memory.store.embedding.embedder import load_embedder
from finagent_memory.store.graph.connection import Connection
from tests.desk import Actor
from tests.neo4j_server import download_settings
from tests.refusals import refusal


@pytest.fixture
def endpoint(mock_server):
    """An embedding endpoint that knows one meaning: oil, however it is called."""

    def embed(request):
        about_oil = any(word in request.json["input"][0].lower() for word in ("oil", "crude"))
        vector = [0.0] * mock_server.dimensions
        vector[-1 if about_oil else 0] = 1.0
        return mock_server.status, {}, json.dumps({"data": [{"embedding": vector}]}).encode()

    mock_server.reply, mock_server.status, mock_server.dimensions = embed, 200, 384
    return mock_server


async def found_by_meaning(server, query):
    return [hit["memory"]["text"] for hit in await server.root.search(query, similarity_threshold=0.9)]


async def test_with_vectors_off_a_keyword_is_found_in_every_readable_space(own_server):
    async with own_server(embedding_model="none") as server:
        alpha = (await server.desk()).alpha
        await alpha.store("Something else")
        for visibility in ("private", "pool", "tenant"):
            await alpha.store("Copper rallied", visibility=visibility)

        hits = await alpha.search("copper")

    assert sorted(hit["memory"]["visibility"] for hit in hits) == ["pool", "private", "tenant"]


async def test_a_write_that_cannot_be_embedded_is_refused_and_health_says_why(own_server, endpoint):
    async with own_server(embedding_model="first", embedding_url=endpoint.url) as server:
        health = partial(server.client().get, "/health")
        endpoint.status = 500

        assert (await refusal(server.root.store("Oil fell", idempotency_key="k"))).status == 503
        assert await server.root.texts() == []
        assert "answered 500" in (await health()).json()["details"]["components"]["embedder"]
        assert (await health()).json()["status"] != "healthy"

        endpoint.status = 200
        await server.root.store("Oil fell", idempotency_key="k")

        assert await found_by_meaning(server, "crude") == ["Oil fell"]
        assert (await health()).json()["status"] == "healthy"


async def test_another_size_or_another_model_of_one_size_is_refused_until_reembed_has_run(
    own_server, own_neo4j, endpoint
):
    serve = partial(own_server, embedding_url=endpoint.url)
    async with serve(embedding_model="first") as server:
        await server.root.call("create_memories", memories=[{"text": "Oil fell"}, {"text": "Gold rose"}])

    for model, dimensions in (("second", 384), ("first", 768)):
        endpoint.dimensions = dimensions
        with pytest.raises(StartupError, match="finagent-memory reembed"):
            async with serve(embedding_model=model):
                pass
    cache_dir = download_settings()["cache_dir"]
    embedder = load_embedder("first", url=endpoint.url, api_key=None, cache_dir=cache_dir)
    connection = Connection(own_neo4j.uri, own_neo4j.user, own_neo4j.password)
    await reembed(connection, embedder, lambda done, total: None)
    await embedder.aclose()

    async with serve(embedding_model="first") as server:
        assert await found_by_meaning(server, "crude") == ["Oil fell"]
        assert (await server.root.call("verify_ledger"))["ok"]


@pytest.mark.parametrize("delete", ["expire_memories", "forget_memories"])
async def test_what_was_linked_and_summarised_stays_deleted_after_a_restart(desk, other_server, delete):
    alpha = desk.alpha
    anchor = (await alpha.store("Freight rates are steady"))["memory_id"]
    for port in ("east", "west", "north"):
        strike = await alpha.store(f"Dockers strike at the {port} port of Zanzibar", symbols=["ZNZ"])
        await alpha.call("link_memories", source_memory_id=anchor, target_memory_id=strike["memory_id"])
    assert "Zanzibar" in str((await alpha.call("consolidate"))["lessons"])
    reads = {
        "list_memories": {},
        "search_memories": {"query": "freight strike", "expand": True},
        "get_context": {"query": "strike"},
        "get_related": {"memory_id": anchor},
        "get_trending": {},
    }

    async def showing_it(reader):
        return [name for name in reads if "zanzibar" in str(await reader.call(name, **reads[name])).lower()]

    assert await showing_it(alpha) == list(reads)
    await (alpha if delete == "expire_memories" else desk.admin).call(delete, symbols=["ZNZ"])

    async with other_server() as restarted:
        reader = Actor(restarted, alpha.secret)
        counts = await reader.call("count_memories")

        assert await showing_it(reader) == []
        assert (counts["total_memories"], counts["total_relationships"]) == (1, 0)


async def test_times_with_and_without_a_zone_are_stored_and_compared_together(any_desk):
    spellings = ("2026-03-08T09:30:00", "2026-03-08T09:30:00-04:00", "2026-03-08T13:30:00Z")
    batch = [{"text": spelling, "known_at": spelling} for spelling in spellings]

    stored = (await any_desk.admin.call("create_memories", memories=batch))["memories"]

    assert [memory["known_at"] for memory in stored] == ["2026-03-08T09:30:00Z", *[spellings[2]] * 2]
    assert [len(await any_desk.admin.texts(as_of=spelling)) for spelling in spellings] == [1, 3, 3]
