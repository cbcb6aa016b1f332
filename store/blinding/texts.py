"""Masking and unmasking texts. All of it is pure, so a long text can go to a worker thread."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from ..linking.english import Usage, usage
from ..linking.names import Fit
from ..linking.words import fold
from ..projection.instrument_history import identifier_word, symbol_word
from ..search.text import query_terms
from ..search.vocabulary import MONTHS
from .aliases import ALIAS, Aliases
from .companies import CompanyFinder, Named
from .days import UNKNOWN_DATE, Calendar
from .lexicon import Lexicon

UNKNOWN_COMPANY = "[company]"

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KEPT = re.compile(rf"{ID.pattern}|{ALIAS.pattern}|link_[A-Z2-9]{{6}}|\[(?:company|date)\]")
# An address holds names and dates in forms that cannot be found, so the whole of it is replaced.
_ADDRESS = re.compile(r"(?i)\b(?:[a-z][a-z0-9]{1,9}://|www\.)[^\s<>\"')\]]+")
_SEGMENT = re.compile(r"[^/:|,;=]+")
_CHUNK = re.compile(r"\S+")
_MONTH_TERMS = {term for month in MONTHS for term in query_terms(month).phrase}


class Span(NamedTuple):
    start: int
    end: int
    replacement: str


class TextMask:
    def __init__(
        self, lexicon: Lexicon, other_symbols: dict[str, str], aliases: Aliases, calendar: Calendar
    ) -> None:
        """`other_symbols` are those in use that the master lacks, by their ticker words."""
        self.lexicon = lexicon
        self.aliases = aliases
        self.calendar = calendar
        self._other_symbols = other_symbols
        self._finder = CompanyFinder(lexicon, other_symbols)

    def mask(self, text: str, time: int, about: Collection[str] = (), *, is_label: bool = False) -> str:
        """`about` has the companies that the text is known to concern. Their names are masked eagerly."""

        def company(found: Named) -> str | None:
            if not found.is_sure and self.lexicon.first_class(found.instrument_id or "") not in about:
                return None
            return self.aliases[found.instrument_id] if found.instrument_id else UNKNOWN_COMPANY

        return _replaced(text, self._spans(text, time, company, lambda relative: relative, is_label=is_label))

    def scrub(self, text: str, time: int, *, is_label: bool = False) -> str:
        """Take the real names and dates out of what a blind key wrote.

        Otherwise the key could write "Apple", read it back masked, and so learn Apple's alias. For the same
        reason, an ordinary word that is also a name loses its capitals.
        """

        def company(found: Named) -> str:
            return UNKNOWN_COMPANY if found.is_sure else text[found.start : found.end].lower()

        return _replaced(text, self._spans(text, time, company, lambda _: UNKNOWN_DATE, is_label=is_label))

    def unmask(self, text: str, time: int, *, prefix: str = "") -> str:
        """An alias becomes its instrument's symbol at `time`."""

        def symbol(found: re.Match[str]) -> str:
            meant = self.aliases.meaning(found[0])
            return prefix + self.symbol(meant, time) if meant else found[0]

        return ALIAS.sub(symbol, self.calendar.with_real_dates(text))

    def to_store(self, text: str, time: int, *, is_label: bool = False) -> str:
        """What a blind key wrote, in real names, provided that masking it again hides them all."""
        text = self.scrub(text, time, is_label=is_label)
        expected = _comparable(text)
        for prefix in ("", "$"):
            real = self.unmask(text, time, prefix=prefix)
            if real == text or _comparable(self.mask(real, time, is_label=is_label)) == expected:
                return real
        return text

    def to_query(self, query: str, time: int) -> str:
        """Without any word that could single a company or a date out; then with the aliases spelt out."""
        spans = self._spans(
            query, time, lambda found: "company" if found.is_sure else None, lambda _: "date", is_query=True
        )

        def unless_telling(chunk: re.Match[str]) -> str:
            terms = query_terms(ALIAS.sub(" ", chunk[0])).phrase
            return "company" if any(map(self._is_telling, terms)) or self._is_a_name(chunk[0]) else chunk[0]

        def spelt_out(found: re.Match[str]) -> str:
            if (meant := self.aliases.meaning(found[0])) is None:
                return found[0]
            instrument = self.lexicon.instruments.get(meant)
            names = instrument.at(time).listing.names[:1] if instrument else ()
            return " ".join((*names, f"${self.symbol(meant, time)}"))

        scrubbed = _CHUNK.sub(unless_telling, _replaced(query, spans))
        return ALIAS.sub(spelt_out, self.calendar.with_real_dates(scrubbed))

    def symbol(self, meant: str, time: int) -> str:
        instrument = self.lexicon.instruments.get(meant)
        return instrument.at(time).listing.symbol if instrument else self._other_symbols[meant]

    def holder(self, symbol: str, time: int) -> str | None:
        identified = self.lexicon.identifiers.get(identifier_word(symbol))
        return self._finder.holder(symbol_word(symbol), time) or identified

    def _is_telling(self, term: str) -> bool:
        is_symbol = symbol_word(term) in self._other_symbols and usage(term) <= Usage.RARE
        return is_symbol or term in self.lexicon.terms or term in _MONTH_TERMS or self._is_a_name(term)

    def _is_a_name(self, word: str) -> bool:
        spelling = self.lexicon.spellings.get(fold(word.removesuffix("'s")))
        return spelling is not None and spelling.fit <= Fit.STEM

    def _spans(
        self,
        text: str,
        time: int,
        company: Callable[[Named], str | None],
        date: Callable[[str], str],
        *,
        is_label: bool = False,
        is_query: bool = False,
    ) -> Iterator[Iterable[Span]]:
        """Groups of spans. Where two overlap, the earlier group wins, and within a group the longer span."""

        def named(found: Iterable[Named]) -> Iterator[Span]:
            return (Span(each.start, each.end, new) for each in found if (new := company(each)) is not None)

        yield (
            Span(*found.span(), f"link_{self.aliases.code(found[0])}") for found in _ADDRESS.finditer(text)
        )
        yield (Span(*found.span(), found[0]) for found in _KEPT.finditer(text))
        if is_label:
            yield named(self._whole_segments(text, time))
        yield (Span(start, end, date(relative)) for start, end, relative in self.calendar.dates_in(text))
        found = list(self._finder.find(text, time, is_query=is_query))
        yield named(each for each in found if each.is_sure)
        yield named(self._finder.unlisted(text))
        yield named(each for each in found if not each.is_sure)

    def _whole_segments(self, label: str, time: int) -> Iterator[Named]:
        """In ALL/eps or Target/eps, even an ordinary word can only be the company."""
        for segment in _SEGMENT.finditer(label):
            written = segment[0].strip()
            spelling = self.lexicon.spellings.get(fold(written)) if not written.islower() else None
            if holder := self.holder(written, time) if written == written.upper() and written else None:
                yield Named(*segment.span(), holder)
            elif spelling and spelling.fit <= Fit.STEM:
                yield Named(*segment.span(), spelling.instrument_id)


def _replaced(text: str, groups: Iterable[Iterable[Span]]) -> str:
    taken = bytearray(len(text))
    chosen: list[Span] = []
    for group in groups:
        for span in sorted(group, key=lambda span: (span.start - span.end, span.start)):
            if not any(taken[span.start : span.end]):
                taken[span.start : span.end] = b"\1" * (span.end - span.start)
                chosen.append(span)
    pieces: list[str] = []
    end = 0
    for span in sorted(chosen):
        pieces += (text[end : span.start], span.replacement)
        end = span.end
    return "".join((*pieces, text[end:]))


def _comparable(text: str) -> str:
    """Day 5, day +5 and day 5 are one spelling, as are $CO_X and co_x."""
    return "".join(text.casefold().replace("day +", "day ").replace("$", "").split())
