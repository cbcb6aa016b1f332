"""The fault "deleted run": its keys are writing and reading through both replicas, and it has a fork."""

import asyncio
import itertools
from uuid import uuid4

from finagent_memory.store.graph.connection import Database

AGENTS = 4
INHERITED = [f"Lesson {number} of the first run" for number in range(20)]
GONE = (401, 404)
PATIENCE_SECONDS = 120
_LEFT = """RETURN COUNT { (n:LedgerEvent|LedgerHead|LedgerRequest) WHERE n.ledger ENDS WITH $run }
    + COUNT { (:MemoryReceipt {run_id: $run}) }"""


class Backtest:
    """A run whose agents work until their keys stop working."""

    def __init__(self, traffic, run_id, keys):
        self.run_id, self.keys, self.turns = run_id, keys, 0
        self._traffic = traffic

    @classmethod
    async def create(cls, traffic, **request):
        run_id = (await _ok(traffic.send("POST", "/v1/runs", request)))["run_id"]
        holder = {"pool_id": "alpha", "role": "agent", "run_id": run_id}
        made = [traffic.send("POST", "/v1/api-keys", holder | {"agent_id": f"a{n}"}) for n in range(AGENTS)]
        return cls(traffic, run_id, [(await _ok(key))["secret"] for key in made])

    async def delete_in_use(self):
        async with asyncio.timeout(PATIENCE_SECONDS), asyncio.TaskGroup() as agents:
            for key in self.keys:
                agents.create_task(self._work(key))
            while self.turns < 5 * AGENTS:
                await asyncio.sleep(0.02)
            verifying = agents.create_task(_ok(self._traffic.send("GET", "/v1/ledger/verify")))
            await _ok(self._traffic.send("DELETE", f"/v1/runs/{self.run_id}"))
        if not verifying.result()["ok"]:
            self._traffic.account.wrong.append(f"Deleting a run failed a verification: {verifying.result()}")

    async def _work(self, key):
        for turn in itertools.count():
            memories = [{"text": f"Turn {turn}, item {n}", "visibility": "pool"} for n in range(5)]
            for request in (
                ("POST", "/v1/memories/batch", {"memories": memories}),
                ("POST", "/v1/search", {"query": f"Turn {turn}"}),
                ("POST", "/v1/sessions/chat/messages", {"role": "user", "content": f"Turn {turn}"}),
                ("GET", "/v1/memories"),
            ):
                reply = await self._traffic.send(*request, key=key, headers={"Idempotency-Key": uuid4().hex})
                if reply.status_code in GONE:
                    return
                if reply.is_error:
                    self._traffic.account.wrong.append(f"In a run, {request[1]}: {reply.text}")
            self.turns += 1


async def delete_run_in_use(trial):
    traffic, wrong = trial.traffic, trial.account.wrong
    parent = await Backtest.create(traffic, name="first", clock="2020-01-01")
    lessons = {"memories": [{"text": text, "kind": "lesson"} for text in INHERITED]}
    await _ok(traffic.send("POST", "/v1/memories/batch", lessons, key=parent.keys[0]))
    fork = await Backtest.create(traffic, fork_from=parent.run_id)

    await parent.delete_in_use()
    for _ in range(4):  # Through either replica.
        listed = await _ok(traffic.send("GET", "/v1/memories?order=oldest", key=fork.keys[0]))
        if sorted(memory["text"] for memory in listed["memories"]) != sorted(INHERITED):
            wrong.append("A fork lost what it inherited from a deleted run.")
    database = Database(trial.neo4j.connection)
    try:
        assert await database.read(_LEFT, {"run": parent.run_id}) != [0]
        await fork.delete_in_use()
        for client in trial.clients:
            await client.list_receipts()  # Makes the replica write those that are waiting.
        for run in (parent, fork):
            if (left := await database.read(_LEFT, {"run": run.run_id})) != [0]:
                wrong.append(f"A deleted run left {left[0]} nodes behind.")
    finally:
        await database.close()


async def _ok(sending):
    reply = await sending
    assert reply.is_success, reply.text
    return reply.json()
