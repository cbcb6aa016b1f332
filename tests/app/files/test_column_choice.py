from zoneinfo import ZoneInfo

import pytest

from finagent_memory.client.importing.rows import FileError


def times(memories):
    return [(memory.get("known_at"), memory.get("valid_from")) for memory in memories]


@pytest.mark.parametrize(
    "name",
    [
        *(
            "published_utc",
            "PublishedUTC",
            "Published (UTC)",
            "providerPublishTime",
            "pub-date",
            "DATE_FILED",
        ),
        *("acceptanceDateTime", "Release Date", "last_updated", "timestamp_utc", "Run Date", "article.date"),
    ],
)
@pytest.mark.parametrize("cell", ["2024-03-04T14:30:00Z", "1709562600"])
def test_a_publication_date_is_recognised_by_its_words(read, name, cell):
    assert times(read(f"Title,{name}\nUp,{cell}")) == [("2024-03-04T14:30:00Z", None)]


@pytest.mark.parametrize(
    ("about", "published"),
    [
        ("Date", "Filed"),
        ("fiscalDateEnding", "reportedDate"),
        ("reportDate", "filingDate"),
        ("transaction_date", "disclosure_date"),
        ("period_end", "date"),
        ("period_of_report", "report_date"),
        ("date", "revised_at"),
        ("date", "available_from"),
        ("end_date", "f_ann_date"),
        ("Date", "dateSubmitted"),
        ("Date", "Notification Date"),
        ("date", "realtime_start"),
        ("reported_period", "quarter_release_date"),
    ],
)
def test_a_row_is_known_when_published_and_holds_from_the_date_that_it_is_about(read, about, published):
    assert times(read(f"Title,{about},{published}\nQ4,2023-12-31,2024-02-20")) == [
        ("2024-02-20", "2023-12-31")
    ]


def test_each_row_is_known_from_the_later_of_its_publication_and_its_update(read):
    rows = [
        "a,2024-03-04T10:00Z,2024-03-06T09:00Z",
        "b,2024-03-04T10:00Z,",
        "c,2024-03-04T10:00Z,2024-03-01T10:00Z",
    ]

    known = [memory["known_at"] for memory in read("\n".join(["Title,Published,Updated", *rows]))]

    assert known == ["2024-03-06T09:00:00Z", "2024-03-04T10:00:00Z", "2024-03-04T10:00:00Z"]


def test_an_update_far_down_the_file_still_counts(read):
    content = "Title,Published,Updated\n" + "a,2024-03-04,\n" * 600 + "b,2024-03-04,2024-05-01"

    assert read(content)[-1]["known_at"] == "2024-05-01"


@pytest.mark.parametrize(
    "content",
    [
        "Title,Date,Filed\nSuit,2024-03-04,2024-02-20",
        "Title,Date,Timestamp\nUp,2024-03-04,2024-03-05",
        "Title,Date,As Of\nUp,2024-03-04,2024-03-05",
        "Title,Date,Period End\nQ4,2023-12-31,2023-12-31",
    ],
)
def test_when_it_is_unclear_which_date_is_which_the_import_asks(read, content):
    with pytest.raises(FileError, match="--known-at"):
        read(content)
    assert read(content, fields={"known_at": "Date"})[0]["known_at"]


@pytest.mark.parametrize(
    "other",
    [
        {"Veröffentlicht": "2024-02-20"},
        {"publish_date_of_period": "2024-02-20"},
        {"author_posted_at": "2024-02-20"},
        {"filing": 20240220},
        {"received": 1708423200},
        {"sec": {"filed": "2024-02-20"}},
        {"versions": [{"published": "2023-12-01"}, {"published": "2024-02-20"}]},
    ],
)
def test_a_later_date_that_could_be_the_publication_makes_the_import_ask(read, other):
    with pytest.raises(FileError, match=r"is later.*--known-at"):
        read([{"title": "Q4", "date": "2023-12-31", **other}], "a.json")
    assert read([{"title": "Q4", "date": "2024-03-01", **other}], "a.json")[0]["known_at"] == "2024-03-01"


def test_a_filing_may_be_about_a_day_that_is_yet_to_come(read):
    proxy = "Title,filingDate,reportDate\nDEF 14A,2023-04-06,2023-05-16"

    assert times(read(proxy)) == [("2023-04-06", "2023-05-16")]


def test_a_publication_date_around_the_rows_is_not_passed_over(read):
    with pytest.raises(FileError, match="published is later"):
        read({"published": "2024-02-20", "rows": [{"title": "Q4", "date": "2023-12-31"}]}, "a.json")

    read({"published": "2024-02-20", "rows": [{"title": "Q4"}]}, "a.json")
    assert "--known-at published" in read.notes


