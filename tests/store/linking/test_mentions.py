import random

import pytest

from finagent_memory.store.linking.mentions import find_mentions, first_uses, query_mentions, ticker_word
from finagent_memory.store.linking.names import name_forms, name_key
from tests.store.linking.master import Master


def mention_keys(text):
    return tuple(first_uses(text))


def test_equal_phrases_in_like_contexts_share_a_key():
    assert mention_keys("We hear that Zentrix rose.") == mention_keys("They say Zentrix fell again")
    assert mention_keys("We hear that Zentrix rose.") != mention_keys("We hear of the Zentrix river.")


@pytest.mark.parametrize("unit", ["A", "AB ", "A.", "A-", "Ab & ", "$A", "1", "NYSE:", "A\u0301", "Ab\n"])
def test_keys_stay_few_and_short_in_a_huge_run_of_capitals(unit):
    keys = mention_keys(unit * (100_000 // len(unit)) + " and then Zentrix fell")

    assert 1 <= len(keys) <= 6
    assert max(map(len, keys)) < 200


def test_a_ticker_has_one_spelling_that_no_name_has():
    assert len({ticker_word(symbol) for symbol in ("BRK.B", "BRK-B", "BRK/B", "brk.b", "BRK B")}) == 1
    assert ticker_word("gap") not in {form.word for form in name_forms("$GAP")}


@pytest.mark.parametrize(
    "spellings",
    [
        ("Apple Inc.", "APPLE INC", "apple", " Apple, Incorporated "),
        ("Amazon.com, Inc.", "AMAZON COM INC", "amazon"),
        ("Coca-Cola Company (The)", "The Coca Cola Co", "COCA COLA CO"),
        ("BANK OF AMERICA CORP /DE/", "Bank of America"),
        ("COSTCO WHOLESALE CORP /NEW", "Costco Wholesale"),
        ("Alphabet Inc. (Class A)", "Alphabet Inc. Class C Capital Stock", "alphabet"),
        ("Lilly (Eli)", "ELI LILLY & Co", "Eli Lilly and Company"),
        ("McDonald’s", "MCDONALDS CORP"),
        ("US BANCORP DE", "US BANCORP \\DE\\", "U.S. Bancorp"),
        ("Nestlé S.A.", "nestle"),
    ],
)
def test_the_spellings_of_a_name_share_a_key(spellings):
    assert len(set(map(name_key, spellings))) == 1


def test_different_names_have_different_keys():
    names = ["Apple", "Apple Hospitality", "Morgan Stanley", "JP Morgan", "トヨタ", "任天堂", "Inc"]

    assert len(set(map(name_key, names))) == len(names)


def test_any_text_and_any_name_give_links_inside_the_text():
    pieces = [*"$&.,-/()'’:\n \u0301ßİ½苹", " ", " ", " ", "Zentrix", "Zentrix ", "ZX", "Inc", "of ", "And "]
    pieces += ["'s", "NYSE", "3M", "A", "the ", "Co", " (ZX)", "\ud800"]
    generator = random.Random(7)
    linked = 0
    for _ in range(1500):
        text, name = ("".join(generator.choices(pieces, k=generator.randrange(12))) for _ in range(2))
        master = Master({"ZX": "Zentrix Inc", "Y": name})

        assert mention_keys(text) == tuple(dict.fromkeys(mention.key for mention in find_mentions(text)))
        for link in master.links(text) + master.links(text, query_mentions):
            linked += 1
            assert link.split("=")[1]
    assert linked > 100
