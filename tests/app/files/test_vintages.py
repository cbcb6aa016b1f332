import json
from itertools import permutations

import pytest

from finagent_memory.client.importing.rows import FileError

TENANT = ("--visibility", "tenant")
YEAR = "CIK0000000042/us-gaap/Revenues/USD/year/2017-10-01..2018-09-29"


def figure(value, filed, start="2017-10-01", end="2018-09-29", **more):
    return {
        "start": start,
        "end": end,
        "val": value,
        "accn": f"42-{filed}",
        "form": "10-K",
        "filed": filed,
        **more,
    }


def company(*figures, name="Acme Inc.", label="Revenues"):
    concept = {"label": label, "description": "What it sold.", "units": {"USD": figures}}
    return {"cik": 42, "entityName": name, "facts": {"us-gaap": {"Revenues": concept}}}


def fred(*vintages):
    rows = [
        {"realtime_start": start, "realtime_end": "9999-12-31", "date": period, "value": value}
        for period, start, value in vintages
    ]
    return {"realtime_start": "1776-07-04", "units": "lin", "count": len(rows), "observations": rows}


async def imports(shell, actor, name, document):
    (shell.folder / name).write_text(json.dumps(document))
    return await shell.imports_file(actor, name, *TENANT)


def test_a_filed_figure_becomes_a_fact_known_from_its_filing(read):
    (memory,) = read(company(figure(265_595_000_000, "2018-11-05", fy=2018, frame="CY2018")), "a.json")

    assert memory == {
        "text": "Acme Inc. Revenues for the year ended 2018-09-29: 265,595,000,000 USD",
        "kind": "observation",
        "symbols": ["CIK0000000042"],
        "fact_key": YEAR,
        "known_at": "2018-11-05",
        "valid_from": "2018-09-29",
        "source": "SEC EDGAR 42-2018-11-05",
        "payload": {
            "value": 265_595_000_000,
            "taxonomy": "us-gaap",
            "concept": "Revenues",
            "unit": "USD",
            "start": "2017-10-01",
            "end": "2018-09-29",
            "filed": "2018-11-05",
            "form": "10-K",
            "accn": "42-2018-11-05",
        },
    }


def test_periods_that_end_on_one_day_are_different_facts(read):
    figures = (figure(9, "2018-11-05", start) for start in ("2017-10-01", "2018-07-01", None))

    keys = [memory["fact_key"].split("/USD/")[1] for memory in read(company(*figures), "a.json")]

    assert keys == ["year/2017-10-01..2018-09-29", "quarter/2018-07-01..2018-09-29", "instant/2018-09-29"]


def test_a_restatement_is_a_version_and_a_repeat_is_not_in_any_order(read):
    history = [(1, "2018-11-05"), (1, "2019-02-01"), (2, "2019-10-31"), (1, "2020-10-30")]

    for filings in permutations(history):
        memories = read(company(*(figure(*filing) for filing in filings)), "a.json")
        assert [(one["payload"]["value"], one["known_at"]) for one in memories] == [history[0], *history[2:]]


def test_a_figure_with_no_filing_date_is_a_bad_row(read):
    bad, good = read(company(figure(1, None), figure(2, "2018-11-05")), "a.json")

    assert "Revenues" in bad[1] and "filed" in bad[1]
    assert good["payload"]["value"] == 2


async def test_a_backtest_reads_a_figure_as_it_stood_and_a_newer_download_adds_only_what_is_new(desk, shell):
    first = [figure(100, "2018-11-05", frame="CY2018"), figure(100, "2019-02-01")]
    later = [
        figure(90, "2020-10-30"),
        figure(100, "2021-10-29"),
        figure(120, "2019-10-31", "2018-09-30", "2019-09-28"),
    ]
    newer = company(*first, *later, name="Acme Corp.", label="Sales")

    assert await imports(shell, desk.ingester, "a.json", company(*first)) == {"stored": 1, "repeated": 1}
    assert await imports(shell, desk.ingester, "a.json", newer) == {
        "stored": 3,
        "already_stored": 1,
        "repeated": 1,
    }
    assert await imports(shell, desk.ingester, "a.json", newer) == {"already_stored": 4, "repeated": 1}

    async def values(as_of):
        facts = await desk.alpha.call("get_facts", fact_key=YEAR, as_of=as_of)
        return [memory["payload"]["value"] for memory in facts["memories"]]

    days = ("2018-11-05T23:00Z", "2019-12-31", "2020-12-31", "2021-12-31")
    assert [await values(day) for day in days] == [[], [100], [90], [100]]
    assert "Acme Inc. Revenues for the year ended 2018-09-29: 100 USD" in await desk.alpha.texts(
        as_of="2019-12-31"
    )


