"""Dates as people write them. An ambiguous date is resolved by the rest of its column, or refused.

dateutil is not used: it takes GMT-0400 for +04:00, ignores zones that it does not know, fills in missing
parts, and switches between day-first and month-first without saying so.
"""

import calendar
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from zoneinfo import ZoneInfo

from ..rows import BadRow, FileError

ORDERS = ("dmy", "mdy", "ymd")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)
}
_HOURS_EAST = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "pst": -8, "pdt": -7, "cet": 1, "cest": 2}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:(?<=\d)t|,? (?:at )?)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"|(?= ?[ap]\.?m\b))(?: ?(?P<half>[ap])\.?m\b\.?)?(?P<zone>.*?)(?P<year> \d{4})?$"
)
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?):?([0-5]\d)?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:[t; ]?\d{4}(?:\d\d)?z?)?")
_ZONE_NAME = re.compile(r"(?<=[+-]\d{4}) \([^()]*\)$")  # JavaScript names the zone after its offset.
_NUMBER = re.compile(r"-?\d{1,19}(?:[.,]\d{1,20})?(?:e\+?\d\d?)?")
_AS_OF = re.compile(r"\s+\(?as\s+of\s+", re.IGNORECASE)
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?[-/. 年] ?(\d\d?) ?[-/. 月] ?(\d{1,4})[.日]?")


@dataclass(frozen=True)
class Reading:
    """What a cell may mean: one day for each order of day, month and year that fits."""

    days: dict[str, date]
    clock: time | None = None
    zone_is_implied: bool = False  # An epoch number is in UTC without saying so.
    if_year_first: date | None = None  # 24-Mar-01 as 1 March 2024. Used only with --date-order ymd.

    @property
    def is_midnight(self) -> bool:
        return self.clock is None or self.clock.replace(tzinfo=None) == time.min

    @property
    def stated_zone(self) -> tzinfo | None:
        return None if self.clock is None or self.zone_is_implied else self.clock.tzinfo


class DateColumn:
    """Call `observe` for every cell, then `choose_order`, then `iso_text` for each cell."""

    def __init__(
        self, name: str, order: str | None = None, zone: tzinfo | None = None, *, bare_is_end: bool
    ) -> None:
        self._name = name
        self._zone = zone
        self._bare_is_end = bare_is_end
        self._stated = order
        self._orders = [order] if order else list(ORDERS)
        # An example cell for each order that does not fit, and for each pair of orders that disagree.
        self._ruled_out: dict[str, str] = {}
        self._differences: dict[tuple[str, str], str] = {}
        self._only_midnights = True
        self._only_local_midnights = zone is not None  # Epoch numbers, each at midnight in that zone.
        self._midnights = 0
        self._has_local_times = False
        self._zones: set[tzinfo] = set()
        self._swap = _SwapDetector()

    def warnings(self) -> Iterator[str]:
        """Warnings about assumptions that could make a row known too early."""
        if self.has_dates_only:
            return
        if self._midnights:
            yield (
                f"Midnight is taken as an instant in {self._midnights:,} of the rows. If these are plain "
                "dates, write them without a time, or a backtest sees them up to a day early."
            )
        if self._has_local_times and self._zone is None:
            yield "Times without a zone are read in the server's. For another, give --timezone."

    @property
    def has_dates_only(self) -> bool:
        """Programs write plain dates as midnights. Midnights stated in UTC may well be instants, though."""
        return (self._only_midnights and self._zones != {UTC}) or self._only_local_midnights

    def observe(self, value: object, place: str) -> None:
        for one in dates_in(value):
            self._observe(one, place)

    def _observe(self, value: object, place: str) -> None:
        try:
            reading = read(value)
        except BadRow:
            return
        if self._only_local_midnights:
            self._only_local_midnights = reading.zone_is_implied and self._local(reading).time() == time.min
        self._only_midnights &= reading.is_midnight
        if reading.clock:
            self._midnights += reading.is_midnight
            self._has_local_times |= reading.clock.tzinfo is None
        if reading.stated_zone:
            self._zones.add(reading.stated_zone)
        self._swap.observe(value, reading, place)
        example = f"{str(value).strip()!r} ({place})"
        for order in ORDERS:
            if order not in reading.days:
                self._ruled_out.setdefault(order, example)
            for other, day in reading.days.items():
                if reading.days.get(order, day) != day:
                    self._differences.setdefault((order, other), example)

    def choose_order(self) -> None:
        """Raises `FileError` if the column does not show the order of day and month."""
        if self._stated:
            return
        if examples := self._swap.evidence():
            raise FileError(
                f"A spreadsheet seems to have swapped day and month in {self._name}: it made dates only of "
                f"those that it could read either way. See {examples}. Import the file that it opened, "
                "or give --date-order if its dates are right."
            )
        self._orders = [order for order in ORDERS if order not in self._ruled_out]
        if not self._orders:
            examples = " and ".join(dict.fromkeys(self._ruled_out.values()))
            raise FileError(
                f"The dates in {self._name} are not all in one order: see {examples}. "
                "Fix them, or give --date-order to have the others reported as bad rows."
            )
        for pair, example in self._differences.items():
            if set(pair) <= set(self._orders):
                choices = " or ".join(f"--date-order {order}" for order in self._orders)
                raise FileError(
                    f"Nothing in {self._name} shows which is the day and which the month in {example}. "
                    f"Give {choices}."
                )

    def iso_text(self, value: object) -> str:
        """The cell in ISO 8601, as the server takes it. Raises `BadRow`."""
        texts = [self._one_iso_text(one) for one in dates_in(value)]
        # An entry booked "as of" an earlier day holds from that day, and is known only from the later.
        return texts[0] if len(texts) == 1 else (max if self._bare_is_end else min)(texts, key=instant)

    def _local(self, reading: Reading) -> datetime:
        return datetime.combine(reading.days["ymd"], reading.clock or time.min).astimezone(self._zone)

    def _one_iso_text(self, value: object) -> str:
        reading = read(value)
        if self._only_local_midnights:
            return _iso_text(self._local(reading).date(), self._zone, bare_is_end=self._bare_is_end)
        day = (self._stated == "ymd" and reading.if_year_first) or reading.days.get(self._orders[0])
        if day is None:
            raise BadRow(f"{str(value).strip()!r} is not a date in the order {self._orders[0]}.")
        if reading.clock is None or self.has_dates_only:
            return _iso_text(day, reading.stated_zone or self._zone, bare_is_end=self._bare_is_end)
        return _iso_text(datetime.combine(day, reading.clock), self._zone, bare_is_end=self._bare_is_end)


