"""One caller's slow work holds up no other caller."""

import asyncio
import sys
import threading
import time

import pytest

from finagent_memory.store import pacing
from finagent_memory.store.engine import preparation
from finagent_memory.store.projection import analysis, projection
from finagent_memory.store.recall import track_records
from tests.desk import Actor

LONG = "slow " + "words of a long filing " * 200


@pytest.fixture
def stuck(monkeypatch):
    """Analysing a text that begins with `slow` waits until the test lets it go."""
    reached, released = threading.Event(), threading.Event()

    def analyse(content):
        if content.text.startswith("slow"):
            assert threading.current_thread() is not threading.main_thread()
            reached.set()
            assert released.wait(60)
        return analysis.analyse_text(content)

    for module in (preparation, projection):
        monkeypatch.setattr(module, "analyse_text", analyse)

    async def while_stuck(slow_call, other_caller):
        reached.clear()
        released.clear()
        slow = asyncio.ensure_future(slow_call)
        try:
            assert await asyncio.to_thread(reached.wait, 60)
            written = await other_caller.store(f"Written meanwhile at {time.time()}")
            assert written["memory_id"] in await other_caller.search_ids("written meanwhile")
            assert not slow.done()
        finally:
            released.set()
        return await slow

    return while_stuck


async def test_others_write_and_search_while_a_long_text_is_analysed(desk, stuck):
    stored = await stuck(desk.alpha.store(LONG), desk.risk)
    await stuck(desk.alpha.call("create_memories", memories=[{"text": LONG + "again"}]), desk.risk)
    shared = await stuck(desk.alpha.call("share_memory", memory_id=stored["memory_id"]), desk.risk)
    correction = {"memory_id": shared["memory_id"], "text": "It was short", "reason": "wrong"}
    await stuck(desk.alpha.call("correct_memory", **correction), desk.risk)

    assert await desk.alpha_peer.texts() == ["It was short"]


async def test_others_write_and_search_while_a_long_text_is_loaded(desk, stuck, other_server):
    await stuck(desk.alpha.store(LONG), desk.risk)

    async with other_server() as restarted:
        alpha, risk = (Actor(restarted, actor.secret) for actor in (desk.alpha, desk.risk))
        assert await stuck(alpha.texts(), risk) == [LONG]


async def test_a_short_request_waits_for_one_long_loop_at_a_time(monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_TURN_SECONDS", 0)
    monkeypatch.setattr(pacing, "_TURN_SECONDS", 0)
    steps = []

    async def long_loop(name):
        async for _ in pacing.paced(range(3)):
            steps.append(name)

    loops = asyncio.gather(*map(long_loop, range(30)))
    most = 0
    while not loops.done():
        before = len(steps)
        await asyncio.sleep(0)
        most = max(most, len(steps) - before)

    assert (len(steps), most) == (90, 1)


async def test_a_track_record_takes_no_step_in_python_for_each_decision(desk, monkeypatch):
    lesson = await desk.alpha.store("Cut losers early", kind="lesson")
    credited, calls = track_records._credited, []

    def counted(*arguments):
        calls.append(0)
        sys.setprofile(lambda *_: calls.append(calls.pop() + 1))
        try:
            return credited(*arguments)
        finally:
            sys.setprofile(None)

    async def calls_after(more):
        decision = {"text": "Sell", "kind": "decision", "derived_from": [lesson["memory_id"]]}
        batch = await desk.alpha.call("create_memories", memories=[decision] * more)
        settling = (
            desk.alpha.call("record_outcome", memory_id=one["memory_id"], value=1)
            for one in batch["memories"]
        )
        await asyncio.gather(*settling)
        calls.clear()
        with monkeypatch.context() as patch:
            patch.setattr(track_records, "_credited", counted)
            (hit,) = await desk.alpha.search("losers", kind=["lesson"], outcome_weight=1)
        return hit["memory"]["track_record"]["wins"], sum(calls)

    (few, calls_for_few), (many, calls_for_many) = await calls_after(3), await calls_after(37)

    assert (few, many) == (3, 40)
    assert 0 < calls_for_many <= calls_for_few
