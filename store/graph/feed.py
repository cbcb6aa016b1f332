"""The change feed's queries: when each event becomes known, and the headers of chosen events."""

from ..format.events import Header, decode_header
from .connection import Database


async def known_times(database: Database, ledger: str, after: int, upto: int) -> tuple[list[int], list[int]]:
    """The seqs in a range, in any order, and the `known_at` of each."""
    seqs, times = await database.read_bulk(
        """MATCH (e:LedgerEvent) USING INDEX e:LedgerEvent(ledger, seq)
        WHERE e.ledger = $ledger AND e.seq > $after AND e.seq <= $upto
        RETURN collect(e.seq), collect(e.known_at)""",
        {"ledger": ledger, "after": after, "upto": upto},
    )
    return seqs, times


async def headers_at(database: Database, places: list[tuple[str, int]]) -> dict[tuple[str, int], Header]:
    (rows,) = await database.read(
        """UNWIND $places AS place
        MATCH (e:LedgerEvent {ledger: place[0], seq: place[1]}) USING INDEX e:LedgerEvent(ledger, seq)
        RETURN collect(e.header)""",
        {"places": [list(place) for place in places]},
    )
    return {(header.ledger, header.seq): header for header in map(decode_header, rows)}
