"""Finding the memories that are about a company."""

from ..engine.snapshot import Snapshot
from ..search.arrays import Ints
from ..search.columns import NO_ROWS


async def about_query(snapshot: Snapshot, query: str) -> Ints:
    """The positions of the memories about the companies that a query names, visible or not."""
    return NO_ROWS
