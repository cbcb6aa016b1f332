"""How a line gives a day."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo

from ....store.blinding.days import DAY_ZERO

DayFormat = Callable[[datetime], str]


def calendar_day(time: datetime, zone: tzinfo = UTC) -> str:
    try:
        return time.astimezone(zone).date().isoformat()
    except OverflowError:  # The first or last day of the calendar.
        return time.date().isoformat()


def day_of_blind_run(shifted: datetime, zone: tzinfo) -> str:
    return f"day {(datetime.fromisoformat(calendar_day(shifted, zone)).date() - DAY_ZERO).days}"
