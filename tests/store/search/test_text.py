import pytest

from finagent_memory.store.format.events import Content
from finagent_memory.store.search.text import term_code, term_codes, terms, words
from tests.store.search.rows import found

CROWD = ["Oil slid on a weak outlook", "It is all quiet in bonds", "Gold went up", "The cat is out"]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("ALL", "Sell ALL before the storm season"),
        ("IT earnings", "Gartner (IT) beat estimates"),
        ("what about ON", "ON guided lower"),
        ("A", "Agilent trades as A"),
        ("UPS", "UPS cut its guidance"),
        ("CAT", "CAT raised its dividend"),
        ("brk.b", "BRK.B holds cash"),
        ("^VIX", "Hedge when ^VIX passes 30"),
        ("vix", "Hedge when ^VIX passes 30"),
        ("EUR/USD", "EUR/USD broke parity"),
        ("S&P", "The S&P closed flat"),
        ("P/E (ttm", "P/E (ttm) is 31"),
        ("US", "U.S. payrolls surprised"),
        ('"', 'He called it "transitory"'),
        ("AND", "Stocks and shares"),
        ("🚀", "NVDA🚀"),
        ("金利", "日本銀行は金利を引き上げた"),
        ("茅台", "贵州茅台股价上涨"),
        ("삼성전자", "삼성전자가 상승했다"),
        ("ดอกเบี้ย", "ธนาคารขึ้นดอกเบี้ยวันนี้"),
        ("СТАВКА", "Ключевая ставка выросла"),
        ("बाज़ार", "शेयर बाज़ार गिरा"),
        ("societe generale", "Société Générale fell"),
        ("ＮＶＤＡ", "Trim NVDA"),
        ("buying", "We bought the dip"),
        ("1200", "Target is 1,200.00"),
        ("1.2 billion", "A $1.2bn buyback"),
        ("million", "A $40M charge"),
        ("third quarter", "Q3 was weak"),
        ("3Q", "Q3 was weak"),
        ("2018", "FY18 capex"),
    ],
)
def test_a_keyword_finds_its_memory_first(query, text):
    assert found([*CROWD, text], query)[0] == text


def test_a_pair_of_symbols_prefers_its_own_direction():
    assert found(["Long USD/EUR", "Long EUR/USD", "Long EUR and USD"], "eur/usd")[0] == "Long EUR/USD"


def test_stop_words_do_not_match_when_the_query_has_a_subject():
    assert found(CROWD, "what is the gold price?") == ["Gold went up"]


def test_a_decimal_is_not_its_digits():
    assert found(["Up 1.5 today", "Up 15 today", "Up 5 today"], "1.5") == ["Up 1.5 today"]


def test_trending_words_are_unstemmed_and_carry_a_subject():
    assert words("The Fed's rates are RISING, 5% in 2023!") == ["fed", "rates", "rising"]


def test_every_searched_field_is_in_the_searchable_text():
    assert (
        Content("Trim", "Too rich", ["valuation"], ["NVDA"]).searchable == "Trim\nToo rich\nvaluation\nNVDA"
    )
    assert Content("Trim").searchable == "Trim"


def test_the_index_holds_the_codes_of_the_terms():
    text = "BRK.B and IT rose 1,200% \ud800 日本 " + "x" * 99
    assert b"".join(term_codes(text)) == b"".join(term_code(t).to_bytes(4, "little") for t in terms(text))
