"""Agents that write and read through any replica, and keep their own account of what they were told."""

import asyncio
import itertools
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from uuid import uuid4

import httpx

from finagent_memory.client import AsyncMemoryClient, Unavailable
from finagent_memory.client.feed import AsyncEventStream

PASSING = (429, 503)
PAUSE_SECONDS = 0.2
SLOWED_SECONDS = 2


@dataclass
class Account:
    acknowledged: dict = field(default_factory=dict)  # text -> memory_id
    in_doubt: list = field(default_factory=list)  # batches of texts, sent once with no key and no answer
    streamed: list = field(default_factory=list)  # (seq, subject)
    wrong: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)


class Traffic:
    def __init__(self, http, urls, key, random):
        self.account = Account()
        self.stopping = False
        self.urls = urls
        self._http, self._key, self._random = http, key, random
        self._full_speed = asyncio.Event()
        self._full_speed.set()

    @contextmanager
    def slowed(self):
        """While a fault has slow work to do. That gets the cores, and the store stays small for its disk."""
        self._full_speed.clear()
        yield
        self._full_speed.set()

    async def rest(self, seconds=0):
        await asyncio.sleep(seconds)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._full_speed.wait(), SLOWED_SECONDS)

    async def agent(self, number):
        for turn in itertools.count():
            if self.stopping:
                return
            size = self._random.choice((1, 1, 1, 2, 12))
            texts = [f"Agent {number} saw NVDA move on turn {turn}, item {item}" for item in range(size)]
            if ids := await self._write(texts, key=f"{number}-{turn}" if turn % 3 else None):
                self.account.acknowledged.update(zip(texts, ids, strict=True))
                await self._read_back(texts[-1], ids[-1])
            await self.rest()

    async def subscriber(self):
        """One stream, taken up on the other replica whenever it breaks."""
        start = {"after_seq": 0}
        for url in itertools.cycle(self.urls):
            stream = AsyncEventStream(AsyncMemoryClient(url, self._key, retries=0, http=self._http), **start)
            with suppress(Unavailable):
                async with stream:
                    async for event in stream:
                        self.account.streamed.append((event.seq, event.subject))
            start = {"after": stream.last_id} if stream.last_id else start
            self.account.counts["streams resumed"] += 1
            await asyncio.sleep(PAUSE_SECONDS)

    async def progress(self, writes):
        """Wait until so many more writes have been acknowledged."""
        goal = self.account.counts["writes"] + writes
        async with asyncio.timeout(180):
            while self.account.counts["writes"] < goal:
                await asyncio.sleep(0.02)

    async def health(self, url):
        return (await self._http.get(f"{url}/health")).json()["details"]["components"]

    async def send(self, method, path, body=None, *, key=None, headers=None, url=None):
        """One request to any replica, by default with the tenant's admin key."""
        headers = {"Authorization": f"Bearer {key or self._key}", **(headers or {})}
        return await self._http.request(
            method, (url or self._random.choice(self.urls)) + path, json=body, headers=headers
        )

    async def post(self, path, body, key):
        """The reply, or None if the write is in doubt. Only one with an idempotency key is retried."""
        send = self.until_answered if key else self._once
        reply = await send("POST", path, body, {"Idempotency-Key": key} if key else {})
        return reply.json() if reply is not None and reply.is_success else None

    async def must_post(self, path, body):
        """Send it until it is answered. The caller's next step depends on it, so a refusal ends the trial."""
        reply = await self.until_answered("POST", path, body, {"Idempotency-Key": uuid4().hex})
        assert reply.is_success, f"{path}: {reply.text}"
        return reply.json()

    async def _write(self, texts, key):
        # With `keep`, a write that was applied twice is there twice.
        body = {"memories": [{"text": text, "symbols": ["NVDA"]} for text in texts], "on_duplicate": "keep"}
        if (reply := await self.post("/v1/memories/batch", body, key)) is None:
            self.account.in_doubt.append(texts)
            return None
        self.account.counts["writes"] += 1
        return [memory["memory_id"] for memory in reply["memories"]]

    async def _read_back(self, text, memory_id):
        if self._random.random() < 0.5:
            reply = await self.until_answered("GET", f"/v1/memories/{memory_id}")
            found = [reply.json().get("text")]
        else:
            body = {"query": text, "memory_id": [memory_id]}
            reply = await self.until_answered("POST", "/v1/search", body)
            found = [result["memory"]["text"] for result in reply.json().get("results", ())]
        self.account.counts["reads"] += 1
        if found != [text]:
            self.account.wrong.append(f"An acknowledged write was not read back: {text}")

    async def until_answered(self, *request, **options):
        while (reply := await self._once(*request, **options)) is None:
            self.account.counts["retries"] += 1
        return reply

    async def _once(self, method, path, body=None, headers=None, *, refusal=None, **options):
        """`refusal` is the code of an error that is the right answer."""
        with suppress(httpx.TransportError):
            reply = await self.send(method, path, body, headers=headers, **options)
            is_passing = reply.status_code in PASSING and "retry-after" in reply.headers
            if reply.is_error and not is_passing and reply.json()["code"] != refusal:
                self.account.wrong.append(f"{method} {path}: {reply.text}")
            if reply.status_code not in PASSING:
                return reply
        await asyncio.sleep(PAUSE_SECONDS)
        return None
