"""Bounded waiting."""

import asyncio

import pytest

from finagent_memory.schema.errors import Overloaded
from finagent_memory.store.concurrency import ConcurrencyLimit


async def test_a_turnstile_queues_then_refuses_then_recovers():
    turnstile, release, inside = ConcurrencyLimit(at_once=1, waiting=1), asyncio.Event(), []

    async def enter(name):
        async with turnstile.turn():
            inside.append(name)
            await release.wait()

    first, second, third = (asyncio.create_task(enter(name)) for name in "abc")
    with pytest.raises(Overloaded):
        await third
    assert inside == ["a"]

    release.set()
    await asyncio.gather(first, second)
    await enter("d")
    assert inside == ["a", "b", "d"]
