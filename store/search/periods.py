"""The calendar periods that a query names: `8 May 2023`, `Q3 2008`, `last week`."""

import re
from datetime import date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from ..times import to_datetime, to_micros
from .vocabulary import MONTHS

_REPORTING_LAG = timedelta(days=3)  # what happens on a named date is often written down a little later
_MAX_PERIODS = 8
_UNIT_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}

_MONTH = "|".join(MONTHS)
# Asian exchanges number their stocks: 2002.TW, 2002:TT, 2020-HK and 2002 TT Equity are tickers.
_TICKER_SUFFIX = r"[.:][a-z]{1,3}\b|-(?:tw|hk|jp|kr|t)\b|\ (?:tt|jt|[a-z]{2}\ equity)\b"
_TICKER_PREFIX = r"(?:twse|tpe|tpex|tse|tyo|jpx|hkex|hkg|sehk|hk|tw|jp|klse|tadawul|x[a-z]{3}):\ ?"
_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?!\d)"
_ORDINAL = r"(?:st|nd|rd|th)?"
_UNIT = "day|week|month|quarter|year"
_COUNT = r"\d{1,3}|" + "|".join(_COUNTS)

_Days = tuple[date, date]  # The first day, and the day after the last.


@cache
def _pattern(knows_tickers: bool) -> re.Pattern[str]:
    year = rf"{_YEAR}(?!{_TICKER_SUFFIX})" if knows_tickers else _YEAR
    ticker = rf"(?:{_TICKER_PREFIX}|(?:ticker|symbol|stock\ code):?\ ){year}" if knows_tickers else "(?!)"
    return re.compile(
        rf"""(?<![\w$.,])(?=\w)(?:
          (?:fy|fiscal(?:\ year)?|russell|at)\ {year}  # a company's own year, an index or a price
        | {ticker}
        | (?P<iso_year>{year})[-/](?P<iso_month>\d\d)(?:[-/](?P<iso_day>\d\d)(?:t\d\d)?)?
        | q(?P<quarter>[1-4])\ (?:of\ )?(?P<quarter_year>{year})
        | (?P<year_first>{year})[-\ ]?q(?P<quarter_last>[1-4])
        | (?P<preposition>(?:in|during|of|last|this)\ )?(?:(?P<day_first>{_DAY}){_ORDINAL}\ (?:of\ )?)?
          (?P<month>{_MONTH})\b\.?(?:\ (?P<day>{_DAY}){_ORDINAL})?(?:,?\ ?(?:of\ )?(?P<month_year>{year}))?
        | (?P<year>{year})(?![.,]\d|%)
        | (?P<named_day>today|yesterday)
        | (?:last|past)\ (?P<span>{_COUNT})\ (?P<span_unit>{_UNIT})s
        | (?P<ago>{_COUNT})\ (?P<ago_unit>{_UNIT})s?\ ago
        | (?P<which>this|last|past)\ (?P<unit>{_UNIT})(?!\ (?:of|before))
        )(?!\w)""",
        re.VERBOSE,
    )


def named_periods(
    text: str, as_of: int, timezone: ZoneInfo, knows_tickers: bool = True
) -> list[tuple[int, int]]:
    """Each period's start and end, in microseconds. Relative ones count back from `as_of`.

    The first ranker knows no numbered tickers, and reads `2002.TW` as a year.
    """
    periods: dict[tuple[int, int], None] = {}
    for match in _pattern(knows_tickers).finditer(" ".join(text.lower().split())):
        try:
            today = to_datetime(as_of).astimezone(timezone).date()
            if days := _days(match, today):
                periods[_instant(days[0], timezone), _instant(days[1], timezone)] = None
        except (ValueError, OverflowError):  # not a date after all, such as 31 February
            continue
        if len(periods) == _MAX_PERIODS:
            break
    return list(periods)


def _days(match: re.Match[str], today: date) -> _Days | None:
    if stated := _absolute_days(match, today):
        return stated[0], stated[1] + _REPORTING_LAG
    if match["named_day"]:
        return _unit("day", today, back=int(match["named_day"] == "yesterday"))
    if match["ago"]:
        return _unit(match["ago_unit"], today, back=_count(match["ago"]))
    if match["span"] or match["which"] == "past":
        start, _ = _unit(match["span_unit"] or match["unit"], today, back=_count(match["span"] or "1"))
        return start, today + timedelta(days=1)
    return _unit(match["unit"], today, back=int(match["which"] == "last")) if match["which"] else None


def _absolute_days(match: re.Match[str], today: date) -> _Days | None:
    if match["iso_year"]:
        return _day_or_month(int(match["iso_year"]), int(match["iso_month"]), match["iso_day"])
    if quarter := match["quarter"] or match["quarter_last"]:
        return _months(int(match["quarter_year"] or match["year_first"]), 3 * int(quarter) - 2, 3)
    if match["year"]:
        return _months(int(match["year"]), 1, 12)
    day = match["day"] or match["day_first"]
    if not match["month"] or not (day or match["month_year"] or match["preposition"]):
        return None  # a bare `may` or `march` is more often a verb
    month = MONTHS[match["month"]]
    latest_year = today.year - ((month, int(day or 1)) > (today.month, today.day))
    return _day_or_month(int(match["month_year"] or latest_year), month, day)


def _day_or_month(year: int, month: int, day: str | None) -> _Days:
    start = date(year, month, int(day or 1))
    return (start, start + timedelta(days=1)) if day else _months(year, month, 1)


def _unit(unit: str, today: date, back: int) -> _Days:
    """The calendar day, week, month, quarter or year that is `back` units before the current one."""
    if months := _UNIT_MONTHS.get(unit):
        return _months(today.year, today.month - (today.month - 1) % months - back * months, months)
    days = 7 if unit == "week" else 1
    start = today - timedelta(days=today.weekday() % days + back * days)
    return start, start + timedelta(days=days)


def _months(year: int, month: int, count: int) -> _Days:
    first, last = 12 * year + month - 1, 12 * year + month - 1 + count
    return date(first // 12, first % 12 + 1, 1), date(last // 12, last % 12 + 1, 1)


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)


def _instant(day: date, timezone: ZoneInfo) -> int:
    return to_micros(datetime.combine(day, time(), timezone))
