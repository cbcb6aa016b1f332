"""A withdrawn claim that comes back in other words is stored as disputed."""

import asyncio
from dataclasses import replace

import pytest

from finagent_memory.store.format.names import tenant_of
from finagent_memory.store.storing.restatements import index
from tests.store.runs.backtest import Backtest
from tests.store.trust.statuses import change, status
from tests.streams import until, watch

WRONG, AGAIN, RIGHT = "Acme's margin was 12%", "Acme posted a margin of 12 percent", "Acme's margin was 21%"
CLEAN = ("active", [])


def verdict(memory):
    return memory["status"], memory["restates"]


def restating(*memories):
    return "disputed", [memory["memory_id"] for memory in memories]


async def retracted(actor, text=WRONG, *, at=None, **fields):
    memory = await actor.store(text, **fields)
    await change(actor, "retract", memory, known_at=at)
    return memory


def is_cached(desk):
    indexes = [
        one for projection, one in index._indexes.items() if tenant_of(projection.ledger) == desk.tenant_id
    ]
    return any(entry for one in indexes for entry in one.entries)


async def disputes(actor, memory):
    events = (await actor.call("get_history", memory_id=memory["memory_id"]))["events"]
    return [event["other_memory_id"] for event in events if event["type"] == "memory.disputed"]


async def test_a_restatement_is_disputed_and_its_history_leads_to_the_withdrawal(any_desk):
    alpha = any_desk.alpha
    wrong = await retracted(alpha)
    again = await alpha.store(AGAIN)

    assert verdict(again) == restating(wrong)
    assert await disputes(any_desk.reviewer, again) == [wrong["memory_id"]]
    assert verdict(await alpha.store(RIGHT)) == CLEAN


async def test_a_retry_and_a_duplicate_say_what_was_restated(desk):
    wrong = await retracted(desk.alpha)
    first, retry = [await desk.alpha.store(AGAIN, idempotency_key="once") for _ in range(2)]
    duplicate = await desk.alpha.store(AGAIN)

    assert verdict(first) == verdict(retry) == verdict(duplicate) == restating(wrong)
    assert await desk.alpha.texts() == [AGAIN]


async def test_a_batch_is_checked_text_by_text_and_a_long_text_sentence_by_sentence(desk):
    wrong = await retracted(desk.alpha)
    long_text = "The weather in the harbour was calm. " * 100 + AGAIN + "."
    texts = [AGAIN, long_text, *(f"Acme's margin was {figure}%" for figure in range(20, 32))]
    stored = (await desk.alpha.call("create_memories", memories=[{"text": one} for one in texts]))["memories"]

    assert [verdict(memory) for memory in stored] == [restating(wrong)] * 2 + [CLEAN] * 12


async def test_only_withdrawals_that_the_author_can_see_count(desk):
    await retracted(desk.alpha, "Borealis defaults on bonds")
    wrong = await retracted(desk.alpha, visibility="pool")

    assert verdict(await desk.alpha_peer.store("Borealis has defaulted on its debt")) == CLEAN
    assert verdict(await desk.admin.store(AGAIN, pool_id="risk", agent_id="risk")) == CLEAN
    assert verdict(await desk.alpha_peer.store(AGAIN)) == restating(wrong)
    await desk.admin.call("create_grant", pool_id="alpha", reader_pool_id="risk")
    assert verdict(await desk.risk.store(WRONG)) == restating(wrong)


async def test_a_wider_space_is_not_told_of_a_private_withdrawal(desk):
    wrong = await retracted(desk.alpha)
    async with watch(desk.alpha) as own, watch(desk.alpha_peer) as peers:
        again = await desk.alpha.store(AGAIN, visibility="pool")
        await desk.alpha.store("END", visibility="pool")
        streamed = [str(await until(stream, "END")) for stream in (own, peers)]
    reads = ("get_memory", "get_history", "get_related", "get_derived")
    read = [await desk.alpha_peer.call(name, memory_id=again["memory_id"]) for name in reads]

    assert await disputes(desk.alpha, again) == [wrong["memory_id"]]
    assert await disputes(desk.alpha_peer, again) == [None]
    assert [wrong["memory_id"] in seen for seen in (*streamed, str(read))] == [True, False, False]
    assert "Because" not in streamed[1] + str(read)


async def test_the_time_of_a_private_withdrawal_does_not_show_in_a_wider_space(desk):
    await retracted(desk.ingester, at="2020-06-01", known_at="2020-01-01", visibility="private")
    private, shared = [
        await desk.ingester.store(AGAIN, known_at="2020-03-01", visibility=one)
        for one in ("private", "tenant")
    ]

    assert [await status(desk.ingester, memory) for memory in (private, shared)] == ["disputed", "active"]