async def test_a_companys_figures_are_found_by_its_instrument_as_they_stood(desk, shell):
    acme = {
        "instrument_id": "acme",
        "symbol": "ACME",
        "names": ["Acme"],
        "cik": "42",
        "known_at": "2010-01-04",
    }
    await desk.ingester.call("create_instruments", instruments=[acme])
    restated = company(figure(100, "2018-11-05"), figure(90, "2020-10-30"), name="The Filer")
    await imports(shell, desk.ingester, "a.json", restated)
    await imports(shell, desk.ingester, "b.json", company(figure(7, "2018-11-05"), name="Bolt") | {"cik": 43})

    async def values(about, as_of):
        page = await desk.alpha.call("list_memories", about=about, as_of=as_of)
        return [memory["payload"]["value"] for memory in page["memories"]]

    for about in ("ACME", "42", "0000000042", "CIK0000000042"):
        assert (await values(about, "2019-12-31"), await values(about, "2020-12-31")) == ([100], [90])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "gdp_vintages.json",
            fred(
                ("2021-01-01", "2022-07-28", "103.7"),
                ("2021-01-01", "2021-04-29", "100.125"),
                ("2021-04-01", "2021-04-29", "."),
            ),
        ),
        (
            "long.csv",
            "period_start_date,GDP,realtime_start_date,realtime_end_date\n"
            "2021-01-01,100.125,2021-04-29,2022-07-27\n2021-01-01,103.7,2022-07-28,\n",
        ),
        (
            "wide.csv",
            "observation_date,GDP_20210429,GDP_20210527,GDP_20220728\n2021-01-01,100.125,100.125,103.7\n2021-04-01,.,,\n",
        ),
    ],
    ids=["json", "long", "wide"],
)
def test_freds_vintages_are_versions_of_a_fact(read, name, content):
    memories = read(content, name)

    assert [(one["text"], one["known_at"]) for one in memories] == [
        ("GDP for 2021-01-01: 100.125", "2021-04-29"),
        ("GDP for 2021-01-01: 103.7", "2022-07-28"),
    ]
    assert {(one["fact_key"], one["valid_from"]) for one in memories} == {("FRED/GDP", "2021-01-01")}
    assert memories[0]["payload"] == {"series": "GDP", "date": "2021-01-01", "value": 100.125}


def test_vintages_that_name_no_series_need_a_series_or_a_text(read):
    reply = fred(("2021-01-01", "2021-04-29", "100.1"))

    with pytest.raises(FileError, match=r"--series.*date, realtime_start, value"):
        read(reply, "vintages.json")
    assert read(reply, "vintages.json", series="GDPC1")[0]["fact_key"] == "FRED/GDPC1"
    (memory,) = read(reply, "vintages.json", {"text": "Index was {value} for {date}"})
    assert (memory["text"], memory["known_at"]) == ("Index was 100.1 for 2021-01-01", "2021-04-29")


async def test_a_download_dated_by_its_own_day_adds_only_the_values_that_changed(desk, shell):
    march = fred(("2021-01-01", "2022-03-01", "1"), ("2021-04-01", "2022-03-01", "2"))
    june = fred(("2021-01-01", "2022-06-01", "1"), ("2021-04-01", "2022-06-01", "3"))

    assert await imports(shell, desk.ingester, "GDP.json", march) == {"stored": 2}
    assert await imports(shell, desk.ingester, "GDP.json", june) == {"stored": 1, "already_stored": 1}

    for as_of, values in (("2022-04-01", [1, 2]), ("2022-07-01", [1, 3])):
        series = await desk.alpha.call("get_facts", fact_key="FRED/GDP", series=True, as_of=as_of)
        assert [memory["payload"]["value"] for memory in series["memories"]] == values
