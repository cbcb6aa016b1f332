"""Figures with their signs, scales and units, so that `$1.2bn` equals `1,200 million dollars`."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

# What a figure is to its claim: "rose `by` 2 points `to` 12% `from` 10%". Empty if the text does not say.
Role = Literal["", "level", "change", "reference", "range", "denied"]


class Figure(NamedTuple):
    number: float  # Never negative.
    scale: float = 1
    unit: str = ""  # `%`, `x`, a currency's code, or none.
    is_negative: bool = False
    role: Role = ""

    @property
    def size(self) -> str:
        return _size(self.number * self.scale)


@lru_cache(maxsize=1 << 12)
def _size(amount: float) -> str:
    """Equal for equal amounts, whatever error scaling left in the last bits."""
    return f"{amount:.12g}"


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {spelling: meaning for meaning, listed in spellings.items() for spelling in listed.split("|")}


_SCALES = _table(
    {
        "1e3": "thousand|k",
        "1e5": "lakh",
        "1e6": "million|mln|mil|mn|mm|m",
        "1e7": "crore",
        "1e9": "billion|bln|bn|b",
        "1e12": "trillion|trn|tn|t",
    }
)
_CURRENCIES = _table(
    {
        "usd": "us$|$|usd|us dollars|dollars|dollar|bucks",
        "eur": "€|eur|euros|euro",
        "gbp": "£|gbp|pounds|pound|sterling",
        "jpy": "¥|jpy|yen",
        "cny": "cny|rmb|yuan|renminbi",
        "chf": "chf|swiss francs|francs",
        "inr": "₹|inr|rupees",
        "cad": "c$|cad|canadian dollars",
        "aud": "a$|aud|australian dollars",
        "hkd": "hk$|hkd|hong kong dollars",
    }
)
_HUNDREDTHS = _table({"%": "basis points|basis point|bps|bp", "usd": "cents|cent|¢|c", "gbp": "pence|p"})
_PLAIN_UNITS = _table(
    {"%": "%|per cent|percentage points|percentage point|percent|pct|ppts|ppt|pp|pc", "x": "x|times|fold"}
)
_UNITS = _CURRENCIES | _HUNDREDTHS | _PLAIN_UNITS


def _any_of(spellings: list[str]) -> str:
    longest_first = sorted(spellings, key=len, reverse=True)
    return "|".join(re.escape(spelling).replace(r"\ ", "[ -]") for spelling in longest_first)


_PREFIXES = [sign for sign in _CURRENCIES if len(sign) <= 3 and sign != "yen"]
PATTERN = rf"""
    (?P<sign>(?<![\w%)])[-+]|minus\ |negative\ )? (?:(?P<currency>{_any_of(_PREFIXES)})\ ?)?
    (?P<inner_sign>(?<=[^\w\s%)])-|(?<=[$€£¥])\((?=[\d.,]++\))|\((?=[\d.,]++\)\ [mb]illion))?
    (?P<number>\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)(?:\.\d{{1,12}})?|\d{{1,18}}(?:\.\d{{1,12}})?|\.\d{{1,12}})
    (?(inner_sign)\)?)
    (?:[ -]?(?P<scale>{_any_of(list(_SCALES))})(?![\w&]))?
    (?:[ -]?(?P<unit>{_any_of(list(_UNITS))})(?![a-z&/]))?
