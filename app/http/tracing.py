"""One OpenTelemetry span for each operation, sent only if OTEL_EXPORTER_OTLP_ENDPOINT is set."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import structlog
from opentelemetry import context, propagate
from opentelemetry.trace import SpanKind, StatusCode
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ...protocols import about
from ...schema.errors import ServiceError, StartupError

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class Tracing:
    def __init__(self, enabled: bool = True) -> None:
        self._provider = _exporting_provider() if enabled and any(map(os.environ.get, _ENDPOINTS)) else None
        self._tracer = self._provider.get_tracer(about.NAME, about.VERSION) if self._provider else None

    @contextmanager
    def span(self, protocol: str, operation: str) -> Generator[None]:
        if self._tracer is None:
            yield
            return
        request_id = structlog.contextvars.get_contextvars().get("request_id", "")
        with self._tracer.start_as_current_span(
            operation,
            kind=SpanKind.SERVER,
            attributes={"memory.protocol": protocol, "memory.request_id": request_id},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield
            except ServiceError as error:
                span.set_attribute("error.type", error.code)
                if error.status >= 500:
                    span.set_status(StatusCode.ERROR)
                raise

    def middleware(self, app: ASGIApp) -> ASGIApp:
        """Joins a request's spans to the trace that its `traceparent` header names."""

        async def with_trace_context(scope: Scope, receive: Receive, send: Send) -> None:
            token = context.attach(propagate.extract(Headers(raw=scope.get("headers", []))))
            try:
                await app(scope, receive, send)
            finally:
                context.detach(token)

        return with_trace_context if self._tracer else app

    def close(self) -> None:
        """Send the spans that are still waiting. Blocks."""
        if self._provider:
            self._provider.shutdown()


def _exporting_provider() -> "TracerProvider":
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise StartupError(
            f"{_ENDPOINTS[0]} asks for tracing. Install {about.NAME}[otel], or unset it."
        ) from None
    name = os.environ.get("OTEL_SERVICE_NAME") or about.NAME
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
