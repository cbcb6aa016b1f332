"""Finding the memories that are about a company, and the companies that a memory is about."""

from collections.abc import Iterable, Sequence

from ...schema.memories import LinkedInstrument
from ..engine.snapshot import Snapshot
from ..format.events import Content
from ..linking.mentions import query_mentions
from ..linking.resolving import Match
from ..pacing import off_loop, paced
from ..projection.links import for_each_match, links_of, positions_about
from ..projection.master import KnownMaster, Master
from ..projection.rows import MemoryRow
from ..search.arrays import Ints
from ..search.columns import NO_ROWS
from .naming import find_instrument

_COMPANIES_PER_QUERY = 20  # The first ones named. A pasted article could name hundreds.


async def known_master(snapshot: Snapshot, as_of: int | None = None) -> KnownMaster:
    """The master as far as the snapshot's real data goes, and by default as of its time."""
    main, real = snapshot.scope.tenant.main, snapshot.scope.layers[0]
    cut = real.cut if real.ledger.name == main.name else main.head.seq
    return (await Master.of(snapshot.scope.tenant)).at(cut, snapshot.as_of if as_of is None else as_of)


async def companies_named(known: KnownMaster, wanted: Iterable[str], time: int) -> set[str]:
    """The companies that the values of an `about` filter mean. One that is not known means none."""
    found = [find_instrument(known, value, time, "about") async for value in paced(wanted)]
    return {instrument.company for instrument in found if instrument}


async def about_filter(snapshot: Snapshot, wanted: Iterable[str]) -> Ints:
    """The positions of the memories that match the filter `about`, visible or not."""
    view = snapshot.view
    known = await known_master(snapshot, view.as_of)
    return await positions_about(view, known, await companies_named(known, wanted, view.valid_at))


async def about_query(snapshot: Snapshot, query: str) -> Ints:
    """The positions of the memories about the companies that a query names, visible or not."""
    view = snapshot.view
    known = await known_master(snapshot, view.as_of)
    if known.is_empty:
        return NO_ROWS
    mentions = await off_loop(query_mentions, query, characters=len(query))
    companies: dict[str, None] = {}

    def add(at: int, key: str, matches: Sequence[Match]) -> None:
        for match in matches:
            companies.update((known[each].company, None) for each in known.meant_by(match, view.valid_at))

    await for_each_match(known, [mention.key for mention in mentions], add)
    return await positions_about(view, known, list(companies)[:_COMPANIES_PER_QUERY])


async def instruments_of(
    snapshot: Snapshot, known: KnownMaster, row: MemoryRow, content: Content
) -> list[LinkedInstrument]:
    view = snapshot.view
    return [
        LinkedInstrument(instrument_id, known[instrument_id].at(view.valid_at).listing.symbol, list(words))
        for instrument_id, words in (await links_of(view, known, row, content)).items()
    ]
