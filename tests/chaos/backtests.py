"""Backtests that take each step in one request, and are then finished."""

import itertools
from datetime import date, timedelta

PAUSE_SECONDS = 0.5
DAYS = [str(date(2020, 1, 1) + timedelta(days)) for days in range(7)]
AGENT = {"pool_id": "alpha", "agent_id": "stepper"}


class Backtests:
    def __init__(self, traffic):
        self._traffic, self._wrong = traffic, traffic.account.wrong
        self._finished = []  # Each run's id, and a key of it.

    async def work(self):
        post = self._traffic.must_post
        while not self._traffic.stopping:
            run_id = (await post("/v1/runs", {"name": "steps", "clock": DAYS[0]}))["run_id"]
            key = (await post("/v1/api-keys", AGENT | {"run_id": run_id}))["secret"]
            for today, tomorrow in itertools.pairwise(DAYS):
                await self._step(run_id, today, tomorrow)
                await self._traffic.rest(PAUSE_SECONDS)
            await post(f"/v1/runs/{run_id}/finish", {})
            self._finished.append((run_id, key))
            self._traffic.account.counts["finished runs"] += 1
            await self._check_run(run_id, key)

    async def check(self):
        for finished in self._finished:
            await self._check_run(*finished)

    async def _step(self, run_id, today, tomorrow):
        part = AGENT | {
            # The service never merges decisions, so a step that was applied twice is there twice.
            "decisions": [{"text": f"Hold the index on {today}"}],
            "outcomes": [{"decision": 0, "value": 0.01, "known_at": f"{tomorrow}T00:00"}],
            "context": {"query": f"Hold the index on {today}"},
        }
        step = await self._traffic.must_post(f"/v1/runs/{run_id}/steps", {"agents": [part], "to": tomorrow})
        (result,) = step["agents"]
        if result["decisions"][0]["memory_id"] not in result["context"]["memory_ids"]:
            self._wrong.append(f"A step's context lacks its decision of {today}: {run_id}")

    async def _check_run(self, run_id, key):
        ask = self._traffic.until_answered
        run = (await ask("GET", f"/v1/runs/{run_id}")).json()
        if not (run["finished_at"] and run["clock"].startswith(DAYS[-1])):
            self._wrong.append(f"Not finished on its last day: {run}")
        listed = (await ask("GET", "/v1/memories?kind=decision&order=oldest", key=key)).json()["memories"]
        steps = [(memory["known_at"][:10], len(memory["outcomes"])) for memory in listed]
        if steps != [(day, 1) for day in DAYS[:-1]]:
            self._wrong.append(f"Steps were lost, repeated or half stored: {steps}")
        if (await ask("POST", "/v1/memories", {"text": "Too late"}, key=key, refusal="conflict")).is_success:
            self._wrong.append(f"A finished run took a write: {run_id}")
