import asyncio

import pytest

from finagent_memory.store.graph import watchdog
from finagent_memory.store.graph.watchdog import Watchdog


@pytest.fixture
async def watched(monkeypatch):
    """A watchdog that has had one answer, and the event that its pings wait for."""
    monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 0.001)
    monkeypatch.setattr(watchdog, "PING_SECONDS", 0.008)
    heard = asyncio.Event()
    dog = Watchdog(heard.wait)
    await statement(dog, 0)
    yield dog, heard
    await dog.close()


async def statement(dog, seconds):
    async with dog.limit(600):
        await asyncio.sleep(seconds)


async def test_a_slow_statement_is_cut_short_only_if_pings_go_unanswered(watched):
    dog, heard = watched
    heard.set()
    await statement(dog, 0.1)

    heard.clear()
    for seconds in (60, 0):
        with pytest.raises(TimeoutError):
            await statement(dog, seconds)


async def test_a_server_that_may_be_starting_is_not_timed_out_until_it_has_answered(watched):
    dog, _ = watched
    dog.expect_restart()
    await statement(dog, 0.1)

    with pytest.raises(TimeoutError):
        await statement(dog, 60)
