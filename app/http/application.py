"""Builds the ASGI application: the routes of REST, MCP and A2A, behind one stack of middleware."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

from ...protocols.a2a.card import card_routes
from ...protocols.a2a.endpoint import a2a_routes
from ...protocols.console import console_routes
from ...protocols.dispatch import Dispatcher
from ...protocols.legacy.keyless import keyless_caller
from ...protocols.legacy.layer import LegacyLayer
from ...protocols.legacy.mcp_tools import ToolsWithLegacy
from ...protocols.legacy.pages import legacy_pages
from ...protocols.mcp import compact
from ...protocols.mcp.compact.tools import CompactTools
from ...protocols.mcp.endpoint import McpEndpoint
from ...protocols.rest.docs import docs_routes
from ...protocols.rest.events import stream_routes
from ...protocols.rest.routes import RestApi
from ...protocols.table import load_operations
from ...store.feed.subscriptions import Feed
from ...store.store import Store
from ..settings import Settings
from .auth import Authentication, recheck_key
from .errors import ErrorBoundary, reraise
from .guards import BodyLimit, SiteGuard
from .health import health_routes
from .metrics import Telemetry
from .oidc import TokenVerifier
from .protected_resource import BearerChallenge, metadata_routes
from .rate_limits import Admission
from .tracing import Tracing


def create_app(store: Store, settings: Settings, *, traced: bool = True) -> Starlette:
    """Raises `StartupError` for a faulty extension. The server must run the app's lifespan."""
    operations = load_operations(settings.extensions)
    feed = Feed(store)
    telemetry = Telemetry(store, feed, Tracing(traced))
    dispatcher = Dispatcher(store, operations, telemetry.observe)
    tools = ToolsWithLegacy(dispatcher, settings.mcp_toolsets)
    confirm_key = partial(recheck_key, store)
    mcp = McpEndpoint(dispatcher, tools, feed, confirm_key)
    compact_tools = CompactTools(dispatcher, store.resources.timezone)
    compact_mcp = McpEndpoint(
        dispatcher, compact_tools, feed, confirm_key, path=compact.PATH, instructions=compact.INSTRUCTIONS
    )
    issuer = settings.oidc_issuer
    tokens = TokenVerifier(store, settings, issuer) if issuer else None
    anonymous = keyless_caller() if settings.legacy else None
    old_ports = settings.mcp_server_port, settings.a2a_server_port

    public = [
        *(legacy_pages(store.health, *old_ports) if settings.legacy else ()),
        *health_routes(store),
        *docs_routes(operations.values()),
        *console_routes(),
        *card_routes(dispatcher.for_agents.values(), settings.public_url),
        *(metadata_routes(issuer, settings.public_url, settings.oidc_scopes) if issuer else ()),
    ]
    authenticated = [
        *stream_routes(feed),
        *mcp.routes(),
        *compact_mcp.routes(),
        *a2a_routes(dispatcher, feed),
        *telemetry.routes(),
    ]
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.allowed_origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Retry-After", "WWW-Authenticate", "X-Request-ID"],
    )
    outermost_first = [
        *([cors] if settings.allowed_origins else ()),
        *([Middleware(BearerChallenge, settings.public_url, settings.oidc_scopes)] if issuer else ()),
        Middleware(ErrorBoundary, telemetry.count_response),
        Middleware(SiteGuard, settings),
        Middleware(BodyLimit),
        Middleware(Authentication, store, tokens, public, anonymous),
        Middleware(Admission, settings.rate_limit),
        Middleware(telemetry.tracing.middleware),
        *([Middleware(LegacyLayer, dispatcher, settings.port)] if settings.legacy else ()),
    ]

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncGenerator[None]:
        async with mcp.running(), compact_mcp.running():
            yield
        await asyncio.to_thread(telemetry.tracing.close)

    app = Starlette(
        routes=authenticated,
        middleware=outermost_first,
        exception_handlers={HTTPException: reraise},
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    app.router.default = RestApi(dispatcher)
    return app
