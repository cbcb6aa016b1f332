"""Loading, at start, what the first callers are likely to read: the tenants that were written to last."""

import asyncio
from contextlib import suppress

from ...schema.errors import ServiceError
from ..graph.ledgers import tenants_written_last
from ..ledger.ledger import Stale
from ..ledger.tenant import Tenant
from ..projection.master import Master
from ..projection.projection import Projection
from .resources import Resources

_TENANTS = 8
_EVENTS = 5_000  # In all. A tenant with more is only opened, and its first read loads what that read needs.
_SECONDS = 2


async def preload(resources: Resources) -> None:
    room = _EVENTS
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            for tenant_id in await tenants_written_last(resources.database, _TENANTS):
                with suppress(ServiceError, Stale):  # The tenant's own callers will be told of its fault.
                    tenant = await resources.tenants.get(tenant_id)
                    if (events := tenant.main.head.seq) <= room:
                        room -= events
                        await _load(tenant, resources.embedder.dimensions)


async def _load(tenant: Tenant, dimensions: int) -> None:
    await Master.of(tenant)
    for space in sorted(await tenant.main.spaces()):
        tenant.make_room([await Projection.of(tenant.main, space, dimensions)])
