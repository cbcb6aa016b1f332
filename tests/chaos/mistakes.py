"""Mistakes that are retracted and said again in other words, and leaks that are forgotten."""

import itertools

from finagent_memory.store.graph.connection import Database

PAUSE_SECONDS = 1
# Each is in a text and is its source, because a cache on disk spells out labels but not words.
LEAK = "zyxleak"  # Of all that is forgotten, and of nothing else.
KEPT = "dividend"  # Of the mistakes.
_HOLDING = "MATCH (e:LedgerEvent) WHERE e.content CONTAINS $word RETURN count(e)"


class Mistakes:
    """They are in the pool's space. Forgetting there leaves the private space's cache on disk alone."""

    def __init__(self, traffic):
        self._traffic, self._wrong = traffic, traffic.account.wrong
        self._restated = []  # The mistake as it was sent, its id, and the id of its restatement.
        self._forgotten = []  # Their paths.

    async def work(self):
        for turn in itertools.count():
            if self._traffic.stopping:
                return
            await self._retract_and_restate(turn)
            await self.leak_and_forget("pool", as_document=turn % 2 == 1)
            await self._traffic.rest(PAUSE_SECONDS)

    async def leak_and_forget(self, visibility, *, as_document=False):
        traffic = self._traffic
        leak = {"text": f"The buyer is {LEAK}", "source": LEAK, "visibility": visibility}
        if as_document:
            stored = await traffic.must_post("/v1/documents", leak | {"title": "Minutes"})
            path = f"/v1/documents/{stored['document_id']}"
        else:
            stored = await traffic.must_post("/v1/memories", leak | {"kind": "conclusion"})
            path = f"/v1/memories/{stored['memory_id']}"
        for url in traffic.urls:  # So that each replica has it in its cache of content.
            await traffic.until_answered("GET", path, url=url)
        await traffic.must_post(f"{path}/forget", {})
        self._forgotten.append(path)
        traffic.account.counts["forgettings"] += 1
        await self._check_forgotten(path)

    async def check(self, connection):
        for restated in self._restated:
            await self._check_restated(*restated)
        for path in self._forgotten:
            await self._check_forgotten(path)
        database = Database(connection)
        try:
            kept, leaked = [(await database.read_bulk(_HOLDING, {"word": word}))[0] for word in (KEPT, LEAK)]
        finally:
            await database.close()
        if leaked or not kept:
            self._wrong.append(f"Neo4j holds {leaked} forgotten texts, and {kept} of the mistakes.")

    async def _retract_and_restate(self, turn):
        post, price = self._traffic.must_post, f"${turn + 2}.50"
        about = {"kind": "conclusion", "symbols": ["QLLN"], "source": KEPT, "visibility": "pool"}
        mistake = about | {"text": f"Quillon pays a {KEPT} of {price} a share"}
        mistake_id = (await post("/v1/memories", mistake))["memory_id"]
        await post(f"/v1/memories/{mistake_id}/retract", {"reason": "Misread"})
        again = await post("/v1/memories", about | {"text": f"Quillon's {KEPT} is {price} per share"})
        if mistake_id not in again.get("restates", ()):
            self._wrong.append(f"A restatement was not recognised: {again['text']}")
        self._restated.append((mistake, mistake_id, again["memory_id"]))
        self._traffic.account.counts["restatements"] += 1
        await self._check_restated(*self._restated[-1])

    async def _check_restated(self, mistake, mistake_id, restatement_id):
        ask = self._traffic.until_answered
        for memory_id, status in ((mistake_id, "retracted"), (restatement_id, "disputed")):
            if (await ask("GET", f"/v1/memories/{memory_id}")).json().get("status") != status:
                self._wrong.append(f"No longer {status}: {mistake['text']}")
        if (await ask("POST", "/v1/memories", mistake, refusal="tombstoned")).is_success:
            self._wrong.append(f"Stored after its retraction: {mistake['text']}")

    async def _check_forgotten(self, path):
        for url in self._traffic.urls:
            if (await self._traffic.until_answered("GET", path, url=url, refusal="not_found")).is_success:
                self._wrong.append(f"Forgotten, but still served: {path}")
