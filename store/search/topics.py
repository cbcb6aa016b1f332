"""Which parts of a filing a passage stands in, and which a question asks for. Each topic is one bit."""

import re
from collections.abc import Iterator, Sequence

from .filing_vocabulary import (
    ASKS_FOR_COVER,
    ASKS_WHY,
    COVER_TEXT,
    LOOKS_AHEAD,
    NEED_DETAIL,
    NOT_PRIMARY,
    SECTIONS,
    STATEMENTS,
    TELLTALE_ROWS,
    WORDING,
)
from .text import query_terms

NAMED_STATEMENT = 1.5
IMPLIED_STATEMENT = 1.0
NAMED_SECTION = 0.8
IMPLIED_SECTION = 0.45
EXPLANATION = 0.5
BY_ITS_ROWS = 0.6  # the share of a statement's bonus for a table that only looks like it

_TOPICS = STATEMENTS | SECTIONS
_BITS = {name: 1 << number for number, name in enumerate(_TOPICS)}
_LOOKALIKE_BITS = {name: 1 << number for number, name in enumerate(TELLTALE_ROWS, len(_TOPICS))}
_COVER_BIT = 1 << (len(_BITS) + len(_LOOKALIKE_BITS))

_HEADINGS = {name: re.compile(topic.heading, re.MULTILINE) for name, topic in _TOPICS.items()}
_NOT_PRIMARY = re.compile(NOT_PRIMARY, re.MULTILINE)
_WHY = re.compile(r"(?<!explain )\bwhy\b", re.IGNORECASE)
_READ_CHARACTERS = 600
_TABLE_CHARACTERS = 4_000
_FEWEST_ROWS = 10

Phrase = tuple[str, ...]


def _phrases(listed: str) -> list[Phrase]:
    return [phrase for each in listed.split(",") if each and (phrase := tuple(query_terms(each).phrase))]


_NAMES = {phrase: name for name, topic in _TOPICS.items() for phrase in _phrases(topic.names)}
_IMPLIED_BY = {name: frozenset(_phrases(topic.implied_by)) for name, topic in _TOPICS.items()}
_ASKS_FOR_COVER = frozenset(_phrases(ASKS_FOR_COVER))
_ASKS_WHY = frozenset(_phrases(ASKS_WHY))
_LOOKS_AHEAD = frozenset(_phrases(LOOKS_AHEAD))
_WORDING = {phrase: query_terms(words).phrase for said, words in WORDING.items() for phrase in _phrases(said)}
_LONGEST_PHRASE = 4


def topics_of(section: str, text: str, *, is_commentary: bool = False) -> int:
    """The bits of a passage that stands under these headings.

    An earnings release or call `is_commentary`: all but its statements is management's discussion.
    """
    headings = section[-_READ_CHARACTERS:].lower().split(" > ")
    inner, every = "\n".join(headings[-2:]), "\n".join(headings)
    statements = sum(_BITS[name] for name in STATEMENTS if _HEADINGS[name].search(inner))
    if statements and not _NOT_PRIMARY.search(every):
        # Some companies' statement of comprehensive income is their only income statement.
        is_income = statements & _BITS["comprehensive"] and _lookalikes(text) & _LOOKALIKE_BITS["income"]
        return statements | (_BITS["income"] if is_income else 0)
    sections = sum(_BITS[name] for name in SECTIONS if _HEADINGS[name].search(every))
    is_cover = COVER_TEXT in text[:_TABLE_CHARACTERS].lower()
    return sections | _lookalikes(text) | _BITS["discussion"] * is_commentary | _COVER_BIT * is_cover


def _lookalikes(text: str) -> int:
    table = text[:_TABLE_CHARACTERS].lower()
    if table.count("\n") < _FEWEST_ROWS:
        return 0
    return sum(
        _LOOKALIKE_BITS[name]
        for name, groups in TELLTALE_ROWS.items()
        if all(any(phrase in table for phrase in group) for group in groups)
    )


def wanted_topics(text: str, terms: Sequence[str]) -> dict[int, float]:
    """The bonus for each topic's bit. Once a question names a statement, others are not guessed."""
    phrases = set(_phrases_in(terms))
    named = {_NAMES[phrase] for phrase in phrases & _NAMES.keys()}
    implied = {name for name, implying in _IMPLIED_BY.items() if not phrases.isdisjoint(implying)}
    asks_why = bool(_WHY.search(text)) or not phrases.isdisjoint(_ASKS_WHY)
    asks_for_cover = not phrases.isdisjoint(_ASKS_FOR_COVER)
    is_detailed = asks_why or asks_for_cover or not implied.isdisjoint(NEED_DETAIL)
    guessed = IMPLIED_SECTION if is_detailed or named else IMPLIED_STATEMENT
    bonuses = {name: guessed if name in STATEMENTS else IMPLIED_SECTION for name in implied}
    if asks_why:
        bonuses["discussion"] = EXPLANATION
    bonuses |= {name: NAMED_STATEMENT if name in STATEMENTS else NAMED_SECTION for name in named}
    wanted = {bit: bonuses[name] for name, bit in _BITS.items() if name in bonuses}
    if asks_for_cover:
        wanted[_COVER_BIT] = NAMED_SECTION
    return wanted | {
        bit: BY_ITS_ROWS * bonuses[name] for name, bit in _LOOKALIKE_BITS.items() if name in bonuses
    }


def looks_ahead(terms: Sequence[str]) -> bool:
    return not _LOOKS_AHEAD.isdisjoint(_phrases_in(terms))


def filing_words(terms: Sequence[str]) -> list[str]:
    """The terms that a filing uses for the abbreviations and measures among a question's terms."""
    return [term for phrase in dict.fromkeys(_phrases_in(terms)) for term in _WORDING.get(phrase, ())]


def _phrases_in(terms: Sequence[str]) -> Iterator[Phrase]:
    for start in range(len(terms)):
        for stop in range(start + 1, min(start + _LONGEST_PHRASE, len(terms)) + 1):
            yield tuple(terms[start:stop])
