"""What a person decides stands, and only a person ends a dispute or a wait for review."""

import pytest

from finagent_memory.store.format.normalise import normalise
from tests.refusals import refusal
from tests.store.trust.statuses import change, status


async def rivals(actor, memory, **basis):
    reply = await actor.call(
        "get_related", memory_id=memory["memory_id"], relationship_type="CONTRADICTS", **basis
    )
    return [edge["memory"]["text"] for edge in reply["related"]]


async def head(actor):
    return (await actor.call("list_memories", limit=1))["basis"]["as_of_seq"]


async def statuses(actor, **filters):
    page = await actor.call("list_memories", status=["pending", "active", "verified", "disputed"], **filters)
    return {memory["visibility"]: memory["status"] for memory in page["memories"]}


async def start_run(desk):
    run = await desk.admin.call("create_run", name="trial", clock="2990-01-01")
    return run["run_id"], await desk.key("alpha", "alpha", run_id=run["run_id"])


async def test_markup_does_not_pass_a_tombstone(desk):
    await change(desk.alpha, "retract", await desk.alpha.store("Acme defaults on bonds"))
    await change(desk.alpha, "retract", await desk.alpha.store("1. Bolt fell **-5%**"))
    long = "Cobalt is tight.\n" * 200
    await change(desk.alpha, "retract", await desk.alpha.store(long))

    for text in (
        "- Acme defaults on bonds",
        "> **Acme defaults on bonds**",
        "Bolt fell -5%",
        long.replace("Cobalt", "* _Cobalt_"),
    ):
        assert (await refusal(desk.alpha.store(text))).code == "tombstoned"
    assert await desk.alpha.store("1. Bolt fell **5%**")


async def test_tombstones_of_the_first_normaliser_bar_a_text_with_or_without_markup(desk, monkeypatch):
    from finagent_memory.store.format.events import TombstoneLeft
    from finagent_memory.store.trust import withdrawal

    access = (await desk.server.store.tenants.get(desk.tenant_id)).access
    texts = ("Acme defaults", "- **Bolt** is bust", "-5% for Crane", "## Dune is sold")
    stored = {(await desk.alpha.store(text))["memory_id"]: text for text in texts}

    def as_first_released(memory_id, digests, cause):
        text = access.digest("text/1", normalise(stored[memory_id], version=1))
        return TombstoneLeft(memory_id=memory_id, cause=cause, normaliser=1, text=text)

    with monkeypatch.context() as patch:
        patch.setattr(withdrawal, "tombstone_for", as_first_released)
        for memory_id in stored:
            await change(desk.alpha, "retract", {"memory_id": memory_id})
    await desk.admin.call("forget_memory", memory_id=memory_id)

    for text in (*texts, "1. *Acme* defaults", "- -5% for Crane", "> Bolt is bust", "Bolt is bust"):
        refused = await refusal(desk.alpha.store(text))
        assert refused.code == "tombstoned", text
    assert await desk.alpha.store("5% for Crane")
    assert await desk.risk.store("Bolt is bust")
    await desk.alpha.call("lift_tombstone", tombstone_id=refused.context["tombstone_id"])
    assert await desk.alpha.store("Bolt is bust")


@pytest.mark.parametrize("person", ["reviewer", "admin"])
async def test_a_persons_correction_stands_while_an_agents_change_waits(desk, person):
    alpha, fields = desk.alpha, {"visibility": "tenant", "fact_key": "guidance"}
    cut = await alpha.store("Guidance was cut", kind="conclusion", **fields)
    raised = await change(getattr(desk, person), "correct", cut, text="Guidance was raised")

    lowered = await change(alpha, "correct", raised, text="Guidance was lowered")
    assert lowered["status"] == (await alpha.store("Guidance is gone", **fields))["status"] == "pending"
    for verb in ("retract", "expire"):
        assert (await change(alpha, verb, raised))["status"] == "disputed"
    assert await alpha.call("expire_memories", fact_key="guidance") == {"expired": 0, "held": 1}
    assert await desk.risk.texts() == ["Guidance was raised"]
    assert await desk.risk.store("Guidance was raised")

    await change(desk.reviewer, "verify", lowered)
    assert await alpha.texts() == ["Guidance was lowered"]


