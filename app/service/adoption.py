"""The `adopt` command's work: opens the old graph and the store, with or without a running server."""

from collections.abc import Callable
from contextlib import AsyncExitStack

from ...protocols.legacy import keyless
from ...schema.errors import StartupError
from ...store.admin.tenants import ensure_tenant
from ...store.caller import FIRST_TENANT
from ...store.graph import ledgers
from ...store.graph.connection import Connection, Database
from ...store.legacy.adoption import Adoption, Report, check_graphs
from ...store.legacy.old_nodes import Placement
from ...store.store import Store, open_store
from ..database.process import running_connection
from ..datadir import DataDir
from ..settings import Settings
from .backends import Backends, connected, external_connection, open_backends, open_models
from .legacy import provide_legacy_tenant


async def adopt_graph(
    settings: Settings,
    origin: Connection | None,
    placement: Placement,
    show_progress: Callable[[int, int], None],
    *,
    dry_run: bool,
) -> Report:
    """Copy the old graph from `origin`, or adopt the store's own graph in place. Raises `StartupError`."""
    if origin is None and settings.neo4j_uri is None:
        raise StartupError("Name the old graph: NEO4J_URI to adopt it in place, or --from to copy it.")
    async with AsyncExitStack() as stack:
        try:
            source = origin and await stack.enter_async_context(connected(origin))
        except StartupError:
            raise StartupError(
                "The old Neo4j cannot be read. Check --from, --from-user, --from-database and the password."
            ) from None
        folder = DataDir(settings.data_dir)
        if connection := external_connection(settings) or running_connection(folder):
            backends = Backends(connection, *await stack.enter_async_context(open_models(settings)))
        else:
            stack.enter_context(folder.claim())
            backends = await stack.enter_async_context(open_backends(settings))
        target = await stack.enter_async_context(connected(backends.connection))
        source = source or target
        in_place = await check_graphs(source, target, dry_run=dry_run)
        await _check_tenant(target, placement.tenant_id)
        store: Store | None = None
        if not dry_run:
            store = await stack.enter_async_context(
                open_store(backends.connection, backends.embedder, settings)
            )
            if placement.tenant_id == keyless.TENANT:
                await provide_legacy_tenant(store, settings)
            else:
                await ensure_tenant(store, placement.tenant_id)
        return await Adoption(source, target, store, placement, in_place=in_place).run(show_progress)


async def _check_tenant(database: Database, tenant_id: str) -> None:
    """Refuse to create a tenant other than the legacy and the first one: nobody would have a key to it."""
    if tenant_id not in (keyless.TENANT, FIRST_TENANT, *await ledgers.ledger_names(database, tenant_id)):
        raise StartupError("There is no such tenant. Make it with `finagent-memory tenants create`.")
