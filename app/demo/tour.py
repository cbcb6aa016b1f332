"""The steps of the demo. Every answer shown comes from the running server."""

from ...client import NotFound, Tombstoned
from ...client.arguments import MemoryFields
from . import research
from .stage import Stage, headlines

QUESTION = "Are deposits at Larkspur Bank safe?"
DATES = ("2024-03-01", "2024-03-08", "2024-03-15")
REVENUE = "QLLN/revenue"


def play(stage: Stage) -> None:
    _load_headlines(stage)
    _ask_on_three_dates(stage)
    _revise_a_figure(stage)
    _keep_a_pool_private(stage)
    _correct_a_mistake(stage)
    research.cite_a_filing(stage)
    research.rename_a_company(stage)
    research.compare_two_runs(stage)


def _load_headlines(stage: Stage) -> None:
    stored = stage.feed.store_batch(
        MemoryFields(
            text=row["headline"],
            known_at=row["date"],
            symbols=row["symbols"].split(),
            source=row["source"],
            kind="observation",
            visibility="tenant",
        )
        for row in headlines()
    )
    stage.say(f"Loaded {len(stored)} headlines. We wrote them: the companies and figures are invented.")


def _ask_on_three_dates(stage: Stage) -> None:
    stage.heading("1. One question, three dates")
    stage.say(f'An agent in a backtest asks "{QUESTION}" Its key is tied to the clock.')
    with stage.admin.run("demo", clock=DATES[0], discard=True) as run:
        agent = run.agent("alpha", "momentum")
        for day in DATES:
            run.advance(day)
            hits = agent.search(QUESTION, symbols="LKSP", half_life_days=3, limit=1).results
            stage.answer(f"on {day}", [hit.memory for hit in hits])


def _revise_a_figure(stage: Stage) -> None:
    stage.heading("2. A revised figure")
    for known_at, text in (
        ("2024-02-02", "Quillon's fourth-quarter revenue was $4.2 billion"),
        ("2024-03-12", "Quillon's fourth-quarter revenue was $3.7 billion, as restated"),
    ):
        stage.feed.store(
            text, fact_key=REVENUE, valid_from="2023-10-01", known_at=known_at, visibility="tenant"
        )
    stage.say(f"The fact {REVENUE} has two versions. A read gets the one that was known then.")
    for day in (DATES[0], DATES[-1]):
        stage.answer(f"as of {day}", stage.alpha.facts(REVENUE, as_of=day).memories)


def _keep_a_pool_private(stage: Stage) -> None:
    stage.heading("3. A pool's memory stays in the pool")
    plan = stage.alpha.store("Build a short position in Tern Freight", symbols="TERN", visibility="pool")
    stage.say("alpha/momentum shares a plan with its pool. Two agents search for it.")
    for name, agent in (("alpha/value", stage.colleague), ("risk/limits", stage.risk)):
        hits = agent.search("short Tern Freight", pool_id="alpha").results
        stage.answer(name, [hit.memory for hit in hits])
    try:
        stage.answer("risk, by its id", [stage.risk.get(plan.memory_id)])
    except NotFound:
        stage.row("risk, by its id", "not found, exactly as if it did not exist")


def _correct_a_mistake(stage: Stage) -> None:
    stage.heading("4. A correction that sticks")
    mistake = "Quillon pays a dividend of $2.50 a share"
    wrong = stage.alpha.store(mistake, symbols="QLLN", visibility="pool")
    trade = stage.colleague.store("Buy Quillon for its yield", kind="decision", derived_from=wrong.memory_id)
    stage.say("alpha/momentum misreads a filing, alpha/value trades on it, and a person corrects it.")
    _recall_dividend(stage, "before")
    stage.admin.correct(
        wrong.memory_id,
        "Quillon pays a dividend of $0.25 a share",
        reason="Misplaced decimal",
        cascade=True,
    )
    _recall_dividend(stage, "after")
    stage.row("the trade", f"{trade.text}: now {stage.colleague.get(trade.memory_id).status}")
    try:
        stage.answer("said again", [stage.alpha.store(mistake.upper(), symbols="QLLN", visibility="pool")])
    except Tombstoned as refusal:
        stage.row("said again", f"refused. {refusal.detail}")
    again = stage.alpha.store("Quillon's dividend is $2.50 per share", symbols="QLLN", visibility="pool")
    verdict = ", as it restates the mistake" if again.restates else ""
    stage.row("in other words", f"{again.text}: {again.status}{verdict}")


def _recall_dividend(stage: Stage, label: str) -> None:
    hits = stage.colleague.search("Quillon dividend a share", symbols="QLLN", limit=1).results
    stage.answer(label, [hit.memory for hit in hits])
