"""Subscribing in tests, through the real client."""

import asyncio

from finagent_memory.client import AsyncMemoryClient

PATIENCE = 60


def watch(actor, *, retries=0, **query):
    """For `async with`."""
    client = AsyncMemoryClient(actor.server.url, actor.secret, retries=retries, http=actor.server.client())
    return client.watch(**query)


async def take(stream, count):
    async with asyncio.timeout(PATIENCE):
        return [await anext(stream) for _ in range(count)]


async def until(stream, text):
    """The events before the one that stores this text. So an absence needs no waiting."""
    events = []
    async with asyncio.timeout(PATIENCE):
        while not ((event := await anext(stream)).memory and event.memory.text == text):
            events.append(event)
    return events


def texts(events):
    return [event.memory.text if event.memory else event.type for event in events]
