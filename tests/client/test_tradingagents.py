import asyncio

import pytest

from finagent_memory.client import MemoryClient
from finagent_memory.client.tradingagents import TradingMemoryLog
from finagent_memory.client.tradingagents.ratings import read_rating

DECISION = "Some would sell.\n**Rating**: Overweight\nDemand outruns supply."


@pytest.fixture
def client_of(server):
    with MemoryClient(server.url) as client:
        yield lambda actor: client.with_key(actor.secret)


async def test_a_decision_is_pending_until_it_is_settled_once(desk):
    def scenario():
        log = TradingMemoryLog({"memory_url": desk.server.url, "memory_api_key": desk.alpha.secret})
        log.store_decision("NVDA", "2024-01-05", DECISION)
        log.store_decision("NVDA", "2024-01-05", "A second run of the same day")
        (pending,) = log.get_pending_entries()
        assert (pending["rating"], pending["pending"], pending["raw"]) == ("Overweight", True, None)
        assert log.get_past_context("NVDA") == ""

        assert log.update_with_outcome(
            "NVDA", "2024-01-05", 0.114, -0.02, 5, "Right, if early.", "2024-01-12"
        )
        assert not log.update_with_outcome("NVDA", "2024-01-05", 0.5, 0.5, 5, "Again")
        assert not log.update_with_outcome("AMD", "2024-01-05", 0.5, 0.5, 5, "Never decided")

        assert log.get_pending_entries() == []
        settled = {"raw": "+11.4%", "alpha": "-2.0%", "holding": "5d", "resolved": "2024-01-12"}
        assert log.load_entries() == [
            pending | settled | {"pending": False, "reflection": "Right, if early."}
        ]
        assert log.get_past_context("NVDA", as_of="2024-01-11") == ""
        assert log.get_past_context("NVDA", as_of="2024-01-12").endswith(
            f"[2024-01-05 | NVDA | Overweight | +11.4% | -2.0% | 5d]\n\nDECISION:\n{DECISION}"
            "\n\nREFLECTION:\nRight, if early."
        )
        log.client.close()

    await asyncio.to_thread(scenario)


async def test_the_context_holds_the_latest_for_this_ticker_and_for_others(desk, client_of):
    def scenario():
        log = TradingMemoryLog(client=client_of(desk.alpha))
        trades = [(ticker, f"2024-01-0{day}") for day in (2, 3, 4) for ticker in ("NVDA", "XOM")]
        for ticker, day in trades:
            log.store_decision(ticker, day, "Rating: Buy")
        figures = {"raw_return": 0.01, "alpha_return": 0.0, "holding_days": 5, "reflection": "Fine."}
        log.batch_update_with_outcomes([{"ticker": one, "trade_date": day, **figures} for one, day in trades])
        return log.get_past_context("NVDA", n_same=2, n_cross=1)

    tags = [line for line in (await asyncio.to_thread(scenario)).splitlines() if line.startswith("[")]

    assert tags == [
        "[2024-01-04 | NVDA | Buy | +1.0% | +0.0% | 5d]",
        "[2024-01-03 | NVDA | Buy | +1.0% | +0.0% | 5d]",
        "[2024-01-04 | XOM | Buy | +1.0%]",
    ]


@pytest.mark.parametrize(("resolved", "first_seen"), [("2024-01-12", "2024-01-13"), (None, "2024-01-17")])
async def test_a_backtest_learns_nothing_before_the_holding_period_ends(
    desk, client_of, resolved, first_seen
):
    run = await desk.coordinator.call("create_run", name="replay", clock="2024-01-05")
    log = TradingMemoryLog(client=client_of(await desk.key("alpha", "alpha", run_id=run["run_id"])))

    async def context_on(day):
        await desk.coordinator.call("move_clock", run_id=run["run_id"], to=day)
        return await asyncio.to_thread(log.get_past_context, "NVDA")

    await asyncio.to_thread(log.store_decision, "NVDA", "2024-01-05", DECISION)
    for day in ("2024-01-08", "2024-01-12T15:00:00Z"):
        await asyncio.to_thread(
            log.update_with_outcome, "NVDA", "2024-01-05", 0.1, 0.1, 5, "Soared", resolved
        )
        assert await context_on(day) == ""

    assert (await context_on(first_seen)).count("Soared") == 1
    assert await asyncio.to_thread(TradingMemoryLog(client=client_of(desk.alpha)).load_entries) == []


