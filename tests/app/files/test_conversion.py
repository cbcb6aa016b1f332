import csv
import io
import json
import tracemalloc
import unicodedata
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finagent_memory.app.files.readers.formats import conversion_of
from finagent_memory.client.importing.conversion import Options
from finagent_memory.client.importing.rows import FileError
from finagent_memory.client.importing.values.formulas import guard, unguard

HEADER = ["Title", "Date", "Ticker", "Price"]
ROWS = [
    ['"Nothing but net", says JPMorgan', "2008-01-02", "JPM", 1447.16],
    ["Société Générale loses €4.9bn; shares halted", "2008-01-24", "GLE", 1352],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
MEMORIES = [
    {"text": text, "known_at": day, "symbols": [ticker], "payload": {"price": price}}
    for text, day, ticker, price in ROWS
]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def with_dates(*dates):
    return [HEADER, *([row[0], day, *row[2:]] for row, day in zip(ROWS, dates, strict=True))]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet(**changed):
    columns = {name: [record[name] for record in RECORDS] for name in HEADER}
    pyarrow.parquet.write_table(pyarrow.table(columns | changed), saved := io.BytesIO())
    return saved.getvalue()


FORMS = {
    "clean.csv": table(),
    "bom.csv": table().encode("utf-8-sig"),
    "utf-16.txt": table(delimiter="\t").encode("utf-16"),
    "utf-16-without-bom.csv": table().encode("utf-16-be"),
    "windows-1252.csv": table().encode("cp1252"),
    "decomposed-accents.csv": unicodedata.normalize("NFD", table()),
    "semicolons.csv": table(delimiter=";"),
    "decimal-comma.csv": table(delimiter=";").replace("1447.16", "1.447,16").replace("1352", "1.352"),
    "thousands.csv": table().replace("1447.16", '"1,447.16"').replace("1352", '"1,352"'),
    "sep-line.csv": "sep=|\n" + table(delimiter="|"),
    "markdown.csv": "```csv\n" + table([HEADER, ["---", ":---:", "---", "---:"], *ROWS]) + "```\n",
    "crlf.csv": table(lineterminator="\r\n"),
    "cr.csv": table(lineterminator="\r"),
    "title.csv": table([["Headlines", "", "", ""], ["Source", "Reuters"], [], HEADER, *ROWS]),
    "blank-rows.csv": table([[], HEADER, ROWS[0], ["", "", "", ""], [" "], ROWS[1], []]),
    "joined.csv": table([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "header-case.CSV": table([["TITLE ", "date", " tIcKeR", "PRICE"], *ROWS]),
    "serials.csv": table(with_dates(39449, 39471)),
    "epoch-seconds.csv": table(with_dates(1199232000, 1201132800)),
    "epoch-milliseconds.csv": table(with_dates(1199232000000, 1201132800000)),
    "day-first.csv": table(with_dates("02/01/2008", "24/01/2008")),
    "month-first.csv": table(with_dates("1/2/2008", "1/24/2008")),
    "month-names.csv": table(with_dates("2 Jan 2008", "January 24, 2008")),
    "quoted.tsv": table(delimiter="\t"),
    "unquoted.tsv": "".join("\t".join(map(str, row)) + "\n" for row in (HEADER, *ROWS)),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"title": "News", "links": [{"rel": "self"}], "data": {"items": RECORDS}}),
    "fenced.json": f"```json\n// news\n{json.dumps(RECORDS, indent=2)}\n```",
    "numbers-as-text.xlsx": workbook(News=[HEADER, *([*row[:3], f"{row[3]:,}"] for row in ROWS)]),
    "utf-16.json": json.dumps(RECORDS).encode("utf-16"),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "indented.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "date-cells.xlsx": workbook(News=with_dates(datetime(2008, 1, 2), date(2008, 1, 24))),
    "title.xlsx": workbook(About=[["Made by hand"]], News=[["Headlines"], [], *with_dates(39449, 39471)]),
    "misnamed.csv": workbook(News=[HEADER, *ROWS]),
    "plain.parquet": parquet(),
    "pandas.parquet": parquet(
        Date=pyarrow.array([datetime(2008, 1, 2), datetime(2008, 1, 24)], pyarrow.timestamp("ns")),
        Ticker=[["JPM"], ["GLE"]],
        Price=[Decimal("1447.16"), Decimal("1352.00")],
        __index_level_0__=[4, 7],
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_files_memories(read, name):
    assert json.dumps(read(FORMS[name], name), sort_keys=True) == json.dumps(MEMORIES, sort_keys=True)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "Title,Date\n", "no rows"),
        ("a.csv", "Price,Date\n1,2008-01-02\n", "--text.*price, date"),
        ("a.csv", 'Title,Price\n"Open,1\nNext,2\n', "Line 2 opens a quote"),
        ("a.csv", "Title\nРынок падает\n".encode("cp1251"), "cp1251.*--encoding"),
        ("a.json", '[{"text": "a"},\n{"text": "b"', "Line 2 is not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.xlsx", workbook(A=[HEADER, *ROWS], B=[HEADER, *ROWS]), "A, B.*--sheet"),
        ("a.xlsx", workbook(A=[HEADER, *ROWS])[:900], "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0 and so on", "Save it as"),
        ("a.parquet", parquet()[:200], "Parquet"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_safely_stops_with_advice(read, name, content, advice):
    with pytest.raises(FileError, match=advice):
        read(content, name)


@pytest.mark.parametrize(
    ("clocks", "zone", "doubts"),
    [
        (("00:00Z", "00:00Z"), None, ["instant in 2 of"]),
        (("00:00", "09:30"), None, ["instant in 1 of", "--timezone"]),
        (("09:00", "09:30"), UTC, []),
        (("00:00", "00:00"), None, []),
    ],
)
def test_what_could_make_a_row_known_too_early_is_noted(tmp_path, clocks, zone, doubts):
    rows = with_dates(*(f"2008-01-02T{clock}" for clock in clocks))
    (path := tmp_path / "a.csv").write_text(table(rows), encoding="utf-8")

    notes = conversion_of(path, Options(timezone=zone)).layout.notes

    assert all(doubt in note for doubt, note in zip(doubts, notes, strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("plain_rows", [0, 300])
@pytest.mark.parametrize(
    "text", ["£5m deal", "São Paulo", "Ørsted falls", "Moody’s cuts", "Visit the café", "Genève", "España"]
)
def test_a_lone_accent_is_read_wherever_it_is(read, text, plain_rows, encoding):
    content = "Title\n" + f"{'plain ' * 200}\n" * plain_rows + text

    assert read(content.encode(encoding))[-1] == {"text": text}


@pytest.mark.parametrize(
    "text",
    ["~{abcd~}", "A +AGE- B", "\x1b[31mred", "<meta charset=windows-1252> é", "日本銀行" * 300],
    ids=range(5),
)
def test_valid_utf8_is_never_taken_for_another_encoding(read, text):
    assert read("Title\n" + f"{text}\n" * 100) == [{"text": text}] * 100


@pytest.mark.parametrize("plain_rows", [0, 300])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(("cp1250", text) for text in ("Łódź złoty", "ČEZ", "Plzeň", "Śląsk", "Ceny rosną", "Győr")),
        *(("cp1251", text) for text in ("Сбер is up", "ВТБ", "Газпром")),
        ("cp1254", "Şişecam ağır"),
    ],
)
def test_another_code_page_is_never_taken_for_windows_1252(read, encoding, text, plain_rows):
    content = ("Title\n" + "Acme raises its outlook\n" * plain_rows + text).encode(encoding)

    with pytest.raises(FileError, match=r"not UTF-8.*--encoding"):
        read(content)
    assert read(content, encoding=encoding)[-1] == {"text": text}


@pytest.mark.parametrize(
    ("separator", "prices", "volumes", "expected"),
    [
        (";", ["1.234,5", "48,25"], ["12.000", "560"], [12000, 560]),
        (";", ["1", "48"], ["12.000", "560"], ["12.000", "560"]),
        (";", ["1", "48"], ["12.000", "1.234.567"], [12000, 1234567]),
        (";", ["1", "48"], ["1.5", "2,5"], ["1.5", "2,5"]),
        (",", ["1", "48"], ["12.000", "3.400"], ["12.000", "3.400"]),
        (",", ["1", "48"], ["1.234", "4.125"], [1.234, 4.125]),
        (",", ["1.5", "48"], ["12.000", "560"], [12, 560]),
    ],
)
def test_a_column_has_one_decimal_mark_or_stays_text(read, separator, prices, volumes, expected):
    rows = [["Title", "Price", "Volume"], *zip("ab", prices, volumes, strict=True)]

    assert [memory["payload"]["volume"] for memory in read(table(rows, delimiter=separator))] == expected
    assert ("--decimal" in read.notes) == ("1.234.567" not in volumes)


def test_an_option_states_the_decimal_mark(read):
    numbers = [read("Title;Size\nUp;12.000", decimal=mark)[0]["payload"] for mark in ("comma", "point")]

    assert numbers == [{"size": 12000}, {"size": 12}]


def test_a_file_that_is_not_utf8_gets_a_note_or_with_that_encoding_stated_an_error(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("Title\nAcme\nGénérale\n".encode("cp1252"))

    assert "Windows-1252" in conversion_of(path, Options()).layout.notes[0]
    with pytest.raises(FileError, match="Line 3 is not valid UTF-8"):
        conversion_of(path, Options(encoding="utf-8"))


def test_options_settle_what_a_file_leaves_open(read):
    assert read("Title\nРынок падает\n".encode("cp1251"), encoding="cp1251") == [{"text": "Рынок падает"}]
    assert read(workbook(A=[HEADER, ROWS[0]], B=[HEADER, ROWS[1]]), "a.xlsx", sheet="b") == MEMORIES[1:]
    assert read("Title~A\nTitle~B\nx~1\n", delimiter="~", header_line=2) == [
        {"text": "x", "payload": {"b": 1}}
    ]


def test_bad_rows_carry_the_line_that_they_start_on(read):
    lines = ["Title,Date", '"Two', 'lines",2008-01-02', "", ",2008-01-03", "Late,soon", "A, b,2008-01-04"]
    good, *bad = read("\n".join([*lines, '"Odd" quote,2008-01-05', "Undated,", "Total,12"]))

    assert good == {"text": "Two\nlines", "known_at": "2008-01-02"}
    causes = {
        5: "title: It is empty",
        6: "'soon'",
        7: "3 cells",
        8: "quote",
        9: "date: It is empty",
        10: "totals",
    }
    assert [line for line, problem in bad if causes[line] in problem] == list(causes)


def test_bad_json_records_carry_their_line(read):
    assert read('{"text": "a"}\n{"text": \n{"text": "b"}', "a.jsonl")[1][0] == 2
    records = '[\n{"text": "a"},\n\n7,\n{"text": "\\ud83d"},\n{"text": "b", "kind": "rumour"}]'
    assert [result[0] for result in read(records, "a.json")[1:]] == [4, 5, 6]


def test_a_field_takes_a_column_a_constant_or_a_template(read):
    fields = {"text": "{ticker} closed at {PRICE}", "kind": "observation", "source": "value:Date"}

    (memory, _) = read(table(), fields=fields | {"summary": "title", "known_at": "value:"}, ignore=["Date"])

    assert memory == {
        "text": "JPM closed at 1447.16",
        "summary": ROWS[0][0],
        "symbols": ["JPM"],
        "kind": "observation",
        "source": "Date",
        "payload": {"price": 1447.16},
    }


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"symbols": "Tikcer"}, "Did you mean ticker.*value:Tikcer"),
        ({"kind": "observaton"}, "one of observation, conclusion"),
        ({"fact_key": "{Tikcer}/close"}, "Did you mean ticker"),
        ({"kind": "note"}, "could be the value or the column"),
    ],
)
def test_a_misspelt_column_is_never_taken_for_a_constant(read, fields, advice):
    with pytest.raises(FileError, match=advice):
        read("Title,Ticker,Note\nUp,JPM,lesson\n", fields=fields)


