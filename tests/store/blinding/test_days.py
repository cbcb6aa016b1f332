from zoneinfo import ZoneInfo

import pytest

from finagent_memory.store.blinding.days import Calendar
from finagent_memory.store.times import parse, to_datetime

ZONE = ZoneInfo("America/New_York")
CALENDAR = Calendar(parse("2008-09-15", "clock", ZONE), ZONE)


def masked(text):
    for start, end, relative in reversed(list(CALENDAR.dates_in(text))):
        text = text[:start] + relative + text[end:]
    return text


@pytest.mark.parametrize(
    "written",
    ["2008-09-16", "2008/9/16", "20080916", "2008_09_16", "9/16/2008", "16.09.2008", "9/16/08", "16-Sep-2008",
     "Sept. 16, 2008", "September 16th 2008", "16th of September, 2008", "16SEP2008", "2008年9月16日"],
)  # fmt: skip
def test_a_date_becomes_a_day_however_it_is_written(written):
    assert masked(f"On {written}, it fell.") == "On day 1, it fell."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in October 2008 and 2007-12", "in month +1 and month -9"),
        ("FY2009, FY07, Q3'08, 3Q08, 2008Q4", "FY year +1, FY year -1, Q3'year +0, 3Q year +0, year +0 Q4"),
        ("the 2008-09 season", "the month +0 season"),
        ("2008-09-16T14:30:00Z", "day 1 14:30:00Z"),
        ("by Sept. 12 or 03/04/2008", "by [date] or [date]"),
        ("2007,2008.", "year -1,year +0."),
    ],
)
def test_months_and_years_are_relative_and_what_is_unclear_is_hidden(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text", ["$2008", "12008 or 2008.5 or 1,2008", "up 2008%", "it may 5x", "2,008 shares in May"]
)
def test_other_figures_stay(text):
    assert masked(text) == text


def test_relative_dates_and_shifted_times_convert_back():
    end_of_day = parse("2008-01-15", "known_at", ZONE, late=True)
    shown = CALENDAR.shifted(to_datetime(end_of_day)).isoformat()

    assert (
        CALENDAR.with_real_dates("day 1, month -9, year +1, day 99999")
        == "2008-09-16, 2007-12, 2009, day 99999"
    )
    assert parse(CALENDAR.real_time(shown, "as_of"), "as_of", ZONE) == end_of_day
    assert CALENDAR.real_time("day -1", "as_of") == CALENDAR.real_time("2199-12-31", "as_of") == "2008-09-14"