class _SwapDetector:
    """Detects a day-first file opened as month-first, or the reverse.

    The spreadsheet then turns 01/02 into the wrong date, and leaves 13/02 as text.
    """

    def __init__(self) -> None:
        self._converted = self._left_as_text = ""
        self._is_ruled_out = False

    def observe(self, value: object, reading: Reading, place: str) -> None:
        text = str(value).strip()
        if isinstance(value, date) or _NUMBER.fullmatch(text):
            day = reading.days["ymd"]
            self._is_ruled_out |= day.day > 12
            if day.day != day.month:
                self._converted = self._converted or f"{day} ({place})"
        elif "dmy" in reading.days and "mdy" in reading.days:
            self._is_ruled_out |= reading.days["dmy"] != reading.days["mdy"]
        else:
            self._left_as_text = self._left_as_text or f"{text!r} ({place})"

    def evidence(self) -> str | None:
        is_likely = self._converted and self._left_as_text and not self._is_ruled_out
        return f"{self._converted} and {self._left_as_text}" if is_likely else None


def _iso_text(when: date | datetime, zone: tzinfo | None, *, bare_is_end: bool) -> str:
    """In UTC if the zone is known. Otherwise without a zone, so that the server applies its own."""
    if not isinstance(when, datetime):
        if zone is None:
            return when.isoformat()
        when = datetime.combine(when, time.max if bare_is_end else time.min)
    if when.tzinfo is None and zone is None:
        return when.isoformat()
    # A time that daylight saving repeats or skips is ambiguous. The later one never shows a row too early.
    readings = (when.replace(tzinfo=when.tzinfo or zone, fold=fold) for fold in (0, 1))
    try:
        return max(reading.astimezone(UTC) for reading in readings).isoformat().replace("+00:00", "Z")
    except OverflowError:
        raise BadRow(f"{when.date()} is too far off. Leave the cell empty for no end.") from None


def instant(iso_text: str, *, bare_is_end: bool = True) -> datetime:
    """For comparing what `DateColumn.iso_text` gives. UTC stands in for the server's zone."""
    when = datetime.fromisoformat(iso_text)
    if bare_is_end and "T" not in iso_text:
        when = datetime.combine(when, time.max)
    return when.replace(tzinfo=when.tzinfo or UTC)


