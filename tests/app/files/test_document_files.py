"""Which files are documents, and what a manifest says of them."""

import json
import zipfile

import openpyxl
import pytest

from finagent_memory.app.files.documents.selection import is_table, select
from finagent_memory.client.importing.options import Options
from finagent_memory.client.importing.rows import FileError

PROSE = "Revenue rose, as we expected.\nMargins fell, however.\nWe hold, for now.\n"
TABLES = {
    "plain.txt": "date,headline\n2024-01-02,Tin rallies\n",
    "no_suffix": "Date\tArticle Title\n2024-01-02\tTin rallies, again.\n",
    "titled.TXT": "Exported news\n\nDate;Title;Ticker\n2024-01-02;Tin rallies;ACME\n",
    "one_column.txt": "Headline\nTin rallies\n\nLead falls\n",
    "spaced.txt": "Note\n\nTin is short.\n\nWe expect a squeeze, soon.\n",
    "piped.md": "# Calls\n\n| Ticker | Comment |\n|---|---|\n| ACME | Up |\n",
    "short_rows.txt": "note,author\nTin rallies\nLead falls\n",
    "no_text.txt": "day,close\n2024-01-02,9.5\n2024-01-03,9.6\n",
    "rows.txt": '[{"text": "Tin rallies"}]',
    "lines.log": '{"text": "Tin rallies"}\n{"text": "Lead falls"}\n',
    "fenced.md": "```csv\ndate,text\n2024-01-02,Tin rallies\n```\n",
    "with_files.csv": "text,file\nTin rallies,a.md\n",
}
DOCUMENTS = {
    "prose.txt": PROSE,
    "README": PROSE,
    "wrapped.txt": f"Note\n\n{'Tin is short and ' * 4}\nwe expect a squeeze.\n",
    "commented.md": "| Ticker | Comment |\n|---|---|\n| ACME | Up |\n\nWe expect a squeeze.\n",
    "listing.txt": "We read each title, note, and comment with care.\nNone was new, we think, at all.\n",
    "call.txt": "[Operator Instructions]\nOperator: Good morning, and welcome.\nCEO: Thanks, all.\n",
    "filing.txt": "<SEC-DOCUMENT>0001.txt : 20240201\n<SEC-HEADER>\n<TEXT>\n",
    "memo.md": "# Title\n\n| Date | Comment |\n|---|---|\n| 2024-01-02 | Up |\n",
    "release.txt": PROSE * 12 + "Description\tAmount\n" + "Sales\t12\n" * 50,
    "page.HTM": "<html>\n<body>\n<p>Tin, lead</p>",
    "scan.csv": "%PDF-1.4\n",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Calls").mkdir()
    for name in ("a.md", "Calls/Q1.txt"):
        (tmp_path / name).write_text(PROSE)
    return tmp_path


def listed(folder, content, name="list.csv", **fields):
    if content is not None:
        (folder / name).write_text(content)
    selection = select([], folder / name, Options(fields), has_format=False)
    return {document.path.name: document.fields for document in selection.documents}


@pytest.mark.parametrize("name", [*TABLES, *DOCUMENTS])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_is_taken_for_what_it_holds(folder, name, encoding):
    (folder / name).write_text((TABLES | DOCUMENTS)[name], "utf-8" if name == "scan.csv" else encoding)

    assert is_table(folder / name, Options()) == (name in TABLES)


def test_a_word_file_is_told_from_a_workbook_and_options_overrule_plain_text(folder):
    with zipfile.ZipFile(folder / "memo", "w") as archive:
        archive.writestr("word/document.xml", "")
    openpyxl.Workbook().save(folder / "book")

    assert [is_table(folder / name, Options()) for name in ("memo", "book")] == [False, True]
    assert is_table(folder / "Calls/Q1.txt", Options(format="csv"))
    assert is_table(folder / "Calls/Q1.txt", Options(), skip_bad=True)
    assert is_table(folder / "Calls/Q1.txt", Options({"text": "Revenue rose"}))


def test_a_folder_gives_its_documents_and_says_what_it_left(folder):
    (folder / "page_files").mkdir()
    (folder / "old_files").mkdir()
    for name in (".a.md", "~$memo.docx", "page.html", "page_files/ad.html", "old_files/B.MD", "logo.png"):
        (folder / name).write_text(PROSE)
    (folder / "news.txt").write_text(TABLES["plain.txt"])

    selection = select([folder, folder / "a.md"], None, Options(), has_format=False)

    assert [one.path.name for one in selection.documents] == ["Q1.txt", "a.md", "B.MD", "page.html"]
    assert {path.name for path in selection.skipped} == {
        ".a.md",
        "~$memo.docx",
        "page_files",
        "logo.png",
        "news.txt",
    }


def test_a_manifest_gives_the_same_in_every_format(folder):
    header = ["File Name", "Title", "Fiscal Year End", "Filing Date", "Ticker", "Kind"]
    rows = [
        ["calls\\q1.TXT", "Acme Q1", "2023-12-31", "13/02/2024", "NA; TRUE", "10-K"],
        ["a", "Memo", "2023-12-31", "", "", "10-K"],
    ]
    book = openpyxl.Workbook()
    for row in (["Our filings"], header, *rows):
        book.active.append(row)
    book.save(folder / "list.xlsx")
    expected = {
        "Q1.txt": {"title": "Acme Q1", "known_at": "2024-02-13", "symbols": ["NA", "TRUE"]},
        "a.md": {"title": "Memo"},
    }

    assert listed(folder, "\n".join("\t".join(row) for row in (header, *rows)), "list.tsv") == expected
    assert (
        listed(folder, json.dumps([dict(zip(header, row, strict=True)) for row in rows]), "l.json")
        == expected
    )
    assert listed(folder, None, "list.xlsx") == expected


@pytest.mark.parametrize("column", ["fiscal_year", "period_end", "Report Date", "year", "creation_date"])
def test_a_period_is_never_the_date_unless_it_is_named(folder, column):
    content = f"file,{column}\na.md,2023-12-31"

    assert listed(folder, content) == {"a.md": {}}
    assert listed(folder, content, known_at=column) == {"a.md": {"known_at": "2023-12-31"}}


def test_an_option_fills_in_what_a_manifest_leaves_empty(folder):
    content = "path,date,visibility\na.md,2024-03-01,private\nCalls/Q1.txt,,"

    assert listed(folder, content, known_at="1 Feb 2024", visibility="tenant", symbols="ACME") == {
        "a.md": {"known_at": "2024-03-01", "visibility": "private", "symbols": ["ACME"]},
        "Q1.txt": {"known_at": "2024-02-01", "visibility": "tenant", "symbols": ["ACME"]},
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file\na.md\nb.md", "Line 3: There is no file 'b.md'"),
        ("file,date\na.md,2023", "Line 2: date: '2023' is not a date"),
        ("file,date\na.md,01/02/2024", "--date-order"),
        ("file,date,period_end\na.md,2023-12-31,2023-12-31", "may be a period"),
        ("file,date,wire\na.md,2023-12-31,2024-02-07", "in line 2, wire is later"),
        ("file,visibility\na.md,all", "Line 2: visibility: There is no visibility"),
        ("file,title\na.md,One\nA.MD,Two", "also in line 2"),
        ("file,amends\na.md,a.md", "circle"),
        ("file,amends\na.md,Calls/Q1.txt", "not in this import"),
        ("title,date\nOne,2024-01-01", "--file-column"),
    ],
)
def test_a_bad_manifest_names_its_cause(folder, content, cause):
    with pytest.raises(FileError, match=cause):
        listed(folder, content)
