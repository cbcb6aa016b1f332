"""The store: the database connection, caches and background tasks that all requests share."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..schema.errors import StartupError
from .caller import Caller
from .concurrency import ConcurrencyLimit, detach, left_for_a_later_pass
from .embedding.embedder import Embedder
from .embedding.reranker import Reranker
from .engine.committer import Committer
from .engine.instrument_graph import InstrumentGraph
from .engine.receipts import ReceiptLog
from .engine.resources import Resources
from .format.chain import sha256
from .graph import erasure, ledgers, migrations, receipt_erasure
from .graph.connection import Connection, Database
from .ledger.access import Key, bad_key
from .ledger.code_version import code_version
from .ledger.disk_cache import DiskCache, delete_folder
from .ledger.ledger import Ledger
from .ledger.saving import keep_saving, save_at_shutdown
from .ledger.tenant import Tenant
from .options import StoreOptions

_PING_SECONDS = 2.0
_ERASURE_SWEEP_SECONDS = 30


@dataclass(frozen=True)
class Health:
    database: bool
    components: dict[str, str]  # "ok", "off", or what is wrong.

    @property
    def healthy(self) -> bool:
        return self.database and all(state in ("ok", "off") for state in self.components.values())


class Store:
    def __init__(
        self,
        database: Database,
        embedder: Embedder,
        options: StoreOptions,
        reranker: Reranker | None,
        disk_cache: DiskCache | None = None,
    ) -> None:
        self.database = database
        self.resources = Resources(database, embedder, reranker, options, disk_cache)
        self.tenants = self.resources.tenants
        self.receipts = ReceiptLog(database, self.tenants, options.receipt_retention_days)
        self.instrument_graph = InstrumentGraph(self.resources)
        # Other parts of the service add themselves here, to be seen in /health.
        self.monitors: dict[str, Callable[[], str]] = {
            "embedder": lambda: embedder.fault or ("ok" if embedder.dimensions else "off"),
            "receipts": lambda: self.receipts.fault or "ok",
            "disk": database.disk_state,
        }
        self._tenant_of_key: dict[str, str] = {}
        self._committers: dict[Ledger, Committer] = {}
        # No per-key rate limit applies yet, so a flood of wrong keys could otherwise use every connection.
        self._key_searches = ConcurrencyLimit(at_once=16, waiting=4_096)
        self._background: set[asyncio.Task[None]] = set()

    async def authenticate(self, secret: str) -> Caller:
        """From the caches, if they know the key. Each operation checks it again at the database's head."""
        key_hash = sha256(secret.encode(errors="replace").decode())
        tenant = self.tenants.cached(self._tenant_of_key.get(key_hash, ""))
        key = None if tenant is None else tenant.access.keys_by_hash.get(key_hash)
        if tenant is None or key is None or not key.is_live:
            async with self._key_searches.turn():
                tenant, key = await self._find_key(key_hash)
        holder, data = key.data.holder, key.data
        caller = Caller(
            tenant.tenant_id, holder.pool_id, holder.agent_id, data.role, key.key_id, data.run_id, secret
        )
        tenant.access.check(caller)
        return caller

    def committer(self, tenant: Tenant, ledger: Ledger) -> Committer:
        if ledger not in self._committers:
            unregister = partial(self._committers.pop, ledger)
            self._committers[ledger] = Committer(self.resources, tenant, ledger, unregister)
        return self._committers[ledger]

    async def health(self) -> Health:
        connected = await self.database.answers(_PING_SECONDS)
        return Health(connected, {name: monitor() for name, monitor in self.monitors.items()})

    def gauges(self) -> dict[str, float]:
        budget = self.resources.budget
        return {
            "projection_bytes": budget.used,
            "projection_budget_bytes": budget.limit,
            "projections": len(budget),
            "projection_evictions": budget.evictions,
            "content_cache_bytes": self.resources.contents.used,
            "writes_waiting": sum(len(committer.waiting) for committer in self._committers.values()),
            "receipts_waiting": len(self.receipts.waiting),
        }

    def background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start work that no request waits for. It is cancelled at shutdown."""
        task = detach(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def drain(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        while self._committers:
            await asyncio.wait([committer.task for committer in self._committers.values()])

    async def _find_key(self, key_hash: str) -> tuple[Tenant, Key]:
        cached_id = self._tenant_of_key.get(key_hash)
        tenant_id = cached_id or await ledgers.tenant_with_key(self.database, key_hash)
        if tenant_id is None:
            raise bad_key()
        self._tenant_of_key[key_hash] = tenant_id

        async def look_up(tenant: Tenant, is_retry: bool) -> tuple[Tenant, Key]:
            await tenant.sync()
            if (key := tenant.access.keys_by_hash.get(key_hash)) is None:
                raise bad_key()
            return tenant, key

        return await self.tenants.attempt(tenant_id, look_up)


async def _finish_erasures(database: Database, receipts: ReceiptLog) -> None:
    """A forget removes its content before it is acknowledged. This completes any that was interrupted."""
    failure = "An interrupted forget could not be finished"
    while True:
        with left_for_a_later_pass(failure):
            database.require_room(0, urgent=True)
            with left_for_a_later_pass(failure):
                await erasure.finish(database)
            for tenant_id in await receipt_erasure.unfinished_tenants(database):
                with left_for_a_later_pass(failure):
                    await receipts.finish_erasures(tenant_id)
        await asyncio.sleep(_ERASURE_SWEEP_SECONDS)


async def _open_disk_cache(
    folder: Path, database: Database, embedder: Embedder, options: StoreOptions
) -> DiskCache | None:
    try:
        if not options.projection_cache:
            return await asyncio.to_thread(delete_folder, folder)  # No later forget would reach its files.
        code, generation = await asyncio.gather(
            asyncio.to_thread(code_version), migrations.generation(database)
        )
        return DiskCache(folder, database, f"{code} {embedder.name} {embedder.dimensions} {generation}")
    except OSError as error:
        raise StartupError(f"Cannot use {error.filename} ({error.strerror}).") from None


@asynccontextmanager
async def open_store(
    connection: Connection,
    embedder: Embedder,
    options: StoreOptions,
    reranker: Reranker | None = None,
    cache_folder: Path | None = None,
) -> AsyncGenerator[Store]:
    database = Database(connection)
    try:
        await database.connect()
        await migrations.migrate(database)
        if (held := await migrations.claim_model(database, embedder.name)) != embedder.name:
            raise StartupError(
                f"The stored vectors come from {held}, not {embedder.name}. Set MEMORY_EMBEDDING_MODEL back,"
                " or run `finagent-memory reembed`."
            )
        disk = await _open_disk_cache(cache_folder, database, embedder, options) if cache_folder else None
        store = Store(database, embedder, options, reranker, disk)
        if disk:
            store.background(disk.keep_sweeping())
            store.background(keep_saving(disk, store.tenants))
        stopping = asyncio.Event()
        store.background(_finish_erasures(database, store.receipts))
        store.background(store.instrument_graph.keep_up())
        flusher = detach(store.receipts.keep_flushing(stopping))
        try:
            yield store
        finally:
            await store.drain()
            stopping.set()
            await flusher
            if disk:
                await save_at_shutdown(disk, store.tenants)
    finally:
        await database.close()
