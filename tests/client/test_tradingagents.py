import asyncio

import pytest

from finagent_memory.client import MemoryClient
from finagent_memory.client.tradingagents import TradingMemoryLog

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
            log.store_decision(ticker, day, "Buy")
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
