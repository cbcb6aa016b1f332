"""A query, read as a question about documents."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .filing_vocabulary import COMMON_FIRST_WORDS, COMPANY_SUFFIXES, INSTRUCTIONS, NOT_INITIALS
from .text import QueryTerms, query_terms
from .titles import MAX_NAME_WORDS, Naming, read_naming
from .topics import filing_words, looks_ahead, wanted_topics
from .vocabulary import STOP_WORDS

INSTRUCTION_WEIGHT = 0.1
FILING_WORD_WEIGHT = 0.5
SHORT_NAME = 0.9  # how surely a part of a name, or an abbreviation, names a company
LOWER_CASE_NAME = 0.6  # `target` and `block` may be mere words

_READ_CHARACTERS = 2_000
_READ_TERMS = 300
_INSTRUCTIONS = frozenset(query_terms(INSTRUCTIONS).phrase)
_SUFFIXES = frozenset(COMPANY_SUFFIXES.split())
_NOT_INITIALS = frozenset(NOT_INITIALS.split())
_COMMON = frozenset(COMMON_FIRST_WORDS.split())


class Mention(NamedTuple):
    """Words of a question that may be the name in a title."""

    start: int  # counted in words
    words: list[str]
    certainty: float


class Question(NamedTuple):
    terms: QueryTerms  # its own, and then the words that a filing would use
    weights: dict[str, float]  # of the terms that count less than 1
    own_terms: QueryTerms  # without the words that a filing would use
    naming: Naming
    mentions: dict[str, Mention]  # by the key of `titles.name_keys` that they would match
    topics: dict[int, float]  # the bonus for each topic's bit
    looks_ahead: bool


def read_question(text: str) -> Question:
    start = text[:_READ_CHARACTERS]
    own, naming = query_terms(text), read_naming(start)
    leading = own.phrase[:_READ_TERMS]
    added = filing_words(leading)
    asked = set(own.phrase)
    weights = {term: FILING_WORD_WEIGHT for term in added if term not in asked}
    weights |= instruction_weights(asked.difference(added))
    weights["FY"] = INSTRUCTION_WEIGHT
    mentions: dict[str, Mention] = {}
    for key, mention in _mentions(naming.runs):
        if key not in mentions or mention.certainty > mentions[key].certainty:
            mentions[key] = mention
    terms = own._replace(phrase=own.phrase + added)
    return Question(
        terms, weights, own, naming, mentions, wanted_topics(start, leading), looks_ahead(leading)
    )


def instruction_weights(terms: Iterable[str]) -> dict[str, float]:
    """Low weights for the terms that say how to answer."""
    return dict.fromkeys(_INSTRUCTIONS.intersection(terms), INSTRUCTION_WEIGHT)


def _mentions(runs: list[list[str]]) -> Iterator[tuple[str, Mention]]:
    offset = 0
    for run in runs:
        words = [word for word in run if word.isupper() or word.lower() not in STOP_WORDS]
        for start, first in enumerate(words):
            for stop in range(start + 1, min(start + MAX_NAME_WORDS, len(words)) + 1):
                span, after = words[start:stop], "".join(words[stop : stop + 1])
                # `Delta Apparel` is not short for `Delta Air Lines`, but `CVS Pharmacy` is part of CVS.
                goes_on = after.istitle() and after.lower() not in _SUFFIXES
                goes_on &= not (first.islower() or (first.isupper() and len(first) > 2))
                for key, certainty in _keys(span, goes_on):
                    yield key, Mention(offset + start, span, certainty)
        offset += len(words)


def _keys(span: list[str], goes_on: bool) -> Iterator[tuple[str, float]]:
    joined = "".join(span).lower()
    if joined in _COMMON:
        yield f"={joined}", LOWER_CASE_NAME
        return
    if span[0].islower():
        yield f"={joined}", LOWER_CASE_NAME if len(span) == 1 else SHORT_NAME
        yield f"<{joined}", LOWER_CASE_NAME / 2
        return
    yield f"={joined}", 1.0
    if joined in _NOT_INITIALS:
        return
    if not goes_on or len(span) > 1:
        yield f"<{joined}", SHORT_NAME
        if span[0].isupper() or len(joined) > 4:
            yield f"~{joined}", SHORT_NAME if len(span) > 1 or span[0].isupper() else LOWER_CASE_NAME
    if len(span) == 1 and (span[0].isupper() or len(joined) > 3):
        yield f".{joined}", SHORT_NAME
    elif len(span) > 1 and all(map(str.istitle, span)):
        yield f"={''.join(word[0] for word in span).lower()}", SHORT_NAME