async def test_a_persons_correction_is_protected_through_its_copies(desk):
    mended = await change(desk.reviewer, "correct", await desk.alpha.store("Cut"), text="Raised")
    copy = await change(desk.alpha, "share", mended)

    assert (await change(desk.alpha, "correct", copy, text="Lowered"))["status"] == "pending"
    await change(desk.alpha, "retract", copy)
    assert await desk.alpha.texts() == ["Raised", "Raised"]


async def test_a_backdated_version_waits_from_the_time_of_a_persons_correction(desk):
    fact = {"visibility": "tenant", "fact_key": "gdp", "valid_from": "2020-01-01"}
    first = await desk.ingester.store("Up", known_at="2020-02-01", **fact)
    await change(desk.reviewer, "correct", first, text="Flat")
    await desk.ingester.store("Down", known_at="2020-03-01", **fact)

    assert (await desk.alpha.texts(as_of="2020-04-01"), await desk.alpha.texts()) == (["Down"], ["Flat"])


@pytest.mark.parametrize("known_at", [None, "2020-04-01"])
async def test_correcting_an_old_vintage_does_not_wait_for_a_verified_newer_one(desk, known_at):
    fact = {"visibility": "tenant", "fact_key": "payrolls", "valid_from": "2020-01-01"}
    old = await desk.ingester.store("Rose 353k", known_at="2020-02-02", **fact)
    await change(
        desk.reviewer, "verify", await desk.ingester.store("Rose 229k", known_at="2020-03-08", **fact)
    )
    mended = await change(desk.ingester, "correct", old, text="Rose 335k", known_at=known_at)

    assert (await status(desk.alpha, mended), await desk.alpha.texts()) == ("active", ["Rose 229k"])
    moved = await change(desk.ingester, "correct", mended, valid_from="2020-02-01")
    assert moved["status"] == "pending"


async def test_a_correction_that_changes_nothing_is_refused(desk):
    memory = await desk.alpha.store("Copper is tight", symbols=["HG"], payload={"a": 1, "b": 2})
    await change(desk.reviewer, "dispute", memory)
    unchanged = {"symbols": ["HG"], "payload": {"b": 2, "a": 1}, "valid_from": memory["valid_from"]}

    for fields in ({}, {"text": "Copper is tight"}, {"text": " Copper  is\u200b tight\n"}, unchanged):
        for actor in (desk.alpha, desk.reviewer):
            refused = await refusal(change(actor, "correct", memory, **fields))
            assert (refused.status, "changes nothing" in refused.detail) == (422, True)
    for blank in ("", " ", "\u200b"):
        assert (await refusal(change(desk.alpha, "correct", memory, text=blank))).status == 422
    assert await status(desk.alpha, memory) == "disputed"
    assert await change(desk.alpha, "correct", memory, payload={"a": True, "b": 2})


@pytest.mark.parametrize("fields", [{"kind": "observation"}, {"text": "- **COPPER** is tight!"}])
async def test_an_authors_correction_of_the_same_text_keeps_each_copys_dispute_or_wait(desk, fields):
    original = await desk.alpha.store("Copper is tight", kind="lesson", payload=[1])
    await change(desk.alpha_peer, "dispute", await change(desk.alpha, "share", original))
    await change(desk.alpha, "share", original, visibility="tenant")
    mended = await change(desk.alpha, "correct", original, **fields)

    assert mended["payload"] == [1]
    assert await statuses(desk.alpha) == {"private": "active", "pool": "disputed", "tenant": "pending"}
    await change(desk.reviewer, "correct", mended, source="The exchange")
    assert set((await statuses(desk.alpha)).values()) == {"active"}


async def test_a_person_does_not_settle_a_memory_of_their_own_by_correcting_it(desk):
    own = await desk.admin.store("Mine", review=True)

    assert (await change(desk.admin, "correct", own, source="Me"))["status"] == "pending"


async def test_correcting_there_and_back_brings_the_dispute_back(desk):
    memory = await desk.alpha.store("Copper is tight", visibility="pool")
    await change(desk.alpha_peer, "dispute", memory)
    there = await change(desk.alpha, "correct", memory, text="Copper is loose")
    (tombstone,) = (await desk.alpha.call("list_tombstones"))["tombstones"]
    await desk.alpha.call("lift_tombstone", tombstone_id=tombstone["tombstone_id"])
    back = await change(desk.alpha, "correct", there, text="Copper is tight.")

    assert (there["status"], back["status"]) == ("active", "disputed")


