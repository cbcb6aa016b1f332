"""What the text around a phrase says about it, in the three characters that begin its key."""

import re
from enum import StrEnum

from . import vocabulary
from .tickers import EXCHANGE_SUFFIXES


class Case(StrEnum):
    """How the sentence is written, and so what a capital is worth."""

    PROSE = "p"
    TITLE = "t"
    CAPITALS = "c"
    QUERY = "q"  # a capital is deliberate, and the lack of one says nothing


class Before(StrEnum):
    NOTHING = "^"  # a sentence or a clause begins
    WORD = "-"
    DETERMINER = "d"  # "the"
    KIND = "k"  # "retailer", "shares of"
    VERB = "v"  # "trim", or another ticker in a list
    LIST = ","  # a capitalised word and a comma


class After(StrEnum):
    OTHER = "-"
    NOUN = "n"  # "shares", or an exchange tag
    VERB = "v"  # "fell", or another name in a list
    LABEL = ":"  # "Target: 150", "Target price"
    THING = "x"  # "rainforest"


BEFORE_WORD = {
    **dict.fromkeys(vocabulary.DETERMINERS, Before.DETERMINER),
    **dict.fromkeys(vocabulary.KINDS_OF_COMPANY, Before.KIND),
    **dict.fromkeys(vocabulary.TRADING_VERBS, Before.VERB),
}
AFTER_WORD = {
    **dict.fromkeys(vocabulary.OTHER_THINGS, After.THING),
    **dict.fromkeys(vocabulary.LABELLED, After.LABEL),
    **dict.fromkeys(vocabulary.COMPANY_VERBS, After.VERB),
    **dict.fromkeys(vocabulary.COMPANY_NOUNS, After.NOUN),
}
# Captures what `after` needs, without consuming it.
FOLLOWING = (
    r"(?=(?P<following> (?:[a-z]{3,12}(?:ed|s)|cut) its\b| [A-Za-z]{2,12}+(?![\w-])|, (?=[A-Z])| ?[:=$]"
    rf"| \((?=(?:{'|'.join(EXCHANGE_SUFFIXES)})[^:]{{0,9}}:)|))"
)

_SENTENCE_END = re.compile(r"[\n.?!](?:(?<=\n)|(?<=[a-z]{4}.) )")
# Title Case leaves short words such as these in lower case.
_LOWER_CASE_WORD = re.compile(
    r" (?!(?:and|the|for|but|nor|per|via|off|out|with|from|into|over|than|amid|after)\b)[a-z]{3}"
)
_LOOK_BACK = 24

# Plain strings, since reading a member of an enum is slow.
_PROSE, _TITLE, _CAPITALS, _QUERY = map(str, Case)
_NOTHING, _WORD, _KIND = map(str, (Before.NOTHING, Before.WORD, Before.KIND))
_OTHER, _VERB = map(str, (After.OTHER, After.VERB))
_AFTER = AFTER_WORD | {",": After.VERB, "(": After.NOUN} | dict.fromkeys(":=$", After.LABEL)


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
    words = preceding.split()
    if not words or preceding[-1] == "\n":
        return _NOTHING
    last = words[-1].lower()
    if last[-1] == ",":
        return Before.VERB if words[-1].isupper() else Before.LIST if words[-1][0].isupper() else _WORD
    if last == "of" and len(words) > 1 and words[-2].lower() in vocabulary.OWNED:
        return _KIND
    return BEFORE_WORD.get(last) or (_WORD if last[-1].isalpha() or last[-1] == "%" else _NOTHING)


def after(following: str) -> str:
    if following.endswith(" its") and following != " its":
        return _VERB
    return _AFTER.get(following.strip().lower(), _OTHER)


def for_query(key: str, is_short: bool) -> str:
    """The key as a query's. A long query in Title Case or in capitals is a headline, and is read as one."""
    if key[0] == _PROSE or (key[0] != "$" and is_short):
        return _QUERY + key[1:]
    return key
