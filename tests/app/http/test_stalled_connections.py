"""A connection that stalls, or an import that takes long, holds up as little as it can."""

import asyncio
from contextlib import asynccontextmanager

from finagent_memory.app.http import rate_limits, uploads

MEDIUM_FILE = {"path": "medium.bin", "body": b"x" * 300_000}


@asynccontextmanager
async def running(*calls):
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def noting_acquisitions(monkeypatch):
    acquired, acquire = asyncio.Queue(), uploads.Upload._acquire_budgets

    async def noted(upload):
        await acquire(upload)
        acquired.put_nowait(upload)

    monkeypatch.setattr(uploads.Upload, "_acquire_budgets", noted)
    return acquired


def abandoned_upload(actor):
    async def body():
        yield b"x" * 1_000
        await asyncio.Event().wait()

    return actor.http.put("/v1/workspace/files/a.bin", content=body(), headers={"Content-Length": "5000000"})


async def test_an_abandoned_upload_gives_way_to_its_keys_next_one(desk, monkeypatch):
    monkeypatch.setattr(uploads, "GRACE_SECONDS", 0.05)
    acquired = noting_acquisitions(monkeypatch)

    async with running(abandoned_upload(desk.alpha)):
        await acquired.get()
        assert (await desk.alpha.call("put_file", **MEDIUM_FILE))["size"] == 300_000


async def test_a_medium_upload_does_not_wait_for_other_keys_largest(desk, monkeypatch):
    monkeypatch.setattr(uploads, "GRACE_SECONDS", 3_600)
    acquired = noting_acquisitions(monkeypatch)

    async with running(abandoned_upload(desk.alpha), abandoned_upload(desk.risk)) as largest:
        for _ in largest:
            await acquired.get()
        assert (await desk.alpha_peer.call("put_file", **MEDIUM_FILE))["size"] == 300_000
        assert not any(upload.done() for upload in largest)


async def test_lists_that_wait_for_a_turn_do_not_block_their_keys_writes(desk, monkeypatch):
    monkeypatch.setattr(rate_limits, "LARGE_REPLIES_PER_KEY", 0)
    monkeypatch.setattr(rate_limits, "RUNNING_PER_KEY", 1)
    waiting, acquire = asyncio.Queue(), rate_limits._Slot.acquire

    async def noted(slot):
        if slot._semaphore.locked():
            waiting.put_nowait(slot._semaphore)
        await acquire(slot)

    monkeypatch.setattr(rate_limits._Slot, "acquire", noted)
    listing = asyncio.ensure_future(desk.alpha.texts())
    turns = await waiting.get()
    await desk.alpha.store("A small note")
    turns.release()

    assert await listing == ["A small note"]
