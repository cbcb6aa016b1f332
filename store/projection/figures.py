"""Split a text into its wording and its figures, to notice two texts that differ in a figure alone."""

import re
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from ..format.normalise import fold
from ..search.text import plain_number
from ..search.vocabulary import MONTHS, STOP_WORDS

# After these a whole number names something: `week 12`, `phase 3`, `S&P 500`.
_NAMING_WORDS = """
account article asc chapter day episode fiscal form ftse fy id ifrs item leg month nasdaq nikkei no note
number order page part phase quarter round rule run russell s&p section series session step stoxx ticket tier
tranche turn version week year
"""
_NAMING = {*MONTHS, *_NAMING_WORDS.split()}
# Before these too: `3 March`, `9 am`, `10 year`.
_NAMED = {*MONTHS, "am", "pm", "a.m", "p.m", "o'clock", "year", "yr", "month", "week", "day"}
# After these, what looks like a year is a value: `gold closed at 2050`.
_STATING = {"is", "was", "are", "were", "at", "target", "price", "stop", "="}

_DIGIT = re.compile(r"\d")
_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.\d+|\d+"
_FIGURE = re.compile(
    r"[~≈<>@]?(?P<sign>[-+]?)(?P<currency>(?:us|[ac]|hk)?[$€£¥₹₿]|)(?P<inner_sign>[-+]?)"
    rf"(?P<number>{_NUMBER})(?:-[$€£¥₹₿]?(?P<upper>{_NUMBER}))?"
    r"(?P<unit>%|x|k|m|mm|mn|b|bn|t|tn|bp|bps|pp|pts|)"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_LEADING = "\"'([{,;:!?"
_TRAILING = "\"')]},;:!?."
_LONGEST_FIGURE = 40


class _Token(Struct, gc=False):
    word: str
    figure: str  # Its canonical value, or empty.
    placeholder: str  # What replaces the figure in the wording.


def wording_and_figures(text: str) -> tuple[str, tuple[str, ...]] | None:
    """The text without its figures, and those figures; None without a figure or two other content words.

    Dates, years, quarters, clock times and digits inside names say what a text is about, and stay wording.
    """
    if not _DIGIT.search(text):
        return None
    chunks = text.replace(" %", "%").replace("=", " = ").split()
    tokens = [
        token
        for chunk in chunks
        for token in (_cached_tokens if len(chunk) <= _LONGEST_FIGURE and chunk.isascii() else _tokens)(chunk)
    ]
    words = [token.word for token in tokens]
    places = [
        place
        for place, token in enumerate(tokens)
        if token.figure and not (token.word.isdigit() and _is_name(words, place))
    ]
    if not places:
        return None
    for place in places:
        words[place] = tokens[place].placeholder
    content = (word for word in words if word not in STOP_WORDS and word[:1] not in "#=")
    if len(list(islice(content, 2))) < 2:
        return None
    return " ".join(filter(None, words)), tuple([tokens[place].figure for place in places])


def _tokens(chunk: str) -> list[_Token]:
    if chunk.isascii() and chunk.isalpha():
        return [_Token(chunk.lower(), "", "")]
    tokens: list[_Token] = []
    for written in fold(chunk).split():
        word = written.lstrip(_LEADING).rstrip(_TRAILING)
        value, placeholder = (len(word) <= _LONGEST_FIGURE and _figure(word)) or ("", "")
        in_brackets = value and f"({word})" in written  # in accounts, a negative figure
        tokens.append(_Token(word, f"({value})" if in_brackets else value, placeholder))
    return tokens


_cached_tokens = lru_cache(maxsize=1 << 15)(_tokens)


def _figure(token: str) -> tuple[str, str] | None:
    """A figure's canonical value, and its placeholder in the wording."""
    match = _FIGURE.fullmatch(token)
    if not match or (match["upper"] and not (match["unit"] or match["currency"])):
        return None  # a bare `2023-05` is more often a date or a name than a range
    value = "-".join(_canonical(number) for number in (match["number"], match["upper"]) if number)
    negative = "-" in (match["sign"], match["inner_sign"]) and value != "0"
    scale, percent, _ = match["unit"].partition("%")
    return "-" * negative + value + scale, "#" + match["currency"].removeprefix("$") + percent


def _canonical(number: str) -> str:
    whole, point, fraction = plain_number(number).partition(".")
    return (whole.lstrip("0") or "0") + point + fraction


def _is_name(tokens: list[str], place: int) -> bool:
    before = tokens[place - 1] if place else ""
    after = tokens[place + 1] if place + 1 < len(tokens) else ""
    if _YEAR.fullmatch(tokens[place]):
        return before not in _STATING
    return before in _NAMING or (after in _NAMED and len(tokens[place]) <= 2)
