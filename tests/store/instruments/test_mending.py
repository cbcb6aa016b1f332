"""A person adds an instrument to a memory, or removes one."""

import pytest

from tests.desk import Refused
from tests.store.instruments.master import links, links_of, load, publish


async def mend(actor, memory, action, instrument, **more):
    arguments = {"action": action, "instrument_id": instrument, "reason": "Read in full", **more}
    return await actor.call("mend_link", memory_id=memory["memory_id"], **arguments)


async def test_a_mend_holds_from_its_own_time_and_shows_in_the_history(desk):
    await load(desk)
    memory = await publish(desk, "Alphabet soup sells well at the chip maker", "2015-01-01", symbols=["GOOG"])

    await mend(desk.reviewer, memory, "remove", "GOOGL")
    mended = await mend(desk.reviewer, memory, "add", "Nvidia")

    assert mended["instruments"] == [{"instrument_id": "nvidia", "symbol": "NVDA", "matched": []}]
    assert (
        await desk.alpha.texts(about="GOOG") == await desk.alpha.texts(about="NVDA", as_of="2020-01-01") == []
    )
    assert await desk.alpha.texts(about="NVDA") == [memory["text"]]
    assert await desk.alpha.texts(about="GOOG", as_of="2020-01-01") == [memory["text"]]
    history = (await desk.alpha.call("get_history", memory_id=memory["memory_id"]))["events"]
    assert [(event["type"], event["reason"], event["status"]) for event in history[1:]] == [
        ("memory.mended", "Removed alphabet/a: Read in full", "active"),
        ("memory.mended", "Added nvidia: Read in full", "active"),
    ]


async def test_only_a_person_mends_and_only_with_a_known_instrument(desk):
    await load(desk)
    memory = await publish(desk, "Chips are scarce", "2010-01-01")

    with pytest.raises(Refused, match="403"):
        await mend(desk.ingester, memory, "add", "NVDA")
    with pytest.raises(Refused, match="404"):
        await mend(desk.admin, memory, "add", "AXP", known_at="2012-01-01")
    assert links(await mend(desk.admin, memory, "add", "AXP")) == {"cards": "AXP"}


async def test_a_mend_reaches_every_copy(desk):
    await load(desk)
    original = await desk.alpha.store("Chips are scarce")
    copy = await desk.alpha.call("share_memory", memory_id=original["memory_id"], visibility="pool")

    await mend(desk.reviewer, copy, "add", "NVDA")

    assert await links_of(desk.alpha, original) == await links_of(desk.alpha_peer, copy) == {"nvidia": "NVDA"}


async def test_a_mend_is_forgotten_with_its_memory(desk):
    await load(desk)
    memory = await desk.alpha.store("Chips are scarce")
    await mend(desk.reviewer, memory, "add", "NVDA")
    stored = "MATCH (e:LedgerEvent {ledger: $ledger}) WHERE e.content CONTAINS 'Read in full' RETURN count(e)"
    database, tenant = desk.server.store.database, {"ledger": desk.tenant_id}
    assert await database.read(stored, tenant) == [1]

    await desk.admin.call("forget_memory", memory_id=memory["memory_id"])

    assert await database.read(stored, tenant) == [0]
    assert await desk.alpha.texts(about="NVDA") == []
    assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_a_later_copy_and_a_correction_that_keeps_the_text_inherit_a_mend(desk):
    await load(desk)
    original = await desk.alpha.store("Chips are scarce")
    await mend(desk.reviewer, original, "add", "NVDA")

    async def correct(memory, **change):
        return await desk.alpha.call("correct_memory", memory_id=memory["memory_id"], reason="Oh", **change)

    copy = await desk.alpha.call("share_memory", memory_id=original["memory_id"], visibility="pool")
    assert await links_of(desk.alpha_peer, copy) == {"nvidia": "NVDA"}
    assert "Read in full" not in str(await desk.alpha_peer.call("get_history", memory_id=copy["memory_id"]))
    kept = await correct(original, confidence=0.5)
    assert links(kept) == {"nvidia": "NVDA"}
    assert await desk.alpha_peer.texts(about="NVDA") == ["Chips are scarce"]
    assert links(await correct(kept, text="Oil is scarce")) == {}


async def test_those_who_follow_a_company_hear_that_a_link_to_it_was_removed(desk):
    await load(desk)
    await mend(desk.reviewer, await desk.alpha.store("Nvidia is a typo here"), "remove", "NVDA")

    async def types(about):
        return [
            event["type"] for event in (await desk.alpha.call("watch", after_seq=0, about=about))["events"]
        ]

    assert await types("NVDA") == ["memory.mended"]
    assert await types("META") == []
