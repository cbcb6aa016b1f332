from zoneinfo import ZoneInfo

import pytest

from finagent_memory.store.search.periods import named_periods
from tests.store.search.rows import NOW, instant


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("on 8 May, 2023", "2023-05-08", "2023-05-12"),
        ("May 8th 2023", "2023-05-08", "2023-05-12"),
        ("2023-05-08", "2023-05-08", "2023-05-12"),
        ("Sept. 2008?", "2008-09-01", "2008-10-04"),
        ("in December", "2023-12-01", "2024-01-04"),
        ("on March 3", "2024-03-03", "2024-03-07"),
        ("Q4 2022", "2022-10-01", "2023-01-04"),
        ("2022Q1", "2022-01-01", "2022-04-04"),
        ("the 2008 crisis", "2008-01-01", "2009-01-04"),
        ("today", "2024-03-13", "2024-03-14"),
        ("yesterday's close", "2024-03-12", "2024-03-13"),
        ("last week", "2024-03-04", "2024-03-11"),
        ("this month", "2024-03-01", "2024-04-01"),
        ("last quarter", "2023-10-01", "2024-01-01"),
        ("the past 3 days", "2024-03-10", "2024-03-14"),
        ("two months ago", "2024-01-01", "2024-02-01"),
    ],
)
def test_a_named_period_is_resolved_against_as_of(text, start, end):
    assert named_periods(text, NOW, ZoneInfo("UTC")) == [(instant(start), instant(end))]


@pytest.mark.parametrize(
    "text",
    ["rates may march on", "FY2018", "fiscal 2019", "gold at $2000", "Russell 2000", "2023-02-31", "2010.5"],
)
def test_what_only_resembles_a_date_names_no_period(text):
    assert named_periods(text, NOW, ZoneInfo("UTC")) == []


@pytest.mark.parametrize(
    "ticker",
    [
        "2002.TW",
        "2020.HK",
        "1925.T",
        "2010.SR",
        "2002:TT",
        "2002 TT",
        "2018 HK Equity",
        "TWSE: 2002",
        "HK.2020",
    ],
)
def test_a_numbered_ticker_is_not_a_year(ticker):
    year = [(instant("2008-01-01"), instant("2009-01-04"))]

    assert named_periods(f"{ticker} steel prices in 2008. Up?", NOW, ZoneInfo("UTC")) == year


def test_days_begin_in_the_given_zone():
    assert named_periods("today", NOW, ZoneInfo("Pacific/Auckland")) == [
        (instant("2024-03-13T11:00"), instant("2024-03-14T11:00"))
    ]
