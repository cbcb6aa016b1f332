"""The service against a Neo4j that stops, goes back in time, or is reached by routing and TLS."""

import pytest

from finagent_memory.schema.errors import StartupError
from finagent_memory.store.graph.connection import Connection, Database
from tests.desk import PROTOCOLS
from tests.readiness import until_ready
from tests.refusals import refusal


async def test_the_service_survives_an_outage_and_follows_an_older_dump(own_neo4j, own_server, tmp_path):
    """One story, because each start of Neo4j is slow."""
    async with own_server() as server, own_server() as idle:
        desk = await server.desk()
        alpha, reader = desk.alpha, idle.client(desk.alpha.secret)
        await alpha.store("NVDA before the dump")
        await alpha.call("add_message", session_id="chat", role="user", content="Before the dump")
        kept = (await alpha.call("list_memories"))["basis"]

        await own_neo4j.stop()
        for protocol in PROTOCOLS:
            assert (await refusal(alpha.over(protocol).search("NVDA"))).code == "unavailable"
        refused = await alpha.http.post("/v1/memories", json={"text": "During the outage"})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        pages = [await server.client().get(f"/health{page}") for page in ("", "/ready", "/live")]
        assert [page.status_code for page in pages] == [503, 503, 200]
        await own_neo4j.admin("database", "dump", "neo4j", f"--to-path={tmp_path}")
        await own_neo4j.start()

        await until_ready(server)
        await alpha.store("NVDA after the dump")
        await alpha.call("add_message", session_id="chat", role="user", content="After the dump")
        newcomer = await desk.key("alpha", "newcomer")
        assert await newcomer.texts() == []
        page = await alpha.call("list_memories", limit=1)
        await until_ready(idle)
        assert "after the dump" in (await reader.get("/v1/memories")).text

        await own_neo4j.kill()
        await own_neo4j.admin(
            "database", "load", "neo4j", f"--from-path={tmp_path}", "--overwrite-destination"
        )
        await own_neo4j.start()

        assert (await refusal(newcomer.texts())).status == 401
        assert [hit["memory"]["text"] for hit in await alpha.search("NVDA")] == ["NVDA before the dump"]
        session = str(await alpha.call("get_session", session_id="chat"))
        assert "Before the dump" in session and "After the dump" not in session
        assert (await refusal(alpha.texts(cursor=page["next_cursor"]))).code == "history_diverged"

        # The new history grows past the lost one, so that only hashes tell the two apart.
        anew = [f"NVDA anew {number}" for number in range(3)]
        for text in anew:
            await alpha.store(text)
        listed = (await reader.get("/v1/memories")).json()["memories"]
        assert [memory["text"] for memory in reversed(listed)] == ["NVDA before the dump", *anew]
        assert (await refusal(alpha.texts(basis=page["basis"]))).code == "history_diverged"
        assert await alpha.texts(basis=kept) == ["NVDA before the dump"]
        assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_the_service_runs_over_routing_and_tls(own_neo4j, own_server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(own_neo4j.certificate))

    async with own_server(neo4j_uri=f"neo4j+s://127.0.0.1:{own_neo4j.port}") as server:
        stored = await server.root.store("Trim NVDA")
        assert await server.root.search_ids("NVDA") == [stored["memory_id"]]


async def connect(neo4j, scheme):
    database = Database(Connection(f"{scheme}://127.0.0.1:{neo4j.port}", neo4j.user, neo4j.password))
    try:
        await database.connect()
        return await database.answers(60)
    finally:
        await database.close()


@pytest.mark.usefixtures("own_database")
@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
async def test_a_certificate_that_is_not_trusted_is_named_as_the_cause(own_neo4j, scheme):
    assert await connect(own_neo4j, scheme)
    assert await connect(own_neo4j, f"{scheme}+ssc")

    with pytest.raises(StartupError, match="certificate"):
        await connect(own_neo4j, f"{scheme}+s")
