"""What `adopt` opens: the old graph, and the store, whether or not a server is running on it."""

import re
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from ...protocols.legacy import keyless
from ...schema.errors import StartupError
from ...store.admin.tenants import ensure_tenant
from ...store.caller import FIRST_TENANT
from ...store.graph import ledgers
from ...store.graph.connection import Connection, Database
from ...store.legacy.adoption import Report, Takeover, check_graphs
from ...store.legacy.old_nodes import Placement
from ...store.store import Store, open_store
from ..database.process import ManagedNeo4j
from ..datadir import DataDir, read_secret
from ..settings import Settings
from .backends import Backends, external_connection, open_backends, open_models
from .legacy import provide_legacy_tenant


async def adopt_graph(
    settings: Settings,
    origin: Connection | None,
    placement: Placement,
    show_progress: Callable[[int, int], None],
    *,
    dry_run: bool,
) -> Report:
    """Without an `origin`, in place. Raises `StartupError`."""
    if origin is None and settings.neo4j_uri is None:
        raise StartupError("Name the old graph: NEO4J_URI to adopt it in place, or --from to copy it.")
    async with AsyncExitStack() as stack:
        source = origin and await stack.enter_async_context(_connected(origin, is_origin=True))
        backends = await stack.enter_async_context(_backends(settings))
        target = await stack.enter_async_context(_connected(backends.connection))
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
        return await Takeover(source, target, store, placement, in_place=in_place).run(show_progress)


async def _check_tenant(database: Database, tenant_id: str) -> None:
    """Any other tenant that was made here would have no key."""
    if tenant_id not in (keyless.TENANT, FIRST_TENANT, *await ledgers.ledger_names(database, tenant_id)):
        raise StartupError("There is no such tenant. Make it with `finagent-memory tenants create`.")


@asynccontextmanager
async def _connected(connection: Connection, *, is_origin: bool = False) -> AsyncGenerator[Database]:
    async with AsyncExitStack() as stack:
        try:
            database = Database(connection)
            stack.push_async_callback(database.close)
            await database.connect()
        except StartupError:
            if not is_origin:
                raise
            raise StartupError(
                "The old Neo4j cannot be read. Check --from, --from-user, --from-database and the password."
            ) from None
        yield database


@asynccontextmanager
async def _backends(settings: Settings) -> AsyncGenerator[Backends]:
    folder = DataDir(settings.data_dir)
    connection = external_connection(settings) or _of_running_server(folder)
    if connection is None:
        with folder.claim():
            async with open_backends(settings) as backends:
                yield backends
    else:
        async with open_models(settings) as models:
            yield Backends(connection, *models)


def _of_running_server(folder: DataDir) -> Connection | None:
    if (server := folder.server()) is None:
        return None
    password, conf = read_secret(folder.neo4j / "password"), folder.neo4j / "conf" / "neo4j.conf"
    address = re.search(r"bolt\.listen_address=(\S+)", conf.read_text()) if conf.exists() else None
    if not (server.ready and password and address):
        raise StartupError("The server is still starting, or has a NEO4J_URI that this shell lacks.")
    return Connection(f"bolt://{address[1]}", ManagedNeo4j.user, password, ManagedNeo4j.database)
