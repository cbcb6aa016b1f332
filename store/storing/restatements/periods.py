"""The periods that a text names, so that `Q3 FY24` equals `the third quarter of fiscal 2024`."""

import re
from collections.abc import Iterator

from ...search.vocabulary import MONTHS

Period = tuple[str, str]  # A kind and its value, such as ("quarter", "3").

_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "final": "4"}
_MONTH = "|".join(sorted(set(MONTHS) - {"may"}, key=len, reverse=True)) + "|(?-i:May)"
_NOT_AN_AMOUNT = r"(?![.,]?\d|\ ?(?:%|percent|per\ cent|[mb]illion|bps?\b|basis))"

PATTERN = rf"""
  \b(?:
      (?:q(?P<q>[1-4])|(?P<q_first>[1-4])q|h(?P<h>[12])|(?P<h_first>[12])h)
      (?:\ ?'?(?P<its_year>\d\d)(?![\d%]|\.\d))?
    | (?P<ordinal>first|second|third|fourth|final|[1-4](?:st|nd|rd|th))[ -](?:fiscal\ )?(?P<part>quarter|half)
    | (?:fy|fiscal(?:\ year)?)\ ?'?(?P<fiscal>(?:19|20)?\d\d)
    | (?P<iso>(?:19|20)\d\d-[01]\d-[0-3]\d)(?:t[\d:.]++z?)?
    | (?:(?P<day_first>[0-3]?\d)(?:st|nd|rd|th)?\ (?:of\ )?)?(?P<month>{_MONTH})
      (?:\.?\ (?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b{_NOT_AN_AMOUNT})?
    | (?P<year>19[5-9]\d|20(?!00)[0-5]\d|(?<=in\ )2000){_NOT_AN_AMOUNT}
    | (?P<weekday>mon|tues|wednes|thurs|fri|satur|sun)day
    | (?P<basis>year|quarter|month|week)[ -](?:on|over)[ -](?P=basis)
    | (?P<short_basis>[yq])(?:o|/)(?P=short_basis)
    | (?P<ago>year|quarter|month)[ -](?:ago|earlier|before)
    | (?:prior|previous)[ -](?P<prior>year|quarter|month)
    | (?P<relative>last|this|next)\ (?:fiscal\ )?(?P<step>year|quarter|month|week)
    | (?P<near_day>yesterday|today|tomorrow)
    | (?P<length>\d{{1,3}})[ -]?(?P<length_unit>years?|yrs?|y|months?|weeks?|days?)
    | (?P<span>full[ -]year|annual(?:i[sz]ed)?|yearly|fy|for\ the\ year|quarterly|monthly|weekly)(?:ly)?
  )\b
"""


def periods_of(match: re.Match[str]) -> Iterator[Period]:
    found = {name: value.lower() for name, value in match.groupdict().items() if value}
    ordinal = _ORDINALS.get(found.get("ordinal", ""), found.get("ordinal", "")[:1])
    for part, letter in (("quarter", "q"), ("half", "h")):
        spelled = ordinal if found.get("part") == part else None
        if number := spelled or found.get(letter) or found.get(f"{letter}_first"):
            yield from ((part, number), ("span", part[0]))
    if iso := found.get("iso"):
        yield from (("year", iso[2:4]), ("month", str(int(iso[5:7]))), ("day", str(int(iso[8:]))))
    if year := found.get("year") or found.get("fiscal") or found.get("its_year"):
        yield "year", year[-2:]
    if month := found.get("month"):
        yield "month", str(MONTHS[month])
    if day := found.get("day") or found.get("day_first"):
        yield "day", str(int(day))
    if basis := found.get("basis") or found.get("short_basis") or found.get("ago") or found.get("prior"):
        yield "basis", basis[0]
    if relative := found.get("relative"):
        yield "from now", f"{relative} {found['step']}"
    if length := found.get("length"):
        count, unit = int(length), found["length_unit"][0]
        yield "length", f"{12 * count}m" if unit == "y" else f"{count}{unit}"
    if span := found.get("span"):
        yield "span", span[0] if span[0] in "qmw" else "y"
    yield from ((kind, found[kind]) for kind in ("weekday", "near_day") if kind in found)


def clash(ours: tuple[Period, ...], theirs: tuple[Period, ...]) -> bool:
    """Whether each names a period of the same kind, such as a month, that the other does not."""
    only_ours = {period[0] for period in ours if period not in theirs}
    return any(period[0] in only_ours for period in theirs if period not in ours)
