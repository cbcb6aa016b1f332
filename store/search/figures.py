"""Split a text into its wording and its figures, to notice two texts that differ in a figure alone."""

import re
from functools import lru_cache

from ..normalise import fold
from .text import plain_number
from .vocabulary import MONTHS, STOP_WORDS

# After these a whole number names something: `week 12`, `phase 3`, `S&P 500`.
_NAMING_WORDS = """
account article asc chapter day episode fiscal form ftse fy id ifrs item leg month nasdaq nikkei no note
number order page part phase quarter round rule run russell s&p section series session step stoxx ticket tier
tranche turn version week year
"""
_NAMING = {*MONTHS, *_NAMING_WORDS.split()}
_NAMED = {*MONTHS, "am", "pm", "a.m", "p.m", "o'clock"}
_DIGIT = re.compile(r"\d")
_FIGURE = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>(?:us|[ac]|hk)?[$€£¥₹₿]|)(?P<inner_sign>[-+]?)"
    r"(?P<number>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.\d+|\d+)"
    r"(?P<unit>%|x|k|m|mm|mn|b|bn|t|tn|bp|bps|pp|pts|)"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_EDGES = "\"'()[]{},;:!?"
_PLACEHOLDER = "#"


def wording_and_figures(text: str) -> tuple[str, tuple[str, ...]] | None:
    """The text without its figures, and those figures; None without a figure or two other content words.

    Dates, years, quarters, clock times and digits inside names say what a text is about, and stay wording.
    """
    if not _DIGIT.search(text):
        return None
    tokens = [token.lstrip(_EDGES).rstrip(_EDGES + ".") for token in fold(text).split()]
    wording: list[str] = []
    figures: list[str] = []
    content = 0
    for place, token in enumerate(tokens):
        figure = None if token.isalpha() or len(token) > 40 else _figure(token)
        if figure and not (token.isdigit() and _is_name(tokens, place)):
            wording.append(_PLACEHOLDER + figure[1])
            figures.append(figure[0])
        elif token:
            wording.append(token)
            content += token not in STOP_WORDS and token != "%"
    if not figures or content < 2:
        return None
    return " ".join(wording).replace(" %", "%"), tuple(figures)


@lru_cache(maxsize=4096)
def _figure(token: str) -> tuple[str, str] | None:
    """A figure's canonical value, and what of it belongs to the wording."""
    match = _FIGURE.fullmatch(token)
    if not match:
        return None
    number = plain_number("0" + match["number"]).lstrip("0")
    number = "0" + number if not number or number[0] == "." else number
    negative = "-" in (match["sign"], match["inner_sign"]) and number != "0"
    percent = "%" if match["unit"] == "%" else ""
    return "-" * negative + number + match["unit"].rstrip("%"), match["currency"].replace("$", "") + percent


def _is_name(tokens: list[str], place: int) -> bool:
    return bool(
        _YEAR.fullmatch(tokens[place])
        or (place > 0 and tokens[place - 1] in _NAMING)
        or (place + 1 < len(tokens) and tokens[place + 1] in _NAMED and len(tokens[place]) <= 2)
    )
