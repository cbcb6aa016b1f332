"""The whole service in one process: the managed Neo4j if there is one, the store, and HTTP."""

import asyncio
import gc
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace

import structlog

from ...schema.errors import StartupError
from ...store.admin.tenants import bootstrap
from ...store.archive.mirror import mirroring
from ...store.ledger.access import new_secret
from ...store.pacing import favour_the_event_loop
from ...store.store import Store, open_store
from ..datadir import DataDir, kept_secret
from ..http.application import create_app
from ..http.server import bound_ports, http_server, local_url
from ..settings import MIN_KEY_LENGTH, Settings
from . import legacy
from .backends import open_backends
from .memory_limit import cache_budget_mb, release_free_memory
from .warming import warm_up

log = structlog.get_logger()


@dataclass(frozen=True)
class Service:
    url: str
    store: Store
    settings: Settings  # with the real numbers of ports that were given as 0


@asynccontextmanager
async def serving(settings: Settings, *, warm: bool = False) -> AsyncGenerator[Service]:
    """Run the service. Raises `StartupError` with one line for the operator.

    Shutdown is in reverse order, so that requests finish before the store closes, and the store before Neo4j.
    """
    folder = DataDir(settings.data_dir)
    async with AsyncExitStack() as stack:
        stack.enter_context(folder.claim())
        settings, sockets = stack.enter_context(bound_ports(settings))
        url = local_url(settings)
        folder.announce(url, ready=False)
        admin_key, agent_key = _first_keys(settings, folder)

        backends = await stack.enter_async_context(open_backends(settings))
        budget_mb = cache_budget_mb(settings.projection_budget_mb, settings.content_cache_mb)
        options = replace(settings, projection_budget_mb=budget_mb)
        store = await stack.enter_async_context(
            open_store(backends.connection, backends.embedder, options, backends.reranker, folder.projections)
        )
        await bootstrap(store, admin_key, agent_key)
        await legacy.prepare(store, settings)
        if warm:
            await warm_up(store, backends, settings)
        if settings.mirror_dir:
            await stack.enter_async_context(mirroring(store, settings.mirror_dir))
        await stack.enter_async_context(http_server(create_app(store, settings), sockets))

        if budget_mb < settings.projection_budget_mb:
            store.background(release_free_memory())
        favour_the_event_loop()
        gc.freeze()  # Modules and models are never freed, and scanning them would stall requests.
        stack.callback(gc.unfreeze)
        folder.announce(url, ready=True)
        stack.callback(folder.announce, url, ready=False)
        log.info("Ready", url=url)
        yield Service(url, store, settings)


def _first_keys(settings: Settings, folder: DataDir) -> tuple[str, str | None]:
    # With MEMORY_ADMIN_KEY there may be many short-lived replicas, so they must not each create new keys.
    if settings.admin_key is not None:
        return settings.admin_key, None
    admin_key, agent_key = (kept_secret(path, new_secret) for path in (folder.admin_key, folder.agent_key))
    for path, key in ((folder.admin_key, admin_key), (folder.agent_key, agent_key)):
        if len(key) < MIN_KEY_LENGTH:
            raise StartupError(f"{path} is too short to be a key. Delete it to have a new one made.")
    return admin_key, agent_key


async def serve_until_stopped(settings: Settings, on_ready: Callable[[str], None]) -> None:
    async with serving(settings, warm=True) as service:
        on_ready(service.url)
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        if task := asyncio.current_task():
            task.uncancel()
        log.info("Stopping")
    log.info("Stopped")
