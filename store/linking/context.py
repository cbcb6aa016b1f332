"""What the text around a phrase says about it, in the three characters that begin its key."""

import re
from enum import StrEnum

from finagent_memory.store.linking import vocabulary
from finagent_memory.store.linking.tickers import EXCHANGE_SUFFIXES


class Case(StrEnum):
    """How the sentence is written, and so what a capital is worth."""

    PROSE = "p"
    TITLE = "t"
    CAPITALS = "c"


class Before(StrEnum):
    NOTHING = "^"  # a sentence or a clause begins
    WORD = "-"
    DETERMINER = "d"  # "the"
    LEAD = "l"  # "retailer", "shares of"


class After(StrEnum):
    OTHER = "-"
    NOUN = "n"  # "shares", or an exchange tag
    VERB = "v"  # "fell", or another name in a list
    THING = "x"  # "rainforest"


# Captures, without consuming it, what `after` needs.
FOLLOWING = (
    rf"(?=(?P<following> [a-z]++ its\b| [A-Za-z]{{2,12}}\b| \((?=(?:{'|'.join(EXCHANGE_SUFFIXES)})[^:]{{0,9}}:)"
    r"|, (?=[A-Z])|))"
)

_SENTENCE_END = re.compile(r"[\n.?!](?:(?<=\n)|(?<=[a-z]{4}.) )")
# Title Case leaves short words such as these in lower case.
_LOWER_CASE_WORD = re.compile(
    r" (?!(?:and|the|for|but|nor|per|via|off|out|with|from|into|over|than|amid|after)\b)[a-z]{3}"
)
_LOOK_BACK = 24
_SHORT_QUERY = 3

# Plain strings, since reading a member of an enum is slow.
_PROSE, _TITLE, _CAPITALS = (case.value for case in Case)
_NOTHING, _WORD, _DETERMINER, _LEAD = (before.value for before in Before)
_OTHER, _NOUN, _VERB, _THING = (after.value for after in After)
_BEFORE = dict.fromkeys(vocabulary.DETERMINERS, _DETERMINER) | dict.fromkeys(vocabulary.LEADS, _LEAD)
_AFTER = {
    **dict.fromkeys(vocabulary.OTHER_THINGS - {"family", "index", "center", "centre"}, _THING),
    **dict.fromkeys((*vocabulary.COMPANY_VERBS, ","), _VERB),
    **dict.fromkeys((*vocabulary.COMPANY_NOUNS, "("), _NOUN),
}


def sentence_case(text: str, position: int, earliest: int) -> tuple[str, int]:
    """The case of the sentence at `position`, which begins at `earliest` or later, and where it ends."""
    start = earliest
    while (found := _SENTENCE_END.search(text, start)) and found.end() <= position:
        start = found.end()
    end = found.end() if found else len(text)
    if _LOWER_CASE_WORD.search(text, start, end):
        return _PROSE, end
    return _CAPITALS if text[start:end].isupper() else _TITLE, end


def before(text: str, start: int) -> str:
    if not start:
        return _NOTHING
    preceding = text[max(start - _LOOK_BACK, 0) : start]
    words = preceding.lower().split()
    if not words or preceding[-1] == "\n":
        return _NOTHING
    last = words[-1]
    if last == "of" and len(words) > 1 and words[-2] in vocabulary.OWNED:
        return _LEAD
    return _BEFORE.get(last) or (_WORD if last[-1].isalpha() or last[-1] in ",%" else _NOTHING)


def after(following: str) -> str:
    if following.endswith(" its") and len(following) > len(" its"):
        return _VERB
    return _AFTER.get(following.strip().lower(), _OTHER)


def for_query(key: str, query: str) -> str:
    """A few words in capitals are tickers when they are a query, though a shout when they are a text."""
    if key[0] == _CAPITALS and query.count(" ") < _SHORT_QUERY:
        return _TITLE + key[1:]
    return key
