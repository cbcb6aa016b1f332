import asyncio
from dataclasses import replace

from finagent_memory.store.graph import ledgers


async def test_a_replica_never_shows_half_a_batch(desk, other_server, monkeypatch):
    """One read learns the head just before a commit, and resumes while another has pulled half of it."""
    async with other_server() as replica:
        there = replace(desk.alpha, server=replica)
        await desk.alpha.store("First")
        await there.texts()
        tenant = await replica.store.tenants.get(desk.tenant_id)
        tenant.main.shared = True  # So that the next read asks for the head first.
        ask, records = tenant.heads.ask, ledgers.records
        asked, half_pulled = asyncio.Event(), asyncio.Event()

        async def late_heads(names):
            found = await ask(names)
            if not asked.is_set():
                asked.set()
                await half_pulled.wait()
            return found

        async def in_two_pages(*arguments):
            async for page in records(*arguments):
                yield page[:1]
                half_pulled.set()
                await ask([])  # The first read resumes meanwhile.
                yield page[1:]

        monkeypatch.setattr(tenant.heads, "ask", late_heads)
        monkeypatch.setattr(ledgers, "records", in_two_pages)
        first = asyncio.ensure_future(there.texts(order="oldest"))
        await asked.wait()
        await desk.alpha.call("create_memories", memories=[{"text": "Second"}, {"text": "Third"}])

        assert await there.texts(order="oldest") == await first == ["First", "Second", "Third"]
