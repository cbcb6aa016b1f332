"""What a memory gains from its session."""

import pytest

from finagent_memory.store.search.session_boost import BOOSTED_PER_SESSION
from finagent_memory.store.search.session_gains import SELF_CONTAINED_TERMS
from tests.store.search.rows import Row, found, hits, vector

EAST, NORTH = vector(100, 0), vector(0, 100)
TABLE = "Segment | 2023 | 2022\nCloud | 410 | 380"


def session(*texts, name="s", **fields):
    return [Row(text, NORTH, session=name, **fields) for text in texts]


def part(name, rows, text):
    """One part of each row's score."""
    parts = {hit.position: hit.parts for hit in hits(rows, text, EAST, limit=len(rows))}
    return [parts[position].get(name, 0) for position in range(len(rows))]


def test_a_neighbour_lends_only_the_terms_that_a_memory_lacks():
    rows = session("Copper fell", "We hedged") + session("Funds hedged", "We hedged", name="t")

    _, completed, _, repeated = part("neighbours", rows, "copper hedged")

    assert completed > 0 == repeated


def test_terms_are_lent_less_from_further_off_and_never_across_sessions():
    rows = session("Copper fell", *(f"Remark {n}" for n in range(5))) + session("Copper rose", name="t")

    gains = part("neighbours", rows, "copper")[1:6]

    assert gains == sorted(set(gains), reverse=True)
    assert gains[-1] == 0


def test_a_long_text_borrows_no_terms():
    def gain(words):
        return part("neighbours", session("Copper fell", "hedged " * words), "copper hedged")[1]

    assert gain(5) > gain(SELF_CONTAINED_TERMS // 2) > gain(SELF_CONTAINED_TERMS) == 0


def test_a_session_that_has_all_of_the_query_beats_one_that_repeats_a_part():
    between = [f"Remark {n}" for n in range(5)]
    rows = session("Copper", *between, "Hedged") + session("Copper", *between, "Copper", name="t")

    gains = part("session", [*rows, Row("Hedged", NORTH), Row("Hedged", NORTH)], "copper hedged")

    assert gains[0] > gains[7]


def test_a_question_about_figures_lifts_a_table_and_its_caption():
    rows = session("Sales by segment, in millions:", TABLE, "The board met and discussed hiring. " * 20)

    caption, table, prose = part("table", rows, "change in cloud")

    assert min(caption, table) > 0 == prose
    assert part("table", rows, "who runs cloud") == [0, 0, 0]


def test_a_question_about_time_prefers_a_memory_that_says_when():
    rows = session("Sold copper last week") + session("Sold copper", name="t")

    assert found(rows, "When was copper sold?", EAST)[0] == "Sold copper last week"
    assert found(rows, "Why was copper sold?", EAST)[0] == "Sold copper"


def test_a_named_speaker_is_preferred_most_when_it_speaks_of_itself():
    rows = session("Ann: I sold oil", "Ann: they sold oil", "Bob: I sold oil", "Ann has sold oil")

    own, others, *rest = part("speaker", rows, "What has Ann sold?")

    assert own > others > 0
    assert rest == [0, 0]


def test_an_author_is_a_speaker_only_where_others_speak_too():
    macro = session("Sold oil", labels=(("agent_name", "macro"),))

    assert part("speaker", macro + session("Sold gold"), "macro sold")[0] > 0
    assert part("speaker", macro, "macro sold") == [0]


def test_what_sessions_gain_does_not_bury_a_better_memory_without_one():
    rows = [*session("Copper came up at last", "Then some were hedged"), Row("Copper was then hedged", NORTH)]

    assert found(rows, "when was copper hedged", EAST)[0] == "Copper was then hedged"


@pytest.mark.parametrize(
    "texts", [("Copper note", "Supply note"), ("Copper | 1 | 2 | 3", "Supply, in millions")]
)
def test_a_session_whose_memories_complete_each_other_leaves_room_for_others(texts):
    rows = session(*(f"{text} {n}" for n in range(10, 260) for text in texts))
    others = [Row("Copper and more supply", NORTH)] * 5 + [Row("Lunch", NORTH)] * 500

    result = found(rows + others, "total copper supply", EAST, limit=BOOSTED_PER_SESSION + 5)

    assert result.count("Copper and more supply") == 5
