"""Finding instruments by part of a name, symbol or identifier, as a search box does."""

from ..pacing import paced
from ..projection.instrument_history import plain_words
from ..projection.master import KnownMaster
from ..recall.naming import candidates


async def find(known: KnownMaster, query: str, time: int) -> list[str]:
    """The ids that match. First comes what `about` would take it for, and then the closer fits."""
    exact = {each.instrument_id for each in candidates(known, query, time)}
    wanted = " ".join(plain_words(query))
    fits = (f"\n{wanted}\n", f"\n{wanted}", f" {wanted}", wanted)
    ranks: dict[str, int] = {}
    async for instrument_id in paced(known.ids()):
        if instrument_id in exact:
            ranks[instrument_id] = -1
        elif wanted and wanted in (lines := known[instrument_id].searchable):
            ranks[instrument_id] = next(rank for rank, fit in enumerate(fits) if fit in f"\n{lines}\n")
    return sorted(ranks, key=ranks.__getitem__)
