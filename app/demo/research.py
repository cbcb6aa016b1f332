"""The demo's scenes on a filing, a company's rename and an experiment."""

from itertools import pairwise

from ...client.runs import RunHandle
from .stage import Stage, headlines, sample

_STEPS = 20
_LESSON = "Halve the position when lenders come under stress"


def cite_a_filing(stage: Stage) -> None:
    stage.heading("5. A filing, cited by its page")
    filing = stage.feed.store_document(
        text=sample("filing.txt"),
        format="markdown",
        title="Quillon 2023 annual report",
        symbols="QLLN",
        source="fictional sample",
        known_at="2024-02-20",
        visibility="tenant",
    )
    stage.say(f"A filing of {filing.pages} pages becomes {filing.passages} passages. A search finds them.")
    question = "Quillon's cash on deposit"
    passage = stage.risk.search(question, document_id=filing.document_id, limit=1).results[0].memory
    stage.row("asked", question)
    stage.row("found", passage.text.splitlines()[-1])
    if place := passage.document:
        stage.row("where", f"{place.title}, page {place.page}")
    stage.risk.store(
        "Quillon could lose up to $600 million in the closure of Larkspur Bank",
        kind="conclusion",
        derived_from=passage.memory_id,
        visibility="pool",
    )


def rename_a_company(stage: Stage) -> None:
    stage.heading("6. A company changes its name")
    for instrument_id, symbol, names, sector in (
        ("larkspur", "LKSP", ["Larkspur Bank"], "Banks"),
        ("quillon", "QLLN", ["Quillon Semiconductor", "Quillon"], "Semiconductors"),
        ("tern", "TERN", ["Tern Freight"], "Shipping"),
    ):
        stage.feed.store_instrument(instrument_id, symbol, names, sector=sector, known_at="2024-01-02")
    stage.feed.store_instrument("tern", "TWAY", "Ternway Logistics", known_at="2024-03-14")
    stage.feed.store(
        "Ternway Logistics opens a rail terminal on its first day under the new name",
        kind="observation",
        source="fictional sample",
        known_at="2024-03-14",
        visibility="tenant",
    )
    stage.say("Tern Freight becomes Ternway Logistics. Each date knows it by the name that it had then.")
    for label, as_of in (("before the rename", "2024-03-01"), ("after the rename", "2024-03-15")):
        dossier = stage.risk.dossier("tern", as_of=as_of)
        company, news = dossier.instrument, dossier.totals["observations"]
        stage.row(label, f"{company.names[0]} ({company.symbol}), with {news} headlines")
    stage.answer("oldest on TWAY", stage.risk.list_memories(about="TWAY", order="oldest", limit=1).memories)


def compare_two_runs(stage: Stage) -> None:
    stage.heading("7. Did a lesson help?")
    stage.admin.store(_LESSON, kind="lesson", known_at="2024-02-27", visibility="tenant")
    stage.say(f'The same backtest runs without and with the lesson "{_LESSON}".')
    runs = [_backtest(stage, "Without the lesson", use_lessons=False), _backtest(stage, "With the lesson")]
    comparison = stage.admin.compare(runs)
    for label, figures in zip(("without it", "with it"), comparison.runs, strict=True):
        stage.row(label, f"{figures.outcomes} decisions, whose returns sum to {figures.total:+.2%}")
    (difference,) = comparison.differences
    if parted := difference.first_divergence:
        stage.row("they part", f"on {parted.at:%Y-%m-%d}, when one of them is first shown the lesson")
    if difference.low is not None and difference.high is not None:
        finding = (
            "It holds 0, so this may be luck" if difference.low <= 0 <= difference.high else "It is not 0"
        )
        interval = f"{difference.low:+.2%} to {difference.high:+.2%}"
        stage.row(
            "difference", f"{difference.mean:+.2%} a day, with a 95% interval of {interval}. {finding}."
        )


def _backtest(stage: Stage, name: str, *, use_lessons: bool = True) -> RunHandle:
    days = headlines()[-_STEPS - 1 :]
    with stage.admin.run(
        name,
        clock=days[0]["date"],
        experiment="Does the lesson help?",
        params={"lessons": use_lessons},
        no_lessons=not use_lessons,
    ) as run:
        agent = run.agent("alpha", "momentum")
        for today, tomorrow in pairwise(days):
            run.advance(today["date"])
            lessons = agent.context("How large should the position be?", kind="lesson").memory_ids
            size = 0.5 if lessons else 1.0
            decision = agent.store(
                f"Hold {size:.0%} of the index", kind="decision", symbols="INDEX", derived_from=lessons
            )
            change = float(tomorrow["close"]) / float(today["close"]) - 1
            agent.record_outcome(
                decision.memory_id, size * change, horizon="1d", known_at=f"{tomorrow['date']}T00:00"
            )
        run.finish()
    return run
