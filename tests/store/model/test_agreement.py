"""The service against the naive model, on random histories that mix every kind of step."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.store.model.comparison import compare
from tests.store.model.histories import Step
from tests.store.model.seeding import seeded
from tests.store.model.situations import SITUATIONS, history_reaching


@pytest.mark.parametrize("situation", SITUATIONS)
@seeded(1)
@given(seed=st.integers(0, 2**32))
async def test_the_service_agrees_with_the_naive_model(server, situation, seed):
    await compare(server, history_reaching(situation, seed), Random(seed))


def store(number, text, day=None, **fields):
    fields = {"text": text, "visibility": "private", "valid_from": 0, **fields}
    return Step(number, "store", "ann", day=day, fields=fields)


# Sequences that a short random run is unlikely to take.
FIXED_HISTORIES = {
    "a_later_restatement_in_markup_is_withdrawn": [
        store(0, "**Gold is bid**", day=5),
        store(1, "Gold is bid", day=1),
        Step(2, "retract", "ann", "1", day=2),
    ],
    "rivals_in_different_markup_conflict": [
        store(0, "- Copper demand grew 5 percent", kind="lesson", visibility="tenant"),
        store(1, "Copper demand grew 7 percent", kind="lesson", visibility="tenant"),
        Step(2, "verify", "reviewer", "0"),
    ],
    "a_cascade_passes_through_a_forgotten_memory": [
        store(0, "The client holds account X0Z"),
        store(1, "The client is a fund", cites=("0",)),
        store(2, "The fund trades through X0Z", cites=("1",)),
        Step(3, "forget", "admin", "1"),
        Step(4, "forget", "admin", "0", fields={"cascade": True}),
    ],
    "earlier_versions_include_a_correction_that_kept_an_old_text": [
        store(0, "The client holds account X0Z"),
        Step(1, "verify", "reviewer", "0"),
        Step(2, "correct", "ann", "0", fields={"source": "call"}),
        Step(3, "correct", "reviewer", "0", fields={"text": "The client holds account X3Z"}),
        Step(4, "forget", "admin", "3.1"),
    ],
    "a_shared_and_corrected_decision_counts_once_for_a_peer": [
        store(0, "Gold is bid", visibility="pool"),
        store(1, "Buy gold", kind="decision", cites=("0",)),
        Step(2, "share", "ann", "1", fields={"visibility": "pool"}),
        Step(3, "settle", "ann", "2", fields={"value": 1}),
        Step(4, "correct", "ann", "1", fields={"text": "Buy more gold"}),
        Step(5, "settle", "ann", "4.2", fields={"value": 1}),
    ],
}


@pytest.mark.parametrize("history", FIXED_HISTORIES)
async def test_the_service_agrees_with_the_naive_model_on_a_fixed_history(server, history):
    await compare(server, FIXED_HISTORIES[history], Random(0))
