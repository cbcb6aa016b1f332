"""Loading, at start, what the first callers are likely to read: the tenants that were written to last."""

from functools import partial

from ..format.names import SPACE_SHELF
from ..graph.ledgers import tenants_written_last
from ..ledger.disk_cache import LARGE_EVENTS
from ..projection.master import Master
from ..projection.projection import Projection
from .resources import Resources

_TENANTS = 8


async def preload(resources: Resources) -> None:
    """Spaces are loaded only up to a size that takes under a second. Larger ones have a cache on disk."""
    room = LARGE_EVENTS
    for tenant_id in await tenants_written_last(resources.database, _TENANTS):
        main = (await resources.tenants.get(tenant_id)).main
        if main.head.seq > room:
            continue
        room -= main.head.seq
        await Master.of(main)
        for space in await main.spaces():
            empty = partial(Projection, tenant_id, space, resources.embedder.dimensions)
            resources.budget.make_room({await main.shelf(SPACE_SHELF + space, empty)})