async def test_backdating_a_correction_does_not_escape_a_dispute(desk):
    memory = await desk.ingester.store("Copper is tight", visibility="tenant", known_at="2020-01-01")
    await change(desk.risk, "dispute", memory)
    mended = await change(desk.ingester, "correct", memory, source="Wire", known_at="2020-02-01")

    assert await status(desk.risk, mended, as_of="2020-03-01") == "active"
    assert await status(desk.risk, mended) == "disputed"


async def test_sharing_again_does_not_escape_a_dispute_of_the_first_copy(desk):
    original = await desk.alpha.store("Copper is tight")
    copy = await change(desk.alpha, "share", original)
    await change(desk.alpha_peer, "dispute", copy)
    await change(desk.alpha, "expire", copy)
    again = await change(desk.alpha, "share", original)

    assert (again["duplicate"], again["status"]) == (False, "disputed")


@pytest.mark.parametrize("doubt", ["pending", "disputed"])
async def test_a_correction_in_a_run_settles_nothing_there_or_when_it_is_promoted(desk, doubt):
    memory = await desk.alpha.store("Copper is tight", review=doubt == "pending")
    if doubt == "disputed":
        await change(desk.reviewer, "dispute", memory)
    run_id, in_run = await start_run(desk)

    assert (await change(in_run, "correct", memory, source="Wire"))["status"] == "disputed"
    (promoted,) = (await desk.admin.call("promote_run", run_id=run_id))["memories"]
    assert promoted["status"] == doubt


async def test_rejecting_a_share_turns_down_that_share_alone(desk):
    alpha, text = desk.alpha, "Carry pays in calm markets"
    original = await alpha.store(text, kind="conclusion", visibility="pool")
    trade = await alpha.store("So buy", derived_from=[original["memory_id"]])
    await change(desk.reviewer, "verify", original)
    share = await change(alpha, "share", original)

    assert (await change(desk.reviewer, "reject", share, cascade=True))["status"] == "rejected"
    assert (await status(alpha, original), await status(alpha, trade)) == ("verified", "active")
    refused = await refusal(change(alpha, "share", original))
    assert (refused.code, "A share of this text" in refused.detail) == ("tombstoned", True)
    assert (await refusal(alpha.store(f"**{text}**", visibility="tenant"))).code == "tombstoned"
    assert await desk.alpha_peer.store(text)
    assert await change(desk.reviewer, "verify", original)

    mended = await change(desk.reviewer, "correct", original, source="Research")
    assert await desk.risk.texts() == []
    await desk.reviewer.call("lift_tombstone", tombstone_id=refused.context["tombstone_id"])
    await change(desk.reviewer, "verify", again := await change(alpha, "share", mended))
    await change(desk.reviewer, "reject", again)
    assert await status(alpha, mended) == "rejected"


@pytest.mark.parametrize("share_is_rejected", [True, False])
async def test_verifying_a_pending_correction_does_not_approve_a_share(desk, share_is_rejected):
    original = await desk.alpha.store("Carry pays", kind="conclusion", visibility="pool")
    await change(desk.reviewer, "verify", original)
    share = await change(desk.alpha, "share", original)
    held = await change(desk.alpha, "correct", original, text="Carry pays, mostly")
    if share_is_rejected:
        await change(desk.reviewer, "reject", share)
    await change(desk.reviewer, "verify", held)

    assert await statuses(desk.alpha) == {"pool": "verified"} | (
        {} if share_is_rejected else {"tenant": "pending"}
    )