def test_codes_and_doubtful_numbers_stay_text(read):
    (memory,) = read('Text,CUSIP,Other,Size,Agent ID,Size\nUp,037833100,38259E108,"1,234",bob,5\n')

    expected = {"cusip": "037833100", "other": "38259E108", "size": "1,234", "agent_id": "bob", "size_2": 5}
    assert memory == {"text": "Up", "payload": expected}


@pytest.mark.parametrize("cell", ["JPM, BRK.B", "JPM;BRK.B", '["JPM", "BRK.B"]', "['JPM', 'BRK.B']"])
def test_a_cell_may_hold_a_list(read, cell):
    assert read(table([["Text", "Tickers"], ["Up", cell]]))[0]["symbols"] == ["JPM", "BRK.B"]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl"])
def test_reading_takes_far_less_memory_than_the_file(tmp_path, name):
    texts = [f"{number} {'long ' * 1_000}" for number in range(1_200)]
    records = [json.dumps({"text": text}) for text in texts]
    content = {"a.csv": "\n".join(["text", *texts]), "a.json": f"[{','.join(records)}]"}
    (tmp_path / name).write_text(content.get(name, "\n".join(records)))

    conversion_of(tmp_path / name, Options())  # chardet loads its models once, whatever the file's size.
    tracemalloc.start()
    try:
        count = conversion_of(tmp_path / name, Options()).row_count
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert count == len(texts)
    assert peak < (tmp_path / name).stat().st_size / 2


@settings(derandomize=True, deadline=None)
@given(st.text("'=+-@ \t\ra"))
def test_a_guarded_cell_is_no_formula_and_comes_back_exactly(text):
    assert not guard(text).startswith(tuple("=+-@ \t\r"))
    assert unguard(guard(text)) == text
