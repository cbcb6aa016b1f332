"""Where a text names instruments, and all that an instrument is called: what a mask needs to hide one."""

from typing import NamedTuple

from ..engine.snapshot import Snapshot
from ..linking.mentions import find_mentions
from ..linking.resolving import span_of
from ..pacing import off_loop, paced
from ..projection.master import KnownMaster
from ..recall.about import known_master
from ..times import NEVER


class Span(NamedTuple):
    start: int
    end: int
    instrument_ids: tuple[str, ...]  # Several if it names a company that has several share classes.


class Aliases(NamedTuple):
    names: list[str]
    symbols: list[str]
    identifiers: list[str]


async def whole_master(snapshot: Snapshot) -> KnownMaster:
    """The master up to the snapshot's seq, whatever its `as_of`. It is hindsight: show none of it."""
    return await known_master(snapshot, NEVER)


async def spans_in(known: KnownMaster, text: str, written_at: int) -> list[Span]:
    """Every use of a name or a ticker, in order. A ticker means whoever held it at `written_at`."""
    if known.is_empty:
        return []
    found: dict[tuple[int, int], dict[str, None]] = {}
    async for mention in paced(await off_loop(find_mentions, text, characters=len(text))):
        for match in known.matches(mention.key):
            if ids := known.meant_by(match, written_at):
                found.setdefault(span_of(text, mention, match), {}).update(dict.fromkeys(ids))
    return [Span(*edges, tuple(ids)) for edges, ids in sorted(found.items())]


def aliases_of(known: KnownMaster, instrument_id: str) -> Aliases:
    """From every known version, even a corrected one. Raises `KeyError` if the instrument is not known."""
    listings = [version.listing for version in known[instrument_id].versions]
    codes = (code for each in listings for code in (each.cik, each.isin, each.figi, each.cusip) if code)
    return Aliases(
        list(dict.fromkeys(name for each in listings for name in each.names)),
        list(dict.fromkeys(each.symbol for each in listings)),
        list(dict.fromkeys(codes)),
    )
