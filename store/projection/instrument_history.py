"""What the known versions of one instrument add up to: its names, its symbols, and when it held each.

A master has many thousands, so they are made of tuples and structs that the garbage collector skips.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ..format.events import Listing
from ..linking.mentions import ticker_word
from ..linking.names import NameForm, name_forms
from ..times import NEVER

_CARRIED_OVER = ("names", "cik", "isin", "figi", "cusip", "company_id", "sector", "exchange")
_CIK = re.compile(r"CIK[ :]?0*(\d{1,10})|(?=\d{10}$)0*(\d+)", re.ASCII)


class Version(Struct, frozen=True, order=True, gc=False):
    """One event of the master. Versions sort in the order that they became known."""

    known_at: int
    seq: int
    recorded_at: int
    listing: Listing


class Period(Struct, frozen=True, order=True, gc=False):
    """A version that has not been corrected, with what it carries over from those before it."""

    start: int  # `valid_from`, or else when it became known.
    known_at: int
    seq: int
    listing: Listing


class Holding(Struct, gc=False):
    """The time for which an instrument had one ticker."""

    instrument_id: str
    ticker: str
    start: int
    end: int
    start_is_stated: bool
    confirmed_at: int  # The start of the last version that has this ticker.


class InstrumentHistory:
    def __init__(self, instrument_id: str, versions: Sequence[Version]) -> None:
        self.instrument_id = instrument_id
        self.versions = tuple(sorted(versions))
        standing = _uncorrected(self.versions)
        self.company = company_of(instrument_id, standing[-1].listing)
        self.periods = tuple(sorted(_without_late_starts(standing)))
        self.holdings = _holdings(instrument_id, self.periods)
        self.identifiers = tuple({word for period in standing for word in identifier_words(period.listing)})

    @cached_property
    def forms(self) -> Sequence[NameForm]:
        return tuple(form for name in self.names for form in name_forms(name))

    @cached_property
    def searchable(self) -> str:
        """All that it can be found by, one to a line, as plain words."""
        codes = (self.instrument_id, *self.identifiers, self.periods[-1].listing.cik or "")
        return "\n".join(" ".join(plain_words(each)) for each in (*self.symbols, *self.names, *codes))

    @property
    def names(self) -> list[str]:
        """Every name that links, oldest first."""
        return list(dict.fromkeys(name for period in self.periods for name in period.listing.names))

    @property
    def symbols(self) -> list[str]:
        return list(dict.fromkeys(period.listing.symbol for period in self.periods))

    def at(self, time: int) -> Period:
        """The version that holds at a time. Before any has begun, the first."""
        return next((period for period in reversed(self.periods) if period.start <= time), self.periods[0])

    def delisted_at(self, period: Period) -> int | None:
        """When a version's ticker ends, even if it is a later version that says so."""
        later = self.periods[self.periods.index(period) :]
        ends = (each.listing.valid_to for each in later if each.listing.symbol == period.listing.symbol)
        return next((end for end in ends if end is not None), None)


def company_of(instrument_id: str, listing: Listing) -> str:
    """A key that the share classes of one company have in common."""
    if listing.company_id:
        return f"company:{listing.company_id}"
    return f"cik:{listing.cik}" if listing.cik else f"instrument:{instrument_id}"


def plain_words(name: str) -> list[str]:
    words: list[str] = re.findall(r"\w+", name.casefold())
    return words[1:] if words[:1] == ["the"] and len(words) > 1 else words


def symbol_word(symbol: str) -> str:
    return ticker_word(symbol.strip().removeprefix("$"))


def identifier_word(identifier: str) -> str:
    """A bare number counts as a CIK only with all ten digits, because some tickers are numbers."""
    written = identifier.strip().upper()
    return f"#CIK{cik[1] or cik[2]}" if (cik := _CIK.fullmatch(written)) else f"#{written}"


def identifier_words(listing: Listing) -> list[str]:
    return [
        identifier_word(each) for each in (listing.cik, listing.isin, listing.figi, listing.cusip) if each
    ]


