import pytest

from finagent_memory.store.projection.figures import wording_and_figures


def conflict(first, second):
    a, b = wording_and_figures(first), wording_and_figures(second)
    return bool(a and b and a[0] == b[0] and a[1] != b[1])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("AAPL price target is 150", "aapl  price target is 120."),
        ("AAPL price target is $150", "AAPL price target is 120"),
        ("AAPL target 150", "AAPL target 120"),
        ("Q1 2023 revenue grew 5%", "Q1 2023 revenue grew −5 %"),
        ("Net debt is $1.5bn", "Net debt is $15bn"),
        ("Net debt is $1.5bn", "Net debt is $1.5m"),
        ("Net income was (370)", "Net income was 370"),
        ("Gold price target is $1950", "Gold price target is $2050"),
        ("Gold price target is 1950", "Gold price target is 2050"),
        ("On 3 March CPI rose 0.4%", "On 3 March CPI rose .5%"),
        ("Guidance range is 10-12%", "Guidance range is 8-9%"),
        ("TSLA EPS=1.20 reported", "TSLA EPS=1.02 reported"),
    ],
)
def test_the_same_wording_with_another_figure_conflicts(first, second):
    assert conflict(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Q1 revenue was 5bn", "Q2 revenue was 6bn"),
        ("Total revenue in 2022 was 5bn", "Total revenue in 2023 was 6bn"),
        ("2022 total revenue was 5bn", "2023 total revenue was 6bn"),
        ("AAPL closed at 150 on 2024-03-01", "AAPL closed at 151 on 2024-03-04"),
        ("AAPL closed at 150 on March 1", "AAPL closed at 151 on March 4"),
        ("AAPL closed at 150 on 3/1", "AAPL closed at 151 on 3/4"),
        ("AAPL traded at 150 at 09:30", "AAPL traded at 151 at 10:30"),
        ("AAPL traded at 150 at 9 am", "AAPL traded at 151 at 10 am"),
        ("7203.T price target 150", "6758.T price target 120"),
        ("Order 17 filled at 150", "Order 18 filled at 151"),
        ("Ticket #17 filled at 150", "Ticket #18 filled at 151"),
        ("The 2 year yield is 4.5%", "The 10 year yield is 4.1%"),
        ("AAPL price target 200", "MSFT price target 400"),
    ],
)
def test_texts_about_different_things_do_not_conflict(first, second):
    assert wording_and_figures(first)
    assert not conflict(first, second)


def test_spellings_of_one_figure_are_equal():
    assert wording_and_figures("Price target: 1,200") == wording_and_figures("price target +1200.0")
    assert wording_and_figures("Price target: 1,200") == ("price target #", ("1200",))


@pytest.mark.parametrize("text", ["No figure here", "Revenue grew in Q1 2023", "The note is 5.5", "5 6 7"])
def test_a_text_without_a_figure_or_a_subject_has_no_wording(text):
    assert wording_and_figures(text) is None
