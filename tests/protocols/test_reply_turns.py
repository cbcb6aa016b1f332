"""A request with a small `limit` still waits for its turn if what it finds is large."""

import asyncio

from finagent_memory.app.http import rate_limits
from finagent_memory.store.engine import snapshot
from tests.protocols import probes


async def test_a_search_for_a_few_large_memories_waits_for_a_turn(extended, monkeypatch):
    monkeypatch.setattr(rate_limits, "LARGE_REPLIES_PER_KEY", 1)
    monkeypatch.setattr(snapshot, "_LARGE_FETCH_BYTES", 10_000)
    alpha = (await extended.desk()).alpha
    await alpha.store("Gold prices", payload="x" * 20_000)
    await alpha.store("Oil prices")
    probes.hold_calls()
    holder = asyncio.create_task(alpha.http.post("/v1/probes/wait-to-reply"))
    try:
        await probes.arrivals.get()
        large = asyncio.create_task(alpha.call("search_memories", query="Gold prices", limit=1))
        for _ in range(5):
            await alpha.call("search_memories", query="Oil prices", limit=1)
        assert not large.done()
    finally:
        probes.gate.set()
        await holder

    assert (await large)["results"][0]["memory"]["text"] == "Gold prices"
