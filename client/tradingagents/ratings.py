"""Reading a decision's rating, and what following it earned."""

import re
import unicodedata
from collections.abc import Iterable

REVIEW = "REVIEW"  # TradingAgents' mark for a decision whose rating cannot be read.

_DIRECTIONS = {"Buy": 1, "Overweight": 1, "Hold": 0, "Underweight": -1, "Sell": -1}

# These patterns read one sentence, in lower case and without emphasis.
_SEPARATORS = r":|\-\u2010-\u2015"
_NOT_A_CHOICE = rf"(?!\s*(?:/|->|→|or\s|to\s)\s*(?:{'|'.join(_DIRECTIONS).lower()})\b)"
_THEN_WORD = rf"(?:[{_SEPARATORS}]|\bis\b)\W{{0,10}}+(?:strong )?(\w++)(?!-side){_NOT_A_CHOICE}"
_OWN = r"\W*+(?:(?:the|final|our|my|overall|recommended|updated|revised|new|current|trade|trading) )*+"
_OTHER_NOUNS = "decision|recommendation|verdict|action"

_FINAL_RATING = re.compile(rf"\W*+(?:(?:our|my|the) )?final rating\s*+{_THEN_WORD}")
_OWN_RATING = re.compile(rf"{_OWN}rating\s*+{_THEN_WORD}")
_OWN_CONCLUSION = re.compile(rf"(?:{_OWN}(?:{_OTHER_NOUNS})|.*final transaction proposal)\s*+{_THEN_WORD}")
_ANY_RATING = re.compile(rf".*?\brating\b[^{_SEPARATORS}]{{0,80}}+{_THEN_WORD}")
_ONLY_A_WORD = re.compile(r"\W*+(?:strong )?(\w++)\W*+$")

_SOMEONE_ELSES = re.compile(
    r"\b(?:bull|bear|consensus|street|analyst|broker|trader|argu|their\b|previous|prior\b|last\b|earlier)"
)
_LEGEND = re.compile(r"rating\s*(?:scale|options|legend)")
_LIST_MARK = re.compile(r"\s*(?:[-+*•]|\d+[.)])\s+")
_EMPHASIS = re.compile(r"[*_`]+")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")
_LABEL_ALONE = re.compile(rf"{_OWN}(?:rating|{_OTHER_NOUNS})\W*+$")


def read_rating(decision: str) -> str:
    """The rating that a decision gives as its own, or REVIEW.

    A rating's word in prose is never read, because the text may be arguing against it.
    """
    lines = _lines(decision)
    first = next((line for line in lines if not line.startswith("#") or _words(_OWN_RATING, [line])), "")
    # A list further down gives other people's ratings.
    own = _sentences([first, *(line for line in lines if not _LIST_MARK.match(line))])
    every = _sentences(lines)
    not_attributed = [sentence for sentence in every if not _is_attributed(sentence)]
    opening = [] if _LIST_MARK.match(first) else own[:1]
    for words in (
        _words(_FINAL_RATING, every),
        _words(_OWN_RATING, opening),
        _words(_OWN_RATING, own),
        _words(_OWN_CONCLUSION, not_attributed),
        _words(_ONLY_A_WORD, opening),
        _words(_ANY_RATING, not_attributed),
    ):
        if ratings := {word.capitalize() for word in words} & _DIRECTIONS.keys():
            return ratings.pop() if len(ratings) == 1 else REVIEW
    return REVIEW


def value_of(rating: str, raw_return: float) -> float:
    """The return in the rating's direction. Hold and REVIEW take no position, so they are neutral."""
    direction = _DIRECTIONS.get(rating.strip().capitalize())
    return direction * raw_return if direction and raw_return else 0.0


def _lines(decision: str) -> list[str]:
    """A label that stands alone, such as a heading, is joined to the line after it."""
    lines: list[str] = []
    for written in unicodedata.normalize("NFKC", decision).lower().splitlines():
        mark = _LIST_MARK.match(written)
        line = " ".join(_EMPHASIS.sub("", written[mark.end() if mark else 0 :]).split())
        if not line or _LEGEND.search(line):
            continue
        if lines and _LABEL_ALONE.match(lines[-1]) and _ONLY_A_WORD.match(line):
            lines[-1] = f"{lines[-1].rstrip(': ')}: {line}"
        else:
            lines.append(f"- {line}" if mark else line)
    return lines


def _sentences(lines: Iterable[str]) -> list[str]:
    return [sentence for line in lines for sentence in _SENTENCE_END.split(line)]


def _is_attributed(sentence: str) -> bool:
    """Whether the words before its colon give it to someone else, or to another day."""
    return bool(_SOMEONE_ELSES.search(sentence.rpartition(":")[0] or sentence))


def _words(label: re.Pattern[str], sentences: Iterable[str]) -> list[str]:
    return [found[1] for sentence in sentences if (found := label.match(sentence))]
