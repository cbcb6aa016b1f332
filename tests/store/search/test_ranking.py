import math

import pytest

from finagent_memory.store.search.ranking import MAX_OUTCOME_EFFECT, nearest, rank
from finagent_memory.store.search.session_boost import BOOSTED_PER_SESSION
from tests.store.search.rows import DAY, NOW, Row, corpus_of, found, hits, instant, query, vector

EAST, NORTH_EAST, NORTH = vector(100, 0), vector(70, 70), vector(0, 100)


def test_a_corpus_without_parts_or_visible_rows_gives_nothing():
    empty = corpus_of([])
    empty.parts = []

    assert rank(empty, query("oil", EAST)) == nearest(empty, EAST, 5, 0) == []
    assert found([Row("oil", visible=False)], "oil") == []


def test_a_match_in_each_of_many_parts_is_found():
    rows = [Row(f"oil {n}") for n in range(1000)]

    assert len(rank(corpus_of(rows, cuts=range(1000)), query("oil", limit=1000))) == 1000


def test_hidden_near_matches_do_not_crowd_out_visible_weak_ones():
    weak = [Row(f"a long note {n} that mentions oil once", NORTH_EAST) for n in range(5)]
    rows = [Row("oil oil", EAST, visible=False)] * 500 + weak

    assert sorted(found(rows, "oil", EAST, limit=5)) == [row.text for row in weak]


def test_meaning_finds_what_shares_no_word_in_order_of_cosine():
    rows = [Row("far", vector(-100, 0)), Row("near", NORTH_EAST), Row("middling", NORTH)]

    assert found(rows, "unrelated", EAST) == ["near", "middling", "far"]


def test_the_threshold_is_a_cosine_and_binds_keyword_and_session_matches_too():
    rows = [Row("oil rose", NORTH_EAST, session="s"), Row("oil fell", NORTH, session="s")]

    [hit] = hits(rows, "oil", EAST, similarity_threshold=0.7)

    assert (hit.position, hit.similarity) == (0, pytest.approx(math.sqrt(0.5)))
    assert found(rows, "oil", EAST, similarity_threshold=0.71) == []
    assert len(found(rows, "oil", similarity_threshold=0.99)) == 2


def test_a_long_text_is_as_close_as_its_best_window():
    rows = [Row("short", NORTH_EAST), Row("long", NORTH + NORTH + EAST), Row("other", NORTH)]

    assert found(rows, "", EAST) == ["long", "short", "other"]


def test_nearest_takes_any_window_and_keeps_to_the_mask_and_threshold():
    rows = [Row("a", EAST, visible=False), Row("b", NORTH_EAST), Row("c", NORTH), Row("d", vector(-9, -9))]

    assert nearest(corpus_of(rows, 2), EAST + NORTH, 5, 0.5) == [
        (2, pytest.approx(1)),
        (1, pytest.approx(math.sqrt(0.5))),
    ]


def test_a_phrase_beats_its_words_apart():
    rows = ["Strong free cash flow, low debt", "Strong flow, free debt, low cash"]

    first, second = hits(rows, "free cash flow")

    assert first.position == 0
    assert first.score > second.score


@pytest.mark.parametrize(
    ("label", "text"), [(("agent_name", "macro-1"), "Macro-1's"), (("symbols", "XOM"), "xom")]
)
def test_a_named_author_or_symbol_comes_first(label, text):
    rows = [Row("We like oil", known_at=NOW - DAY, labels=(label,)), Row("They like oil")]

    assert found(rows, "view on oil") == ["They like oil", "We like oil"]
    assert found(rows, f"{text} view on oil") == ["We like oil", "They like oil"]


def test_a_memory_known_or_valid_in_the_named_period_comes_first():
    june = instant("2022-06-10")
    rows = [Row("CPI hot", known_at=june), Row("CPI revised", valid_from=june), Row("CPI")]

    assert found(rows, "CPI")[0] == "CPI"
    assert found(rows, "CPI in June 2022")[2] == "CPI"


def test_ties_go_to_the_newest_and_never_to_the_order_written():
    rows = [Row("oil one"), Row("oil two"), Row("oil old", known_at=NOW - 1)]

    assert found(rows, "oil") == found(rows[::-1], "oil")
    assert found(rows, "oil")[2] == "oil old"


