"""Backtests, and outcomes."""

import pytest

from tests.desk import Actor
from tests.refusals import refusal
from tests.store.runs.backtest import Backtest


async def news(desk, text, day, **fields):
    return await desk.admin.store(text, known_at=day, visibility="tenant", **fields)


async def test_a_runs_key_reads_no_later_than_the_clock(any_desk):
    await news(any_desk, "Calm", "2019-12-31")
    crash = await news(any_desk, "Crash", "2020-03-16")
    run = await Backtest.start(any_desk)

    assert await run.alpha.texts() == ["Calm"]
    beyond = await refusal(run.alpha.texts(as_of="2020-04-01"))
    assert (beyond.code, beyond.field) == ("beyond_clock", "as_of")
    assert (await refusal(run.alpha.call("get_memory", memory_id=crash["memory_id"]))).status == 404
    await run.advance("2020-03-17")
    assert await run.alpha.texts() == ["Crash", "Calm"]
    assert (await run.alpha.call("who_am_i"))["clock"] == "2020-03-17T00:00:00Z"


async def test_only_the_owner_moves_the_clock_and_only_forward(desk):
    run = await Backtest.start(desk)
    move = {"run_id": run.run_id, "to": "2021-01-01"}
    stranger = await desk.key("risk", "boss", "coordinator")

    assert (await refusal(run.advance("2019-01-01"))).field == "to"
    assert [
        (await refusal(actor.call("move_clock", **move))).status
        for actor in (run.alpha, desk.admin, stranger)
    ] == [
        403,
        403,
        404,
    ]
    assert (await run.advance("2021-01-01"))["clock"] == (await run.call("get_run"))["clock"]
    assert (await stranger.call("list_runs"))["runs"] == []
    assert [found["run_id"] for found in (await desk.reviewer.call("list_runs"))["runs"]] == [run.run_id]


async def test_the_real_data_is_pinned_where_the_run_began(desk):
    first = await news(desk, "First", "2019-01-01")
    await news(desk, "Second", "2019-02-01")
    run, earlier = await Backtest.start(desk), await Backtest.start(desk, as_of_seq=first["seq"])
    late = await news(desk, "Backfilled", "2019-03-01")

    assert (await run.alpha.texts(), await earlier.alpha.texts()) == (["Second", "First"], ["First"])
    assert (await refusal(run.alpha.texts(as_of_seq=late["seq"]))).field == "as_of_seq"


async def test_a_write_is_stamped_at_the_later_of_the_clock_and_what_it_asks(desk):
    run = await Backtest.start(desk)

    assert (await run.alpha.store("Past", known_at="2001-01-01"))["known_at"] == "2020-01-01T00:00:00Z"
    assert (await run.alpha.store("Ahead", known_at="2020-02-01T00:00:00Z"))[
        "known_at"
    ] == "2020-02-01T00:00:00Z"
    assert await run.alpha.texts() == ["Past"]


async def test_a_write_ahead_of_the_clock_learns_nothing_of_the_future(desk):
    own = {"pool_id": "alpha", "agent_id": "alpha"}
    future = await news(desk, "Apple revenue was 90 billion", "2020-06-01", **own)
    wrong = await news(desk, "Wirecard is sound", "2020-02-01")
    await desk.admin.call(
        "retract_memory", memory_id=wrong["memory_id"], reason="Fraud", known_at="2020-06-18"
    )
    run = await Backtest.start(desk)
    ahead = {"known_at": "2021-01-01", "visibility": "tenant"}

    for text in ("Apple revenue was 90 billion", "Apple revenue was 80 billion", "Wirecard is sound"):
        stored = await run.alpha.store(text, **ahead)
        assert (stored["duplicate"], stored["conflicts"], stored["status"]) == (False, [], "active")
    assert (
        await refusal(run.alpha.store("Cites", derived_from=[future["memory_id"]], **ahead))
    ).status == 422
    await run.advance("2021-02-01")
    assert "Wirecard is sound" not in await run.alpha.texts()
    assert (await refusal(run.alpha.store("Wirecard is sound"))).code == "tombstoned"


