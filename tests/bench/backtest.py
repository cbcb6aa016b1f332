"""A run whose agent decides again and again, citing the same few lessons."""

import random
from datetime import date, timedelta

from tests.bench.client import CallFailed

_AGENT = {"pool_id": "runs", "agent_id": "trader"}
_LESSONS = 20
_CITED = 10
_DECISIONS_A_DAY = 10


class Backtest:
    """Begins with `settled` decisions behind it, each of which cites ten lessons."""

    def __init__(self, admin, texts, *, settled):
        self._admin, self._texts = admin, texts
        self._random = random.Random(0)
        self._day = date(2010, 1, 1)
        self.run_id = admin.post("/v1/runs", name="long", clock=self._day)["run_id"]
        self._agent = admin.key(**_AGENT, run_id=self.run_id)
        lessons = [{"text": texts.memory(), "kind": "lesson"} for _ in range(_LESSONS)]
        self._lessons = {lesson["memory_id"]: lesson["text"] for lesson in self._agent.store_all(lessons)}
        for _ in range(settled // _DECISIONS_A_DAY):
            self._advance()
            for decision in self._agent.store_all([self._decision() for _ in range(_DECISIONS_A_DAY)]):
                self._settle(decision)

    def context(self):
        self._check(self._agent.post("/v1/context", **self._question()))

    def step(self):
        self._advance()
        self.context()
        self._settle(self._agent.store(**self._decision()))

    def step_in_one_request(self):
        self._day += timedelta(days=1)
        outcome = {"decision": 0, "value": self._random.gauss(0, 0.02)}
        part = _AGENT | {"decisions": [self._decision()], "outcomes": [outcome], "context": self._question()}
        step = self._admin.post(f"/v1/runs/{self.run_id}/steps", agents=[part], to=self._day)
        self._check(step["agents"][0]["context"])

    def _question(self):
        """The query holds a lesson's words, so that a memory with a long track record is always shown."""
        query = f"{self._random.choice(list(self._lessons.values()))} {self._texts.query()}"
        return {"query": query, "outcome_weight": 0.5}

    def _check(self, context):
        if self._lessons.keys().isdisjoint(context["memory_ids"]):
            raise CallFailed("The context shows no lesson, so it does not measure their track records.")

    def _advance(self):
        self._day += timedelta(days=1)
        self._admin.post(f"/v1/runs/{self.run_id}/clock", to=self._day)

    def _decision(self):
        cited = self._random.sample(list(self._lessons), _CITED)
        return {"text": self._texts.memory(), "kind": "decision", "derived_from": cited}

    def _settle(self, decision):
        self._agent.post(f"/v1/memories/{decision['memory_id']}/outcomes", value=self._random.gauss(0, 0.02))
