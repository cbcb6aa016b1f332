"""Forgetting reaches a copy however it was made."""

import pytest

from finagent_memory.schema import limits
from finagent_memory.store.runs import promotion
from tests.refusals import refusal
from tests.store.entries.calls import fail, lessons
from tests.store.entries.research import Tab
from tests.store.forgetting.calls import ALPHA, id_of, nodes_containing
from tests.store.runs.backtest import Backtest

LATER = "2990-01-01"


async def promote(run, *memory_ids):
    chosen = {"memory_ids": memory_ids} if memory_ids else {}
    return [memory["memory_id"] for memory in (await run.call("promote_run", **chosen))["memories"]]


async def forget_tab(desk, **options):
    return await desk.admin.call("forget_session", session_id="tab", **ALPHA, **options)


@pytest.fixture(params=["with its entries", "as the first release did"])
def promoted(request, monkeypatch):
    if request.param == "as the first release did":
        monkeypatch.setattr(promotion, "is_entry", lambda source: False)
        monkeypatch.setattr(promotion, "links_of", lambda row: ())


@pytest.mark.usefixtures("promoted")
async def test_a_kept_message_is_forgotten_after_its_run_is_promoted_and_deleted(desk, graph):
    await Tab(desk.alpha).call("update_session", settings={"idle_seconds": 0})
    said = await Tab(desk.alpha).say("The account is in Zanzibar")
    run = await Backtest.start(desk, clock=LATER)
    await Tab(run.alpha).call("keep_from_session", entry_id=said["entry_id"])
    (copy,) = await promote(run)
    await run.call("delete_run")
    shared = await desk.alpha.call("share_memory", memory_id=copy)
    assert shared["derived_from"] == []

    assert (await forget_tab(desk))["forgotten"] == [copy, shared["memory_id"]]

    assert await nodes_containing(graph, desk, "Zanzibar") == 0
    assert (await desk.admin.call("verify_ledger"))["ok"]


@pytest.mark.usefixtures("promoted")
async def test_a_promoted_lesson_is_forgotten_with_its_trace(desk):
    run = await Backtest.start(desk, clock=LATER)
    unrelated = await run.alpha.call("log_process", process_name="quote", data=1)
    trace_ids = await fail(run.alpha, 3)
    (lesson,) = await lessons(run.alpha)
    (copy,) = await promote(run)

    other = await desk.admin.call("forget_traces", **ALPHA, trace_id=[unrelated["trace_id"]])
    forgotten = await desk.admin.call("forget_traces", **ALPHA, trace_id=trace_ids[:1])

    assert (other["forgotten"], set(forgotten["forgotten"])) == ([], {copy, lesson["memory_id"]})


async def test_descent_survives_through_memories_that_were_not_promoted(desk, other_server):
    source = await id_of(desk.alpha.store("Source"))
    parent = await Backtest.start(desk, clock=LATER)
    first = await id_of(parent.alpha.store("First step", derived_from=[source]))
    fork = await Backtest.start(desk, clock=LATER, fork_from=parent.run_id)
    second = await id_of(fork.alpha.store("Second step", derived_from=[first]))
    last = await id_of(fork.alpha.store("Last step", derived_from=[second]))
    (last_copy,) = await promote(fork, last)
    (first_copy,) = await promote(fork, first)
    for run in (fork, parent):
        await run.call("delete_run")

    async with other_server() as replica:
        path = f"/v1/memories/{first_copy}/forget"
        preview = (await replica.client(desk.admin.secret).post(path, json={"dry_run": True})).json()
    assert (preview["forgotten"], preview["descendants"]) == ([first_copy], [last_copy])
    forgotten = await desk.admin.call("forget_memory", memory_id=source, cascade=True)
    assert forgotten["forgotten"] == [source, last_copy, first_copy]


async def test_a_correction_goes_with_the_session_whatever_sources_it_states(desk):
    other = await id_of(desk.alpha.store("Stays"))
    run = await Backtest.start(desk, clock=LATER)
    for actor, number in ((desk.alpha, 1), (run.alpha, 2)):
        await Tab(actor).say("Hello")
        kept = await id_of(Tab(actor).call("keep_from_session", text=f"Account {number} holds 10"))
        text = f"Account {number} holds 20"
        await actor.call("correct_memory", memory_id=kept, text=text, derived_from=[other], reason="Typo")
    await promote(run)
    await run.call("delete_run")
    assert len(await desk.alpha.texts()) == 3

    await forget_tab(desk)

    assert await desk.alpha.texts() == ["Stays"]


async def test_a_promotion_that_merges_keeps_the_sources_of_both(desk):
    sources, copies = [], []
    for name in ("One", "Two"):
        sources.append(await id_of(desk.alpha.store(name)))
        run = await Backtest.start(desk, clock=LATER)
        step = await id_of(run.alpha.store("A step", derived_from=sources[-1:]))
        copies += await promote(run, await id_of(run.alpha.store("The same lesson", derived_from=[step])))
        await run.call("delete_run")

    assert copies[0] == copies[1]
    for source in sources:
        preview = await desk.admin.call("forget_memory", memory_id=source, dry_run=True)
        assert preview["descendants"] == copies[:1]


async def test_a_promoted_correction_lists_the_real_memory_that_it_corrected(desk):
    wrong = await id_of(desk.alpha.store("Account 7 holds 10"))
    run = await Backtest.start(desk, clock=LATER)
    await run.alpha.call("correct_memory", memory_id=wrong, text="Account 7 holds 20", reason="Typo")
    (copy,) = await promote(run)
    await run.call("delete_run")

    assert (await desk.admin.call("forget_memory", memory_id=copy))["earlier_versions"] == [wrong]


async def test_a_promotion_is_bounded_in_bytes(desk, monkeypatch):
    run = await Backtest.start(desk)
    ids = [await id_of(run.alpha.store(text, payload={"x": "x" * 3_000})) for text in ("One", "Two")]
    monkeypatch.setattr(limits, "BODY_BYTES", 5_000)

    assert "5,000 bytes" in (await refusal(promote(run))).detail
    assert await desk.alpha.texts() == []
    (copy,) = await promote(run, ids[0])
    assert (await desk.alpha.call("get_memory", memory_id=copy))["payload"] == {"x": "x" * 3_000}