async def test_a_runs_key_reads_no_real_data_that_the_owner_could_not(desk):
    await desk.admin.store("Risk's own", known_at="2019-01-01", pool_id="risk", agent_id="risk")
    by_coordinator, by_admin = await Backtest.start(desk), await Backtest.start(desk, owner=desk.admin)
    borrowed = await by_coordinator.key("risk", "risk")
    await borrowed.store("Written in the run")

    assert await borrowed.texts() == ["Written in the run"]
    assert await (await by_admin.key("risk", "risk")).texts() == ["Risk's own"]
    assert (await refusal(by_coordinator.key("x", "y", "reviewer"))).field == "role"
    await desk.admin.call("revoke_key", key_id=desk.coordinator.key_id)
    assert (await refusal(borrowed.texts())).status == 401


async def test_all_that_a_run_causes_stays_in_it_and_is_read_with_the_real_data(desk):
    own = {"pool_id": "alpha", "agent_id": "alpha"}
    await news(desk, "Old view", "2019-01-01", fact_key="view", valid_from="2019-01-01")
    real = await news(desk, "Real claim", "2019-01-02", **own)
    before = (await desk.alpha.call("list_memories"))["memories"]
    run, other = await Backtest.start(desk), await Backtest.start(desk)
    await run.alpha.store("New view", fact_key="view", visibility="tenant", kind="lesson", review=True)
    await run.alpha.call("retract_memory", memory_id=real["memory_id"], reason="Wrong here")
    await run.alpha.search("view", validity=["current", "superseded"])
    await desk.server.store.receipts.flush()

    assert await run.alpha.texts() == await run.owner.texts(run_id=run.run_id) == ["New view"]
    assert (await refusal(run.alpha.store("Real claim"))).code == "tombstoned"
    assert await other.alpha.texts() == ["Real claim", "Old view"]
    assert (await desk.alpha.call("list_memories"))["memories"] == before
    for outsider in (other.alpha, desk.alpha):
        assert (await refusal(outsider.texts(run_id=run.run_id))).status == 404
    assert (
        len((await desk.reviewer.call("list_receipts", run_id=run.run_id, on="2020-01-01"))["receipts"]) == 1
    )
    assert (await desk.reviewer.call("list_receipts"))["receipts"] == []


async def test_a_fork_resumes_from_the_last_whole_step_and_outlives_its_parent(desk, graph):
    run = await Backtest.start(desk)
    decision = await run.alpha.store("Day one", kind="decision")
    await run.alpha.call("record_outcome", memory_id=decision["memory_id"], value=0.1, known_at="2020-01-05")
    await run.advance("2020-01-02")
    await run.alpha.store("Half of day two")
    fork = await Backtest.start(desk, fork_from=run.run_id)
    await run.alpha.store("After the fork")
    await run.call("delete_run")
    await fork.advance("2020-01-06")
    second = await Backtest.start(desk, clock=None, fork_from=fork.run_id)

    assert (await refusal(run.alpha.texts())).status == 401
    assert await fork.alpha.texts(settled=True) == await second.alpha.texts() == ["Day one"]
    count = "MATCH (e:LedgerEvent) WHERE e.ledger STARTS WITH $runs AND e.seq > 0 RETURN count(e)"
    assert await graph(count, runs=f"{desk.tenant_id}/runs/") == [[6]]
    await fork.call("delete_run")
    await second.call("delete_run")
    assert await graph(count, runs=f"{desk.tenant_id}/runs/") == [[0]]


async def test_promoted_memories_are_known_from_now_and_pass_the_gate(desk):
    run = await Backtest.start(desk)
    seen = await run.alpha.store("Spreads widened", kind="observation")
    await run.alpha.store("Sell early", kind="lesson", visibility="tenant", derived_from=[seen["memory_id"]])
    observation, lesson = (await run.call("promote_run"))["memories"]

    assert (lesson["status"], lesson["derived_from"]) == ("pending", [observation["memory_id"]])
    assert await desk.alpha.texts() == ["Spreads widened"]
    assert await (await Backtest.start(desk, clock="2021-01-01")).alpha.texts() == []
    assert [memory["duplicate"] for memory in (await run.call("promote_run"))["memories"]] == [True, True]
    await desk.reviewer.call("reject_memory", memory_id=lesson["memory_id"], reason="Overfitted")
    assert (await refusal(run.call("promote_run"))).code == "tombstoned"


