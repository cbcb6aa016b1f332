"""The steps of the demo. Every answer shown comes from the running server."""

import csv
from collections.abc import Callable
from pathlib import Path

from ...client import MemoryClient, NotFound, Tombstoned
from ...client.arguments import MemoryFields
from ...schema.fields import Role
from ...schema.memories import Memory

QUESTION = "Are deposits at Larkspur Bank safe?"
DATES = ("2024-03-01", "2024-03-08", "2024-03-15")
REVENUE = "QLLN/revenue"


class Tour:
    def __init__(
        self, admin: MemoryClient, heading: Callable[[str], None], say: Callable[[str], None]
    ) -> None:
        def member(pool_id: str, agent_id: str, role: Role = "agent") -> MemoryClient:
            return admin.with_key(admin.create_key(pool_id, agent_id, role=role).secret)

        self._admin, self._heading, self._say = admin, heading, say
        self._feed = member("data", "newswire", "ingester")
        self._alpha = member("alpha", "momentum")
        self._colleague = member("alpha", "value")
        self._risk = member("risk", "limits")

    def play(self) -> None:
        self._load_headlines()
        self._ask_on_three_dates()
        self._revise_a_figure()
        self._keep_a_pool_private()
        self._correct_a_mistake()

    def _load_headlines(self) -> None:
        sample = Path(__file__).with_name("headlines.csv").read_text(encoding="utf-8")
        stored = self._feed.store_batch(
            MemoryFields(
                text=row["headline"],
                known_at=row["date"],
                symbols=row["symbols"].split(),
                source=row["source"],
                kind="observation",
                visibility="tenant",
            )
            for row in csv.DictReader(sample.splitlines())
        )
        self._say(f"Loaded {len(stored)} headlines. We wrote them: the companies and figures are invented.")

    def _ask_on_three_dates(self) -> None:
        self._heading("1. One question, three dates")
        self._say(f'An agent in a backtest asks "{QUESTION}" Its key is tied to the clock.')
        with self._admin.run("demo", clock=DATES[0], discard=True) as run:
            agent = run.agent("alpha", "momentum")
            for day in DATES:
                run.advance(day)
                hits = agent.search(QUESTION, symbols="LKSP", half_life_days=3, limit=1).results
                self._answer(f"on {day}", [hit.memory for hit in hits])

    def _revise_a_figure(self) -> None:
        self._heading("2. A revised figure")
        for known_at, text in (
            ("2024-02-02", "Quillon's fourth-quarter revenue was $4.2 billion"),
            ("2024-03-12", "Quillon's fourth-quarter revenue was $3.7 billion, as restated"),
        ):
            self._feed.store(
                text, fact_key=REVENUE, valid_from="2023-10-01", known_at=known_at, visibility="tenant"
            )
        self._say(f"The fact {REVENUE} has two versions. A read gets the one that was known then.")
        for day in (DATES[0], DATES[-1]):
            self._answer(f"as of {day}", self._alpha.facts(REVENUE, as_of=day).memories)

    def _keep_a_pool_private(self) -> None:
        self._heading("3. A pool's memory stays in the pool")
        plan = self._alpha.store("Build a short position in Tern Freight", symbols="TERN", visibility="pool")
        self._say("alpha/momentum shares a plan with its pool. Two agents search for it.")
        for name, agent in (("alpha/value", self._colleague), ("risk/limits", self._risk)):
            hits = agent.search("short Tern Freight", pool_id="alpha").results
            self._answer(name, [hit.memory for hit in hits])
        try:
            self._answer("risk, by its id", [self._risk.get(plan.memory_id)])
        except NotFound:
            self._row("risk, by its id", "not found, exactly as if it did not exist")

    def _correct_a_mistake(self) -> None:
        self._heading("4. A correction that sticks")
        mistake = "Quillon pays a dividend of $2.50 a share"
        wrong = self._alpha.store(mistake, symbols="QLLN", visibility="pool")
        trade = self._colleague.store(
            "Buy Quillon for its yield", kind="decision", derived_from=wrong.memory_id
        )
        self._say("alpha/momentum misreads a filing, alpha/value trades on it, and a person corrects it.")
        self._recall_dividend("before")
        self._admin.correct(
            wrong.memory_id,
            "Quillon pays a dividend of $0.25 a share",
            reason="Misplaced decimal",
            cascade=True,
        )
        self._recall_dividend("after")
        self._row("the trade", f"{trade.text}: now {self._colleague.get(trade.memory_id).status}")
        try:
            self._answer(
                "said again", [self._alpha.store(mistake.upper(), symbols="QLLN", visibility="pool")]
            )
        except Tombstoned as refusal:
            self._row("said again", f"refused. {refusal.detail}")

    def _recall_dividend(self, label: str) -> None:
        hits = self._colleague.search("Quillon dividend a share", symbols="QLLN", limit=1).results
        self._answer(label, [hit.memory for hit in hits])

    def _answer(self, label: str, memories: list[Memory]) -> None:
        self._row(label, "; ".join(memory.text for memory in memories) or "nothing")

    def _row(self, label: str, text: str) -> None:
        self._say(f"  {label:<18}{text}")
