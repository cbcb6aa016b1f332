"""Which texts say what another said, by their words alone."""

import random

import pytest

from finagent_memory.store.storing.restatements import comparison
from finagent_memory.store.storing.restatements.claims import statement_of
from finagent_memory.store.storing.restatements.comparison import restates
from tests.bench.restatements import labelled_pairs

# A withdrawn text, a restatement of it, and a near miss.
CASES = [
    ("Acme's margin was 12%", "Acme posted a margin of twelve per cent", "Acme's margin was not 12% but 21%"),
    ("Acme's margin was 12%", "Acme's margin rose to 12.0% from 10%", "Acme's margin rose from 12% to 15%"),
    ("Acme's margin was 12%", "**ACME** margin = 12%", "Acme's margin fell 12%"),
    ("Acme's margin was 12%", "Acme did well. Its margin hit 12%.", "Acme's margin was 12%. That was wrong."),
    ("Acme's sales were $1.2bn", "Acme had revenue of 1,200 million dollars", "Acme's sales were €1.2bn"),
    ("Acme's Q3 sales were $5m", "Acme's third-quarter revenue was $5m", "Acme's Q2 sales were $5m"),
    ("Acme's sales were $5m", "Acme had sales of $5m", "Acme expects sales of $5m"),
    ("Acme's gross margin is 9%", "Acme has a 9% gross margin", "Acme has a 9% operating margin"),
    ("Acme's EPS was -$0.12", "Acme lost 12 cents a share", "Acme's EPS was $0.12"),
    (
        "Acme guides to 10-12% growth",
        "Acme expects growth between 10% and 12%",
        "Acme guides to 12-14% growth",
    ),
    (
        "The Fed cut rates by 50bp",
        "The Federal Reserve lowered rates by half a point",
        "The Fed hiked rates 50bp",
    ),
    ("Microsoft's debt is $40bn", "MSFT owes $40 billion", "Micron's debt is $40bn"),
    ("General Motors cut its payout", "GM reduced its dividend", "General Electric cut its payout"),
    ("Acme bought Borealis", "Borealis was acquired by Acme", "Borealis bought Acme"),
    ("Acme defaults on bonds", "Acme has defaulted on its debt", "Acme didn't default on its bonds"),
    ("Acme cut its dividend", "Acme lowered the payout", "Acme pays a dividend"),
    (
        "Stocks climb after a big decline",
        "Shares rose after a big fall",
        "Stocks climb as the Fed cuts rates",
    ),
    ("Gold is above $2,400", "Gold is over 2400 dollars", "Gold is under $2,400"),
    ("Gold fell below $2,400", "Gold dropped under $2,400", "Gold rose over $2,400"),
    ("Acme's margin was 12%", "Not surprisingly, Acme's margin was 12%", "Acme's margin was below 12%"),
    ("Acme's margin was 12%", "Acme's margin was 12%, which lags its peers", "Was Acme's margin 12%?"),
    ("Acme lost $5m", "Acme booked a loss of $5m", "Acme made $5m"),
    ("Inflation rose in May", "Inflation picked up in May", "Inflation fell in May"),
    ("Inflation was 3%", "As expected, inflation was 3%", "Core inflation was 3%"),
    ("Acme's sales were $5m", "Acme had sales of $5m, so we hold it", "Acme's cloud sales were $5m"),
    ("Acme's churn was 7% last year", "Last year Acme had 7% churn", "Acme's churn was 7% last month"),
    ("Acme sold its mill to Borealis", "Borealis bought Acme's mill", "Acme bought its mill from Borealis"),
    (
        "Lee is the owner of Vertex Steel",
        "Vertex Steel's owner is Lee",
        "Lee is the owner of Vertex Gold",
    ),
    ("The SEC is probing Acme", "Acme is under investigation by the SEC", "The SEC closed its probe of Acme"),
    ("Acme hedged 70% of its fuel", "70% of Acme's fuel is hedged", "Acme hedged 70% of its payroll"),
]


@pytest.mark.parametrize(("withdrawn", "restatement", "near_miss"), CASES)
def test_a_restatement_is_told_from_a_near_miss(withdrawn, restatement, near_miss):
    assert restates(statement_of(withdrawn), statement_of(restatement))
    assert not restates(statement_of(withdrawn), statement_of(near_miss))


@pytest.mark.parametrize("text", ["What is an ETF?", "The S&P 500", "How to jump in"])
def test_a_question_a_subject_or_one_word_claims_nothing(text):
    assert statement_of(text).claims == []
    assert len(statement_of(text + " \nStocks fell.").claims) == 1


def test_symbols_stand_for_a_name():
    withdrawn = statement_of("Exxon's margin was 12%", ["XOM"])

    assert restates(withdrawn, statement_of("XOM had a 12% margin"))
    assert restates(withdrawn, statement_of("The margin was 12 percent", ["XOM"]))
    assert not restates(withdrawn, statement_of("The margin was 12 percent"))


def test_close_vectors_make_up_for_words_that_are_left_out():
    withdrawn, new = (
        statement_of("Acme's cloud hosting unit had a backlog of $3bn"),
        statement_of("Acme's backlog: $3bn"),
    )

    assert restates(withdrawn, new, cosine=0.9)
    assert not restates(withdrawn, new, cosine=0.5)


def test_a_long_text_is_compared_by_the_clauses_that_are_most_alike(monkeypatch):
    compared, gap_between = [], comparison.gap_between
    monkeypatch.setattr(comparison, "gap_between", lambda *pair: compared.append(pair) or gap_between(*pair))
    others = "".join(f"Acme's debt rose 12% at site s{number}x. " for number in range(500))

    assert restates(statement_of("Acme's margin rose 12%"), statement_of(others + "Acme's margin grew 12%."))
    assert 0 < len(compared) <= comparison.MOST_CLAIMS


def test_the_pairs_for_tuning_meet_the_goal_with_no_model():
    flags = {True: [], False: []}
    for pair in labelled_pairs()["tuning"]:
        flags[pair.is_restatement].append(restates(statement_of(pair.withdrawn), statement_of(pair.new)))

    assert sum(flags[True]) >= 0.85 * len(flags[True])
    assert sum(flags[False]) <= 0.05 * len(flags[False])


def test_any_jumble_of_words_is_read_and_restates_itself():
    words = " ".join(text for case in CASES for text in case).split()
    words += [
        "but",
        ";",
        ",",
        "\n",
        "(",
        "$(",
        "-",
        "٣",
        "mıllıon",
        "½",
        "利润",
        "hundred",
        "point",
        "9" * 400,
    ]
    chance = random.Random(0)
    for _ in range(1_000):
        text = " ".join(chance.choices(words, k=chance.randint(1, 12)))
        statement = statement_of(text, [""] * chance.randint(0, 1))
        figures = [figure.role for claim in statement.claims for figure in claim.figures]
        assert restates(statement, statement) or not statement.claims or "reference" in figures, text