async def test_equal_runs_give_identical_context_across_live_writes_and_a_restart(desk, other_server):
    days = [f"2020-01-0{day}" for day in range(2, 6)]
    for day in days:
        for subject in ("Oil", "Gold"):
            await news(desk, f"{subject} moved again", day)
    pinned = (await desk.admin.call("verify_ledger"))["seq"]

    async def contexts(server):
        run = await Backtest.start(desk, as_of_seq=pinned)
        agent, texts = Actor(server, run.alpha.secret), []
        for day in days:
            await run.advance(day)
            context = await agent.call("get_context", query="oil moved", outcome_weight=0.5)
            texts.append(context["text"])
            for side in ("Buy", "Sell"):
                trade = await agent.store(
                    f"{side} oil", kind="decision", derived_from=context["memory_ids"][:2]
                )
                await agent.call("record_outcome", memory_id=trade["memory_id"], value=len(side) - 3.5)
            await news(desk, f"Oil moved, backfilled on {day}", "2019-01-01", on_duplicate="keep")
        return texts

    first = await contexts(desk.server)
    async with other_server() as restarted:
        assert await contexts(restarted) == first
    assert len(set(first)) == len(days) and "Buy oil" in first[-1]


async def settled(desk, text, value, cites=None, **outcome):
    fields = {"kind": "decision", "known_at": "2020-01-05", "derived_from": cites and [cites["memory_id"]]}
    decision = await desk.admin.store(text, **fields)
    outcome = {"known_at": "2020-01-12", "value": value, **outcome}
    await desk.admin.call("record_outcome", memory_id=decision["memory_id"], **outcome)
    return decision


async def test_an_outcome_is_unseen_until_its_own_time(desk):
    lesson = await desk.admin.store("Buy dips", known_at="2020-01-01")
    decision = await desk.admin.store(
        "Buy the dip", kind="decision", known_at="2020-01-05", derived_from=[lesson["memory_id"]]
    )
    request = {"query": "dip", "as_of": "2020-01-08", "outcome_weight": 1}
    before = await desk.admin.call("search_memories", **request)
    for day, value, horizon in [("12", -0.1, "5d"), ("13", 0.2, "5d"), ("30", 0.3, "20d")]:
        outcome = {"known_at": f"2020-01-{day}", "value": value, "horizon": horizon}
        await desk.admin.call("record_outcome", memory_id=decision["memory_id"], **outcome)

    async def read(memory, as_of):
        return await desk.admin.call("get_memory", memory_id=memory["memory_id"], as_of=as_of)

    assert (await desk.admin.call("search_memories", **request))["results"] == before["results"]
    assert [o["value"] for o in (await read(decision, "2020-01-13"))["outcomes"]] == [-0.1]
    assert [o["value"] for o in (await read(decision, "2020-02-01"))["outcomes"]] == [0.2, 0.3]
    record = {"decisions": 1, "wins": 0, "losses": 1, "mean_value": -0.1}
    assert (await read(lesson, "2020-01-13"))["track_record"] == record


async def test_an_outcome_needs_a_decision_its_author_and_a_time_after_it(desk):
    decision = await desk.alpha.store("Buy", kind="decision", visibility="tenant")
    note = await desk.alpha.store("Note")
    outcome = {"memory_id": decision["memory_id"], "value": 0.1}

    assert (await refusal(desk.risk.call("record_outcome", **outcome))).status == 403
    assert (
        await refusal(desk.admin.call("record_outcome", **outcome, known_at="2020-01-01"))
    ).field == "known_at"
    assert (
        await refusal(desk.alpha.call("record_outcome", memory_id=note["memory_id"], value=1))
    ).status == 422
    assert (await desk.coordinator.call("record_outcome", **outcome))["value"] == 0.1


async def test_credit_counts_only_for_readers_of_the_decision(desk):
    shared = await news(desk, "Buy dips", "2020-01-01")
    await settled(desk, "Bought", 1, shared)

    records = [
        (await actor.call("get_memory", memory_id=shared["memory_id"]))["track_record"]
        for actor in (desk.admin, desk.risk)
    ]
    assert [record["decisions"] for record in records] == [1, 0]


