"""Warming up runs what the first requests will run, and leaves nothing behind."""

import pytest
from structlog.testing import capture_logs

from finagent_memory.app.service import warming
from finagent_memory.app.service.backends import Backends, external_connection
from finagent_memory.store.graph.warming import plan_other_statements, rehearsal

_TRACES = """RETURN COUNT {
    MATCH (n) WHERE n.ledger STARTS WITH 'warming-' OR n.tenant_id STARTS WITH 'warming-' OR n.ledger = '/'
}"""


@pytest.fixture
async def fresh(other_server):
    async with other_server() as server:
        yield server


async def warm_up(server):
    """The warnings that it logged."""
    backends = Backends(external_connection(server.settings), server.store.resources.embedder, None)
    with capture_logs() as lines:
        await warming.warm_up(server.store, backends, server.settings)
    return [line for line in lines if line["event"].startswith("Warming")]


def statements_given_to(monkeypatch, database, *methods):
    statements = set()
    for name in methods:

        def noting(statement, *arguments, method=getattr(database, name), **options):  # noqa: B008
            statements.add(statement)
            return method(statement, *arguments, **options)

        monkeypatch.setattr(database, name, noting)
    return statements


async def test_every_statement_of_a_first_store_and_search_is_planned(fresh, desk, monkeypatch):
    planned = statements_given_to(monkeypatch, fresh.store.database, "plan", "read")
    assert await warm_up(fresh) == []
    await fresh.store.drain()  # Of background work, which has statements of its own.
    planned = set(planned)
    used = statements_given_to(monkeypatch, fresh.store.database, "run", "read")

    agent = fresh.client(desk.alpha.secret)
    assert (await agent.post("/v1/memories", json={"text": "Trim NVDA before earnings"})).is_success
    assert (await agent.post("/v1/search", json={"query": "NVDA"})).json()["results"]

    assert used and used <= planned


async def test_it_leaves_no_node_and_no_metric(fresh, monkeypatch):
    serve_a_tenant, seen = warming._serve_a_tenant, []

    async def look_from_both_sides(store, settings):
        await serve_a_tenant(store, settings)
        seen.extend([(await each.database.read(_TRACES, {}))[0] for each in (store, fresh.store)])

    monkeypatch.setattr(warming, "_serve_a_tenant", look_from_both_sides)
    assert await warm_up(fresh) == []

    inside, outside = seen
    assert inside > 0 == outside
    assert await fresh.store.database.read(_TRACES, {}) == [0]
    await fresh.root.call("list_keys")
    metrics = (await fresh.root.http.get("/metrics")).text
    assert "list_keys" in metrics and "search_memories" not in metrics


async def test_it_needs_no_room_on_the_disk(fresh, monkeypatch):
    monkeypatch.setattr(fresh.store.database, "has_room", lambda *_, **__: False)

    assert await warm_up(fresh) == []


async def test_a_failure_is_only_a_warning(fresh, monkeypatch):
    monkeypatch.setattr(warming, "PATIENCE_SECONDS", 0)

    warnings = await warm_up(fresh)

    assert {warning["error"] for warning in warnings} == {"TimeoutError"}
    assert await fresh.root.call("list_keys")


async def test_a_rehearsal_cannot_open_a_transaction_that_commits(server):
    async with rehearsal(server.store.database, external_connection(server.settings)) as database:
        with pytest.raises(RuntimeError, match="own transaction"):
            async with database.transaction():
                pass


async def test_the_other_statements_run_without_a_ledger(server, monkeypatch):
    read = statements_given_to(monkeypatch, server.store.database, "read")

    await plan_other_statements(server.store.database)

    assert any("LedgerRequest" in statement for statement in read)
