"""The mask must hide every name, and leave the market's ordinary words alone."""

from zoneinfo import ZoneInfo

import pytest

from finagent_memory.store.blinding import payloads
from finagent_memory.store.blinding.aliases import Aliases
from finagent_memory.store.blinding.days import Calendar
from finagent_memory.store.blinding.lexicon import Lexicon
from finagent_memory.store.blinding.texts import TextMask
from finagent_memory.store.format.events import Listing
from finagent_memory.store.projection.instrument_history import InstrumentHistory, Version
from finagent_memory.store.times import parse

UTC = ZoneInfo("UTC")
NOW = parse("2008-09-15", "clock", UTC)
COMPANIES = {
    "BBY": "Best Buy Co", "DD": "DuPont", "ETFC": "E*TRADE Financial", "F": "Ford Motor Co",
    "LOW": "Lowe's", "MA": "Mastercard Inc", "MMM": "3M", "NWSA": "News Corp", "SPGI": "S&P Global",
    "GS": "Goldman Sachs", "TGT": "Target Corp",
}  # fmt: skip


@pytest.fixture(scope="module")
async def texts():
    lexicon = await Lexicon.of(
        InstrumentHistory(symbol, [Version(0, 1, 0, Listing(symbol=symbol, names=(name,)))])
        for symbol, name in COMPANIES.items()
    )
    return TextMask(lexicon, {}, await Aliases.of("key", COMPANIES), Calendar(NOW, UTC))


def masked_json(texts, value):
    return payloads.masked(value, lambda text, is_label: texts.mask(text, NOW, is_label=is_label))


@pytest.mark.parametrize(
    "text",
    ["Best case: News is good", "Risk is LOW", "The 50-day MA turned", "Russell 2000 fell", "Buy 2000 shares",
     "Stop at 1950, limit 2050"],
)  # fmt: skip
def test_market_words_are_neither_masked_nor_changed_in_a_write(texts, text):
    assert texts.mask(text, NOW) == texts.to_store(text, NOW) == text


@pytest.mark.parametrize(
    "text", ["In 2008 shares fell", "Stop at 2008 lows", "price 2008-09-12", "Buy 2008 bonds"]
)
def test_a_year_beside_such_words_is_still_masked(texts, text):
    assert "2008" not in texts.mask(text, NOW)


def test_a_symbol_of_one_letter_is_masked_in_a_text_about_its_company(texts):
    text = "We like F, not F-16s or the F.T."

    assert texts.mask(text, NOW, {"F"}) == f"We like {texts.aliases['F']}, not F-16s or the F.T."
    assert texts.mask(text, NOW) == text


def test_aliases_are_stored_as_symbols_even_if_a_day_cannot_be_converted(texts):
    assert texts.to_store(f"Buy {texts.aliases['GS']} on day 05", NOW) == "Buy GS on day 05"


@pytest.mark.parametrize("query", ["S&P 500 news", "trading a price target", "EPS growth"])
def test_a_query_keeps_its_ordinary_words(texts, query):
    assert texts.to_query(query, NOW) == query


@pytest.mark.parametrize(
    "name", ["LOW", "DD", "F", "f", "gs", "Target", "Lowe's", "goldman", "3M", "E*TRADE"]
)
def test_a_query_loses_its_names_and_symbols(texts, name):
    assert texts.to_query(f"weak {name} margins", NOW) == "weak margins"


def test_a_payloads_key_tells_a_grade_from_a_symbol(texts):
    grades = {"risk": "LOW", "horizon": "3M"}

    assert masked_json(texts, grades | {"buy": "LOW"}) == grades | {"buy": texts.aliases["LOW"]}
    assert masked_json(texts, {"signal": "GS", "$gs": 1}) == {
        "signal": texts.aliases["GS"],
        texts.aliases["GS"]: 1,
    }


def test_keys_that_are_masked_alike_keep_their_values(texts):
    assert masked_json(texts, {"03/04/2008": 1, "03/05/2008": 2}) == {"[date]": 1, "[date] #2": 2}
