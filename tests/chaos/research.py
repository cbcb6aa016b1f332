"""Writers of documents, and of batches of instruments and traces. Each must be there whole, or not at all."""

import itertools
from collections import Counter
from datetime import UTC, datetime
from urllib.parse import urlencode

PAUSE_SECONDS = 0.1


class Research:
    def __init__(self, traffic, random):
        self._traffic, self._random = traffic, random
        self._sent = {}  # The name of each write -> its parts: paragraphs, instruments' ids or traces' data.
        self._acknowledged = set()
        self._last_check = self._first_check = (0, datetime.now(UTC))  # How many were sent by then, and when.

    async def work(self, number):
        for turn in itertools.count():
            if self._traffic.stopping:
                return
            symbol, has_key = f"R{number}T{turn}", turn % 3 != 0
            await self._store_instruments(symbol, has_key)
            await self._store_document(symbol, has_key)
            await self._store_traces(symbol, has_key)
            await self._traffic.rest(PAUSE_SECONDS)

    async def check(self, *, everything=False):
        """Those sent since the last check, unless `everything`.

        Writing goes on meanwhile. Each list is read at one basis, so it may hold no part of a commit.
        """
        checked, since = self._first_check if everything else self._last_check
        self._last_check = len(self._sent), datetime.now(UTC)
        recent = {"known_after": since.isoformat()}
        acknowledged = set(self._acknowledged)
        passages = self._listed("memories", kind="observation", visibility="private", **recent)
        found = Counter([each["text"].splitlines()[-1] async for each in passages])  # Without the heading.
        found.update([each["instrument_id"] async for each in self._listed("instruments")])
        found.update([each["data"] async for each in self._listed("traces", **recent)])
        wrong = self._traffic.account.wrong
        for number, (name, parts) in enumerate(self._sent.items()):
            copies = {found.pop(part, 0) for part in parts}
            if number < checked:
                continue
            if len(copies) > 1:
                wrong.append(f"Half stored: {name}")
            elif max(copies) > 1:
                wrong.append(f"Stored {max(copies)} times: {name}")
            elif copies == {0} and name in acknowledged:
                wrong.append(f"Lost: {name}")
        wrong += (f"Never sent: {part}" for part in found)

    async def _store_instruments(self, symbol, has_key):
        ids = [f"{symbol}{share_class}" for share_class in ("", "B", "C")]
        body = {"instruments": [{"instrument_id": each, "symbol": each} for each in ids]}
        await self._write("instruments", "/v1/instruments/batch", symbol, ids, body, has_key)

    async def _store_traces(self, symbol, has_key):
        steps = [f"Step {number} of reading {symbol}" for number in range(4)]
        body = {"traces": [{"process_name": "reading", "data": step} for step in steps]}
        await self._write("traces", "/v1/traces/batch", symbol, steps, body, has_key)

    async def _store_document(self, symbol, has_key):
        """The longest go to the parser's own process."""
        sections = range(self._random.choice((2, 2, 2, 10, 10, 80)))
        paragraphs = [f"Segment {number} of {symbol} sold more than a year ago." for number in sections]
        text = "\n\n".join(f"# Segment {number}\n\n{each}" for number, each in enumerate(paragraphs))
        body = {"text": text, "title": f"{symbol} report", "symbols": [symbol]}
        await self._write("documents", "/v1/documents", symbol, paragraphs, body, has_key)

    async def _write(self, what, path, symbol, parts, body, has_key):
        name = f"{what}-{symbol}"
        self._sent[name] = parts
        if await self._traffic.post(path, body, name if has_key else None):
            self._acknowledged.add(name)
            self._traffic.account.counts[f"writes of {what}"] += 1

    async def _listed(self, things, **filters):
        query = filters | {"limit": 1000}
        while True:
            page = (await self._traffic.until_answered("GET", f"/v1/{things}?{urlencode(query)}")).json()
            for item in page[things]:
                yield item
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]
