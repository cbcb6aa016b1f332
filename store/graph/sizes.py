"""Measuring the content of events without fetching it."""

from .connection import Database


async def content_sizes(database: Database, places: list[tuple[str, int]]) -> list[int]:
    """The characters of content at each (ledger, seq), or 0 where there is none."""
    (sizes,) = await database.read_bulk(
        """UNWIND $places AS place
        OPTIONAL MATCH (e:LedgerEvent {ledger: place[0], seq: place[1]})
        USING INDEX e:LedgerEvent(ledger, seq)
        RETURN collect(coalesce(size(e.content), 0))""",
        {"places": [list(place) for place in places]},
    )
    return sizes
