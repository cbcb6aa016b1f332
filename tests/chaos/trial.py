"""Two replicas under load on one Neo4j: faults, and then an audit of every promise."""

import asyncio
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from random import Random
from uuid import uuid4

import httpx

from finagent_memory.app.database.supervision import supervise
from finagent_memory.client import AsyncMemoryClient
from finagent_memory.store.archive.layout import ArchiveError
from finagent_memory.store.archive.reader import open_archive
from finagent_memory.store.graph import watchdog
from tests.chaos.backtests import Backtests
from tests.chaos.deleted_run import delete_run_in_use
from tests.chaos.mistakes import KEPT, LEAK, Mistakes
from tests.chaos.replica import Replica
from tests.chaos.research import Research
from tests.chaos.traffic import Traffic
from tests.relay import CUTS, Relay
from tests.small_disk import filled, forbid_writes

AGENTS = 16
RESEARCHERS = 2
FAULTS = (*CUTS, "silence", "replica", "saving replica", "neo4j", "deleted run", "full disk")
# No fault here changes history, or excuses an error of the service's own.
ALARMS = ("history", "Starting a new mirror", "A request failed", "could not apply", "Traceback")
ADMIN_KEY = "the-admin-key-of-the-chaos-trial-and-of-nothing-else"
SETTLE_SECONDS = 120
SILENCE_SECONDS = watchdog.PATIENCE_SECONDS * 2 + watchdog.PING_SECONDS + 1


