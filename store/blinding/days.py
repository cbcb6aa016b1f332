"""Real dates as days, months and years from a run's start, and back."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from ...schema.errors import InvalidInput
from ..search.vocabulary import MONTHS
from ..times import parse, to_datetime

# A field that must hold a time shows day 0 as this date, which no real memory has, and pandas can hold.
DAY_ZERO = date(2200, 1, 1)
UNKNOWN_DATE = "[date]"

_YEARS = range(1900, 2100)
_NEAR_DAY_ZERO = range(2100, 2300)
_SHIFTED_YEARS = range(1000, 9000)  # Far enough from the calendar's ends that no overflow reveals the shift.
_NEVER_FROM = _SHIFTED_YEARS.stop  # A time from this year on stands for "never", and is not shifted.
_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = r"(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"""(?ix) (?<![\d$€£])(?:(?<!\d[.,])|(?<=\d{{4}},))(?:
      (?P<y1>{_YEAR})(?P<separator>[-/._]|)(?P<m1>\d\d)(?P=separator)(?P<d1>\d\d)(?:T(?=\d)|(?!\d))
    | (?P<y2>{_YEAR})[-/.年](?P<m2>\d\d?)[-/.月](?P<d2>\d\d?)(?!\d)日?
    | (?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<y3>{_YEAR}|(?<=/)\d\d)(?!\d)
    | \b(?:(?P<d4>\d\d?){_ORDINAL}(?:\ of\ |[-\ ])?)?(?P<month>{_MONTH})(?![a-z])\.?
      (?:[-\ ]?(?P<d5>\d\d?){_ORDINAL}(?![\d%a-z]|[.,]\d\d?\b))?
      (?:,?[-\s]?(?:of\ )?(?P<y4>{_YEAR}|'\d\d)(?!\d))?
    | (?P<y5>{_YEAR})-(?P<m5>0[1-9]|1[0-2])(?!\d)
    | (?P<y6>{_YEAR})(?:[-/\u2013]\d\d\b)?(?![\d%]|[.,]\d{{1,3}}\b)
    | (?:(?<=fy)|(?<=fy\ )|(?<=cy)|(?<=[1-4][qh])|(?<=[qh][1-4]'))'?(?P<y7>\d\d)(?!\d)
    | (?<=\ )'(?P<y8>\d\d)\b
    )"""
)
_DIGIT = re.compile(r"\d")
_ISO_DATE = re.compile(r"(?<![\w-])\d{4}-\d\d-\d\d(?!\d)")
_RELATIVE = re.compile(
    r"(?i)\b(?:day (?P<days>[-+]?\d{1,5})|(?P<unit>month|year) (?P<count>[-+]\d{1,4}))\b(?![.,]\d|%)"
)
_RELATIVE_TIME = re.compile(r"(?i)day (?P<days>[-+]?\d{1,5})(?P<time>[T ].*)?")


class Calendar:
    def __init__(self, day_zero: int, zone: ZoneInfo) -> None:
        self._zone = zone
        self._start = to_datetime(day_zero).astimezone(zone).date()
        self._shift = DAY_ZERO - self._start

    def dates_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start and end of each real date, month or year in a text, and what stands for it."""
        for found in _DATE.finditer(text) if _DIGIT.search(text) else ():
            if relative := self._relative(found):
                start, end = found.span()
                before, after = text[start - 1 : start].isalnum(), text[end : end + 1].isalnum()
                yield start, end, " " * before + relative + " " * after

    def with_real_dates(self, text: str) -> str:
        return _RELATIVE.sub(self._real, text)

    def unshifted(self, text: str) -> str:
        """With real dates in place of those on the shifted calendar, which a model may copy from a field."""
        return _with_dates(text, lambda day: str(day - self._shift * (day.year in _NEAR_DAY_ZERO)))

    def with_days(self, text: str) -> str:
        """With days in place of the dates that the service itself wrote, in any century."""
        return _with_dates(text, self.day)

    def day(self, real: date) -> str:
        return f"day {(real - self._start).days}"

    def day_of(self, instant: datetime) -> str:
        return self.day(instant.astimezone(self._zone).date())

    def shifted(self, instant: datetime) -> datetime:
        if instant.year >= _NEVER_FROM:
            return instant
        local = max(instant, datetime(_SHIFTED_YEARS.start // 2, 1, 1, tzinfo=UTC)).astimezone(self._zone)
        return (local + self._shift).astimezone(UTC)  # The local time of day stays, so a day's end does too.

    def real_time(self, stated: str, field: str) -> str:
        """From `day 5`, or a time on the shifted calendar. A real date is taken for a shifted one."""
        if relative := _RELATIVE_TIME.fullmatch(stated):
            stated = f"{DAY_ZERO + timedelta(int(relative['days']))}{relative['time'] or ''}"
        parse(stated, field, self._zone)
        day = date.fromisoformat(stated[:10])
        if day.year > _NEVER_FROM:
            return stated
        if day.year not in _SHIFTED_YEARS:
            raise InvalidInput(
                f"{field} is too far from the run's start. Give a day, such as day 5.", field=field
            )
        if (instant := datetime.fromisoformat(stated.upper())).tzinfo:
            return (instant.astimezone(self._zone) - self._shift).astimezone(UTC).isoformat()
        return f"{day - self._shift}{stated[10:]}"

    def _relative(self, found: re.Match[str]) -> str | None:
        year = _full_year(next(filter(None, (found[f"y{number}"] for number in range(1, 9))), None))
        month = found["m1"] or found["m2"] or found["m5"] or MONTHS.get((found["month"] or "").lower())
        day = found["d1"] or found["d2"] or found["d4"] or found["d5"]
        if found["first"]:
            month, day = sorted((int(found["first"]), int(found["second"])))
            if month != day <= 12:  # Either could be the month.
                return UNKNOWN_DATE
        if year is None:
            is_verb = (found["month"] or "").islower() and found["month"] in ("may", "march", "mar")
            return UNKNOWN_DATE if day and not is_verb else None
        if month is None:
            return f"year {year - self._start.year:+}"
        if day is None:
            return f"month {12 * (year - self._start.year) + int(month) - self._start.month:+}"
        try:
            return self.day(date(year, int(month), int(day)))
        except ValueError:
            return None if found[0].isdigit() else UNKNOWN_DATE

    def _real(self, found: re.Match[str]) -> str:
        start = self._start
        if found["days"]:
            day = date.fromordinal(max(start.toordinal() + int(found["days"]), 1))
            year, written = day.year, day.isoformat()
        elif found["unit"].lower() == "year":
            year = start.year + int(found["count"])
            written = str(year)
        else:
            year, month = divmod(12 * start.year + start.month - 1 + int(found["count"]), 12)
            written = f"{year}-{month + 1:02}"
        return written if year in _YEARS else found[0]


def _with_dates(text: str, convert: Callable[[date], str]) -> str:
    def converted(found: re.Match[str]) -> str:
        try:
            return convert(date.fromisoformat(found[0]))
        except ValueError:
            return found[0]

    return _ISO_DATE.sub(converted, text)


def _full_year(written: str | None) -> int | None:
    if written is None:
        return None
    year = int(written.lstrip("'"))
    return year if year > 99 else year + (1900 if year >= 70 else 2000)
