"""Removing forgotten content, in transactions small enough for any heap.

Neo4j holds in memory all that a transaction removes. So the commit that forgets removes one page of content,
and labels the other events `Erasing`. Reads treat labelled content as gone, and `finish` then removes it page
by page. Setting a property could load the content, so a labelled event keeps its `erased_by` on a
relationship to itself.
"""

from typing import LiteralString

from .connection import Database
from .paging import EVENT_LENGTH, count_fitting, length_of, page_size

_ERASED_AT_ONCE = 2_000
_MARKED_BY = "[(e)-[mark:erasing]->(e) | mark.erased_by][0]"
_KEEP_HEADER = """WITH e, e {.ledger, .seq, .shelf, .known_at, .header, .hash, .memory_id, erased_by} AS kept
    SET e = kept"""

# Cypher for the seq of the event that forgot the event `e`, or null.
ERASED_BY: LiteralString = f"coalesce(CASE WHEN e:Erasing THEN {_MARKED_BY} END, e.erased_by)"

# A memory is locked before its links to instruments are read, so that none is being added meanwhile.
ERASE_EVENTS: LiteralString = f"""UNWIND $erasures AS erasure UNWIND erasure[1] AS seq
    MATCH (e:LedgerEvent {{ledger: erasure[0], seq: seq}}) USING INDEX SEEK e:LedgerEvent(ledger, seq)
    WHERE NOT e:Erasing AND (e.content IS NOT NULL OR e.erased_by IS NULL)
    WITH e, min(erasure[2]) AS erased_by
    CALL (e) {{
        WITH e WHERE e:Memory SET e.seq = e.seq + 0
        WITH e MATCH (e)-[edge:ABOUT]->(i:Instrument) WHERE i.instrument_key IS NOT NULL DELETE edge
    }}
    WITH collect([e, erased_by]) AS found
    WITH found, {count_fitting(length_of("e[0].header", "e[0].content"))} AS fitting
    CALL (found, fitting) {{
        UNWIND found[..fitting] AS pair WITH pair[0] AS e, pair[1] AS erased_by {_KEEP_HEADER}
    }}
    UNWIND found[fitting..] AS pair WITH pair[0] AS e, pair[1] AS erased_by
    SET e:Erasing CREATE (e)-[:erasing {{erased_by: erased_by}}]->(e)"""

_IS_UNFINISHED = "RETURN EXISTS { MATCH (:Erasing) }"
_FINISH_PAGE: LiteralString = f"""MATCH (e:Erasing) WITH e LIMIT $limit WITH collect(e) AS found
    UNWIND found[..{count_fitting(EVENT_LENGTH)}] AS e
    REMOVE e:Erasing WITH e
    MATCH (e)-[mark:erasing]->(e) WITH e, mark, mark.erased_by AS erased_by DELETE mark
    {_KEEP_HEADER} RETURN count(*)"""


async def finish(database: Database) -> None:
    """Remove all labelled content. Safe to repeat, and to run on several replicas at once."""
    while (await database.read(_IS_UNFINISHED, {}))[0]:
        await database.run_bulk(_FINISH_PAGE, {"limit": _ERASED_AT_ONCE, **page_size()})


async def is_any_on_shelf(database: Database, ledger: str, shelf: str, seqs: list[int]) -> bool:
    (count,) = await database.read_bulk(
        """UNWIND $seqs AS seq
        MATCH (e:LedgerEvent {ledger: $ledger, seq: seq}) USING INDEX SEEK e:LedgerEvent(ledger, seq)
        WHERE e.shelf = $shelf RETURN count(*)""",
        {"ledger": ledger, "shelf": shelf, "seqs": seqs},
    )
    return count > 0
