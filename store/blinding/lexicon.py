"""All the names that a blind run masks. It never changes once built, so worker threads may read it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Self
from weakref import proxy

from msgspec import Struct

from ..linking.english import Usage, usage
from ..linking.names import Fit, NameForm
from ..linking.resolving import resolve
from ..linking.vocabulary import ABBREVIATIONS, INDEXES, LEGAL_FORMS
from ..linking.words import FILING_LENGTH, fold, split_words
from ..pacing import paced
from ..projection.instrument_history import Holding, InstrumentHistory, holder_at, symbol_word
from ..projection.multimap import Multimap
from ..search.text import query_terms

_PHRASES_KEPT = 20_000
_NOT_TELLING = ABBREVIATIONS | INDEXES | LEGAL_FORMS


class Spelling(Struct, frozen=True, gc=False):
    """A way to write a name, once its spaces and punctuation are taken out."""

    instrument_id: str | None  # None if it fits several companies.
    fit: Fit


class Lexicon:
    def __init__(self) -> None:
        self.instruments: dict[str, InstrumentHistory] = {}
        self.spellings: dict[str, Spelling] = {}
        self.prefixes: set[str] = set()  # The first few letters of each spelling, and the starts of those.
        self.identifiers: dict[str, str] = {}
        self.terms: set[str] = set()  # The search terms that would single a company out.
        self._forms = Multimap[str, tuple[str, NameForm]]()
        self._holdings = Multimap[str, Holding]()
        self._first_class: dict[str, str] = {}
        # Through a weak reference, or a cycle would keep an evicted lexicon until a full garbage collection.
        self.matches = lru_cache(_PHRASES_KEPT)(partial(resolve, directory=proxy(self)))

    @classmethod
    async def of(cls, instruments: Iterable[InstrumentHistory]) -> Self:
        lexicon = cls()
        async for instrument in paced(instruments):
            lexicon._add(instrument)
        return lexicon

    def names(self, word: str) -> Sequence[tuple[str, NameForm]]:
        """For the linker. A company goes by the id of its first share class."""
        return self._forms.get(word, ())

    def holder(self, ticker: str, time: int) -> str | None:
        if not (holdings := self._holdings.get(ticker)):
            return None
        return holder_at(holdings, time) or min(holdings, key=lambda held: held.start).instrument_id

    def first_class(self, instrument_id: str) -> str:
        instrument = self.instruments.get(instrument_id)
        return self._first_class[instrument.company] if instrument else instrument_id

    def _add(self, instrument: InstrumentHistory) -> None:
        self.instruments[instrument.instrument_id] = instrument
        company = self._first_class.setdefault(instrument.company, instrument.instrument_id)
        for held in instrument.holdings:
            self._holdings.add(held.ticker, held)
        for identifier in instrument.identifiers:
            self.identifiers.setdefault(identifier, company)
        for form in instrument.forms:
            self._forms.add(form.word, (company, form))
            if form.fit is not Fit.INITIALS:
                self._add_spelling(form, company)
        words = {word.written for name in instrument.names for word in split_words(name)}
        for word in (*words, *instrument.symbols):
            self.terms |= telling_terms(word)

    def _add_spelling(self, form: NameForm, company: str) -> None:
        known = self.spellings.get(form.letters)
        if known is None or form.fit < known.fit:
            self.spellings[form.letters] = Spelling(company, form.fit)
        elif form.fit == known.fit and known.instrument_id != company:
            self.spellings[form.letters] = Spelling(None, form.fit)
        self.prefixes.update(form.letters[:length] for length in range(1, FILING_LENGTH + 1))


def telling_terms(word: str) -> set[str]:
    """The search terms of a word in a name, or of a symbol, unless it is an ordinary word."""
    is_ordinary = usage(fold(word)) > Usage.RARE or word.isdigit() or len(symbol_word(word)) < 3
    if is_ordinary or fold(word) in _NOT_TELLING:
        return set()
    # E*TRADE must not take "trade" out of every query.
    return {term for term in query_terms(word).phrase if len(term) > 1 and usage(term) <= Usage.UNCOMMON}
