"""What a document's title says, as people write it: whose it is, for which fiscal period, and its form.

A question names the same things in the same ways, so both are read here.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from .filing_vocabulary import COMPANY_SUFFIXES
from .vocabulary import MONTHS, STOP_WORDS

MAX_NAME_WORDS = 6

_SUFFIXES = frozenset(COMPANY_SUFFIXES.split())
_SHORTEST_PREFIX, _LONGEST_PREFIX = 3, 12
_QUARTERS = ("first", "second", "third", "fourth")


class Form(IntEnum):
    UNKNOWN = 0
    ANNUAL = 1
    QUARTERLY = 2
    CURRENT = 3
    RELEASE = 4
    CALL = 5
    PROXY = 6


_FORMS = {
    Form.ANNUAL: r"(?:10[-\ ]?k|20[-\ ]?f|40-f)(?:/a)?s?|annual\ ?(?:report|filing)s?",
    Form.QUARTERLY: r"10[-\ ]?q(?:/a)?s?|(?:quarterly|interim)\ (?:report|filing)s?",
    Form.CURRENT: r"[86]-?k(?:/a)?s?|current\ report",
    Form.CALL: r"(?:earnings|conference)\ ?call(?:\ transcript)?|(?:earnings\ )?transcript",
    Form.RELEASE: r"(?:earnings|press|results)\ ?(?:release|report|announcement)",
    Form.PROXY: r"def\ ?14a|proxy(?:\ statement)?",
}
_YEAR = r"(?:19|20)\d\d"
_MONTH = "|".join(MONTHS)
_PERIOD_OR_FORM = re.compile(
    rf"""(?<![\w$])(?<!\d[.,])(?=\w)(?:
      (?:form\ )?(?:{"|".join(f"(?P<{form.name}>{pattern})" for form, pattern in _FORMS.items())})
    | (?:dated[-\ ])?(?P<iso>{_YEAR}[-/.\ ]?[01]\d[-/.\ ]?[0-3]\d)
    | (?:(?P<day_first>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)?
      (?P<month>{_MONTH})\.?\ (?:(?P<day>\d\d?)(?:st|nd|rd|th)?,?\ )?(?P<month_year>{_YEAR})
    | (?:q(?P<quarter>[1-4])|(?P<quarter_first>[1-4])q)
      (?:[-\ ]?(?:fy\ ?)?(?P<quarter_year>{_YEAR})|(?:-?|\ ?'|\ ?fy'?)(?P<quarter_short>\d\d))?
    | (?P<ordinal>{"|".join(_QUARTERS)})[-\ ]quarter
    | (?:(?:fy|fiscal(?:\ year)?)[-\ ]?'?(?P<fiscal>{_YEAR}|\d\d)|(?P<year>{_YEAR}))
      (?:[-\ ]?q(?P<quarter_last>[1-4]))?
    )(?![\w%]|[.,]\d)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_RESULTS = re.compile(r"\b(?:earnings|results)\b", re.IGNORECASE)
_WORD = re.compile(r"(?<=[^\W_])'s\b|([^\W_]+(?:&[^\W_]+)*)|([|,:;()?!]| - )")
# As in `Acme2023`, `AcmeFY23` and `202310K`.
_RUN_TOGETHER = re.compile(
    rf"(?<=[A-Za-z]{{3}})(?={_YEAR}|FY\d\d|10-?[KQ]\b)|(?:(?<={_YEAR})|(?<=Q[1-4]))(?=10-?[KQ]\b|8-?K\b)"
)
_JOINED_INITIALS = re.compile(r"\b([A-Z])(?:n| & | and )([A-Z])\b")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_MARKS = str.maketrans("_\u2019\u2010\u2011\u2013\u2014", " '----")


class Naming(NamedTuple):
    """The fiscal periods and forms in a text, and its other words."""

    fiscal_years: list[int]  # those marked as fiscal, as in FY22, or given with a quarter
    years: list[int]  # all
    quarters: list[int]
    days: list[int]  # as ordinals
    forms: list[Form]
    runs: list[list[str]]  # the words between all those, and between punctuation


class Title(NamedTuple):
    """Its numbers are 0 where it does not say."""

    year: int
    quarter: int
    day: int
    form: Form
    keys: list[str]  # see `name_keys`


def read_naming(text: str) -> Naming:
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_PLAIN_MARKS)
    naming = Naming([], [], [], [], [], [[]])

    def take(found: re.Match[str]) -> str:
        _add(naming, found)
        return "|"

    rest = _PERIOD_OR_FORM.sub(take, _RUN_TOGETHER.sub(" ", " ".join(text.split())))
    for word, gap in _WORD.findall(_JOINED_INITIALS.sub(r"\1&\2", rest)):
        if word and word.lower() != "and":
            naming.runs[-1].append(word.replace("&", ""))
        elif gap and naming.runs[-1]:
            naming.runs.append([])
    return naming


def _add(naming: Naming, found: re.Match[str]) -> None:
    if found.lastgroup in Form.__members__:
        naming.forms.append(Form[found.lastgroup or ""])
        return
    quarter = found["quarter"] or found["quarter_first"] or found["quarter_last"]
    if quarter or found["ordinal"]:
        naming.quarters.append(int(quarter or _QUARTERS.index(found["ordinal"].lower()) + 1))
    fiscal = found["fiscal"] or found["quarter_year"] or found["quarter_short"] or (quarter and found["year"])
    if digits := fiscal or found["year"] or found["month_year"] or (found["iso"] or "")[:4]:
        year = int(digits) if len(digits) == 4 else int(digits) + (1900 if digits >= "70" else 2000)
        naming.years.append(year)
        if fiscal:
            naming.fiscal_years.append(year)
        with suppress(ValueError):  # not a date after all, such as 31 February
            if found["iso"]:
                naming.days.append(date.fromisoformat(re.sub(r"\D", "", found["iso"])).toordinal())
            elif day := found["day"] or found["day_first"]:
                naming.days.append(date(year, MONTHS[found["month"].lower()], int(day)).toordinal())


def read_title(title: str) -> Title:
    naming = read_naming(title)
    form = next(iter(naming.forms), Form.UNKNOWN)
    runs = naming.runs
    if naming.years and _RESULTS.search(title):
        form = form or Form.RELEASE
        runs = [[word for word in run if not _RESULTS.fullmatch(word)] for run in runs]
    name = next((words for run in runs if (words := _name_in(run))), list[str]())
    year = next(iter(naming.fiscal_years or naming.years), 0)
    return Title(year, next(iter(naming.quarters), 0), max(naming.days, default=0), form, name_keys(name))


def _name_in(run: list[str]) -> list[str]:
    words = [word.lower() for word in run if word.isupper() or word.lower() not in STOP_WORDS]
    words = words[words[:1] == ["the"] :][:MAX_NAME_WORDS]
    return words[: next((n for n, word in enumerate(words) if n and word in _SUFFIXES), len(words))]


def name_keys(words: list[str]) -> list[str]:
    """The ways to write a name, without spaces. The first character of a key says which way it is.

    `=` is the whole name, `<` its first words, `~` its first letters, and `.` an abbreviation.
    """
    whole = "".join(words)
    keys = [f"={whole}"] if words else []
    keys += (f"<{''.join(words[:count])}" for count in range(1, len(words)))
    keys += (f"~{whole[:count]}" for count in range(_SHORTEST_PREFIX, min(len(whole), _LONGEST_PREFIX)))
    if len(words) > 1:
        keys += (f".{''.join(word[:count] for word in words)}" for count in (1, 2))  # AMD, Amex
    if len(words) == 2:
        keys.append(f".{words[0][0]}n{words[1][0]}")  # JNJ, where the `&` was
    return list(dict.fromkeys(keys))
