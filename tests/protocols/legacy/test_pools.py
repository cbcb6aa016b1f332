"""Each pool's own client reads back exactly what it stored."""

import json

import pytest

from tests.protocols.legacy.callers import OldCaller, posted, rpc, tool_call

METRICS = {"sharpe": 1.25, "trades": 2**60 + 1, "notes": None, "by_day": [{"日": -0.5}]}


def coordinated(type, pool_id="alpha_pool", **fields):
    return {
        "type": type,
        "pool_id": pool_id,
        "timestamp": "2025-07-25T09:30:00",
        "correlation_id": "c1",
        **fields,
    }


def send_message(message):
    return rpc("send_message", {"to": "memory_agent", "message": message})


def analysis(id, timestamp, agent_name="var_agent", **fields):
    return {
        "id": id,
        "agent_name": agent_name,
        "risk_type": "market",
        "analysis_type": "historical_var",
        "input_parameters": {"level": 0.99},
        "results": METRICS,
        "timestamp": timestamp,
        "execution_time_ms": 10.0,
        "status": "success",
        "error_message": None,
    } | fields


async def bridge(caller, call, body):
    return (await posted(caller.mcp, f"/api/v1/{call}", body))["data"]


@pytest.mark.parametrize(("port", "wrap"), [("a2a", send_message), ("mcp", send_message), ("main", dict)])
async def test_the_coordinator_finds_each_type_of_message_in_its_own_pool(old, port, wrap):
    client = getattr(old, port)
    sent = {
        "momentum agent": coordinated("agent_performance", agent_id="momentum", data=METRICS),
        "pairs that revert": coordinated(
            "strategy_insights", strategy_id="pairs", data={"idea": "reversion"}
        ),
        "earnings gaps": coordinated("cross_agent_learning", data={"lesson": "Avoid earnings gaps"}),
    }
    for message in (*sent.values(), coordinated("strategy_insights", "other_pool", data={"idea": "pairs"})):
        assert (await posted(client, "/", wrap(message)))["result"]["status"] == "success"

    for query, message in sent.items():
        reply = await posted(client, "/", wrap(coordinated("strategy_search", query=query, limit=10)))
        assert reply["strategies"][0] == message
        assert {found["pool_id"] for found in reply["strategies"]} == {"alpha_pool"}
    assert [row["agent_id"] for row in await old.rows(event_type="AGENT_PERFORMANCE")] == ["momentum"]


async def test_the_coordinator_never_gets_200_for_what_was_not_stored(old):
    response = await old.a2a.post("/", json=send_message(coordinated("agent_performance", data="x" * 2**20)))

    assert (response.status_code, "bytes" in response.json()["error"]["message"]) == (422, True)


async def test_the_alpha_client_finds_its_pools_signals_and_strategies(old):
    ours, theirs = ({"X-Agent-Pool-ID": pool, "X-Session-ID": "s1"} for pool in ("alpha_pool", "other_pool"))
    signal = {
        "sender_agent_id": "momentum",
        "signal_type": "buy",
        "signal_data": {"symbol": "NVDA", "confidence": 0.8, "event_type": ["odd"]},
        "priority": "high",
        "metadata": {"correlation_id": "c1"},
    }
    strategy = {
        "sender_agent_id": "momentum",
        "strategy_type": "mean_reversion",
        "strategy_data": {"strategy_id": "pairs"},
        "performance_metrics": METRICS,
        "sharing_permission": "read",
    }

    async def insights(words, headers):
        query = {"requesting_agent_id": "alpha_pool", "query_type": "strategy_insights", "limit": 10}
        filters = {"search_query": words, "limit": 1}
        return (await posted(old.a2a, "/a2a/data/query", query | {"filters": filters}, headers))["insights"]

    assert (await old.a2a.get("/a2a/health")).json()["status"] == "healthy"
    await posted(old.a2a, "/a2a/signals/transmit", signal, ours)
    await posted(old.a2a, "/a2a/strategies/share", strategy, ours)

    assert await insights("NVDA", ours) == [signal]
    assert await insights("mean reversion", ours) == [strategy]
    assert await insights("NVDA", theirs) == []
    (row,) = await old.rows(symbols=["NVDA"], session_id="s1", correlation_id="c1")
    assert (row["pool_id"], row["agent_id"]) == ("alpha_pool", "momentum")


@pytest.mark.parametrize("path", ["/mcp", "/memory/store"])
async def test_the_memory_client_finds_its_own_events_with_their_details(old, path):
    extras = {"details": json.dumps(METRICS, indent=2), "timestamp": "2025-07-25T09:30:00"}
    for agent_id in ("momentum", "reversion"):
        event = {"query": "ALPHA_SIGNAL: buy NVDA", "summary": "buy NVDA", "agent_id": agent_id, **extras}
        await posted(old.main, path, tool_call("store_graph_memory", event) if path == "/mcp" else event)

    search = tool_call("semantic_search", {"query": "NVDA signal", "filter": {"agent_id": "momentum"}})
    reply = await posted(old.main, "/mcp", search, {"Accept": "*/*"})

    (row,) = json.loads(reply["result"]["content"][0]["text"])["results"]
    assert (row["agent_id"], row["payload"]) == ("momentum", extras)


