"""Start-up steps for users who come from the FinAgent memory service."""

import hmac
from pathlib import Path

import structlog

from ...protocols.legacy import keyless
from ...store.admin.tenants import FIRST_ADMIN, ensure_tenant
from ...store.format.events import KeyCreated
from ...store.graph import adoption
from ...store.ledger.access import SECRET_PREFIX, new_secret
from ...store.store import Store
from ..datadir import DataDir, kept_secret
from ..settings import Settings

log = structlog.get_logger()


def admin_key_path(settings: Settings) -> Path:
    return settings.data_dir / "legacy-admin.key"


async def provide_legacy_tenant(store: Store, settings: Settings) -> None:
    """Make the tenant of keyless callers, and keep a key for its admin in the data folder."""

    def make() -> str:
        if settings.admin_key is None:
            return new_secret()
        # Derived from MEMORY_ADMIN_KEY, so that all replicas register the same key and not one each.
        derived = hmac.digest(settings.admin_key.encode(), keyless.TENANT.encode(), "sha256")
        return SECRET_PREFIX + derived.hex()

    DataDir(settings.data_dir).create()
    secret = kept_secret(admin_key_path(settings), make)
    await ensure_tenant(store, keyless.TENANT, {secret: KeyCreated(holder=FIRST_ADMIN, role="admin")})


async def prepare(store: Store, settings: Settings) -> None:
    # With or without MEMORY_LEGACY: the constraint would refuse all writes by the old graph's agents.
    for name in await adoption.drop_agent_constraints(store.database):
        log.warning("Dropped a constraint that allowed each agent_id in only one pool", constraint=name)
    if settings.legacy:
        log.warning(
            "MEMORY_LEGACY is on: callers without a key share one tenant, and may claim any agent_id",
            ports=",".join(map(str, settings.ports().values())),
        )
        await provide_legacy_tenant(store, settings)
        log.info("The legacy tenant has an admin key", path=str(admin_key_path(settings)))
        if count := await adoption.count_unadopted(store.database):
            log.warning("Old memories are not served until you run `finagent-memory adopt`", memories=count)
