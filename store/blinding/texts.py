"""Masking and unmasking texts. All of it is pure, so a long text can go to a worker thread."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple
from weakref import proxy

from ..linking.english import Usage, usage
from ..linking.names import Fit
from ..linking.vocabulary import INDEXES
from ..linking.words import fold
from ..projection.instrument_history import identifier_word, symbol_word
from ..search.text import query_terms
from ..search.vocabulary import MONTHS
from .aliases import ALIAS, Aliases
from .companies import CompanyFinder, Named
from .days import UNKNOWN_DATE, Calendar
from .lexicon import Lexicon

UNKNOWN_COMPANY = "[company]"

_LABELS_KEPT = 500

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KEPT = re.compile(rf"{ID.pattern}|{ALIAS.pattern}|link_[A-Z2-9]{{6}}|\[(?:company|date)\]")
# These only look like a year or a symbol. "Russell year -8" would even give the year away.
_MARKET_TERM = re.compile(
    r"""(?ix) \b(?: Russell\ [12]000
    | (?:buy|sell|short|cover|bought|sold|add|trim|hold)\ \d{4}(?=\ (?:shares|units|contracts|lots)\b)
    | (?:limit|stop|price|strike|qty|quantity|size)(?:\ at|:)?\ \d{4}(?![-/]|\ \w|[._]?\d)
    | (?<![-/.\d])\d{1,3}[-\ ]?(?:day|week|d)\ MA )\b"""
)
_PRICE_TARGET = re.compile(r"(?i)(price[ _]targets?|target[ _]prices?)")
# An address holds names and dates in forms that cannot be found, so the whole of it is replaced.
_ADDRESS = re.compile(r"(?i)\b(?:[a-z][a-z0-9]{1,9}://|www\.)[^\s<>\"')\]]+")
_SEGMENT = re.compile(r"[^/:|,;=]+")
_CHUNK = re.compile(r"\S+")
# A company goes by each of these, but few of the texts that use one are about it.
_TOPICS = INDEXES | {"news"}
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
        # Through a weak reference, so that no cycle keeps this mask and its lexicon after an eviction.
        self._is_plain_label = lru_cache(_LABELS_KEPT)(partial(TextMask._has_nothing_to_mask, proxy(self)))

    def mask(self, text: str, time: int, about: Collection[str] = (), *, is_label: bool = False) -> str:
        """`about` has the companies that the text is known to concern. Their names are masked eagerly."""
        if is_label and self._is_plain_label(text):  # Every hit repeats its agent, pool and source.
            return text

        def company(found: Named) -> str | None:
            if not found.is_sure and not self._is_among(found, about):
                return None
            return self.aliases[found.instrument_id] if found.instrument_id else UNKNOWN_COMPANY

        return _replaced(text, self._spans(text, time, company, lambda relative: relative, is_label=is_label))

    def scrub(self, text: str, time: int, about: Collection[str] = (), *, is_label: bool = False) -> str:
        """Take the real names and dates out of what a blind key wrote.

        Otherwise the key could write "Apple", read it back masked, and so learn Apple's alias. For the same
        reason, "Target" loses its capital, but only in a text that is `about` that company.
        """

        def company(found: Named) -> str | None:
            if found.is_sure:
                return UNKNOWN_COMPANY
            return text[found.start : found.end].lower() if self._is_among(found, about) else None

        return _replaced(text, self._spans(text, time, company, lambda _: UNKNOWN_DATE, is_label=is_label))

    def unmask(self, text: str, time: int) -> str:
        """An alias becomes its instrument's symbol at `time`."""
        return self._with_symbols(self.calendar.with_real_dates(self.calendar.unshifted(text)), time, "")

    def to_store(self, text: str, time: int, about: Collection[str] = (), *, is_label: bool = False) -> str:
        """What a blind key wrote, in real names and dates, as far as masking it again gives it back."""
        text = self.scrub(text, time, about, is_label=is_label)
        for dated in dict.fromkeys((self.calendar.with_real_dates(text), text)):
            for prefix in ("", "$"):
                real = self._with_symbols(dated, time, prefix)
                if real == text or _comparable(self.mask(real, time, is_label=is_label)) == _comparable(text):
                    return real
        return text

    def to_query(self, query: str, time: int) -> str:
        """Without any word that could single a company or a date out; then with the aliases spelt out."""
        spans = self._spans(
            query, time, lambda found: " " if found.is_sure else None, lambda _: " ", is_query=True
        )

        def unless_telling(chunk: re.Match[str]) -> str:
            is_telling = self._is_telling(ALIAS.sub(" ", chunk[0]), time)
            return " ".join(ALIAS.findall(chunk[0])) if is_telling else chunk[0]

        def spelt_out(found: re.Match[str]) -> str:
            if (meant := self.aliases.meaning(found[0])) is None:
                return found[0]
            instrument = self.lexicon.instruments.get(meant)
            names = instrument.at(time).listing.names[:1] if instrument else ()
            return " ".join(("", *names, f"${self.symbol(meant, time)}", ""))

        pieces = _PRICE_TARGET.split(_replaced(query, spans))  # Every second piece is that phrase.
        pieces[::2] = [_CHUNK.sub(unless_telling, piece) for piece in pieces[::2]]
        real = ALIAS.sub(spelt_out, self.calendar.with_real_dates("".join(pieces)))
        return " ".join(real.split()) or "company"

    def companies(self, text: str) -> set[str]:
        """Those whose aliases are in a text."""
        meant = filter(None, map(self.aliases.meaning, ALIAS.findall(text)))
        return set(map(self.lexicon.first_class, meant))

    def about(self, symbols: Iterable[str], instrument_ids: Iterable[str], time: int) -> set[str]:
        """The companies that a memory concerns, by its symbols and its links."""
        holders = filter(None, (self.holder(symbol, time) for symbol in symbols))
        return set(map(self.lexicon.first_class, (*holders, *instrument_ids)))

    def symbol(self, meant: str, time: int) -> str:
        instrument = self.lexicon.instruments.get(meant)
        return instrument.at(time).listing.symbol if instrument else self._other_symbols[meant]

    def holder(self, symbol: str, time: int) -> str | None:
        identified = self.lexicon.identifiers.get(identifier_word(symbol))
        return self._finder.holder(symbol_word(symbol), time) or identified

    def _has_nothing_to_mask(self, label: str) -> bool:
        """At any time, and whatever its memory is about."""
        return not any(map(list, self._spans(label, 0, lambda _: "", str, is_label=True)))

    def _with_symbols(self, text: str, time: int, prefix: str) -> str:
        def symbol(found: re.Match[str]) -> str:
            meant = self.aliases.meaning(found[0])
            return prefix + self.symbol(meant, time) if meant else found[0]

        return ALIAS.sub(symbol, text)

    def _is_among(self, found: Named, companies: Collection[str]) -> bool:
        return self.lexicon.first_class(found.instrument_id or "") in companies

    def _is_telling(self, chunk: str, time: int) -> bool:
        """Whether searching for these characters could single out a company or a month."""
        if (letters := fold(chunk.removesuffix("'s"))) in _TOPICS or letters in ("a", ""):
            return False
        could_be_symbol = chunk.isupper() or len(letters) == 1 or usage(letters) <= Usage.UNCOMMON
        is_symbol = could_be_symbol and self.holder(letters, time)
        return (
            bool(is_symbol)
            or self._is_a_name(letters)
            or any(map(self._is_telling_term, query_terms(chunk).phrase))
        )

    def _is_telling_term(self, term: str) -> bool:
        is_symbol = symbol_word(term) in self._other_symbols and usage(term) <= Usage.RARE
        return is_symbol or term in self.lexicon.terms or term in _MONTH_TERMS or self._is_a_name(term)

    def _is_a_name(self, word: str) -> bool:
        spelling = self.lexicon.spellings.get(fold(word))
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
        for kept in (_KEPT, _MARKET_TERM):
            yield (Span(*found.span(), found[0]) for found in kept.finditer(text))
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
    for group in filter(None, map(list, groups)):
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
