"""Loading, at start, what the first callers are likely to read: the tenants that were written to last."""

import asyncio
from contextlib import suppress
from functools import partial

from ...schema.errors import ServiceError
from ..format.names import SPACE_SHELF
from ..graph.ledgers import tenants_written_last
from ..ledger.ledger import Ledger, Stale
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
                    main = (await resources.tenants.get(tenant_id)).main
                    if main.head.seq <= room:
                        room -= main.head.seq
                        await _load(resources, main)


async def _load(resources: Resources, main: Ledger) -> None:
    await Master.of(main)
    for space in sorted(await main.spaces()):
        empty = partial(Projection, main.name, space, resources.embedder.dimensions)
        resources.budget.make_room({await main.shelf(SPACE_SHELF + space, empty)})