"""


def figure_of(match: re.Match[str]) -> Figure:
    scale = float(_SCALES[match["scale"].lower()]) if match["scale"] else 1.0
    unit = (match["unit"] or match["currency"] or "").lower().replace("-", " ")
    return Figure(
        number=float(match["number"].replace(",", "")),
        scale=scale / 100 if unit in _HUNDREDTHS else scale,
        unit=_UNITS.get(unit, ""),
        is_negative=bool(match["inner_sign"]) or match["sign"] not in (None, "+"),
    )


_SMALL = """
zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen
"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)
}
_WORD = f"(?:{_any_of(list(_VALUES))})"
_SPELLED = re.compile(
    rf"\b(?:a(?=[ ](?:hundred|thousand|[mb]illion|trillion|dozen))|{_WORD})"
    rf"(?:[ -](?:{_WORD}|hundred|dozen|and a half|(?:point|(?<=hundred )and)(?= {_WORD})"
    rf"|thousand(?= {_WORD})))*\b",
    re.IGNORECASE | re.ASCII,
)
_POINT = r"(?:[ -]of)?(?:[ -]an?)?[ -](?:percentage[ -]point|point|percent|per cent)\b"
_IDIOMS = {
    rf"three[ -]quarters?{_POINT}": "0.75%",
    rf"(?:one[ -])?quarter{_POINT}": "0.25%",
    rf"half{_POINT}": "0.5%",
    r"a (?:full )?percentage point": "1%",
    r"half[ -]a[ -]trillion": "500 billion",
    r"half[ -]a[ -]billion": "500 million",
    r"half[ -]a[ -]million": "500 thousand",
    r"(?:a|one)[ -]tenth|one in ten": "10%",
    r"(?:a|one)[ -]fifth|one in five": "20%",
    r"(?<=by )a quarter|(?:a|one)[ -]quarter(?= of)": "25%",
    r"(?:a|one)[ -]third(?![ -](?:quarter|party|consecutive|straight|time))": "33%",
    r"(?<=by |in )half(?![ -]year)": "50%",
    r"halv(?:ed|es|e|ing)": "cut 50%",
    r"doubl(?:ed|es|e|ing)(?![ -]digit)": "up 100%",
    r"tripl(?:ed|es|e|ing)(?![ -][a-c]\b)": "up 200%",
    r"chapter 11": "bankruptcy",
    r"phase[ -](?:1|i)": "phase 1",
    r"phase[ -](?:2|ii)": "phase 2",
    r"phase[ -](?:3|iii)": "phase 3",
}
_IDIOM = re.compile(rf"\b(?:{'|'.join(f'({idiom})' for idiom in _IDIOMS)})(?!\w)", re.IGNORECASE)
_MEANINGS = list(_IDIOMS.values())
_IDIOM_HINTS = {"percentage", "tenth", "fifth", "third", "chapter", "phase"}
_HINTS = {
    *_VALUES,
    "hundred",
    "thousand",
    "million",
    "billion",
    "trillion",
    "dozen",
    "quarter",
    "half",
} | _IDIOM_HINTS
_LETTERS = re.compile("[a-z]+")


def in_digits(text: str) -> str:
    """The text with `twelve` as `12`, and `half a point` as `0.5%`."""
    lower = text.lower()
    if _HINTS.isdisjoint(_LETTERS.findall(lower)) and not re.search("halv|doubl|tripl", lower):
        return text  # The usual case, in a tenth of the time.
    return _SPELLED.sub(_digits, _IDIOM.sub(lambda match: _MEANINGS[(match.lastindex or 1) - 1], text))


def _digits(match: re.Match[str]) -> str:
    spelled = match[0].lower().replace("-", " ")
    if spelled == "one" and not _UNIT_AHEAD.match(match.string, match.end()):
        return match[0]  # As in "one of its plants".
    whole, _, decimals = spelled.removesuffix(" and a half").partition(" point ")
    total = 0.0
    for word in whole.split():
        if factor := {"dozen": 12, "hundred": 100, "thousand": 1_000}.get(word):
            total += total % 1_000 * (factor - 1)
        else:
            total += _VALUES.get(word, word == "a")
    fraction = "".join(str(_VALUES.get(word, "")) for word in decimals.split()[:6])
    return f"{total + float(f'0.{fraction}') + spelled.endswith('half') / 2:.12g}"


_UNIT_AHEAD = re.compile(rf"[ -](?:{_any_of([*_SCALES, *_UNITS, 'for', 'year', 'month'])})\b", re.IGNORECASE)