@pytest.mark.parametrize(
    ("first", "again", "kind"),
    [
        ("Trim NVDA", "Reduce NVDA", "note"),
        ("NVDA rose 2% today", "NVDA gained 2 percent today", "observation"),
        ("Buy 100 NVDA", "Purchase 100 NVDA", "decision"),
    ],
)
async def test_what_is_about_its_own_day_may_be_said_on_another(desk, first, again, kind):
    fields = {"kind": kind, "visibility": "tenant"}
    wrong = await retracted(
        desk.ingester, first, known_at="2020-06-01T14:00", at="2020-06-01T15:00", **fields
    )
    days = ("2020-05-29T14:00", "2020-06-01T16:00", "2020-06-02T14:00")
    stored = [await desk.ingester.store(again, known_at=day, **fields) for day in days]

    assert [verdict(memory) for memory in stored] == [CLEAN, restating(wrong), CLEAN]


async def test_a_facts_version_for_a_time_after_the_withdrawal_is_new(desk):
    fields = {"fact_key": "ACME/margin", "visibility": "tenant"}
    wrong = await retracted(desk.ingester, known_at="2020-02-01", at="2020-03-01", visibility="tenant")

    assert verdict(await desk.ingester.store(AGAIN, valid_from="2020-04-01", **fields)) == CLEAN
    assert verdict(await desk.ingester.store(AGAIN, valid_from="2020-01-01", **fields)) == restating(wrong)


async def test_a_share_and_a_correction_can_restate(desk):
    earlier, other = await desk.alpha.store(AGAIN), await desk.alpha.store("Acme has a new plant")
    wrong = await retracted(desk.alpha)

    assert verdict(await change(desk.alpha, "share", earlier)) == restating(wrong)
    assert verdict(await change(desk.alpha, "correct", other, text="Acme had a 12% margin")) == restating(
        wrong
    )
    assert await status(desk.alpha, earlier) == "active"


async def test_what_a_correction_says_is_no_restatement(desk):
    wrong = await desk.alpha.store("Acme's revenue was $5bn and its margin 12%")
    await change(desk.alpha, "share", wrong)
    reworded = await change(desk.alpha, "correct", wrong, text="Acme had a 12% margin on sales of $5bn")
    right = await change(desk.alpha, "correct", reworded, text="Acme's revenue was $5bn and its margin 21%")

    assert verdict(reworded) == verdict(right) == CLEAN
    assert verdict(await desk.alpha.store("Sales at Acme were 5 billion dollars")) == CLEAN
    assert wrong["memory_id"] in (await desk.alpha.store(AGAIN))["restates"]


async def test_a_verdict_settles_it_for_copies_too(desk):
    wrong = await retracted(desk.alpha)
    waiting = await desk.alpha.store(AGAIN, review=True)
    await change(desk.reviewer, "verify", waiting)

    assert verdict(waiting) == ("pending", [wrong["memory_id"]])
    assert await status(desk.alpha, waiting) == "verified"
    assert verdict(await change(desk.alpha, "share", waiting)) == CLEAN


async def test_lifting_the_tombstone_ends_it(desk):
    wrong = await retracted(desk.alpha)
    assert verdict(await desk.alpha.store(AGAIN)) == restating(wrong)
    (tombstone,) = (await desk.alpha.call("list_tombstones"))["tombstones"]
    await desk.alpha.call("lift_tombstone", tombstone_id=tombstone["tombstone_id"])

    assert verdict(await desk.alpha.store("Acme had a 12% margin")) == CLEAN


async def test_what_was_forgotten_leaves_nothing_on_another_replica(desk, other_server):
    wrong = await retracted(desk.alpha)
    async with other_server() as replica:
        there = replace(desk.alpha, server=replica)
        assert verdict(await there.store(AGAIN)) == restating(wrong)
        assert is_cached(desk)
        await change(desk.admin, "forget", wrong)
        await there.texts()

        assert not is_cached(desk)
        assert verdict(await there.store("Acme had a 12% margin")) == CLEAN


async def test_forgetting_clears_a_runs_copy_of_the_claim_at_once(desk):
    wrong = await desk.alpha.store(WRONG, visibility="pool")
    run = await Backtest.start(desk, clock=wrong["known_at"])
    await change(run.alpha, "retract", wrong)
    assert verdict(await run.alpha.store(AGAIN)) == restating(wrong)
    assert is_cached(desk)

    await change(desk.admin, "forget", wrong)

    assert not is_cached(desk)


