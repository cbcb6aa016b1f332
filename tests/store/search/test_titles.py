import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finagent_memory.store.search.question import read_question
from finagent_memory.store.search.titles import Form, read_title
from finagent_memory.store.search.topics import topics_of


@pytest.mark.parametrize(
    ("title", "name", "year", "quarter", "form"),
    [
        ("3M 2018 10K", "3m", 2018, 0, Form.ANNUAL),
        ("Acme, Inc. Form 10-K/A FY22", "acme", 2022, 0, Form.ANNUAL),
        ("Annual Report 2021 of the Acme Tool Company", "acmetool", 2021, 0, Form.ANNUAL),
        ("ACME_2023Q2_10Q", "acme", 2023, 2, Form.QUARTERLY),
        ("Coca-Cola Q2\u201923 earnings release", "cocacola", 2023, 2, Form.RELEASE),
        ("Acme 4Q22 Earnings", "acme", 2022, 4, Form.RELEASE),
        ("Nestlé third quarter fiscal 2024 earnings call", "nestle", 2024, 3, Form.CALL),
        ("AT&T 8-K dated-2023-05-05", "att", 2023, 0, Form.CURRENT),
        ("Copper supply", "coppersupply", 0, 0, Form.UNKNOWN),
    ],
)
def test_a_title_gives_its_name_period_and_form(title, name, year, quarter, form):
    read = read_title(title)

    assert (read.keys[0], read.year, read.quarter, read.form) == (f"={name}", year, quarter, form)


@pytest.mark.parametrize(
    ("title", "question", "names"),
    [
        ("Johnson & Johnson", "What is J&J's margin?", True),
        ("Johnson & Johnson", "JnJ margin", True),
        ("J&J", "Margin of Johnson and Johnson", True),
        ("Coca-Cola", "coca cola margin", True),
        ("Foot Locker", "Footlocker's margin", True),
        ("BESTBUY", "Is Best Buy growing?", True),
        ("American Express", "AMEX margin", True),
        ("Advanced Micro Devices", "AMD margin", True),
        ("Amazon.com, Inc.", "Amazon margin", True),
        ("JPMorgan Chase", "JPM margin", True),
        ("Ulta Beauty", "Ulta FY23 margin", True),
        ("Delta Apparel", "Delta Air Lines margin", False),
        ("Best Buy", "Best hedge for oil?", False),
    ],
)
def test_a_question_may_write_a_name_in_another_way(title, question, names):
    keys = read_title(f"{title} 2022 10-K").keys

    assert any(key in read_question(question).mentions for key in keys) == names


@pytest.mark.parametrize(
    ("question", "heading"),
    [
        ("from the P&L", "Item 8 > Consolidated Statements of Earnings"),
        ("statement of financial position", "Condensed Consolidated Balance Sheets > Assets"),
        ("What was capex?", "Consolidated Statement of Cash Flows"),
        ("What was the quick ratio?", "Statements of Consolidated Financial Position"),
        ("Any lawsuits?", "Item 3. Legal Proceedings"),
        ("What drove it?", "Item 7. Management\u2019s Discussion and Analysis > Overview"),
    ],
)
def test_a_question_asks_for_the_part_that_answers_it(question, heading):
    wanted = sum(read_question(question).topics)

    assert topics_of(heading, "") & wanted
    assert not topics_of("Item 4. Mine Safety Disclosures", "") & wanted


ODD = [
    "f\u0131rst quarter",
    "apr\u0131l",
    "31 feb",
    "2023",
    "-19-39",
    "FY",
    "Q4",
    "'",
    "\u0663",
    "&",
    "_",
    " ",
]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(ODD) | st.text(max_size=3), max_size=8).map(" ".join))
def test_any_title_can_be_read(title):
    """It is read as a space is loaded, so a failure would make the whole space unreadable."""
    assert read_title(title).year in (0, *range(1900, 2100))
    assert read_question(title).naming.quarters[:1] in ([], [1], [2], [3], [4])


def bonus(question, heading, text=""):
    topics = topics_of(heading, text)
    return max((bonus for bit, bonus in read_question(question).topics.items() if topics & bit), default=0)


def test_an_extract_of_a_statement_is_not_the_statement():
    assert bonus("balance sheet", "Balance Sheets") > 0
    assert bonus("balance sheet", "Note 20. Parent Company > Balance Sheets") == 0


def test_a_statement_without_its_heading_is_known_less_surely_by_its_rows():
    rows = "Cash 1\nTotal current assets 5\nTotal assets 9\nAccounts payable 2\n" + "Other 1\n" * 8

    assert 0 < bonus("balance sheet", "Acme", rows) < bonus("balance sheet", "Balance Sheets", rows)