class Trial:
    def __init__(self, neo4j, disk, relays, replicas, clients, traffic, random):
        self.neo4j, self.relays, self.replicas, self.clients = neo4j, relays, replicas, clients
        self.disk = disk
        self.traffic, self.account, self.random = traffic, traffic.account, random
        self.agents = [asyncio.create_task(traffic.agent(number)) for number in range(AGENTS)]
        self.research = Research(traffic, random)
        self.agents += [asyncio.create_task(self.research.work(number)) for number in range(RESEARCHERS)]
        self.mistakes, self.backtests = Mistakes(traffic), Backtests(traffic)
        self.agents += [asyncio.create_task(each.work()) for each in (self.mistakes, self.backtests)]
        self.subscriber = asyncio.create_task(traffic.subscriber())

    async def inflict(self, fault):
        await self.traffic.progress(AGENTS)
        if fault == "neo4j":
            await self.neo4j.kill()
            with self.traffic.slowed():
                await self.neo4j.start()
        elif fault == "replica":
            await self._restart(self.random.choice(self.replicas))
        elif fault == "saving replica":
            await self._kill_in_mid_save(self.random.choice(self.replicas))
        elif fault == "deleted run":
            with self.traffic.slowed():
                await delete_run_in_use(self)
        elif fault == "full disk":
            await self._fill_disk()
        elif fault == "silence":
            relay = self.random.choice(self.relays)
            relay.flowing.clear()
            await asyncio.sleep(SILENCE_SECONDS)
            relay.flowing.set()
        else:
            await self.random.choice(self.relays).cut_next(fault)()
        await asyncio.gather(*(replica.until_ready() for replica in self.replicas))
        await self.traffic.progress(AGENTS)
        await self.research.check()
        for agent in self.agents:
            if agent.done():
                agent.result()  # It failed, so say why now.

    async def _restart(self, replica):
        await replica.kill()
        with self.traffic.slowed():
            self.account.counts["restarts with a cache on disk"] += bool(replica.cache_files("bin"))
            await replica.start()
            await self._compare_rankings()

    async def _kill_in_mid_save(self, replica):
        """A forget in the agents' space makes each replica delete its file of it, and save another."""
        await self.mistakes.leak_and_forget("private")
        with self.traffic.slowed():
            await replica.kill_in_mid_save()
        self.account.counts["saves cut short"] += bool(replica.cache_files("tmp"))
        await self._restart(replica)

    async def _compare_rankings(self):
        """At one basis they must agree to the bit, even if one has loaded its projections from disk."""
        body, rankings = {"query": "NVDA move on turn 7", "limit": 50}, []
        for url in self.traffic.urls:
            reply = (await self.traffic.until_answered("POST", "/v1/search", body, url=url)).json()
            body["basis"] = reply["basis"]
            rankings.append([(hit["memory"]["memory_id"], hit["score"]) for hit in reply["results"]])
        if not rankings[0] or rankings[0] != rankings[1]:
            self.account.wrong.append("The replicas rank differently.")

    async def _fill_disk(self):
        """To the replicas this Neo4j is not their own, so they keep writing until its log fails."""
        if self.disk is None and sys.platform != "linux":
            self.account.counts["full disks left out"] += 1
            return
        with filled(self.disk) if self.disk else nullcontext():
            if self.disk is None:
                forbid_writes(self.neo4j.pid)
            await self._until_health_names_the_disk()
            supervisor = asyncio.create_task(supervise(self.neo4j))
            if self.disk:
                await _soon(lambda: self.neo4j.pid is None)
        try:
            await asyncio.gather(*(replica.until_ready() for replica in self.replicas))
            await self.traffic.progress(AGENTS)
        finally:
            supervisor.cancel()
            await asyncio.wait([supervisor])

    async def _until_health_names_the_disk(self):
        async with asyncio.timeout(SETTLE_SECONDS):
            for replica in self.replicas:
                while "full" not in (await self.traffic.health(replica.url))["disk"]:
                    await asyncio.sleep(0.2)

    async def audit(self):
        """All that went wrong."""
        self.traffic.stopping = True
        await asyncio.wait_for(asyncio.gather(*self.agents), SETTLE_SECONDS)
        await self.research.check(everything=True)
        await self.backtests.check()
        await self._compare_rankings()
        await self.mistakes.check(self.neo4j.connection)
        account, wrong = self.account, list(self.account.wrong)
        first, second = [
            [(each.text, each.memory_id) async for each in client.iter_memories(limit=1000, kind=["note"])]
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

        head, other = [await client.verify_ledger() for client in self.clients]
        if not head.ok or head != other:
            wrong.append(f"The chain does not verify: {head}, {other}")
        events = [event async for event in self.clients[0].iter_events(limit=1000)]
        versions = Counter(event.subject for event in events if event.type == "instrument.recorded")
        wrong += (f"Stored {count} times: {each}" for each, count in versions.items() if count > 1)
        # The stream sends versions of instruments only to those who ask for them.
        ledger = [(event.seq, event.subject) for event in events if event.subject not in versions]
        if not await _soon(lambda: len(account.streamed) >= len(ledger)) or account.streamed != ledger:
            wrong.append(
                f"The stream gave {len(account.streamed)} events, unlike the ledger's {len(ledger)}."
            )
        if not await _soon(lambda: self._mirror_holds(head.hash)):
            wrong.append("The mirror did not reach the head.")
        elif not await _soon(lambda: _words_in(self.replicas[0].settings.mirror_dir) == {KEPT}):
            wrong.append("The mirror holds what was forgotten, or lacks what was not.")
        if not await _soon(lambda: all(_words_in(each.cache) == {KEPT} for each in self.replicas)):
            wrong.append("A replica's cache on disk holds what was forgotten, or lacks what was not.")
        for replica in self.replicas:
            lines = replica.log.read_text().splitlines()
            wrong += (f"A replica logged: {line}" for line in lines if any(sign in line for sign in ALARMS))
        return wrong

    def _mirror_holds(self, hash_):
        try:
            with open_archive(self.replicas[0].settings.mirror_dir) as mirror:
                return any(tip.hash == hash_ for tip in mirror.manifest.heads.values())
        except ArchiveError:
            return False


def _words_in(folder):
    found = set()
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            content = path.read_bytes()
            found.update(word for word in (KEPT, LEAK) if word.encode() in content)
    return found


async def _soon(condition):
    deadline = time.monotonic() + SETTLE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.2)
    return True


@asynccontextmanager
async def trial(neo4j, folder, disk, seed):
    """Neo4j and the mirror are on `disk`, if there is one."""
    async with AsyncExitStack() as stack:
        relays = [await stack.enter_async_context(Relay(neo4j.uri)) for _ in range(2)]
        shared = {
            "admin_key": ADMIN_KEY,
            "neo4j_password": neo4j.password,
            "mirror_dir": (disk or folder) / "mirror",
        }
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
        running = Trial(
            neo4j, disk, relays, replicas, clients, Traffic(http, urls, tenant.secret, random), random
        )
        try:
            yield running
        finally:
            tasks = [*running.agents, running.subscriber]
            for task in tasks:
                task.cancel()
            for ended in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(ended, Exception):
                    raise ended
