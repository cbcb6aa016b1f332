"""Reading titles, questions and headings as the language of filings."""

import pytest

from finagent_memory.store.search.question import read_question
from finagent_memory.store.search.titles import Form, read_title
from finagent_memory.store.search.topics import topics_of

BANKS_INCOME = "\n".join(
    ["Interest income 9", "Income before income taxes 5", "Net income 4", "Basic 2", "Diluted 2"] * 3
)


def bonus(question, section, text="", **options):
    topics = topics_of(section, text, **options)
    return max((each for bit, each in read_question(question).topics.items() if bit & topics), default=0)


@pytest.mark.parametrize(
    ("title", "year", "quarter", "form"),
    [
        ("Acme 2022 annualreport", 2022, 0, Form.ANNUAL),
        ("Acme202210K", 2022, 0, Form.ANNUAL),
        ("AcmeFY22_earningscall", 2022, 0, Form.CALL),
        ("ACME2022Q310Q", 2022, 3, Form.QUARTERLY),
        ("2022 Q3 Acme", 2022, 3, Form.UNKNOWN),
    ],
)
def test_a_title_may_run_its_words_together(title, year, quarter, form):
    read = read_title(title)

    assert (read.keys[0], read.year, read.quarter, read.form) == ("=acme", year, quarter, form)


@pytest.mark.parametrize(
    ("company", "question", "is_named"),
    [
        *(("Smith & Sons", f"What is {name}'s debt?", True) for name in ("S&S", "SnS", "SNS", "S and S")),
        ("Acme Resources", "What is Acme's AR?", True),
        ("Acme Resources", "What is Zenith's AR?", False),
        ("Delta Alloys", "What is Zenith's D&A?", False),
        ("ABC Health", "How did ABC Pharmacy do?", True),
        ("Delta Alloys", "How did Delta Apparel do?", False),
        ("SGA", "What is SGA's debt?", True),
    ],
)
def test_initials_name_a_company_unless_they_are_a_measure(company, question, is_named):
    keys = read_title(f"{company} 2022 10-K").keys

    assert any(key in read_question(question).mentions for key in keys) == is_named


@pytest.mark.parametrize(
    ("question", "section", "text", "expected"),
    [
        ("balance sheet", "Consolidated Statement of Condition", "", 1.5),
        ("balance sheet", "Item 8. Financial Statements and Supplemental Data > Balance Sheets", "", 1.5),
        ("balance sheet", "Condensed Balance Sheets (Parent Company)", "", 0),
        ("income statement", "Consolidated Statements of Comprehensive Income", BANKS_INCOME, 1.5),
        ("income statement", "Consolidated Statements of Comprehensive Income", "Net income 4", 0),
        ("What is its CET1?", "Note 9. Regulatory Capital", "", 0.45),
        ("Which debt securities are registered to trade?", "", "Title of Each Class | Symbol", 0.8),
        ("Which debt securities are registered to trade?", "Balance Sheets", "", 0.45),
    ],
    ids=range(8),
)
def test_a_question_prefers_the_part_that_answers_it(question, section, text, expected):
    assert bonus(question, section, text) == expected


def test_a_release_explains_as_managements_discussion_does():
    assert bonus("Why did sales fall?", "Fourth Quarter") == 0
    assert bonus("Why did sales fall?", "Fourth Quarter", is_commentary=True) == 0.5
