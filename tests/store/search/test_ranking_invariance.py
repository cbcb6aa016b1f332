"""A ranking is a function of the visible rows alone, to the bit."""

import random
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from finagent_memory.store.search.ranking import nearest, rank
from tests.store.search.rows import DAY, NOW, Row, corpus_of, query, vector

# Few words, times and vectors, so that every cut meets ties.
WORDS = ["oil", "gold", "rates", "rose", "fell", "IT", "the", "EUR/USD", "alpha", "yesterday", "2024", "?"]
WORDS += ["|", "| | |", "Gold:", "we", "when", "million"]
LABELS = [(), (), (("agent_name", "alpha"),), (("symbols", "IT"),)]
SIZES = st.sampled_from([1, 2, 7, 40, 130, 400])


def some_vector(chance):
    return vector(*chance.choices([-90, 0, 35, 127], k=3))


def some_rows(chance, count, **fixed):
    sessions = chance.choice([[None], ["a"], [None, "a", "b"], [None, *map(str, range(50))]])
    return [
        Row(
            " ".join(chance.choices(WORDS, k=chance.choice([1, 1, 2, 3, 12]))),
            b"".join(some_vector(chance) for _ in range(chance.choice([1, 1, 1, 3]))),
            known_at=NOW - chance.choice([0, 1, 2, 400]) * DAY,
            session=chance.choice(sessions),
            labels=chance.choice(LABELS),
            order=order,
            **fixed,
        )
        for order in range(count)
    ]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 1 << 32),
    shown=SIZES,
    hidden=SIZES,
    cuts=st.lists(st.integers(0, 500), max_size=6),
    words=st.lists(st.sampled_from(WORDS), min_size=1, max_size=5),
    dimensions=st.sampled_from([3, 0]),
    limit=st.sampled_from([10, 1, 150]),
    half_life_days=st.sampled_from([None, 0.5, 30]),
    threshold=st.sampled_from([None, 0.5]),
    outcome_weight=st.sampled_from([0, 0.7]),
)
def test_hidden_rows_the_split_and_the_order_of_adding_change_nothing(
    seed, shown, hidden, cuts, words, dimensions, limit, half_life_days, threshold, outcome_weight
):
    chance = random.Random(seed)
    visible = some_rows(chance, shown)
    visible[0] = replace(visible[0], text=" ".join(words), vector=(probe := vector(127, 35, 0)))
    mixed = visible + some_rows(chance, hidden, visible=False)
    chance.shuffle(mixed)

    def read(rows, **layout):
        corpus = corpus_of(rows, dimensions, **layout)
        asked = query(
            " ".join(words),
            probe,
            limit,
            half_life_days=half_life_days,
            similarity_threshold=threshold,
            outcome_weight=outcome_weight,
            track_signal=lambda position: rows[position].order % 3 - 1,
        )
        ranked = [(rows[hit.position], hit.score, hit.similarity, hit.parts) for hit in rank(corpus, asked)]
        return ranked, [(rows[position], cosine) for position, cosine in nearest(corpus, probe, limit, 0.2)]

    alone = read(visible)

    assert alone[0]
    assert read(mixed, cuts=cuts, unread=some_rows(chance, chance.choice([0, 3, 140]))) == alone
