"""Finding instruments by part of a name, symbol or identifier, as a search box does."""

from ..pacing import paced
from ..projection.instrument_history import InstrumentHistory
from ..projection.master import KnownMaster, plain_words
from ..recall.naming import candidates


async def find(known: KnownMaster, query: str, time: int) -> list[str]:
    """The ids that match, best first: what `about` would take it for, then by start, then by any part."""
    exact = {each.instrument_id for each in candidates(known, query, time)}
    wanted = _plain(query)
    ranks: dict[str, int] = {}
    async for instrument_id in paced(known.ids()):
        if instrument_id in exact:
            ranks[instrument_id] = -1
        elif wanted and (rank := _rank(known[instrument_id], wanted)) is not None:
            ranks[instrument_id] = rank
    return sorted(ranks, key=ranks.__getitem__)


def _rank(instrument: InstrumentHistory, wanted: str) -> int | None:
    symbols, names = (
        [_plain(each) for each in instrument.symbols],
        [_plain(each) for each in instrument.names],
    )
    codes = (instrument.instrument_id, *instrument.identifiers, instrument.periods[-1].listing.cik or "")
    tests = (
        wanted in symbols,
        any(each.startswith(wanted) for each in (*symbols, *names)),
        any(f" {wanted}" in name for name in names),
        any(wanted in each for each in (*names, *(code.casefold() for code in codes))),
    )
    return tests.index(True) if any(tests) else None


def _plain(text: str) -> str:
    return " ".join(plain_words(text))
