"""What a server has loaded before its first caller comes."""

import pytest

from finagent_memory.store.engine import preloading
from finagent_memory.store.format.names import SPACE_SHELF
from finagent_memory.store.graph.ledgers import tenants_written_last


@pytest.mark.slow
async def test_the_latest_tenants_are_opened_and_the_small_ones_loaded(own_server, monkeypatch):
    async with own_server() as first:
        oldest, small, large = [await first.desk() for _ in range(3)]
        for desk, count in ((oldest, 1), (small, 1), (large, 60)):
            memories = [{"text": "Tick", "payload": n, "visibility": "tenant"} for n in range(count)]
            await desk.alpha.call("create_memories", memories=memories)
        await oldest.alpha.call("add_message", session_id="chat", role="user", content="In another ledger")
    monkeypatch.setattr(preloading, "_TENANTS", 2)
    monkeypatch.setattr(preloading, "_EVENTS", 50)
    monkeypatch.setattr(preloading, "_SECONDS", 60)

    async with own_server() as second:
        await preloading.preload(second.store.resources)

        cached = second.store.tenants.cached
        assert await tenants_written_last(second.store.database, 2) == [large.tenant_id, small.tenant_id]
        assert cached(small.tenant_id).main.loaded(SPACE_SHELF + "tenant")
        assert not cached(large.tenant_id).main.loaded(SPACE_SHELF + "tenant")
        assert cached(oldest.tenant_id) is None