@pytest.mark.parametrize("name", ["Settlement Date", "expiry", "pay_date", "next_release", "scraped_at"])
def test_a_date_that_follows_publication_as_a_matter_of_course_gets_only_a_note(read, name):
    assert times(read(f"Title,Date,{name}\nBuy,2024-03-04,2024-03-06")) == [("2024-03-04", None)]
    assert "There are dates in" in read.notes


@pytest.mark.parametrize("stamp", [{"seconds": 1709562600}, {"raw": 1709562600}, "20240304;143000Z"])
def test_a_publication_time_is_found_however_it_is_wrapped(read, stamp):
    rows = [{"title": "Q4", "date": "2023-12-31", "publishedAt": stamp}]

    assert times(read(rows, "a.json")) == [("2024-03-04T14:30:00Z", "2023-12-31")]


def test_rows_that_are_yet_to_be_filed_do_not_hide_the_column_of_filing_dates(read):
    *unfiled, filed = read("Title,Date,Filed\n" + "Q4,2023-12-31,TBD\n" * 600 + "Q3,2023-09-30,2023-11-01")

    assert "'TBD' is not a date" in unfiled[0][1]
    assert times([filed]) == [("2023-11-01", "2023-09-30")]


def test_a_time_of_day_in_digits_is_not_a_date(read):
    assert times(read("Title,Release Date,Release Time\nCPI,2024-03-04,0830")) == [("2024-03-04", None)]


def test_monthly_figures_are_not_known_on_the_first_day_of_their_month(read):
    with pytest.raises(FileError, match=r"first day of a month.*--valid-from date"):
        read("DATE,CPI\n2024-01-01,3.1\n2024-02-01,3.2\n2024-03-01,3.5", fields={"text": "CPI was {CPI}"})


def test_a_publication_date_that_cannot_be_read_is_not_passed_over(read):
    ((_, problem),) = read("Title,Date,Filing Date\nQ4,2023-12-31,February 2024")

    assert "'February 2024' is not a date" in problem


@pytest.mark.parametrize("name", ["period_end", "fiscal_date", "observation_date", "trade_date", "datum"])
def test_a_lone_date_that_a_row_is_about_is_named_in_a_note_and_not_used(read, name):
    assert times(read(f"Title,{name}\nQ4,2023-12-31")) == [(None, None)]
    assert f"--known-at {name}" in read.notes


def test_figures_and_the_dates_of_other_things_are_not_publication_dates(read):
    row = {"title": "Q4", "reported_revenue": 1709562600, "issuer": {"created_at": "2001-01-05"}}

    assert times(read([row], "a.json")) == [(None, None)]
    assert times(read([row | {"meta": {"created_at": "2024-02-20"}}], "a.json")) == [("2024-02-20", None)]


def test_an_entry_booked_as_of_an_earlier_day_is_known_on_the_later(read):
    content = "Date,Description\n03/18/2024,Buy\n04/05/2024 as of 04/02/2024,Split"

    assert times(read(content, fields={"known_at": "Date", "valid_from": "Date"}))[1] == (
        "2024-04-05",
        "2024-04-02",
    )


def test_daily_bars_stamped_in_epoch_time_are_known_at_their_markets_days_end(read):
    bars = {"results": [{"o": 1, "h": 2, "l": 1, "c": 2, "t": 1709528400000}]}
    fields = {"text": "Closed at {c}", "known_at": "t"}

    (bar,) = read(bars, "a.json", fields, timezone=ZoneInfo("America/New_York"))

    assert bar["known_at"] == "2024-03-05T04:59:59.999999Z"
    assert "price bars" not in read.notes
    assert read(bars, "a.json", fields) and "price bars" in read.notes


@pytest.mark.parametrize(
    ("cells", "symbols"),
    [
        ({"stock": "ACME"}, ["ACME"]),
        ({"Ticker Symbol": "BRK.B"}, ["BRK.B"]),
        ({"relatedTickers": ["ACME", "BOLT"]}, ["ACME", "BOLT"]),
        ({"related": "ACME,BOLT"}, ["ACME", "BOLT"]),
        ({"entities": [{"symbol": "ACME"}, {"symbol": "BOLT"}]}, ["ACME", "BOLT"]),
        ({"tickers": [{"ticker": "ACME", "score": 1}]}, ["ACME"]),
        ({"stock": 120}, None),
        ({"security": "Acme Holdings Inc"}, None),
        ({"currency_symbol": "USD"}, None),
    ],
)
def test_symbols_are_recognised_by_a_columns_words_and_values(read, cells, symbols):
    assert read([{"title": "Up", **cells}], "a.json")[0].get("symbols") == symbols
