"""The phrases of a text that may name a company, found with no knowledge of any company.

The key of a cashtag or an exchange tag is its ticker word. The key of a run of capitalised words is three
characters of context, then the run as it was written.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from . import context
from .phrases import Phrase
from .tickers import EXCHANGE_SUFFIXES, ticker_word
from .vocabulary import FUNCTION_WORDS
from .words import LETTER, plain_marks

__all__ = ["Mention", "find_mentions", "first_uses", "lookup_words", "query_mentions", "ticker_word"]

_MOST_WORDS = 12
_SHORT_QUERY = 3
_CAPITAL = "A-Z" + "".join(letter for letter in map(chr, range(0xC0, 0x530)) if letter.isupper())
# Apple, eBay, 3M or 7-Eleven, but not the end of 1.3M.
_CAPITALISED = rf"(?:[{_CAPITAL}]|[a-z]{{1,3}}+[A-Z]|(?<![.,])\d[-\d]{{0,5}}+(?:\.|[a-z]{{0,3}}+)[A-Z])"
_SPACE = r"(?: ?\r?\n|  ?)"
_ABBREVIATION_DOT = r"(?:\.(?:(?<=\b[A-Z]\.)|(?<=\b(?:St|Mr|Ms|Dr)\.)|(?<=\b(?:Bros|BROS)\.))|!)"
_JOINER = rf"(?:[&+]|and|And|AND|of(?: the)?|Of|OF|d[eu]){_SPACE}"
_LEGAL_FORM = r"\.?,? (?i:inc|ltd|llc|plc|corp|l\.?p|n\.[av])\b"
_NUMBER = r" \d{1,3}+(?![.,]\d|[-%\w])"
_SYMBOL = r"[A-Z][A-Z\d]{0,9}+(?:[./-][A-Z]{1,2}\b)?"
_EXCHANGE = "|".join(EXCHANGE_SUFFIXES)
_MARKET = r"(?: ?(?:American|Arca|ARCA|MKT|MKTS|G[SM]|CM|Q[XB]))?"
# "Nasdaq: A Bad Day" is a headline, so a symbol after a space may not run on into other capitals.
_TAG = (
    rf"(?P<exchange>{_EXCHANGE}){_MARKET} ?: ?(?P<symbol>{_SYMBOL}|\d{{4}}(?=\)))(?!\w)"
    r"(?:(?<=:\w)|(?! [A-Z]|[&'-]\w))"
)
# In "($M)" and "in $bn" the letters are units.
_CASHTAG = (
    r"\$(?<!\(\$(?=[MBK]\)))(?<!in \$(?=[MBK]\b))(?!(?:[mbk]|(?i:mm|mn|bn|us))\b)"
    r"(?P<cashtag>[A-Za-z]{1,6}+(?:[./-][A-Ca-c]\b|\.[A-Z]{1,2}\b)?)(?![\w$])"
)


def _any_of(words: Iterable[str]) -> str:
    """Alternatives grouped by their first letter, which `re` tries several times faster than a flat list."""
    groups = groupby(sorted(words), key=lambda word: word[0])
    return "|".join(f"{first}(?:{'|'.join(word[1:] for word in group)})" for first, group in groups)


def _pattern(first_letters: str, function_words: Iterable[str]) -> re.Pattern[str]:
    """Every repeat is bounded, so keys are too, and the time is linear."""
    word = (
        rf"(?!(?:{_any_of(function_words)})(?![{LETTER}&-]|\.[ A-Z](?<=\b.\..))){first_letters}"
        rf"[{LETTER}]{{0,24}}+(?:[-'&./*][{LETTER}]{{1,16}}+){{0,3}}(?![{LETTER}])"
    )
    untagged = rf"(?!(?:{_EXCHANGE}){_MARKET} ?:)"
    more = rf"{_ABBREVIATION_DOT}?{_SPACE}(?:{_JOINER})?{untagged}{word}|{_LEGAL_FORM}|{_NUMBER}"
    run = rf"(?P<run>{word}(?:{more}){{0,{_MOST_WORDS - 1}}}+(?:\.? \({_SYMBOL}\))?)"
    # The look-ahead only saves time: most words of a text fail it at once.
    start = rf"(?<![{LETTER}$\u00a3\u20ac_@])(?=\$|{first_letters})"
    return re.compile(rf"{start}(?:{_TAG}|{run}{context.FOLLOWING}|{_CASHTAG})")


_CAPITALISED_FUNCTION_WORDS = {case(word) for word in FUNCTION_WORDS for case in (str.title, str.upper)}
_IN_TEXT = _pattern(_CAPITALISED, _CAPITALISED_FUNCTION_WORDS)
_IN_QUERY = _pattern(f"[{LETTER}]", _CAPITALISED_FUNCTION_WORDS | FUNCTION_WORDS)


class Mention(NamedTuple):
    key: str
    start: int
    end: int


def find_mentions(text: str) -> list[Mention]:
    return [Mention(*found) for found in _scan(text, _IN_TEXT)]


def first_uses(text: str) -> dict[str, tuple[int, int]]:
    """The distinct keys of `find_mentions`, in order, each with the start and the end of its first use."""
    spans: dict[str, tuple[int, int]] = {}
    for key, start, end in _scan(text, _IN_TEXT):
        spans.setdefault(key, (start, end))
    return spans


def query_mentions(query: str) -> list[Mention]:
    """Like `find_mentions`, but words in lower case count too."""
    is_short = len(query.split()) <= _SHORT_QUERY
    return [
        Mention(context.for_query(key, is_short), start, end) for key, start, end in _scan(query, _IN_QUERY)
    ]


def lookup_words(key: str) -> tuple[str, ...]:
    """Every word that `resolve` may look up for this key, and every ticker that it may give."""
    if key.startswith("$"):
        return (key,)
    phrase = Phrase.of(key)
    found: list[str] = []
    for at in range(len(phrase.words)):
        found += phrase.filing_words(at)
        if ticker := phrase.ticker(at):
            found.append(ticker)
    return tuple(dict.fromkeys(found))


def _scan(text: str, pattern: re.Pattern[str]) -> list[tuple[str, int, int]]:
    text = plain_marks(text)
    mentions: list[tuple[str, int, int]] = []
    case, sentence_end = "", 0
    for found in pattern.finditer(text):
        exchange, symbol, run, following, cashtag = found.groups()
        start, end = found.span()
        if run:
            if start >= sentence_end:
                case, sentence_end = context.sentence_case(text, start, sentence_end)
            mentions.append((case + context.before(text, start) + context.after(following) + run, start, end))
        elif cashtag:
            mentions.append((ticker_word(cashtag), start, end))
        else:
            mentions.append((ticker_word(symbol + EXCHANGE_SUFFIXES[exchange]), found.start("symbol"), end))
    return mentions
