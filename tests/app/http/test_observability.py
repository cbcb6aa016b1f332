import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import structlog
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from finagent_memory.schema.errors import Unavailable
from tests.desk import Refused
from tests.protocols.messages import message_send, rpc


async def test_health_has_the_original_shape_and_needs_no_key(server):
    anonymous = server.client()
    health = (await anonymous.get("/health")).json()

    assert (health["status"], health["service"]) == ("healthy", "FinAgent Memory Server")
    assert health["details"]["database"] == "connected"
    for path in ("/health/live", "/health/ready"):
        assert (await anonymous.get(path)).status_code == 200


@pytest.mark.parametrize(
    ("fault", "statuses"),
    [({"database": False}, [503, 503, 200]), ({"components": {"embedder": "failing"}}, [503, 200, 200])],
)
async def test_a_fault_shows_in_health_and_only_the_database_in_readiness(
    server, monkeypatch, fault, statuses
):
    well = await server.store.health()

    async def unwell():
        return replace(well, **fault)

    monkeypatch.setattr(server.store, "health", unwell)
    replies = [await server.client().get(path) for path in ("/health", "/health/ready", "/health/live")]

    assert [reply.status_code for reply in replies] == statuses
    assert replies[0].headers["retry-after"] == "1"


async def test_a_callers_request_id_is_kept_only_if_it_is_plain(server):
    kept = await server.root.http.get("/v1/me", headers={"X-Request-ID": "job-7"})
    replaced = await server.root.http.get("/v1/me", headers={"X-Request-ID": 'job "7"'})

    assert kept.headers["x-request-id"] == "job-7"
    assert replaced.headers["x-request-id"].isalnum()


async def test_metrics_count_operations_without_any_tenants_text(desk, server):
    async def count(**labels):
        families = text_string_to_metric_families((await server.root.http.get("/metrics")).text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name.endswith("operations_total") and s.labels == labels)

    labels = {"protocol": "mcp", "operation": "get_memory", "outcome": "not_found"}
    before = await count(**labels)
    with pytest.raises(Refused):
        await desk.alpha.over("mcp").call("get_memory", memory_id="zloty")
    await desk.alpha.http.get("/v1/zloty")

    assert await count(**labels) == before + 1
    page = (await server.root.http.get("/metrics")).text
    assert all(f"finagent_memory_{name}" in page for name in server.store.gauges())
    assert "zloty" not in page
    assert desk.tenant_id not in page


async def test_metrics_are_for_overseers_of_the_first_tenant(desk, server):
    statuses = {}
    for role in ("reviewer", "agent"):
        key = await server.root.call("create_key", pool_id="ops", agent_id=role, role=role)
        statuses[role] = (await server.client(key["secret"]).get("/metrics")).status_code

    assert statuses == {"reviewer": 200, "agent": 403}
    assert (await desk.admin.http.get("/metrics")).status_code == 403
    assert (await server.client().get("/metrics")).status_code == 401


async def test_a_key_revoked_on_one_replica_gets_no_metrics_or_tools_from_another(server, other_server):
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    async with other_server() as replica:
        for method, path, body in (("GET", "/metrics", None), ("POST", "/mcp", listing)):
            key = await server.root.call("create_key", pool_id="ops", agent_id="leaver", role="reviewer")
            http = replica.client(key["secret"])
            before = await http.request(method, path, json=body)
            await server.root.call("revoke_key", key_id=key["key_id"])
            after = await http.request(method, path, json=body)

            assert (before.status_code, after.status_code) == (200, 401)


async def test_metrics_are_served_while_the_database_is_down(server, monkeypatch):
    async def down(*arguments, **options):
        raise Unavailable("Down.")

    await server.root.call("who_am_i")
    monkeypatch.setattr(server.store.database, "read", down)

    assert (await server.root.http.get("/v1/me")).status_code == 503
    assert (await server.root.http.get("/metrics")).status_code == 200


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/probes/crash", {"name": "x"}),
        ("/mcp", rpc("tools/call", name="crash", arguments={"name": "x"})),
        ("/a2a", message_send({"data": {"action": "crash", "name": "x"}})),
    ],
)
async def test_a_failure_is_logged_under_the_id_that_its_caller_gets(extended, path, body):
    with structlog.testing.capture_logs([structlog.contextvars.merge_contextvars]) as lines:
        response = await extended.root.http.post(path, json=body)

    (line,) = [line for line in lines if line["log_level"] == "error"]
    assert line["request_id"] == response.headers["x-request-id"]
    assert line["request_id"] in response.text


@pytest.fixture
def collected(monkeypatch):
    """The bodies that an OTLP collector on this machine receives."""
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.delenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", raising=False)
        monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        yield bodies
        collector.shutdown()


async def test_spans_join_the_callers_trace_and_hold_no_text(desk, other_server, collected):
    trace_id = "ab" * 16
    async with other_server() as traced:
        await traced.client(desk.alpha.secret).post(
            "/v1/memories", json={"text": "zloty"}, headers={"traceparent": f"00-{trace_id}-{'cd' * 8}-01"}
        )

    (body,) = collected
    (span,) = ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
    assert (span.name, span.trace_id.hex()) == ("create_memory", trace_id)
    assert b"zloty" not in body
