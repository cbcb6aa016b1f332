"""Where markup ends and meaning begins."""

import pytest

from finagent_memory.store.format.events import TombstoneLeft
from finagent_memory.store.trust import corrections, withdrawal
from tests.refusals import refusal


async def change(actor, verb, memory, **fields):
    return await actor.call(f"{verb}_memory", memory_id=memory["memory_id"], reason="wrong", **fields)


@pytest.mark.parametrize(
    ("wrong", "right"), [("+ 5% on the day", "- 5% on the day"), ("5% on the day", "\u2212 5% on the day")]
)
async def test_a_sign_before_a_space_still_counts(desk, wrong, right):
    await change(desk.alpha, "retract", await desk.alpha.store(wrong))

    assert (await desk.alpha.store(right))["text"] == right
    assert (await refusal(desk.alpha.store(wrong))).code == "tombstoned"


async def test_an_arrow_or_a_tight_dash_is_a_list_mark(desk):
    await change(desk.alpha, "retract", await desk.alpha.store("Acme defaults"))

    for text in ("-Acme defaults", "-- Acme defaults", "-> Acme defaults"):
        assert (await refusal(desk.alpha.store(text))).code == "tombstoned"


async def test_a_format_1_correction_of_markup_is_not_barred_by_its_own_tombstone(desk, monkeypatch):
    def in_format_1(memory_id, digests, cause):
        return TombstoneLeft(memory_id=memory_id, cause=cause, normaliser=1, text=digests.first_version[0])

    bold = await desk.alpha.store("**Zinc is tight**")
    with monkeypatch.context() as patch:
        patch.setattr(withdrawal, "tombstone_for", in_format_1)
        patch.setattr(corrections, "keeps_text", lambda *_: False)
        patch.setattr("finagent_memory.store.storing.gate.barring_content", lambda *_: [])
        plain = await change(desk.alpha, "correct", bold, text="Zinc is tight")

    assert (await change(desk.alpha, "share", plain))["text"] == "Zinc is tight"
    assert (await refusal(desk.alpha.store("**Zinc is tight**"))).code == "tombstoned"
