"""Paying for the first requests before the service says that it is ready.

A second copy of the application serves a few real requests, inside a transaction that is rolled back. So
Neo4j plans the very statements that callers will need, and both processes have run their code once.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import partial

import httpx
import structlog

from ...store.admin.tenants import FIRST_AGENT, ensure_tenant
from ...store.embedding.embedder import NoEmbedder, OnnxEmbedder
from ...store.engine.preloading import preload
from ...store.format.events import KeyCreated
from ...store.graph.warming import commit_and_undo, plan_other_statements, plan_the_fetch, rehearsal
from ...store.ledger.access import new_secret
from ...store.store import Store
from ..http.application import create_app
from ..settings import Settings
from .backends import Backends

PATIENCE_SECONDS = 30
_PAUSE_SECONDS = 1  # After Ready, the cores are left to the callers who were waiting for it.
_TEXTS = ("Acme raised its guidance for 2024 by 5%", "Acme's guidance for 2024 is now higher")
_QUERY = "What is Acme's guidance?"

log = structlog.get_logger()


async def warm_up(store: Store, backends: Backends, settings: Settings) -> None:
    """Leaves nothing in the store, and never fails. Less common statements are planned afterwards."""
    await asyncio.gather(
        _attempt(partial(_rehearse, store, backends, settings)),
        _attempt(partial(plan_the_fetch, store.database)),
        _attempt(partial(commit_and_undo, store.database)),
    )
    await _attempt(partial(preload, store.resources))
    store.background(_attempt(partial(_plan_the_rest, store)))


async def _attempt(warming: Callable[[], Awaitable[None]]) -> None:
    try:
        await asyncio.wait_for(warming(), PATIENCE_SECONDS)
    except Exception as error:
        log.warning("Warming up was cut short, so the first requests may be slow", error=type(error).__name__)


async def _plan_the_rest(store: Store) -> None:
    await asyncio.sleep(_PAUSE_SECONDS)
    await plan_other_statements(store.database)


async def _rehearse(real: Store, backends: Backends, settings: Settings) -> None:
    # An endpoint may charge for a call, or be down.
    embedder = backends.embedder if isinstance(backends.embedder, OnnxEmbedder) else NoEmbedder()
    plain = Settings(data_dir=settings.data_dir, cache_dir=settings.cache_dir)
    async with rehearsal(real.database, backends.connection) as database:
        store = Store(database, embedder, plain, backends.reranker)
        try:
            await _serve_a_tenant(store, plain)
        finally:
            await store.drain()


async def _serve_a_tenant(store: Store, settings: Settings) -> None:
    tenant_id, key = f"warming-{secrets.token_hex(8)}", new_secret()
    await ensure_tenant(store, tenant_id, {key: KeyCreated(holder=FIRST_AGENT, role="agent")})
    app = create_app(store, settings, traced=False)
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    http = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost", headers=headers)

    async def post(path: str, **body: object) -> None:
        (await http.post(path, json=body)).raise_for_status()

    async with app.router.lifespan_context(app), http:
        for text in _TEXTS:
            await post("/v1/memories", text=text, symbols=["ACME"])
            await post("/v1/search", query=_QUERY)
            (await store.tenants.get(tenant_id)).drop()  # The next requests load it, as after a restart.
        await post("/v1/context", query=_QUERY)
        call = {"name": "search_memories", "arguments": {"query": _QUERY}}
        await post("/mcp", jsonrpc="2.0", id=1, method="tools/call", params=call)