def _uncorrected(versions: Sequence[Version]) -> list[Period]:
    standing: list[Period] = []
    for version in versions:
        known_at, listing = version.known_at, version.listing
        start = known_at if listing.valid_from is None else listing.valid_from
        if listing.correction and standing:
            wrong = _corrected_by(listing, standing)
            standing = [period for period in standing if period not in wrong]
            if listing.valid_from is None:
                start, listing = wrong[0].start, replace(listing, valid_from=wrong[0].listing.valid_from)
        place = len(standing)
        if (ended := _ended_by(listing, standing)) is not None:
            place = ended + 1
            start = standing[ended].start if listing.valid_from is None else start
        if standing:
            before = standing[place - 1].listing
            omitted = (name for name in _CARRIED_OVER if not getattr(listing, name))
            listing = replace(listing, **{name: getattr(before, name) for name in omitted})
        standing.insert(place, Period(start, known_at, version.seq, listing))
        if listing.valid_from is not None:  # Stating a symbol's period again corrects what was said of it.
            standing = [
                period
                for period in standing
                if period.known_at == known_at
                or (period.listing.symbol, period.listing.valid_from) != (listing.symbol, listing.valid_from)
            ]
    return standing


def _ended_by(listing: Listing, standing: list[Period]) -> int | None:
    """If this gives the end of a former symbol, where that symbol's version is. It is no second rename."""
    if listing.valid_to is None or listing.correction:
        return None
    same = [at for at, period in enumerate(standing) if period.listing.symbol == listing.symbol]
    if not same or same[-1] == len(standing) - 1:
        return None
    return same[-1] if listing.valid_from is None or listing.valid_from <= standing[same[-1]].start else None


def _corrected_by(correction: Listing, standing: list[Period]) -> list[Period]:
    """The latest version with its `valid_from`, else with its symbol, else of all; and any that repeat it."""

    def likeness(period: Period) -> tuple[bool, bool]:
        same_start = correction.valid_from is not None and period.listing.valid_from == correction.valid_from
        return same_start, period.listing.symbol == correction.symbol

    wrong = max(reversed(standing), key=likeness).listing
    said = wrong.symbol, wrong.names
    return [
        period
        for period in standing
        if (period.listing.symbol, period.listing.names) == said
        and period.listing.valid_from in (None, wrong.valid_from)
    ]


def _without_late_starts(standing: list[Period]) -> list[Period]:
    """A version with no `valid_from` precedes any later one that is stated to hold when it became known."""
    periods: list[Period] = []
    stated: list[Period] = []
    for period in reversed(standing):
        if period.listing.valid_from is not None:
            stated.append(period)
        elif any(
            later.start <= period.start
            and (later.listing.symbol == period.listing.symbol or _end(later.listing) > period.start)
            for later in stated
        ):
            period = replace(period, start=-NEVER)
        periods.append(period)
    return periods


def _holdings(instrument_id: str, periods: Sequence[Period]) -> Sequence[Holding]:
    holdings: list[Holding] = []
    latest: dict[str, Holding] = {}
    for period in periods:
        start, listing = period.start, period.listing
        ticker, end = symbol_word(listing.symbol), _end(listing)
        is_past = end <= start  # It tells of a delisting that had already happened.
        if (held := latest.get(ticker)) and (held.end >= start or is_past):
            held.end, held.confirmed_at = end, start
            held.start = held.start if held.start < end else -NEVER
        else:
            is_stated = listing.valid_from is not None
            latest[ticker] = Holding(
                instrument_id, ticker, -NEVER if is_past else start, end, is_stated, start
            )
            holdings.append(latest[ticker])
        for other in () if is_past else latest.values():
            if other.confirmed_at < start:  # Symbols that start together are share classes, not a rename.
                other.end = min(other.end, start)
    return tuple(holdings)


def _end(listing: Listing) -> int:
    return NEVER if listing.valid_to is None else listing.valid_to


def holder_at(holdings: Sequence[Holding], time: int) -> str | None:
    """Of one ticker: who held it then, else who held it last, else the first whose start is not stated."""
    if begun := [held for held in holdings if held.start <= time]:
        if holding := [held for held in begun if time < held.end]:
            return max(holding, key=lambda held: (held.start, -held.end, held.instrument_id)).instrument_id
        return max(begun, key=lambda held: (held.end, held.start, held.instrument_id)).instrument_id
    undated = [held for held in holdings if not held.start_is_stated]
    return holder_at(undated, min(held.start for held in undated)) if undated else None
