from tests.store.search.rows import Row, found, vector

HEADLINES = ["Oil rose on supply cuts", "Fed holds rates", "Trim NVDA before earnings", "Zanzibar port shuts"]


def relevant(rows, text, probe=b""):
    return found(rows, text, probe, relevant_only=True)


def test_one_shared_word_of_several_is_not_enough():
    assert found(HEADLINES, "cold cuts sandwich recipe") == ["Oil rose on supply cuts"]
    assert relevant(HEADLINES, "cold cuts sandwich recipe") == []
    assert relevant(HEADLINES, "oil supply outlook") == ["Oil rose on supply cuts"]


def test_a_ticker_or_a_rare_name_counts_in_any_query():
    filler = "remind me whatever anybody happened to scribble concerning"

    assert relevant(HEADLINES, f"{filler} NVDA") == ["Trim NVDA before earnings"]
    assert relevant(HEADLINES, f"{filler} Zanzibar") == ["Zanzibar port shuts"]
    assert relevant(HEADLINES[2:3] * 300, f"{filler} NVDA")


def test_a_word_in_lower_case_is_a_ticker_if_the_memories_write_it_in_capitals():
    filler = "remind me whatever anybody happened to scribble concerning"
    rows = [*HEADLINES, "COST opens more stores", "The cost of freight", "Labour cost is up"]

    for ticker in ("nvda", "Nvda?", "$nvda's"):
        assert relevant(rows, f"{filler} {ticker}") == ["Trim NVDA before earnings"]
    assert relevant(rows, f"{filler} cost") == relevant(rows, f"{filler} oil") == []


def test_a_faint_likeness_counts_among_few_memories_and_is_chance_among_many():
    faint, unrelated = Row("Faint", vector(30, 100)), Row("Unrelated", vector(0, 100))

    assert relevant([faint, unrelated], "other words", vector(100, 0)) == ["Faint"]
    assert relevant([faint, *[unrelated] * 500], "other words", vector(100, 0)) == []


def test_a_reply_is_kept_with_its_question():
    apart = vector(0, 100)
    rows = [Row("Sell copper?", apart, session="s"), Row("Yes", apart, session="s"), Row("No", apart)]

    assert sorted(relevant(rows, "sell copper", vector(100, 0))) == ["Sell copper?", "Yes"]
