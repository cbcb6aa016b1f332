import random
from datetime import UTC, datetime

import pytest

from finagent_memory.schema.errors import InvalidInput, TooLarge
from finagent_memory.store.documents.parsing import parser
from finagent_memory.store.documents.parsing.pipeline import Job, parse_here
from tests.documents import SCANNED, docx_of, html_of, pdf_of, submission_of
from tests.mock_server import mock_server  # noqa: F401

PROSE = "Demand for our products rose in every region this year."
ROWS = "(In millions)\n2023 2022\nNet income 1,200 1,100\nCapital spending (300) (250)"


def parsed(source, **job):
    return parse_here(source, Job(**job))


@pytest.mark.parametrize(
    "title",
    [
        "CONSOLIDATED STATEMENTS\n# OF CASH FLOWS",
        "Acme, Inc. Consolidated Statements of Cash Flow s (Unaudited)",
    ],
)
def test_a_statement_is_a_section_but_its_index_entry_is_not(title):
    index = "Consolidated Statements of Cash Flows 2\nNotes to Financial Statements 3"
    pages = [
        f"# Item 8. Financial Statements\n{PROSE}\n{index}",
        f"# {title}\n{ROWS}",
        f"# Note 1. Taxes\n{PROSE}",
    ]
    result = parsed(pdf_of([f"{page}\n\nAcme 2023 Form 10-K {n}" for n, page in enumerate(pages, 1)]))

    assert [(p.page, p.section.split(" > ")[-1]) for p in result.passages] == [
        (1, "Item 8. Financial Statements"),
        (2, "Consolidated Statements of Cash Flows"),
        (3, "Note 1. Taxes"),
    ]
    assert not any("Form 10-K" in p.text for p in result.passages)


def test_every_piece_of_a_long_table_has_its_header():
    rows = [[f"Product {n}", f"{n}.5"] for n in range(400)]
    result = parsed(docx_of("# Sales", "(In millions)", [["Name", "2023"], *rows], title="Review"))

    assert result.title == "Review" and len(result.passages) > 2
    assert all("(In millions)\nName | 2023" in p.text for p in result.passages)


def test_a_submission_gives_its_time_title_and_visible_text():
    table = "<table><tr><td>Loss<td>$<td>(<ix:nonFraction>12</ix:nonFraction><td>)</tr></table>"
    main = f"<html><ix:header>unseen</ix:header>{table}</html>"
    result = parsed(submission_of(("10-K", main), ("GRAPHIC", "begin 644 a.jpg"), ("EX-99.1", PROSE)))

    assert (result.title, result.accepted_at) == (
        "Acme Corp 2023 10-K",
        datetime(2024, 2, 1, 21, 30, 5, tzinfo=UTC),
    )
    assert [p.text for p in result.passages] == ["Loss | $(12)", f"Exhibit 99.1\n{PROSE}"]


def test_a_long_turn_keeps_its_speaker():
    result = parsed(f"Operator: Good morning.\n\nJane Doe: Thank you. {f'{PROSE} ' * 80}")

    assert len(result.passages) > 2 and all("Jane Doe:" in p.text for p in result.passages)


@pytest.mark.parametrize("build", [pdf_of, html_of, "\f".join, lambda pages: "# Notes\n" + "\f".join(pages)])
@pytest.mark.parametrize("seed", range(5))
def test_no_text_is_lost(build, seed):
    chance = random.Random(seed)
    forms = ["# Heading {}", "{} 1,200 (35)", "(In millions)", f"{PROSE} See {{}}.", "Item 7. Of {}", "{}:"]
    pages = [[chance.choice(forms).format(f"W{p}x{n}z") for n in range(50)] for p in range(4)]
    text = " ".join(p.text for p in parsed(build(["\n".join(page) for page in pages])).passages)

    assert {word for page in pages for line in page for word in line.split()} - {"#"} <= set(text.split())


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (pdf_of([PROSE], encrypted=True), "encrypted"),
        (pdf_of([PROSE])[:-30], "truncated"),
        (pdf_of([SCANNED]), "scanned"),
        (pdf_of([PROSE, SCANNED, SCANNED]), "Pages 2, 3 .* allow_scanned"),
        (docx_of(PROSE)[:-200], "truncated"),
        (b"\x1f\x8b\x08", "gzip"),
        (b" \n", "no text"),
        (b"<html>" + b"<div>" * 9_000, "nested"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_by_name(file, cause):
    with pytest.raises(InvalidInput, match=cause):
        parsed(file)


@pytest.mark.slow
async def test_a_child_parses_and_fetches_nothing(mock_server):  # noqa: F811
    url = mock_server.url
    html = f'<!DOCTYPE html SYSTEM "{url}/d"><html><img src="{url}/i"><p>Café {PROSE}</p></html>'

    assert (await parser.parse(html.encode())).passages[0].text == f"Café {PROSE}"
    assert mock_server.requests == []
    assert (
        await parser.parse(pdf_of([PROSE, SCANNED, ""]) + b"\0tail", allow_scanned=True)
    ).scanned_pages == [2]


@pytest.mark.slow
async def test_a_child_is_stopped_at_its_time_cap(monkeypatch):
    monkeypatch.setattr(parser, "MOST_CPU_SECONDS", 0)
    with pytest.raises(TooLarge, match="took more than"):
        await parser.parse(pdf_of([PROSE]))
