import json

import openpyxl
import pytest

from finagent_memory.app.files.instruments.reading import MasterFile
from finagent_memory.app.files.instruments.share_classes import separate_share_classes
from finagent_memory.app.files.records import BadRows
from finagent_memory.client.importing.options import Options


@pytest.fixture
def master(tmp_path):
    def master(content, name="master.csv", held=None, **fields):
        if content is not None:
            (tmp_path / name).write_text(content)
        file = MasterFile(tmp_path / name, Options(fields))
        versions = separate_share_classes(file.versions(), held or {})
        master.notes = " ".join(file.notes)
        return [version.fields for version in versions]

    return master


def ids(versions):
    return {version["symbol"]: version["instrument_id"] for version in versions}


@pytest.mark.parametrize(
    "cik", ["0001326801", "1326801", "1326801.0", "1,326,801", "1.326801E+06", "'0001326801", "CIK1326801"]
)
def test_a_cik_regains_its_zeros(master, cik):
    (version,) = master(f"Ticker;CIK\nMETA;{cik}")

    assert (version["instrument_id"], version["cik"]) == ("0001326801", "0001326801")


def test_tickers_stay_text(master, tmp_path):
    book = openpyxl.Workbook()
    for row in (["symbol", "cusip"], ["NA", 37833100], [True, None], ["0700", None], ["NAN", None]):
        book.active.append(row)
    book.save(tmp_path / "master.xlsx")
    versions = master(None, "master.xlsx")

    assert versions == master("symbol,cusip\nNA,037833100\nTRUE,\n0700,\nNAN,")
    assert list(ids(versions)) == ["NA", "TRUE", "0700", "NAN"]


@pytest.mark.parametrize(
    ("first", "second", "second_id"),
    [
        ("FB,Facebook,2012-05-18", "META,Meta Platforms Class A,2022-06-09", "x"),
        ("GOOG,Alphabet (Class C),2007-03-05", "GOOGL,Alphabet (Class A),2014-04-03", "x:GOOGL"),
        ("CMCSA,Comcast,2007-03-05", "CMCSK,Comcast Special Class A,2015-09-25", "x:CMCSK"),
        ("BRK.A,Berkshire,2007-03-05", "BRK.B,Berkshire,2010-02-16", "x:BRK.B"),
        ("BRK.B,Berkshire,2007-03-05", "BRK-B,Berkshire,2010-02-16", "x"),
        ("KFT.N,Kraft Foods,2007-03-05", "MDLZ.O,Mondelez,2012-10-02", "x"),
    ],
)
def test_a_new_symbol_is_a_rename_unless_it_is_another_class(master, first, second, second_id):
    versions = master(f"id,symbol,name,date\nx,{second}\nx,{first}")

    assert ids(versions) == {first.split(",")[0]: "x", second.split(",")[0]: second_id}


def test_a_first_class_says_nothing_of_a_second_until_that_is_known(master):
    header, first = "id,symbol,name,date", "x,BRK.A,Berkshire,2007-03-05"
    alone = master(f"{header}\n{first}")
    early, *later = master(f"{header}\n{first}\nx,BRK.B,Berkshire,2010-02-16")

    assert [early] == alone
    assert {(each["instrument_id"], each["known_at"], each["company_id"]) for each in later} == {
        ("x", "2010-02-16", "x"),
        ("x:BRK.B", "2010-02-16", "x"),
    }


def test_a_class_keeps_the_id_that_it_was_stored_under(master):
    held = {"x": ["ZB"], "x:ZC": ["ZC"]}

    assert ids(master("id,symbol\nx,ZA\nx,ZB\nx,ZC", held=held)) == {"ZA": "x:ZA", "ZB": "x", "ZC": "x:ZC"}


def test_both_lists_of_the_sec_are_recognised_and_are_hindsight(master):
    rows = [[1652044, "Alphabet Inc.", "GOOGL", "Nasdaq"], [1652044, "Alphabet Inc.", "GOOG", None]]
    keyed = {at: {"cik_str": row[0], "ticker": row[2], "title": row[1]} for at, row in enumerate(rows)}
    matrix = {"fields": ["cik", "name", "ticker", "exchange"], "data": [*rows, [7, "Unlisted", None, None]]}

    for content in (keyed, matrix):
        versions = master(json.dumps(content), "tickers.json")
        assert ids(versions) == {"GOOGL": "0001652044", "GOOG": "0001652044:GOOG"}
        assert versions[0]["names"] == ["Alphabet Inc."]
        assert "hindsight" in master.notes


def test_membership_of_an_index_dates_nothing(master):
    (version,) = master("symbol,date_added,date_removed,created_at\nFB,2013-12-23,2022-06-08,2013-12-20")

    assert version == {"instrument_id": "FB", "symbol": "FB", "names": [], "known_at": "2013-12-20"}


def test_a_ticker_that_may_be_reused_gets_a_warning_where_symbols_are_the_ids(master):
    master("symbol,name\nS,Sprint\nA,Agilent\nS,SentinelOne")
    assert "1 of the symbols, such as S." in master.notes

    master("id,symbol,name\n1,S,Sprint\n2,S,SentinelOne")
    assert "reused" not in master.notes


def test_the_footer_of_nasdaqs_list_is_no_instrument(master):
    listed = (
        "Symbol|Security Name|ETF\nAAPL|Apple Inc.|N\nNA|Nano Labs|N\nFile Creation Time: 1217202421:31||"
    )

    assert list(ids(master(listed, "nasdaqlisted.txt"))) == ["AAPL", "NA"]
    assert "footer" in master.notes


@pytest.mark.parametrize("never", ["9999-12-31", "12/31/2999", "99991231"])
def test_an_end_in_the_far_future_is_no_end(master, never):
    (version,) = master(f"symbol,valid_to\nA,{never}")

    assert "valid_to" not in version


def test_every_bad_row_is_named(master):
    with pytest.raises(BadRows) as refusal:
        master("cik,symbol,date\n1,A,2024-01-02\n1.33E+06,B,2024-01-02\n3,,2024-01-02\n4,D,\n5,E,soon")

    assert [problem[:6] for problem in refusal.value.problems] == ["Line 3", "Line 4", "Line 5", "Line 6"]
