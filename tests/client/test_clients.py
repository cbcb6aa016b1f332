"""Both clients against the real server."""

import asyncio
from datetime import UTC, date, datetime

import httpx
import pytest

from finagent_memory.client import (
    AsyncMemoryClient,
    BeyondClock,
    InvalidInput,
    MemoryClient,
    NotFound,
    Tombstoned,
    Unauthenticated,
)


@pytest.fixture
async def admin(desk):
    async with AsyncMemoryClient(desk.server.url, desk.admin.secret) as client:
        yield client


def texts(memories):
    return [memory.text for memory in memories]


async def test_a_memory_is_stored_found_corrected_and_traced(desk, admin):
    alpha = admin.with_key(desk.alpha.secret)
    wrong = await alpha.store("NVDA trades at 20 times earnings", symbols="NVDA", payload={"pe": 20})
    trade = await alpha.store("Buy NVDA", kind="decision", derived_from=wrong.memory_id)

    found = await alpha.search("earnings", symbols="NVDA", payload={"pe": {"$lt": 30}})
    right = await alpha.correct(
        wrong.memory_id, "NVDA trades at 70 times earnings", reason="Typo", cascade=True
    )

    assert [hit.memory.memory_id for hit in found.results] == [wrong.memory_id]
    assert "70 times" in (await alpha.context("NVDA earnings")).text
    assert (await alpha.get(wrong.memory_id)).corrected_by == right.memory_id
    assert (await alpha.get(wrong.memory_id, basis=found.basis)).status == "active"
    assert (await alpha.get(trade.memory_id)).status == "disputed"
    assert "Typo" in [event.reason for event in (await alpha.history(wrong.memory_id)).events]
    assert [stone.memory_id async for stone in alpha.iter_tombstones()] == [wrong.memory_id]
    with pytest.raises(Tombstoned):
        await alpha.store(wrong.text, symbols="NVDA")


async def test_dates_datetimes_and_strings_all_state_a_time(desk, admin):
    feed = admin.with_key(desk.ingester.secret)
    await feed.store("Rates held", known_at=date(2024, 3, 1), visibility="tenant")

    async def seen(as_of):
        return (await feed.list_memories(as_of=as_of)).total

    assert [await seen(time) for time in (date(2024, 3, 1), datetime(2024, 3, 1, 23), "2024-03-01")] == [
        0,
        0,
        0,
    ]
    assert [await seen(time) for time in (date(2024, 3, 2), datetime.now(UTC), "2024-03-02")] == [1, 1, 1]


async def test_filters_survive_a_query_string(admin):
    odd = 'a,b & "c" +%20'
    await admin.store_batch([{"text": "One", "source": odd}, {"text": "Two", "source": "[1]"}])

    assert texts((await admin.list_memories(source=odd)).memories) == ["One"]
    assert texts((await admin.list_memories(source=["[1]"])).memories) == ["Two"]
    assert (await admin.list_memories(memory_id=[])).total == 0


async def test_iterators_walk_every_page_once(desk, admin):
    stored = await admin.store_batch({"text": f"Note {letter}"} for letter in "abcde")
    with MemoryClient(desk.server.url, desk.admin.secret) as blocking:
        walked = await asyncio.to_thread(lambda: list(blocking.iter_memories(limit=2)))

    assert sorted(texts(walked)) == texts(stored)
    assert texts([memory async for memory in admin.iter_memories(limit=2)]) == texts(walked)
    seqs = [event.seq async for event in admin.iter_events(limit=5)]
    assert seqs == list(range(seqs[0], (await admin.verify_ledger()).seq + 1))


async def test_a_write_whose_reply_is_lost_is_stored_once(desk, admin):
    replies = []

    async def lose_the_first(response):
        replies.append(response)
        if len(replies) == 1:
            raise httpx.ReadError("connection reset")

    async with httpx.AsyncClient(event_hooks={"response": [lose_the_first]}, trust_env=False) as http:
        await AsyncMemoryClient(desk.server.url, desk.admin.secret, http=http).store("Buy", kind="decision")

    assert len(replies) == 2
    assert (await admin.list_memories()).total == 1