async def test_decisions_list_by_outcome(desk):
    await settled(desk, "Won", 0.2, known_at="2020-01-10")
    await settled(desk, "Lost", -0.1, known_at="2020-01-20")
    await desk.admin.store("Open", kind="decision")
    await desk.admin.store("Not a decision")

    assert await desk.admin.texts(settled=False) == ["Open"]
    assert await desk.admin.texts(settled=True, order="settled") == ["Lost", "Won"]
    assert await desk.admin.texts(kind="decision", order="best_outcome") == ["Won", "Lost", "Open"]
    assert await desk.admin.texts(kind="decision", order="worst_outcome") == ["Lost", "Won", "Open"]


@pytest.mark.parametrize("value", [1e6, -1e6])
async def test_a_track_record_moves_a_score_by_a_bounded_amount_and_less_when_short(desk, value):
    lesson = await desk.admin.store("Buy dips", kind="lesson", known_at="2020-01-01")

    async def shift():
        plain, weighted = [await desk.admin.search("dips", kind="lesson", outcome_weight=w) for w in (0, 1)]
        return (weighted[0]["score"] / plain[0]["score"] - 1) * (1 if value > 0 else -1)

    await settled(desk, "Bought", value, lesson)
    after_one = await shift()
    for _ in range(9):
        await settled(desk, "Bought", value, lesson)

    assert 0 < after_one < await shift() < 0.5


async def test_promoted_copies_stay_tied_to_each_other_and_to_real_originals(desk):
    real = await desk.admin.store("Real", pool_id="alpha", agent_id="alpha", known_at="2019-01-01")
    backtest = await Backtest.start(desk)
    for memory in (real, await backtest.alpha.store("Learned")):
        await backtest.alpha.call("share_memory", memory_id=memory["memory_id"])
    promoted = (await backtest.call("promote_run"))["memories"]
    await backtest.call("delete_run")
    assert sorted(await desk.alpha_peer.texts()) == ["Learned", "Real"]

    (private,) = [memory for memory in promoted if memory["visibility"] == "private"]
    await desk.reviewer.call("reject_memory", memory_id=private["memory_id"], reason="Wrong")
    await desk.admin.call("forget_memory", memory_id=real["memory_id"])

    assert await desk.alpha_peer.texts() == []


async def test_a_dispute_is_promoted_with_its_memory(desk):
    backtest = await Backtest.start(desk)
    memory = await backtest.alpha.store("Doubtful")
    await backtest.alpha.call("dispute_memory", memory_id=memory["memory_id"], reason="One sample")

    assert [memory["status"] for memory in (await backtest.call("promote_run"))["memories"]] == ["disputed"]


async def test_a_decision_counts_once_with_its_copies_and_corrections(desk):
    source = await desk.alpha.store("Signal")
    decision = await desk.alpha.store("Buy", kind="decision", derived_from=[source["memory_id"]])
    target = {"memory_id": decision["memory_id"]}
    copy = await desk.alpha.call("share_memory", **target)
    correction = await desk.alpha.call("correct_memory", **target, text="Buy 100", reason="Size")
    for value, form in enumerate((decision, copy, correction), 1):
        await desk.alpha.call("record_outcome", memory_id=form["memory_id"], value=value)

    record = (await desk.alpha.call("get_memory", memory_id=source["memory_id"]))["track_record"]
    assert record == {"decisions": 1, "wins": 1, "losses": 0, "mean_value": 3}


async def test_promoting_gives_no_hold_on_another_pools_memory(desk):
    await desk.admin.call("create_grant", pool_id="risk", reader_pool_id="alpha")
    limit = await desk.risk.store("Limit is 5m", visibility="pool")
    backtest = await Backtest.start(desk, "2990-01-01")
    await (await backtest.key("risk", "risk")).call("share_memory", memory_id=limit["memory_id"])

    assert (await refusal(backtest.call("promote_run"))).status == 403


async def test_a_promoted_correction_is_forgotten_with_the_text_that_it_kept_and_not_with_its_source(desk):
    source = await desk.alpha.store("Source")
    original = await desk.alpha.store("Kept text", derived_from=[source["memory_id"]])
    backtest = await Backtest.start(desk, "2990-01-01")
    await backtest.alpha.call("correct_memory", memory_id=original["memory_id"], confidence=1, reason="Sure")
    await backtest.call("promote_run")
    await backtest.call("delete_run")

    await desk.admin.call("forget_memory", memory_id=source["memory_id"])
    assert await desk.alpha.texts() == ["Kept text", "Kept text"]
    await desk.admin.call("forget_memory", memory_id=original["memory_id"])
    assert await desk.alpha.texts() == []
