"""A mention's key, read back as words in their context."""

import re
from typing import NamedTuple, Self

from .context import After, Before, Case
from .tickers import SHARE_CLASS, ric_ticker, ticker_word
from .words import FILING_LENGTH, Gap, Word, split_words

_TICKER = re.compile(rf"[A-Z]{{1,5}}|{SHARE_CLASS}|[a-z]{{3,5}}")


class Phrase(NamedTuple):
    case: Case
    before: Before
    after: After
    words: list[Word]

    @classmethod
    def of(cls, key: str) -> Self:
        return cls(Case(key[0]), Before(key[1]), After(key[2]), split_words(key[3:]))

    def filing_words(self, first: int) -> list[str]:
        """What a name that begins at this word may be filed under."""
        if self._is_suffix(first):
            return []
        found: list[str] = []
        letters = ""
        for word in self.words[first:]:
            found.append((letters + word.letters)[:FILING_LENGTH])
            letters += word.all_letters
            if letters[:FILING_LENGTH] != found[-1]:
                found.append(letters[:FILING_LENGTH])
            if len(letters) >= FILING_LENGTH:
                break
        return found

    def ticker(self, at: int) -> str | None:
        """The ticker word of a word that is shaped like a ticker."""
        written = self.words[at].written
        if _TICKER.fullmatch(written):
            return None if self._is_suffix(at) else ticker_word(written)
        return ric_ticker(written)

    def _is_suffix(self, at: int) -> bool:
        """As in "Apple-backed"."""
        return self.words[at].gap is Gap.HYPHEN and self.words[at].written.islower()
