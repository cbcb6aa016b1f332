"""Split a name or a phrase into words that compare equal however they are spelled."""

import re
import unicodedata
from enum import Enum, auto
from typing import NamedTuple

from .tickers import RIC, SHARE_CLASS
from .vocabulary import SPELLINGS

# Digits, and the Latin, Greek and Cyrillic scripts with their accents. Other scripts end a word, so that a
# name is found inside Chinese or Japanese text.
LETTER = r"0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u052f"
LAST_LETTER = "\u052f"
# Names are filed under this many of their first letters, so that spacing plays no part in finding them.
FILING_LENGTH = 5

_WORD = re.compile(
    rf"(?:{RIC}|{SHARE_CLASS}|[A-Za-z](?:\.[A-Za-z])+)(?![{LETTER}])|[{LETTER}]+(?:['&*][{LETTER}]+)*"
)
_NOT_LETTER = re.compile(r"[\W_]")
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u02bc\u2010\u2011\u2013\u00a0\u202f\u2009", "'''---   ")


class Gap(Enum):
    """What stands between a word and the one before it."""

    BREAK = auto()  # nothing, a line end, a comma or a slash
    SPACE = auto()
    HYPHEN = auto()
    AND = auto()
    AMPERSAND = auto()
    OF = auto()
    BRACKET = auto()


_JOINERS = {"and": Gap.AND, "of": Gap.OF}
_GAPS = {
    **dict.fromkeys(("", "."), Gap.SPACE),
    **dict.fromkeys(("&", "+", ".&"), Gap.AMPERSAND),
    **dict.fromkeys(("(", ".("), Gap.BRACKET),
    "-": Gap.HYPHEN,
}


class Word(NamedTuple):
    written: str  # without a possessive ending, as are `letters` and `end`
    letters: str
    possessive: bool
    gap: Gap
    start: int
    end: int

    @property
    def all_letters(self) -> str:
        return self.letters + "s" if self.possessive else self.letters


def plain_marks(text: str) -> str:
    """The text with ASCII apostrophes, hyphens and spaces. No character moves."""
    return text if text.isascii() else text.translate(_PLAIN_MARKS)


def fold(written: str) -> str:
    """Letters and digits only, in lower case and without accents."""
    if written.isascii() and written.isalnum():
        return written.lower()
    return _NOT_LETTER.sub("", unicodedata.normalize("NFKD", written).casefold())


def split_words(phrase: str) -> list[Word]:
    """The words of a phrase. "And" and "of" are not words, but gaps between them."""
    words: list[Word] = []
    joiner: Gap | None = None
    previous_end = 0
    for found in _WORD.finditer(phrase):
        written, start = found[0], found.start()
        possessive = written.endswith(("'s", "'S"))
        if possessive:
            written = written[:-2]
        letters = fold(written)
        if words and letters in _JOINERS:
            joiner = _JOINERS[letters]
        elif letters:
            between = phrase[previous_end:start].replace(" ", "")
            gap = joiner or (_GAPS.get(between, Gap.BREAK) if words else Gap.BREAK)
            words.append(
                Word(written, SPELLINGS.get(letters, letters), possessive, gap, start, start + len(written))
            )
            joiner, previous_end = None, found.end()
    return words