def dates_in(value: object) -> list[object]:
    """The two dates in a broker's `04/15/2024 as of 04/12/2024`. Any other cell holds one."""
    if isinstance(value, str) and len(parts := _AS_OF.split(value, 1)) == 2:
        return [parts[0], parts[1].rstrip(") ")]
    return [value]


def read(value: object) -> Reading:
    if isinstance(value, datetime):
        offset = value.utcoffset()  # A fixed offset stays exact in an hour that daylight saving repeats.
        zone = None if offset is None else timezone(offset)
        return Reading(_in_every_order(value.date()), value.time().replace(tzinfo=zone))
    if isinstance(value, date):
        return Reading(_in_every_order(value))
    text = f"{value:f}" if isinstance(value, float) else str(value).strip()
    try:
        return _read_text(text[:100])
    except (ValueError, OverflowError):
        raise BadRow(
            f"{text[:60]!r} is not a date with a day, a month and a year, like 2024-03-01."
        ) from None


@lru_cache(maxsize=1_024)
def _read_text(written: str) -> Reading:
    text = " ".join(unicodedata.normalize("NFKC", written).lower().removeprefix("'").split())
    if _COMPACT.fullmatch(text):
        if not text[8:]:
            return read(date.fromisoformat(text))
        return read(datetime.fromisoformat(f"{text[:8]}T{text[8:].lstrip('t; ').upper()}"))
    if _NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if "e" in text and len(number.as_tuple().digits) < 10:
            raise BadRow(f"{written!r} has lost digits, as when a spreadsheet saves a long number.")
        return _read_number(number)
    text = _ZONE_NAME.sub("", _WEEKDAY.sub("", text))
    if clock := _CLOCK.search(text):
        text = text[: clock.start()] + (clock["year"] or "")
    return Reading(_days(text), clock and _time(clock), if_year_first=_named_month(text, year_first=True))


def _read_number(number: Decimal) -> Reading:
    if 10_000 <= number < 100_000:  # a spreadsheet's count of days. A smaller number could be a year.
        days, seconds = divmod(round(number * 86_400), 86_400)
        clock = time(seconds // 3_600, seconds // 60 % 60, seconds % 60) if seconds else None
        return Reading(_in_every_order(_EXCEL_DAY_ZERO + timedelta(days)), clock)
    if number == int(number) and _COMPACT.fullmatch(str(int(number))):
        return _read_text(str(int(number)))
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < 10**10:  # 1973 to 2286, so that no two units overlap
            when = _EPOCH + timedelta(microseconds=int(number * 10**6 / per_second))
            return Reading(_in_every_order(when.date()), when.timetz(), zone_is_implied=True)
    raise ValueError


def _in_every_order(day: date) -> dict[str, date]:
    return dict.fromkeys(ORDERS, day)


def _days(text: str) -> dict[str, date]:
    if numbers := _THREE_NUMBERS.fullmatch(text):
        first, second, third = numbers.groups()
        if len(first) == 4:
            return _in_every_order(date(int(first), int(second), int(third)))
        layouts = {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
            "ymd": (first, second, third),
        }
        days = {order: day for order, parts in layouts.items() if (day := _day(*parts))}
    else:
        found = _named_month(text, year_first=False)
        days = _in_every_order(found) if found else {}
    if not days:
        raise ValueError
    return days


def _named_month(text: str, *, year_first: bool) -> date | None:
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", text))
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    numbers = [part for part in parts if part.isdecimal()]
    if (len(parts), len(months), len(numbers)) != (3, 1, 2):
        return None
    is_reversed = len(numbers[0]) == 4 or (year_first and parts[1] in _MONTHS)
    day, year = reversed(numbers) if is_reversed else numbers
    return _day(year, str(months[0]), day)


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(day) > 2 or not 1 <= int(month) <= 12:
        return None
    full_year = int(year) if len(year) == 4 else int(year) + (1900 if int(year) >= 69 else 2000)
    exists = 1 <= int(day) <= calendar.monthrange(full_year, int(month))[1]
    return date(full_year, int(month), int(day)) if exists else None


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    microsecond = int((clock["part"] or "")[:6].ljust(6, "0"))
    zone = _zone(clock["zone"].strip())
    return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), microsecond, zone)


def _zone(name: str) -> tzinfo | None:
    if not name:
        return None
    if name == "et":
        return ZoneInfo("America/New_York")
    if name in _HOURS_EAST:
        return timezone(timedelta(hours=_HOURS_EAST[name]))
    if offset := _OFFSET.fullmatch(name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    raise BadRow(
        f"The zone {name.upper()!r} is unknown, or means several places. "
        "Write an offset such as -05:00, or remove it and give --timezone."
    )
