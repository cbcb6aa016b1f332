"""Ten minutes of mixed traffic: does memory grow by more than the data?"""

import random
import time
from functools import partial
from statistics import median

from tests.bench.timing import meanwhile, together

CALLERS = 4


class Trader:
    """One agent. Each method is one thing that it may do next."""

    def __init__(self, admin, name, texts):
        self._admin, self._agent, self._texts = admin.clone(), admin.key("soak", name), texts
        self._random = random.Random(name)
        self._session = f"/v1/sessions/{name}"
        self.actions = 0

    def trade_until(self, deadline):
        weights = {
            self.search: 30,
            self.search_the_past: 10,
            self.search_over_mcp: 10,
            self.search_over_a2a: 10,
            self.get_context: 10,
            self.list_memories: 5,
            self.store: 10,
            self.talk: 5,
            self.decide: 2,
            self.correct: 2,
            self.backtest: 1,
        }
        while time.monotonic() < deadline:
            self._random.choices(list(weights), list(weights.values()))[0]()
            self.actions += 1

    def search(self):
        self._agent.search(self._texts.query())

    def search_the_past(self):
        self._agent.search(self._texts.query(), as_of=self._texts.date())

    def search_over_mcp(self):
        self._agent.mcp("retrieve_memory", search_query=self._texts.query())

    def search_over_a2a(self):
        self._agent.a2a("search", query=self._texts.query())

    def get_context(self):
        self._agent.clone().post("/v1/context", query=self._texts.query())  # on a new connection

    def list_memories(self):
        self._agent.get("/v1/memories", limit=20)

    def store(self, **fields):
        return f"/v1/memories/{self._agent.store(self._texts.memory(), **fields)['memory_id']}"

    def talk(self):
        self._agent.post(f"{self._session}/messages", role="user", content=self._texts.memory())

    def decide(self):
        self._agent.post(f"{self.store(kind='decision')}/outcomes", value=self._random.gauss(0, 0.02))

    def correct(self):
        self._agent.post(f"{self.store()}/correct", text=self._texts.memory(), reason="Misread")

    def backtest(self):
        run_id = self._admin.post("/v1/runs", name="soak", clock=self._texts.date())["run_id"]
        agent = self._admin.key("soak", "simulated", run_id=run_id)
        agent.store(self._texts.memory())
        agent.search(self._texts.query())
        self._admin.request("DELETE", f"/v1/runs/{run_id}")


def run(bench):
    service, seconds = bench.service, bench.size(600, quick=12)
    secret = bench.headlines.secret
    service.restart()  # or what earlier parts freed would hide a leak
    traders = [Trader(service.client(secret), f"trader-{number}", bench.texts) for number in range(CALLERS)]
    deadline = time.monotonic() + seconds
    _, samples = meanwhile(
        lambda: together(partial(trader.trade_until, deadline) for trader in traders),
        lambda: (service.resident_bytes, service.gauge("projection_bytes")),
        pause=seconds / 100,
    )
    # Bounded caches fill during the first three tenths.
    tenth = len(samples) // 10
    (resident, data), (last_resident, last_data) = (
        map(median, zip(*window, strict=True))
        for window in (samples[3 * tenth : 4 * tenth], samples[-tenth:])
    )
    beyond = (last_resident - resident) - (last_data - data)
    bench.figure(f"actions in {seconds} s", sum(trader.actions for trader in traders))
    bench.figure("resident memory once warm", resident / 1e6, "MB")
    bench.figure("resident memory at the end", last_resident / 1e6, "MB")
    bench.figure("data added in between", (last_data - data) / 1e6, "MB")
    bench.figure("growth beyond the data", 100 * beyond / resident, "%", at_most=5)
