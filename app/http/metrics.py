"""Prometheus metrics. Labels come from the code alone, never from a request."""

import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...protocols.dispatch import caller_of
from ...schema.errors import Forbidden, ServiceError
from ...store.caller import FIRST_TENANT, Permission
from ...store.feed.subscriptions import Feed
from ...store.store import Store
from .auth import recheck_key
from .tracing import Tracing

log = structlog.stdlib.get_logger()

_PREFIX = "finagent_memory"
_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class _StoreGauges(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterable[GaugeMetricFamily]:
        for name, value in self._store.gauges().items():
            yield GaugeMetricFamily(f"{_PREFIX}_{name}", name.replace("_", " ").capitalize(), value)


class Telemetry:
    def __init__(self, store: Store, feed: Feed, tracing: Tracing) -> None:
        self._store = store
        self.tracing = tracing
        self._registry = registry = CollectorRegistry()
        registry.register(_StoreGauges(store))
        ProcessCollector(registry=registry)
        subscribers = Gauge(f"{_PREFIX}_subscribers", "Open streams of events.", registry=registry)
        subscribers.set_function(lambda: feed.subscribers)
        self._responses = Counter(
            f"{_PREFIX}_http_responses", "HTTP responses, refusals included.", ["status"], registry=registry
        )
        self._operations = Counter(
            f"{_PREFIX}_operations",
            "Operations, by outcome: ok, or an error's code.",
            ["protocol", "operation", "outcome"],
            registry=registry,
        )
        self._seconds = Histogram(
            f"{_PREFIX}_operation_seconds",
            "How long operations took.",
            ["protocol", "operation"],
            buckets=_BUCKET_SECONDS,
            registry=registry,
        )

    def count_response(self, status: int) -> None:
        self._responses.labels(status).inc()

    @contextmanager
    def observe(self, protocol: str, operation: str) -> Generator[None]:
        outcome = "cancelled"
        began = time.perf_counter()
        try:
            with self.tracing.span(protocol, operation):
                yield
            outcome = "ok"
        except ServiceError as error:
            outcome = error.code
            raise
        finally:
            seconds = time.perf_counter() - began
            self._operations.labels(protocol, operation, outcome).inc()
            self._seconds.labels(protocol, operation).observe(seconds)
            log.debug(operation, protocol=protocol, outcome=outcome, ms=round(seconds * 1000, 1))

    def routes(self) -> list[Route]:
        return [Route("/metrics", self._metrics)]

    async def _metrics(self, request: Request) -> Response:
        caller = caller_of(request.scope)
        await recheck_key(self._store, caller)
        if caller.tenant_id != FIRST_TENANT or not caller.may(Permission.AUDIT):
            raise Forbidden(
                f"Metrics cover every tenant. Use a reviewer or admin key of the tenant {FIRST_TENANT}."
            )
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
