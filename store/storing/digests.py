"""The keyed digests by which a tombstone recognises a text and its subject, without holding either."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from ..engine.draft import Draft
from ..engine.paging import fetch_size, pages
from ..format.events import Content, skim_content
from ..format.names import SPACE_SHELF
from ..format.normalise import NORMALISER_VERSION, effort, normal_forms
from ..ledger.access import Access
from ..pacing import off_loop, paced
from ..projection.rows import MemoryRow


class Digests(NamedTuple):
    text: str  # What a new tombstone holds.
    first_version: tuple[str, ...]  # Under normaliser version 1: with the markup, and without it.
    fact: str | None
    symbols: tuple[str, ...]
    document: str | None  # For a passage.


def digests_of(draft: Draft, content: Content) -> Digests:
    return _digests(draft.access, content, *draft.prepared.normal_forms(content))


def digests_of_stored(draft: Draft, rows: Sequence[MemoryRow]) -> dict[MemoryRow, Digests]:
    """For use in a plan. The contents are read outside the committer. Forgotten memories are left out."""

    async def read() -> dict[str, Digests]:
        distinct: dict[Digests, Digests] = {}  # A document's copies share theirs, to save memory.
        return {row.memory_id: distinct.setdefault(one, one) async for row, one in read_digests(draft, rows)}

    found = draft.prepared.result(("digests", *(row.memory_id for row in rows)), read) if rows else {}
    return {row: found[row.memory_id] for row in rows if row.memory_id in found}


async def read_digests(draft: Draft, rows: Sequence[MemoryRow]) -> AsyncIterator[tuple[MemoryRow, Digests]]:
    snapshot = await draft.snapshot()
    for page in pages(rows, fetch_size):
        events = await snapshot.events((row.ledger, SPACE_SHELF + row.space, row.seq) for row in page)
        async for row in paced(page):
            if (event := events.get((row.ledger, row.seq))) and event.content:
                content = skim_content(event.content)
                forms = await off_loop(normal_forms, content.text, characters=effort(content.text))
                yield row, _digests(draft.access, content, *forms)


def _digests(access: Access, content: Content, plain: str, as_written: str) -> Digests:
    return Digests(
        text=access.digest(f"text/{NORMALISER_VERSION}", plain),
        first_version=tuple(access.digest("text/1", form) for form in dict.fromkeys((as_written, plain))),
        fact=fact_subject(access, content.fact_key),
        symbols=tuple(sorted({_subject_digest(access, symbol) for symbol in content.symbols})),
        document=content.place and access.digest("document", content.place.digest),
    )


def fact_subject(access: Access, fact_key: str | None) -> str | None:
    return None if fact_key is None else _subject_digest(access, fact_key)


def _subject_digest(access: Access, name: str) -> str:
    """Case and spacing do not make `aapl` something other than `AAPL`."""
    return access.digest("subject", name.strip().casefold())
