"""From what a caller types for a company to its instruments: an id, a symbol, an identifier or a name."""

from collections.abc import Iterable

from ...schema.errors import InvalidInput
from ..linking.mentions import query_mentions
from ..linking.names import name_key
from ..linking.resolving import span_of
from ..linking.tickers import qualified_ticker
from ..projection.instrument_history import InstrumentHistory, identifier_word, plain_words, symbol_word
from ..projection.master import KnownMaster, first_word, whole_name_word

_CANDIDATES_SHOWN = 20


def find_instrument(known: KnownMaster, wanted: str, time: int, field: str) -> InstrumentHistory | None:
    """Of a company with several share classes, a name gives one. Raises if it fits several companies."""
    found = candidates(known, wanted, time)
    if len({each.company for each in found}) > 1:
        raise _ambiguous(wanted, found, time, field)
    return main_class(found, time) if found else None


def main_class(share_classes: Iterable[InstrumentHistory], time: int) -> InstrumentHistory:
    """The one that stands for its company: listed, then first in an import, then newest, then shortest."""
    by_id = {each.instrument_id: each for each in share_classes}

    def prominence(instrument: InstrumentHistory) -> tuple[bool, bool, int, int, str]:
        period, instrument_id = instrument.at(time), instrument.instrument_id
        is_delisted = (end := instrument.delisted_at(period)) is not None and end <= time
        is_further = instrument_id.rpartition(":")[0] in by_id  # As 0001652044:GOOG is to 0001652044.
        return is_delisted, is_further, -period.start, len(period.listing.symbol), instrument_id

    return min(by_id.values(), key=prominence)


def candidates(known: KnownMaster, wanted: str, time: int) -> list[InstrumentHistory]:
    """A symbol means whoever holds it at `time`."""
    if by_id := known.get(wanted) or known.get(wanted.strip()):
        return [by_id]
    if by_symbol := _by_symbol(known, wanted, time):
        if wanted in (wanted.upper(), wanted.lower()):
            return by_symbol
        # "Ford" is written like a name, although FORD is the ticker of another company.
        named = _by_name(known, wanted)
        return by_symbol if by_symbol[0].company in {each.company for each in named} else by_symbol + named
    number = wanted.strip()
    identifier = identifier_word(f"CIK{number}" if number.isdigit() else wanted)
    ids = known.holders(identifier_word(wanted)).at(time) or known.holders(identifier).at(time)
    return [known[each] for each in ids] or _by_name(known, wanted)


def _by_symbol(known: KnownMaster, symbol: str, time: int) -> list[InstrumentHistory]:
    for word in filter(None, (symbol_word(symbol), qualified_ticker(symbol))):
        holders = known.holders(word)
        announced = next(filter(None, holders.ids), ())
        if ids := holders.at(time) or announced:
            return [known[each] for each in ids]
    return []


def _by_name(known: KnownMaster, name: str) -> list[InstrumentHistory]:
    """The closest fit: the name in full, without its legal form, its first words, or any form that links."""
    words, key = plain_words(name), name_key(name)
    if not words:
        return []
    alike = dict.fromkeys([*known.under(first_word(name)), *known.under(whole_name_word(name))])
    return (
        [each for each in alike if words in map(plain_words, each.names)]
        or [each for each in alike if key and key in map(name_key, each.names)]
        or [each for each in alike if any(plain_words(one)[: len(words)] == words for one in each.names)]
        or [each for company in _linked_whole(known, name) for each in known.share_classes(company)]
    )


def _linked_whole(known: KnownMaster, name: str) -> Iterable[str]:
    return dict.fromkeys(
        match.company
        for mention in query_mentions(name)
        for match in known.matches(mention.key)
        if match.company and name_key(name[slice(*span_of(name, mention, match))]) == name_key(name)
    )


def _ambiguous(wanted: str, found: list[InstrumentHistory], time: int, field: str) -> InvalidInput:
    ordered = sorted(set(found), key=lambda each: each.instrument_id)
    listings = {each.instrument_id: each.at(time).listing for each in ordered[:_CANDIDATES_SHOWN]}
    shown = [
        {"instrument_id": instrument_id, "symbol": listing.symbol, "name": next(iter(listing.names), None)}
        for instrument_id, listing in listings.items()
    ]
    choices = "; ".join(f"{c['name'] or c['symbol']} ({c['symbol']}, id {c['instrument_id']})" for c in shown)
    more = f"; and {len(ordered) - len(shown)} more" if len(ordered) > len(shown) else ""
    return InvalidInput(
        f'"{wanted}" could mean several companies: {choices}{more}. Give the id or the symbol of one.',
        field=field,
        context={"candidates": shown},
    )