@pytest.mark.parametrize(
    ("decision", "rating"),
    [
        ("The bull argued for a rating: Buy. Final rating: Sell", "Sell"),
        ("The bull argued for a rating: Buy.\n**Final Rating:** **SELL**", "Sell"),
        ("Weighing it up.\nRating: Buy\nOn reflection, no.\nFinal rating: Hold", "Hold"),
        ("# Decision\n**Rating**: Underweight\nConsensus rating: Buy\nRating: Hold last week", "Underweight"),
        ("The desk is split.\n- Rating: Buy (bull)\n## Our rating — Sell", "Sell"),
        ("1. **Rating**: Overweight\n2. Consensus rating: Hold", "Overweight"),
        ("Rating scale: Buy, Hold or Sell\nSo the rating for NVDA: hold", "Hold"),
        ("Rating：Ｓｅｌｌ", "Sell"),
        ("__Rating__: _Buy_\r\n", "Buy"),
        ("FINAL TRANSACTION PROPOSAL: **SELL**", "Sell"),
        ("**Buy**", "Buy"),
        ("**SELL**\n\nThe bulls would buy, but demand is fading.", "Sell"),
        ("Rating: Buy was the plan. Final rating: Sell", "Sell"),
        ("Rating: Buy\nOn reflection, no.\nMy final rating is **Underweight**.", "Underweight"),
        ("The bull argued for a rating: Buy.\nFINAL TRANSACTION PROPOSAL: **SELL**", "Sell"),
        ("Moody's credit rating: Baa2\nFINAL TRANSACTION PROPOSAL: **SELL**", "Sell"),
        ("## Rating\n\n**Overweight**\n\nDemand is strong.", "Overweight"),
        ("**Rating:**\nSell", "Sell"),
        ("| Field | Value |\n|---|---|\n| **Rating** | `Underweight` |", "Underweight"),
        ("Rating: 🔴 [Strong Sell]", "Sell"),
        ("Final rating: Sell（bearish）", "Sell"),
        ("Demand is fading.\n**Recommendation:** Sell", "Sell"),
        ("### Final Decision: **HOLD**", "Hold"),
        ("**Rating**: Hold\n\nStreet consensus rating: Buy (28 of 35). Action: Sell calls.", "Hold"),
        ("The bull argued for a rating: Buy. Wir verkaufen.", "REVIEW"),
        ("Street consensus rating: Buy. We are not so sure.", "REVIEW"),
        ("The trader's FINAL TRANSACTION PROPOSAL: **BUY** is rejected.", "REVIEW"),
        ("Rating: Buy/Hold", "REVIEW"),
        ("Rating: Buy → Sell", "REVIEW"),
        ("**Calificación**: Vender", "REVIEW"),
        ("", "REVIEW"),
        ("评级：卖出。需求疲软。", "REVIEW"),
        ("Rating: Verkaufen\nConsensus rating: Buy", "REVIEW"),
        ("This is not a Sell, and we would not buy more.", "REVIEW"),
        ("Operating margin: Sell-side analysts expect 60%", "REVIEW"),
        ("One rating: Buy. Another rating: Sell.", "REVIEW"),
        ("The bull's final rating: Buy. The bear's rating: Sell.", "REVIEW"),
        pytest.param("rating " * 14_000, "REVIEW", id="the longest text"),
    ],
)
def test_a_rating_is_the_decisions_own_or_is_marked_for_review(decision, rating):
    assert read_rating(decision) == rating


async def test_an_outcome_is_worth_what_following_the_rating_earned(desk, client_of):
    worth = {"Buy": -0.05, "Overweight": -0.05, "Hold": 0, "Underweight": 0.05, "Sell": 0.05, "REVIEW": 0}

    def scenario():
        log = TradingMemoryLog(client=client_of(desk.alpha))
        for rating in worth:
            log.store_decision(rating.upper(), "2024-01-05", f"Rating: {rating}")
            log.update_with_outcome(rating.upper(), "2024-01-05", -0.05, -0.06, 5, "It fell.")
        return log.load_entries()

    entries = await asyncio.to_thread(scenario)

    decisions = (await desk.alpha.call("list_memories"))["memories"]
    assert {one["payload"]["rating"]: one["outcomes"][0]["value"] for one in decisions} == worth
    assert {one["outcomes"][0]["metrics"]["raw_return"] for one in decisions} == {-0.05}
    assert {(entry["raw"], entry["alpha"]) for entry in entries} == {("-5.0%", "-6.0%")}


async def test_a_stated_rating_is_kept_and_a_blank_decision_is_not(desk, client_of):
    log = TradingMemoryLog(client=client_of(desk.alpha))

    await asyncio.to_thread(log.store_decision, "BABA", "2024-01-05", "评级：卖出", rating="Sell")
    await asyncio.to_thread(log.store_decision, "NVDA", "2024-01-05", " ")

    assert [entry["rating"] for entry in await asyncio.to_thread(log.load_entries)] == ["Sell"]


async def test_an_outcome_whose_value_is_the_raw_return_still_reads(desk, client_of):
    decision = await desk.alpha.store(
        "Rating: Sell",
        kind="decision",
        symbols=["NVDA"],
        event_type="tradingagents.decision.v1",
        payload={"trade_date": "2024-01-05", "rating": "Sell"},
    )
    metrics = {"alpha": -0.06, "holding_days": 5, "resolved": None, "known_by": "2024-01-16"}
    await desk.alpha.call(
        "record_outcome", memory_id=decision["memory_id"], value=-0.05, horizon="5d", metrics=metrics
    )

    context = await asyncio.to_thread(TradingMemoryLog(client=client_of(desk.alpha)).get_past_context, "NVDA")

    assert "[2024-01-05 | NVDA | Sell | -5.0% | -6.0% | 5d]" in context


async def test_filling_in_older_dates_does_not_displace_the_latest_lessons(desk, client_of):
    def scenario():
        log = TradingMemoryLog(client=client_of(desk.alpha))
        for day in ("2024-03-01", "2024-01-02", "2024-02-01", "2024-01-03"):
            log.store_decision("NVDA", day, DECISION)
            log.update_with_outcome("NVDA", day, 0.01, 0.0, 5, "Fine.")
        return log.get_past_context("NVDA", n_same=2)

    lines = (await asyncio.to_thread(scenario)).splitlines()

    assert [line[1:11] for line in lines if line.startswith("[")] == ["2024-03-01", "2024-02-01"]
