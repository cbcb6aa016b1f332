"""Finding what to mask as a company: all that the linker finds, and then what it would rather leave alone.

A wrong link misleads, but a missed mask gives the game away. So a word that could only be a name is masked
wherever it stands, and an ordinary word is masked in a memory that is known to be about that company.
"""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from ..linking import vocabulary
from ..linking.english import Usage, usage
from ..linking.mentions import Mention, find_mentions, query_mentions
from ..linking.names import Fit
from ..linking.resolving import span_of
from ..linking.words import FILING_LENGTH, fold
from ..projection.instrument_history import identifier_word, symbol_word
from .lexicon import Lexicon

_WORD = re.compile(r"[0-9A-Za-z\u00c0-\u024f\u0300-\u052f]+")
_BETWEEN_WORDS = re.compile(r"[-_.'\u2019&+\s]{1,4}(?:(?:and|of)\s)?")
_LEGAL_FORM = re.compile(r"(?i),? (?:inc|corp|corporation|ltd|plc|llc|& co)\b")
# Any company at all, by its legal form.
_ENDING = re.compile(r"(?:Inc|Corp|Corporation|Ltd|Plc|PLC|plc|LLC|AG|SA|NV|SE|Co)\b")
_UNLISTED = re.compile(rf"\b(?:[A-Z][\w&'\u2019.-]{{0,30}},? (?:& )?){{1,4}}{_ENDING.pattern}")
# Not the S of S&P, the K of 10-K, the U of U.S. or the T of T+5.
_LONE_LETTER = re.compile(r"(?<![^\s(\[\"])[B-HJ-Z](?![-&/+*]|\.\w)")
_NOT_NAMES = vocabulary.ABBREVIATIONS | vocabulary.LEGAL_FORMS | vocabulary.FUNCTION_WORDS
_LONGEST_NAME_WORDS = 8


class Named(NamedTuple):
    start: int
    end: int
    instrument_id: str | None  # None if it is unknown, or could be several.
    is_sure: bool = True  # Otherwise it is an ordinary word that some company also goes by.


class CompanyFinder:
    def __init__(self, lexicon: Lexicon, other_tickers: Container[str]) -> None:
        """`other_tickers` are the ticker words of the `symbols` in use that the master lacks."""
        self._lexicon = lexicon
        self._other_tickers = other_tickers

    def holder(self, ticker: str, time: int) -> str | None:
        known = self._lexicon.holder(ticker, time)
        return known or (ticker if ticker in self._other_tickers else None)

    def find(self, text: str, time: int, *, is_query: bool = False) -> Iterator[Named]:
        """In no order, and perhaps overlapping. `time` says whom a reused ticker means."""
        for mention in (query_mentions if is_query else find_mentions)(text):
            yield from self._linked(text, mention, time)
        words = list(_WORD.finditer(text))
        for at, word in enumerate(words):
            letters = fold(word[0])
            if letters[:FILING_LENGTH] in self._lexicon.prefixes and (name := self._name(text, words, at)):
                yield name
            if code := self._ticker_or_identifier(word, letters, time):
                yield code

    def unlisted(self, text: str) -> Iterator[Named]:
        if _ENDING.search(text):
            yield from (Named(*found.span(), None) for found in _UNLISTED.finditer(text))

    def _linked(self, text: str, mention: Mention, time: int) -> Iterator[Named]:
        for match in self._lexicon.matches(mention.key):
            instrument_id = match.company or self.holder(match.ticker or "", time)
            is_tagged = mention.key.startswith("$") or "." in text[slice(*span_of(text, mention, match))]
            if instrument_id or is_tagged:
                yield Named(*span_of(text, mention, match), instrument_id)

    def _name(self, text: str, words: list[re.Match[str]], first: int) -> Named | None:
        """The longest name that starts at a word, in any case of letters."""
        found, letters = None, ""
        for last in range(first, min(first + _LONGEST_NAME_WORDS, len(words))):
            if last > first and not _BETWEEN_WORDS.fullmatch(
                text, words[last - 1].end(), words[last].start()
            ):
                break
            if (word := fold(words[last][0])) in ("and", "of") and last > first:
                continue
            letters += vocabulary.SPELLINGS.get(word, word)
            if letters[:FILING_LENGTH] not in self._lexicon.prefixes:
                break
            spelling = self._lexicon.spellings.get(letters)
            written = [each[0] for each in words[first : last + 1]]
            if spelling and (is_sure := _is_surely_a_name(written, letters, spelling.fit)) is not None:
                suffix = _LEGAL_FORM.match(text, words[last].end())
                end = (suffix or words[last]).end()
                found = Named(words[first].start(), end, spelling.instrument_id, is_sure or bool(suffix))
        return found

    def _ticker_or_identifier(self, word: re.Match[str], letters: str, time: int) -> Named | None:
        written = word[0]
        if len(written) >= 9 and (identified := self._lexicon.identifiers.get(identifier_word(written))):
            return Named(*word.span(), identified)
        if len(written) > 10 or written.isdigit():
            return None
        if len(written) == 1:
            holder = _LONE_LETTER.match(word.string, word.start()) and self.holder(symbol_word(written), time)
            return Named(*word.span(), holder, is_sure=False) if holder else None
        is_ordinary = usage(letters) > Usage.NONE or letters in _NOT_NAMES
        if not written.isupper() and (is_ordinary or len(written) < 3):
            return None
        holder = self.holder(symbol_word(written), time)
        is_sure = usage(letters) <= Usage.UNCOMMON and letters not in _NOT_NAMES
        return Named(*word.span(), holder, is_sure) if holder else None


def _is_surely_a_name(written: list[str], letters: str, fit: Fit) -> bool | None:
    """None if these words are not the name at all, however they are meant."""
    if letters.isdigit() or len(letters) < 3 or letters in _NOT_NAMES:
        return None
    usages = [usage(fold(word)) for word in written]
    if (
        len(written) > 1
        and (fit <= Fit.STEM or min(usages) <= Usage.RARE)
        and usage(letters) is not Usage.GENERIC
    ):
        return max(map(len, written)) > 2 or None
    if len(written) == 1 and usages[0] <= Usage.RARE:
        return True
    return False if written[0][0].isupper() else None
