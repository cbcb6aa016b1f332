"""Reading a decision's rating, and what following it earned."""

import re
import unicodedata
from collections.abc import Iterable

REVIEW = "REVIEW"  # TradingAgents' mark for a decision whose rating cannot be read.

_DIRECTIONS = {"Buy": 1, "Overweight": 1, "Hold": 0, "Underweight": -1, "Sell": -1}

_SEPARATORS = r":\-\u2010-\u2015"
_THEN_WORD = rf"[{_SEPARATORS}][\s*_]*+([^\W_]++)(?!-side)"
_OWN_WORDS = "final|our|my|overall|recommended|updated|revised|new|current"
_LIST_MARK = re.compile(r"\s*(?:[-+*•]|\d+[.)])\s+")
_OWN_LINE = re.compile(rf"[\s*_#]*+(?:(?:{_OWN_WORDS})\s+)*+rating[\s*_]*+{_THEN_WORD}", re.IGNORECASE)
_FINAL_LABEL = re.compile(
    rf"(?:^|[.!?;]\s)[\s*_#]*+(?:(?:our|my|the)\s+)?final\s+rating[\s*_]*+{_THEN_WORD}", re.IGNORECASE
)
_ANY_LABEL = re.compile(rf"(?<![a-z])rating(?![a-z])[^{_SEPARATORS}]{{0,80}}+{_THEN_WORD}", re.IGNORECASE)
_PROPOSAL = re.compile(rf"final transaction proposal[\s*_]*+{_THEN_WORD}", re.IGNORECASE)
_LEGEND = re.compile(r"rating\s*(?:scale|options|legend)", re.IGNORECASE)


def read_rating(decision: str) -> str:
    """The rating that a decision gives as its own, or REVIEW.

    A rating's word in prose is never read, because the text may be arguing against it.
    """
    text = unicodedata.normalize("NFKC", decision)
    lines = [line for line in text.splitlines() if line.strip() and not _LEGEND.search(line)]
    opening = next((line for line in lines if _own_word(line) or not line.lstrip().startswith("#")), "")
    if not _LIST_MARK.match(opening) and (rating := _agreed([_own_word(opening)])):
        return rating

    # A list further down gives other people's ratings.
    own_lines = [opening, *(line for line in lines if not _LIST_MARK.match(line))]
    own = [word for word in map(_own_word, own_lines) if word]
    labelled = own or _words(_ANY_LABEL, lines) or _words(_PROPOSAL, lines) or [text.strip(" \n*_.")]
    return _agreed(labelled) or _agreed(_words(_FINAL_LABEL, lines)) or REVIEW


def value_of(rating: str, raw_return: float) -> float:
    """The return in the rating's direction. Hold and REVIEW take no position, so they are neutral."""
    direction = _DIRECTIONS.get(rating.strip().capitalize())
    return direction * raw_return if direction and raw_return else 0.0


def _own_word(line: str) -> str:
    """The word after a label that opens the line, such as "**Our rating**:" but not "Consensus rating:"."""
    mark = _LIST_MARK.match(line)
    label = _OWN_LINE.match(line, mark.end() if mark else 0)
    return label[1] if label else ""


def _words(label: re.Pattern[str], lines: Iterable[str]) -> list[str]:
    return [word for line in lines for word in label.findall(line)]


def _agreed(words: Iterable[str]) -> str | None:
    ratings = {word.capitalize() for word in words} & _DIRECTIONS.keys()
    return ratings.pop() if len(ratings) == 1 else None