async def test_the_risk_bridge_gets_its_analyses_by_field_and_by_their_own_time(old):
    first, second, third = records = [
        analysis("a1", "2025-07-01T09:00:00"),
        analysis("a2", "2025-07-02T23:59:59", risk_type="credit"),
        analysis("a3", "2025-07-03T00:00:00", "stress_agent"),
    ]
    assert [await bridge(old, "store_risk_analysis", record) for record in records] == ["a1", "a2", "a3"]

    for filters, expected in [
        ({}, [third, second, first]),
        ({"limit": 1}, [third]),
        ({"agent_name": "var_agent", "risk_type": "market"}, [first]),
        ({"date_range": {"start_date": "2025-07-02", "end_date": "2025-07-02"}}, [second]),
        ({"id": "a4"}, []),
    ]:
        assert await bridge(old, "retrieve_risk_analyses", filters) == expected, filters


async def test_the_risk_bridge_gets_a_models_latest_version_or_a_named_one(old):
    versions = [
        {"model_id": "garch", "version": version, "parameters": METRICS} for version in ("1.0", "2.0")
    ]
    for model in versions:
        assert await bridge(old, "store_model_parameters", model) == "garch"

    assert await bridge(old, "retrieve_model_parameters", {"model_id": "garch"}) == versions[1]
    assert (
        await bridge(old, "retrieve_model_parameters", {"model_id": "garch", "version": "1.0"}) == versions[0]
    )
    assert await bridge(old, "retrieve_model_parameters", {"model_id": "garch", "version": "3.0"}) is None


async def test_the_risk_bridge_gets_its_history_by_period_and_type(old):
    records = [
        {
            "id": day,
            "data": {"risk_type": kind, "var": 0.02},
            "timestamp": f"{day}T12:00:00",
            "data_type": "h",
        }
        for day, kind in [("2025-06-30", "market"), ("2025-07-01", "market"), ("2025-07-02", "credit")]
    ]
    for record in records:
        await bridge(old, "store_historical_data", record)
    july = {"data_type": "h", "date_range": {"start_date": "2025-07-01", "end_date": "2025-07-31"}}

    assert await bridge(old, "retrieve_historical_data", july) == [records[2], records[1]]
    assert await bridge(old, "retrieve_historical_data", july | {"risk_type": "market"}) == [records[1]]


async def test_the_risk_bridge_gets_an_agents_metrics_for_a_period(old):
    event = {"id": "e1", "agent_name": "var_agent", "task": "daily", "timestamp": "2025-07-01T10:00:00"}
    await bridge(old, "record_event", event)
    for record in (
        analysis("a1", "2025-07-01T09:00:00"),
        analysis("a2", "2025-07-01T12:00:00", status="error", execution_time_ms=30),
        analysis("a3", "2025-07-01T12:00:01"),
        analysis("a4", "2025-07-01T09:00:00", "stress_agent"),
    ):
        await bridge(old, "store_risk_analysis", record)
    period = {"start_time": "2025-07-01T09:00:00", "end_time": "2025-07-01T12:00:00"}

    metrics = await bridge(old, "get_agent_metrics", {"agent_name": "var_agent", **period})

    assert (metrics["total_analyses"], metrics["total_events"]) == (2, 1)
    assert (metrics["success_rate"], metrics["average_execution_time_ms"]) == (0.5, 20)
    assert [row["payload"] for row in await old.rows(event_type="RISK_EVENT")] == [event]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/v1/record_event", b"{", 400, "JSON"),
        ("/api/v1/record_event", b"[]", 422, "object"),
        ("/api/v1/store_model_parameters", b"{}", 422, "model_id"),
        ("/api/v1/retrieve_historical_data", b'{"date_range": {"end_date": "soon"}}', 422, "date_range"),
        ("/a2a/signals/transmit", b'{"signal_data": 1}', 422, "signal_data"),
        ("/memory/store", b'{"agent_id": "momentum"}', 422, "query"),
    ],
)
async def test_a_bad_request_names_its_cause(old, path, body, status, cause):
    response = await old.main.post(path, content=body)

    assert (response.status_code, response.json()["status"]) == (status, "error")
    assert cause in response.json()["message"]


async def test_with_a_key_a_record_is_the_keys_pools_whatever_it_names(old, legacy_server, desk):
    alpha, peer, risk = (
        OldCaller(legacy_server, who.secret) for who in (desk.alpha, desk.alpha_peer, desk.risk)
    )
    record = analysis("a1", "2025-07-01T09:00:00", "risk")

    await bridge(alpha, "store_risk_analysis", record)

    assert [await bridge(reader, "retrieve_risk_analyses", {}) for reader in (peer, risk, old)] == [
        [record],
        [],
        [],
    ]
    assert await desk.alpha.texts(agent_id=["alpha"], pool_id=["alpha"]) != []
