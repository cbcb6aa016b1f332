"""Two replicas under load on one Neo4j: faults or a long soak, and then an audit of every promise."""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from random import Random
from uuid import uuid4

import httpx

from finagent_memory.client import AsyncMemoryClient
from finagent_memory.store.archive.layout import ArchiveError
from finagent_memory.store.archive.reading import open_archive
from tests.chaos.replica import Replica
from tests.chaos.traffic import Traffic
from tests.relay import CUTS, Relay

AGENTS = 16
FAULTS = (*CUTS, "replica", "neo4j")
ADMIN_KEY = "the-admin-key-of-the-chaos-trial-and-of-nothing-else"
SETTLE_SECONDS = 120


class Trial:
    def __init__(self, neo4j, relays, replicas, clients, traffic, random):
        self.neo4j, self.relays, self.replicas, self.clients = neo4j, relays, replicas, clients
        self.traffic, self.account, self.random = traffic, traffic.account, random
        self.agents = [asyncio.create_task(traffic.agent(number)) for number in range(AGENTS)]
        self.subscriber = asyncio.create_task(traffic.subscriber())

    async def inflict(self, fault):
        await self.traffic.progress(AGENTS)
        if fault == "neo4j":
            await self.neo4j.kill()
            await self.neo4j.start()
            await asyncio.gather(*(replica.until_ready() for replica in self.replicas))
        elif fault == "replica":
            replica = self.random.choice(self.replicas)
            await replica.kill()
            await replica.start()
        else:
            await asyncio.wait_for(self.random.choice(self.relays).cut_next_commit(fault).wait(), 60)
        await self.traffic.progress(AGENTS)

    async def soak(self, seconds, say):
        say("seconds  memories  resident MB  projections MB  the rest MB")
        started = time.monotonic()
        for tenth in range(1, 11):
            await asyncio.sleep(started + seconds * tenth / 10 - time.monotonic())
            metrics = (
                await self.clients[0].with_key(ADMIN_KEY).request("GET", "/metrics", reply=bytes)
            ).decode()
            gauges = dict(line.rsplit(" ", 1) for line in metrics.splitlines())
            (held,) = (
                float(value) / 2**20
                for name, value in gauges.items()
                if name.endswith("projection_bytes") and name[0] != "#"
            )
            resident = self.replicas[0].resident_bytes / 2**20
            say(
                f"{time.monotonic() - started:7.0f}  {len(self.account.acknowledged):8}"
                f"  {resident:11.0f}  {held:14.0f}  {resident - held:11.0f}"
            )

    async def audit(self):
        """All that went wrong."""
        self.traffic.stopping = True
        await asyncio.wait_for(asyncio.gather(*self.agents), SETTLE_SECONDS)
        account, wrong = self.account, list(self.account.wrong)
        first, second = [
            [(memory.text, memory.memory_id) async for memory in client.iter_memories(limit=1000)]
            for client in self.clients
        ]
        copies = Counter(text for text, _ in first)
        sent = {*account.acknowledged, *(text for batch in account.in_doubt for text in batch)}
        wrong += (f"Lost: {text}" for text, _ in account.acknowledged.items() - set(first))
        wrong += (f"Stored {count} times: {text}" for text, count in copies.items() if count > 1)
        wrong += (f"Never sent: {text}" for text in copies.keys() - sent)
        wrong += (
            f"Half stored: {batch[0]}" for batch in account.in_doubt if len({copies[t] for t in batch}) > 1
        )
        if first != second:
            wrong.append("The replicas list different memories.")
        rankings = [(await client.search("NVDA move on turn 7")).results for client in self.clients]
        if len({tuple((hit.memory.memory_id, hit.score) for hit in hits) for hits in rankings}) > 1:
            wrong.append("The replicas rank differently.")

        head, other = [await client.verify_ledger() for client in self.clients]
        if not head.ok or head != other:
            wrong.append(f"The chain does not verify: {head}, {other}")
        ledger = [(event.seq, event.subject) async for event in self.clients[0].iter_events(limit=1000)]
        if not await _soon(lambda: len(account.streamed) >= len(ledger)) or account.streamed != ledger:
            wrong.append(
                f"The stream gave {len(account.streamed)} events, unlike the ledger's {len(ledger)}."
            )
        if not await _soon(lambda: self._mirror_holds(head.hash)):
            wrong.append("The mirror did not reach the head.")
        for replica in self.replicas:
            if "history" in replica.log.read_text():
                wrong.append(f"A replica took a fault for a change of history:\n{replica.log.read_text()}")
        return wrong

    def _mirror_holds(self, hash_):
        try:
            with open_archive(self.replicas[0].settings.mirror_dir) as mirror:
                return any(tip.hash == hash_ for tip in mirror.manifest.heads.values())
        except ArchiveError:
            return False


async def _soon(condition):
    deadline = time.monotonic() + SETTLE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.2)
    return True


@asynccontextmanager
async def trial(neo4j, folder, seed):
    async with AsyncExitStack() as stack:
        relays = [await stack.enter_async_context(Relay(neo4j.port)) for _ in range(2)]
        shared = {"admin_key": ADMIN_KEY, "neo4j_password": neo4j.password, "mirror_dir": folder / "mirror"}
        replicas = [
            await stack.enter_async_context(Replica(folder / f"replica-{n}", neo4j_uri=relay.uri, **shared))
            for n, relay in enumerate(relays)
        ]
        await asyncio.gather(*(replica.start() for replica in replicas))
        http = await stack.enter_async_context(httpx.AsyncClient(trust_env=False, verify=False, timeout=120))
        urls = [replica.url for replica in replicas]
        tenant = await AsyncMemoryClient(urls[0], ADMIN_KEY, http=http).create_tenant(f"chaos-{uuid4().hex}")
        clients = [AsyncMemoryClient(url, tenant.secret, http=http) for url in urls]
        random = Random(seed)
        running = Trial(neo4j, relays, replicas, clients, Traffic(http, urls, tenant.secret, random), random)
        try:
            yield running
        finally:
            tasks = [*running.agents, running.subscriber]
            for task in tasks:
                task.cancel()
            for ended in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(ended, Exception):
                    raise ended