@pytest.mark.parametrize("fact", [{}, {"fact_key": "margin", "valid_from": "2020-01-01"}])
@pytest.mark.parametrize("shared", [False, True])
async def test_rivals_that_waited_together_conflict_once_either_is_verified(desk, fact, shared):
    async def waiting(actor, text):
        memory = await actor.store(
            text, kind="conclusion", visibility="private" if shared else "tenant", **fact
        )
        return await change(actor, "share", memory, visibility="tenant") if shared else memory

    first = await waiting(desk.alpha, "Acme margin is 12 percent")
    second = await waiting(desk.risk, "Acme margin is 21 percent")
    seen = await head(desk.reviewer)
    await change(desk.reviewer, "verify", first, seen_seq=seen)

    assert await rivals(desk.reviewer, second) == ["Acme margin is 12 percent"]
    assert await rivals(desk.reviewer, second, as_of=second["known_at"]) == []
    assert await rivals(desk.alpha_peer, first) == []
    refused = await refusal(change(desk.reviewer, "verify", second, seen_seq=seen))
    assert (refused.status, refused.code, first["memory_id"] in refused.detail) == (409, "conflict", True)
    await change(desk.reviewer, "verify", second, seen_seq=await head(desk.reviewer))
    assert await rivals(desk.alpha_peer, first) == ["Acme margin is 21 percent"]


async def test_a_waiting_memory_conflicts_with_one_that_is_served_later(desk):
    waiting = await desk.alpha.store("Margin is 12 percent", visibility="pool", review=True)
    served = await desk.alpha_peer.store("Margin is 21 percent", visibility="pool")

    assert (served["conflicts"], await rivals(desk.reviewer, waiting)) == ([], ["Margin is 21 percent"])


async def test_a_conflict_with_a_private_rival_shows_only_to_those_who_see_both(desk):
    private = await desk.risk.store("Margin is 21 percent", review=True)
    public = await desk.alpha.store("Margin is 12 percent", visibility="tenant", review=True)
    await change(desk.reviewer, "verify", public)

    assert await rivals(desk.reviewer, private) == ["Margin is 12 percent"]
    await change(desk.reviewer, "verify", private)
    assert (await rivals(desk.risk, public), await rivals(desk.alpha, public)) == (
        ["Margin is 21 percent"],
        [],
    )


async def test_a_pending_correction_conflicts_with_a_waiting_rival_once_it_is_verified(desk):
    wrong = await desk.alpha.store("The margin is unknown", visibility="pool")
    held = await change(desk.alpha, "correct", wrong, text="Margin is 12 percent", review=True)
    rival = await desk.alpha_peer.store("Margin is 21 percent", visibility="pool", review=True)
    await change(desk.reviewer, "verify", held)

    assert await rivals(desk.reviewer, rival) == ["Margin is 12 percent"]


@pytest.mark.parametrize("verdict", ["verify", "reject"])
async def test_a_verdict_is_refused_if_the_case_changed_after_what_the_reviewer_saw(desk, verdict):
    memory = await desk.alpha.store("Copper is tight", visibility="pool")
    for actor, verb in ((desk.alpha_peer, "dispute"), (desk.alpha, "share")):
        seen = await head(desk.reviewer)
        await change(actor, verb, memory)
        refused = await refusal(change(desk.reviewer, verdict, memory, seen_seq=seen))
        assert (refused.status, refused.field) == (409, "seen_seq")
    assert await status(desk.alpha, memory) == "disputed"

    seen = await head(desk.reviewer)
    assert (await refusal(change(desk.reviewer, verdict, memory, seen_seq=seen + 1))).status == 422
    await desk.alpha.store("Something else")
    assert await change(desk.reviewer, verdict, memory, seen_seq=seen)


async def test_expiring_by_payload_takes_the_matches_over_several_commits(desk, monkeypatch):
    from finagent_memory.store.trust import status_changes

    monkeypatch.setattr(status_changes, "EXPIRED_AT_ONCE", 2)
    memories = [{"text": f"Tick {name}", "payload": {"stale": name != "f"}} for name in "abcdef"]
    await desk.alpha.call("create_memories", memories=memories)

    assert await desk.alpha.call("expire_memories", payload={"stale": True}) == {"expired": 5, "held": 0}
    assert await desk.alpha.texts() == ["Tick f"]


async def test_an_agent_cannot_withdraw_a_reviewers_correction_that_itself_waits(desk):
    cut = await desk.alpha.store("Guidance was cut", visibility="tenant")
    raised = await change(desk.reviewer, "correct", cut, text="Guidance was raised", review=True)

    assert (await change(desk.alpha, "retract", raised))["status"] == "pending"