async def test_the_withdrawn_claims_count_against_the_memory_budget(desk):
    def counted():
        (projection,) = (one for one in index._indexes if one.ledger == desk.tenant_id and one.search_index)
        return projection.nbytes

    await retracted(desk.alpha)
    await desk.alpha.store(RIGHT)
    await retracted(desk.alpha, " ".join(f"Acme's margin was {figure}% in May." for figure in range(100)))
    before = counted()
    await desk.alpha.store("Borealis has a new plant", visibility="pool")

    assert counted() > before + 50_000


@pytest.mark.parametrize(
    "other", [{"fact_key": "b"}, {"symbols": ["B"]}, {"valid_from": "2020-04-01"}], ids="".join
)
async def test_another_fact_symbol_or_period_is_not_restated(desk, other):
    subject = {"fact_key": "a", "symbols": ["ACME"], "valid_from": "2020-01-01"}
    wrong = await retracted(desk.alpha, **subject)

    assert verdict(await desk.alpha.store(AGAIN, **subject | other)) == CLEAN
    assert verdict(await desk.alpha.store(AGAIN, **subject)) == restating(wrong)


async def test_a_later_withdrawal_disputes_a_backdated_write_from_its_own_time(desk):
    await retracted(desk.ingester, at="2020-06-01", known_at="2020-01-01", visibility="tenant")
    again = await desk.ingester.store(AGAIN, known_at="2020-03-01", visibility="tenant")

    assert again["restates"] == []
    assert await status(desk.alpha, again, as_of="2020-05-01") == "active"
    assert await status(desk.alpha, again, as_of="2020-07-01") == "disputed"


async def test_a_run_learns_of_a_withdrawal_when_its_clock_does(desk):
    wrong = await retracted(desk.ingester, at="2020-06-01", known_at="2020-01-01", visibility="tenant")
    run = await Backtest.start(desk, clock="2020-03-01")
    early = await run.alpha.store(AGAIN)
    await run.advance("2020-07-01")

    assert verdict(early) == CLEAN
    assert await status(run.alpha, early) == "disputed"
    assert verdict(await run.alpha.store("Acme had a 12% margin")) == restating(wrong)


async def test_a_withdrawn_memory_that_a_run_hides_does_not_count(desk):
    backdated = {"at": "2019-06-01", "known_at": "2019-01-01", "visibility": "tenant"}
    wrong = await retracted(desk.ingester, source="wire", **backdated)
    seeing, hiding = await Backtest.start(desk), await Backtest.start(desk, hide=[{"source": ["wire"]}])

    assert verdict(await seeing.alpha.store(AGAIN)) == restating(wrong)
    assert verdict(await hiding.alpha.store(AGAIN)) == CLEAN


async def test_a_withdrawal_in_a_run_stays_there_and_a_promotion_is_checked(desk):
    run = await Backtest.start(desk)
    await retracted(run.alpha, "Borealis defaults on bonds")
    await run.alpha.store(AGAIN)
    wrong = await retracted(desk.alpha)
    (promoted,) = (await run.call("promote_run"))["memories"]

    assert verdict(promoted) == restating(wrong)
    assert (await run.alpha.store("Borealis has defaulted on its debt"))["status"] == "disputed"
    assert verdict(await desk.alpha.store("Borealis has defaulted on its debt")) == CLEAN


async def test_a_withdrawal_counts_for_the_writes_behind_it_in_the_same_commit(desk):
    wrong = [await desk.alpha.store(f"Acme's margin was {figure}%") for figure in range(1, 13)]
    calls = [
        call
        for figure, memory in enumerate(wrong, 1)
        for call in (change(desk.alpha, "retract", memory), desk.alpha.store(f"Acme had a {figure}% margin"))
    ]
    replies = await asyncio.gather(*calls)

    for memory, again in zip(wrong, replies[1::2], strict=True):
        retraction = (await desk.alpha.call("get_history", memory_id=memory["memory_id"]))["events"][-1]
        assert verdict(again) == (restating(memory) if retraction["seq"] < again["seq"] else CLEAN)


async def test_a_withdrawn_filing_disputes_a_note_but_not_the_next_filing(desk):
    filing = await desk.alpha.call("store_document", text=WRONG + ".")
    await desk.alpha.call("retract_document", document_id=filing["document_id"], reason="Forged")
    await desk.alpha.call("store_document", text=AGAIN + ".")

    assert await desk.alpha.texts(status=["active"]) == [AGAIN + "."]
    assert (await desk.alpha.store("Acme had a 12% margin"))["status"] == "disputed"
