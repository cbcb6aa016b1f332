"""The service's sockets, and the HTTP server on them."""

import asyncio
import errno
import socket
from collections.abc import AsyncGenerator, Generator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from ...schema.errors import StartupError
from ..settings import DECLARED, Settings
from .connection import HttpProtocol

DRAIN_SECONDS = 20
STREAM_DRAIN_SECONDS = 2
KEEP_ALIVE_SECONDS = 75  # longer than clients and load balancers keep a connection, so that they close first


@contextmanager
def bound_ports(settings: Settings) -> Generator[tuple[Settings, list[socket.socket]]]:
    """Bind every port, and yield the sockets with settings in which a port of 0 has its real number."""
    with ExitStack() as stack:
        sockets = {
            field: stack.enter_context(_bind(settings.host, port, DECLARED[field].name))
            for field, port in settings.ports().items()
        }
        ports = {field: listener.getsockname()[1] for field, listener in sockets.items()}
        yield replace(settings, **ports), list(sockets.values())


def _bind(host: str, port: int, variable: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            problem = "is already in use" if code == errno.EADDRINUSE else "is not open to this user"
            raise StartupError(f"Port {port} {problem}. Set {variable} to another.") from None
        raise StartupError(
            f"Cannot listen on {host}. Set MEMORY_HOST to an address of this machine."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def local_url(settings: Settings) -> str:
    """Where a client on this machine finds the server."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.startup_ended = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield  # the caller decides when to stop, because Neo4j must outlive the last request

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await super().startup(sockets)
        except SystemExit:
            self.should_exit = True
        finally:
            self.startup_ended.set()

    def abort_streams(self) -> None:
        """Abort replies in progress. An event stream never ends, and its client can resume elsewhere."""
        connections: list[Any] = list(self.server_state.connections)
        for connection in connections:
            if connection.cycle is not None and connection.cycle.response_started:
                connection.transport.abort()


@asynccontextmanager
async def http_server(app: ASGIApp, sockets: list[socket.socket]) -> AsyncGenerator[None]:
    """Serve the app. Leaving refuses new connections and lets the requests in flight finish."""
    config = uvicorn.Config(
        app,
        http=HttpProtocol,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    config.load()
    server = _Server(config)
    running = asyncio.create_task(server.serve(sockets))
    try:
        await server.startup_ended.wait()
        if not server.started:
            raise StartupError("The application failed to start. See `finagent-memory logs`.")
        yield
    finally:
        server.should_exit = True
        timer = asyncio.get_running_loop().call_later(STREAM_DRAIN_SECONDS, server.abort_streams)
        try:
            await running
        finally:
            timer.cancel()