async def test_errors_are_typed_and_name_the_field(admin):
    with pytest.raises(InvalidInput) as raised:
        await admin.store("Text", confidence=2)
    assert raised.value.field == "confidence"
    with pytest.raises(NotFound):
        await admin.get("no/such?id")
    with pytest.raises(Unauthenticated):
        await admin.with_key("wrong").me()


async def test_leaving_a_run_keeps_its_results_and_ends_its_keys(desk):
    await desk.ingester.store("Lehman fails", known_at="2008-09-15", visibility="tenant")

    def backtest():
        with MemoryClient(desk.server.url, desk.admin.secret) as memory:
            with memory.run("momentum", clock="2008-09-15") as run:
                agent = run.agent("alpha", "momentum")
                assert agent.search("Lehman").results == []
                with pytest.raises(BeyondClock):
                    agent.search("Lehman", as_of="2008-09-16")
                assert run.advance(date(2008, 9, 16)) == run.clock == datetime(2008, 9, 16, tzinfo=UTC)
                assert [hit.memory.text for hit in agent.search("Lehman").results] == ["Lehman fails"]
                agent.store("Banks can fail", kind="lesson")

            with pytest.raises(Unauthenticated):
                agent.me()
            assert memory.list_memories(kind="lesson", run_id=run.run_id).total == 1
            assert memory.list_memories(kind="lesson").total == 0
            assert texts(memory.open_run(run.run_id).promote(kind="lesson")) == ["Banks can fail"]
            assert memory.list_memories(kind="lesson").total == 1

    await asyncio.to_thread(backtest)


async def test_a_step_moves_the_handles_clock_and_traces_go_in_a_batch(admin):
    run = await admin.run("stepped", clock="2008-01-02")
    part = {"decisions": [{"text": "Buy tin"}], "context": {"query": "tin"}}

    step = await run.step([part], to=date(2008, 1, 3))
    logged = await admin.log_processes({"process_name": "plan", "data": number} for number in range(2))

    assert step.clock == run.clock == datetime(2008, 1, 3, tzinfo=UTC)
    assert step.agents[0].context.memory_ids == [step.agents[0].decisions[0].memory_id]
    listed = await admin.list_traces(order="oldest")
    assert [trace.trace_id for trace in listed.traces] == [trace.trace_id for trace in logged]


async def test_a_fork_at_the_last_completed_step_drops_the_broken_one(admin):
    run = await admin.run("crashes", clock="2008-01-02")
    agent = await run.agent("alpha", "momentum")
    await agent.store("Completed step")
    await run.advance("2008-01-03")
    await agent.store("Half a step")

    async with run.fork("resumed", clock="2008-01-02") as resumed:
        await resumed.advance("2008-01-04")
        inherited = await (await resumed.agent("alpha", "momentum")).list_memories()

    assert texts(inherited.memories) == ["Completed step"]


async def test_an_outcome_posted_early_stays_hidden_until_its_time(admin):
    async with admin.run("outcomes", clock="2008-01-02") as run:
        agent = await run.agent("alpha", "momentum")
        decision = await agent.store("Go long", kind="decision")
        await agent.record_outcome(decision.memory_id, 0.02, known_at="2008-01-09")

        assert (await agent.get(decision.memory_id)).outcomes == []
        await run.advance("2008-01-10")
        assert [outcome.value for outcome in (await agent.get(decision.memory_id)).outcomes] == [0.02]


async def test_discard_deletes_a_finished_run_and_keeps_a_crashed_one(admin):
    async with admin.run("finished", clock="2008-01-02", discard=True):
        pass
    async with admin.run("deleted by hand", clock="2008-01-02", discard=True) as run:
        await run.agent("alpha", "momentum")
        await run.delete()
    with pytest.raises(ZeroDivisionError):
        async with admin.run("crashed", clock="2008-01-02", discard=True):
            raise ZeroDivisionError

    assert [run.name for run in await admin.list_runs()] == ["crashed"]