def test_an_answer_is_lifted_by_the_question_before_it_only_while_that_is_visible():
    def search(visible):
        asked = Row("Why sell Tesla?", EAST, session="s", visible=visible)
        return found([asked, Row("Margins", NORTH, session="s"), Row("Cars", NORTH_EAST)], "sell Tesla", EAST)

    assert search(visible=True) == ["Why sell Tesla?", "Margins", "Cars"]
    assert search(visible=False) == ["Cars", "Margins"]


def test_a_question_lifts_what_follows_it_more_than_a_statement_does():
    def gain(opening):
        rows = [Row(opening, EAST, session="s"), Row("Margins", NORTH, session="s")]
        return hits(rows, "sell Tesla", EAST)[1].parts["neighbours"]

    assert gain("Why sell Tesla?") > gain("We sell Tesla.") > 0


@pytest.mark.parametrize("chatter", ["Lunch is late", "The outlook for lunch"])
def test_one_long_session_cannot_flood_a_result(chatter):
    session = [Row(f"{chatter} {n}", NORTH, session="s") for n in range(500)]
    session[250] = Row("Copper supply outlook", EAST, session="s")
    others = [Row(f"A passing remark {n} on copper among other things", NORTH) for n in range(5)]

    result = found(session + others, "copper supply outlook", EAST)

    assert result[0] == "Copper supply outlook"
    assert {row.text for row in others} <= set(result)


def test_a_session_of_slightly_better_matches_leaves_room_for_others():
    session = [Row(f"Our copper view {n}", session="s") for n in range(500)]
    other = Row("A somewhat longer remark about copper")

    assert found([*session, other], "copper").index(other.text) == BOOSTED_PER_SESSION


def test_a_memory_that_begins_with_a_name_in_the_query_comes_first():
    rows = [Row("Nvidia outran Intel", known_at=NOW - 1), Row("Intel trailed Nvidia")]

    assert found(rows, "how is Nvidia doing")[0] == "Nvidia outran Intel"
    assert found(rows, "how is Intel doing")[0] == "Intel trailed Nvidia"


def test_a_score_halves_with_each_half_life_before_as_of():
    then = NOW - 1000 * DAY
    rows = [Row("oil", known_at=then), Row("oil", known_at=then - 14 * DAY)]

    new, old = hits(rows, "oil", as_of=then, half_life_days=7)

    assert new.score == hits(rows, "oil")[0].score
    assert old.score == pytest.approx(new.score / 4)


def test_very_old_memories_keep_distinct_scores():
    rows = [Row("oil", known_at=NOW - years * 365 * DAY) for years in (10, 20, 30)]

    first, second, third = (hit.score for hit in hits(rows, "oil", half_life_days=0.001))

    assert first > second > third > 0


def test_a_half_life_lifts_a_recent_weak_match_but_not_a_recent_stranger():
    old = [Row("oil oil", EAST, known_at=NOW - 100 * DAY)] * 300
    rows = [*old, Row("some news of oil", NORTH_EAST), Row("lunch", NORTH)]

    assert found(rows, "oil", EAST, limit=2) == ["oil oil", "oil oil"]
    assert found(rows, "oil", EAST, limit=2, half_life_days=1) == ["some news of oil", "oil oil"]


def test_a_track_record_counts_only_when_asked_for_and_within_its_bound():
    rows = [Row("oil"), Row("oil"), Row("oil", visible=False), Row("gold")]
    signals = {0: -5.0, 1: 1.0}

    plain = hits(rows, "oil", track_signal=lambda _: pytest.fail("not asked for"))
    good, bad = hits(rows, "oil", outcome_weight=1, track_signal=signals.__getitem__)

    assert (good.position, good.score) == (1, pytest.approx(plain[0].score * (1 + MAX_OUTCOME_EFFECT)))
    assert (bad.position, bad.score) == (0, pytest.approx(plain[0].score * (1 - MAX_OUTCOME_EFFECT)))


def test_the_parts_add_up_to_the_score():
    rows = [Row(text, NORTH_EAST, known_at=NOW - DAY, session="s") for text in ("yesterday", "oil")]

    best, _ = hits(
        rows, "Oil yesterday", EAST, half_life_days=3, outcome_weight=0.5, track_signal=lambda _: 1
    )

    assert " ".join(best.parts) == "keyword meaning subject period session neighbours outcome recency"
    assert sum(best.parts.values()) == pytest.approx(best.score)
