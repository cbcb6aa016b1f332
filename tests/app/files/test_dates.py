from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from finagent_memory.client.importing.rows import BadRow, FileError
from finagent_memory.client.importing.values.dates import DateColumn

NEW_YORK = ZoneInfo("America/New_York")


def column(*values, order=None, zone=None, bare_is_end=True):
    dates = DateColumn("the column date", order, zone, bare_is_end=bare_is_end)
    for line, value in enumerate(values, 2):
        dates.observe(value, f"line {line}")
    dates.choose_order()
    return [dates.iso_text(value) for value in values]


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2008-09-15",
            "2008/9/15",
            "2008.09.15",
            "20080915",
            "15/09/2008",
            "9/15/2008",
            "15.9.2008",
            "9/15/08",
        ),
        *("15 Sep 2008", "15-Sep-08", "15SEP2008", "Sept. 15, 2008", "Monday, September 15th, 2008"),
        *("2008年9月15日", "２００８-０９-１５", "2008-09-15 00:00:00", "9/15/2008 12:00:00 AM"),
        *("39706", "39706.0", 39706, 20080915, 20080915.0, 1221436800, "1221436800000", 1221436800 * 10**9),
        *(date(2008, 9, 15), datetime(2008, 9, 15)),
    ],
)
def test_a_day_stays_a_bare_date_however_it_is_written(written):
    assert column(written) == ["2008-09-15"]


@pytest.mark.parametrize(
    "written",
    [
        *("2008-09-15T18:30:00Z", "2008-09-15 14:30-04:00", "2008-09-16T00:15:00+05:45", "20080915T183000Z"),
        *("Mon, 15 Sep 2008 18:30:00 GMT", "Mon Sep 15 18:30:00 +0000 2008", "Sep 15, 2008 at 2:30 p.m. ET"),
        *(
            "9/15/2008 2:30PM EDT",
            "2008-09-15 18:30:00.000000000 UTC",
            1221503400,
            "1221503400000",
            "1221503400.0",
        ),
        *("Mon Sep 15 2008 14:30:00 GMT-0400 (Eastern Daylight Time)", "1.221503400e+12", 1.2215034e18),
        *(datetime(2008, 9, 15, 18, 30, tzinfo=UTC), datetime(2008, 9, 15, 14, 30, tzinfo=NEW_YORK)),
    ],
)
def test_an_instant_is_the_same_however_it_is_written(written):
    assert column(written, zone=ZoneInfo("Asia/Tokyo")) == ["2008-09-15T18:30:00Z"]


@pytest.mark.parametrize(
    "written",
    [
        "2008-09-15 18:00",
        "15 Sep 2008 6pm",
        39706.75,
        "39706,75",
        "20080915180000",
        "Mon Sep 15 18:00:00 2008",
    ],
)
def test_a_local_time_is_left_to_the_server_unless_a_zone_is_given(written):
    assert column(written) == ["2008-09-15T18:00:00"]
    assert column(written, zone=NEW_YORK) == ["2008-09-15T22:00:00Z"]


def test_in_a_zone_a_bare_date_ends_or_starts_with_that_zones_day():
    assert column("2008-09-15", zone=NEW_YORK) == ["2008-09-16T03:59:59.999999Z"]
    assert column("2008-09-15", zone=NEW_YORK, bare_is_end=False) == ["2008-09-15T04:00:00Z"]


def test_an_hour_that_the_clocks_repeat_is_read_as_the_later():
    assert column("2023-11-05 01:30", zone=NEW_YORK) == ["2023-11-05T06:30:00Z"]


def test_midnight_is_an_instant_among_other_times_or_in_utc():
    assert column("2008-09-15 00:00", "2008-09-15 01:00")[0] == "2008-09-15T00:00:00"
    assert column("2008-09-15T00:00:00Z") == ["2008-09-15T00:00:00Z"]


@pytest.mark.parametrize("typed", [False, True])
def test_daily_bars_stamped_with_their_markets_midnight_are_known_at_that_days_end(typed):
    days = [datetime(2024, month, 2, tzinfo=NEW_YORK) for month in (1, 7)]
    cells = days if typed else list(map(str, days))

    assert column(*cells) == ["2024-01-03T04:59:59.999999Z", "2024-07-03T03:59:59.999999Z"]
    assert column(*cells, bare_is_end=False) == ["2024-01-02T05:00:00Z", "2024-07-02T04:00:00Z"]


@pytest.mark.parametrize("written", ["1.71E+12", "1,70932E+12", "2.02403E+11"])
def test_a_number_that_a_spreadsheet_rounded_is_refused(written):
    with pytest.raises(BadRow, match="lost digits"):
        column(written)


@pytest.mark.parametrize("second_of_january", [date(2024, 1, 2), 45293])
def test_a_column_that_a_spreadsheet_half_converted_stops(second_of_january):
    cells = (second_of_january, "13/02/2024")
    with pytest.raises(FileError, match=r"swapped.*line 2.*line 3.*--date-order"):
        column(*cells)

    assert column(*cells, order="dmy") == ["2024-01-02", "2024-02-13"]
    assert column(*cells, date(2024, 1, 20)) == ["2024-01-02", "2024-02-13", "2024-01-20"]


def test_a_stated_order_puts_the_year_before_a_months_name():
    assert column("24-Mar-01") == ["2001-03-24"]
    assert column("24-Mar-01", "Mar 1, 24", "1 Mar 2024", order="ymd") == ["2024-03-01"] * 3


def test_one_date_settles_the_order_of_its_whole_column():
    assert column("01/02/2024", "13/02/2024") == ["2024-02-01", "2024-02-13"]
    assert column("01/02/2024", "02/13/2024") == ["2024-01-02", "2024-02-13"]


@pytest.mark.parametrize("values", [("01/02/2024", "2024-02-13"), ("01.02.2024",), ("15/09/08",)])
def test_an_open_order_stops_with_the_line_and_the_option(values):
    with pytest.raises(FileError, match=r"line 2.*--date-order dmy"):
        column(*values)


def test_the_option_settles_an_open_order():
    readings = [column("01/02/03", order=order)[0] for order in ("dmy", "mdy", "ymd")]

    assert readings == ["2003-02-01", "2003-01-02", "2001-02-03"]


def test_a_column_in_two_orders_stops_and_shows_both():
    with pytest.raises(FileError, match=r"line 3.*line 2|line 2.*line 3"):
        column("13/02/2024", "02/14/2024")
    with pytest.raises(BadRow, match="order dmy"):
        column("13/02/2024", "02/14/2024", order="dmy")


@pytest.mark.parametrize(
    "written",
    [
        "2008",
        "200809",
        "2008-09",
        "Sep 2008",
        "15 Sep",
        "31/02/2008",
        "14:30",
        "soon",
        "0",
        "-1",
        True,
        1e300,
    ],
)
def test_what_does_not_name_a_day_is_refused(written):
    with pytest.raises(BadRow, match="not a date"):
        column(written)


def test_a_zone_that_means_several_places_is_refused():
    with pytest.raises(BadRow, match=r"IST.*--timezone"):
        column("2008-09-15 14:30 IST")
