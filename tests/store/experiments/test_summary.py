import math
import statistics

import pytest

from tests.refusals import refusal
from tests.store.experiments.trading import day, decide, trade
from tests.store.runs.backtest import Backtest

VALUES = [-0.01, 0.04, -0.02, 0.0, -0.03, 0.05]


async def test_the_figures_follow_their_formulas(desk):
    run = await Backtest.start(desk)
    ids = await trade(run, [*VALUES, None], span=5, horizon="5d", symbols=["NVDA"])

    summary = await run.call("get_run_summary")

    mean, volatility = statistics.mean(VALUES), statistics.stdev(VALUES)
    expected = {
        "outcomes": 6,
        "hit_rate": 2 / 6,
        "mean": mean,
        "volatility": volatility,
        "sharpe": mean / volatility,
        "annualised_sharpe": mean / volatility * math.sqrt(365.25 / 5),
        "total": 0.03,
        "max_drawdown": 0.05,
    }
    assert (summary["decisions"], summary["settled"], summary["horizon"]) == (7, 6, "5d")
    for figures in (summary, *summary["by_agent"], *summary["by_instrument"], *summary["by_horizon"]):
        assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert [point["memory_id"] for point in summary["series"]] == ids[:6]
    assert [point["drawdown"] for point in summary["series"]] == pytest.approx([0.01, 0, 0.02, 0.02, 0.05, 0])

    thinned, paged = [await run.call("get_run_summary", points=4, **more) for more in ({}, {"start": 4})]
    assert [point["value"] for point in thinned["series"]] == [-0.01, 0.04, -0.03, 0.05]
    assert (thinned["series_thinned"], thinned["mean"]) == (True, summary["mean"])
    assert (paged["series_thinned"], paged["series"]) == (False, summary["series"][4:])
    assert (await run.call("get_run_summary", as_of=day(6)))["settled"] == 2


async def test_a_run_with_nothing_settled_has_null_figures(desk):
    run = await Backtest.start(desk)
    empty = await run.call("get_run_summary")
    await decide(run.alpha, 0.1, settled=day(5))

    waiting = await run.call("get_run_summary")

    assert [(each["decisions"], each["settled"], each["mean"]) for each in (empty, waiting)] == [
        (0, 0, None),
        (1, 0, None),
    ]


async def test_horizons_are_never_mixed(desk):
    run = await Backtest.start(desk)
    both = await decide(run.alpha, 0.1, horizon="1d")
    await run.alpha.call("record_outcome", memory_id=both, value=5, horizon="5d")
    await decide(run.alpha, 0.1, horizon="1d")
    await decide(run.alpha, 70)

    usual, long, none = [await run.call("get_run_summary", horizon=horizon) for horizon in (None, "5d", "")]

    assert [(each["horizon"], each["mean"]) for each in (usual, long, none)] == [
        ("1d", 0.1),
        ("5d", 5),
        (None, 70),
    ]
    assert {each["horizon"]: each["outcomes"] for each in usual["by_horizon"]} == {"1d": 2, "5d": 1, None: 1}
    assert (usual["settled"], usual["volatility"], usual["sharpe"]) == (3, 0, None)
    assert (await refusal(run.call("get_run_summary", horizon="1w"))).field == "horizon"


async def test_a_decision_counts_once_whatever_became_of_it_unless_it_is_forgotten(desk):
    real = await decide(desk.admin, 100, visibility="tenant", known_at="2019-01-01", text="Real")
    run = await Backtest.start(desk)
    await run.call("record_outcome", memory_id=real, value=100)
    shared = await decide(run.alpha, 1, text="Buy NVDA", symbols=["NVDA"])
    copy = await run.alpha.call("share_memory", memory_id=shared)
    await run.alpha.call("record_outcome", memory_id=copy["memory_id"], value=2)
    await run.advance(day(1))
    await run.alpha.call("correct_memory", memory_id=shared, text="Buy AMD", symbols=["AMD"], reason="Typo")
    loss = await decide(run.alpha, -4, text="Sell")
    await run.alpha.call("retract_memory", memory_id=loss, reason="It lost")
    forgotten = await decide(run.alpha, 8, text="Secret")
    assert (await run.call("get_run_summary"))["total"] == 6
    await desk.admin.call("forget_memory", memory_id=forgotten, reason="Asked")

    summary = await run.call("get_run_summary")

    assert (summary["decisions"], summary["settled"]) == (2, 2)
    assert [(point["value"], point["symbols"], point["decided_at"][:10]) for point in summary["series"]] == [
        (2, ["AMD"], day(0)),
        (-4, [], day(1)),
    ]


async def test_the_breakdowns_split_by_agent_and_by_each_symbol(desk):
    run = await Backtest.start(desk)
    await decide(run.alpha, -3, symbols=["A", "B"])
    await decide(await run.key("risk", "alpha"), 5, symbols=["B"])
    await decide(run.alpha)

    summary = await run.call("get_run_summary")

    assert [(each["pool_id"], each["decisions"], each["mean"]) for each in summary["by_agent"]] == [
        ("alpha", 2, -3),
        ("risk", 1, 5),
    ]
    assert {each["symbol"]: each["mean"] for each in summary["by_instrument"]} == {
        "A": -3,
        "B": 1,
        None: None,
    }
    assert summary["max_drawdown"] == 0  # The loss and the gain are of one step.


async def test_a_fork_counts_what_it_inherited_and_what_it_hides(desk):
    parent = await Backtest.start(desk)
    await trade(parent, [1, 2, 4])
    fork = await Backtest.start(desk, day(1), fork_from=parent.run_id, no_memory=True)
    await decide(fork.alpha, 8)
    await fork.call("finish_run")

    assert await fork.alpha.texts() == []
    assert (await fork.call("get_run_summary"))["total"] == 11


@pytest.mark.parametrize("name", ["get_run_summary", "compare_runs", "get_attribution"])
async def test_results_are_for_the_owner_and_for_people(desk, name):
    run, other = await Backtest.start(desk), await Backtest.start(desk)
    run_id = [run.run_id, other.run_id] if name == "compare_runs" else run.run_id
    strangers = [desk.alpha, await desk.key("risk", "boss", "coordinator"), (await desk.server.desk()).admin]

    for actor in (desk.coordinator, desk.reviewer, desk.admin):
        assert run.run_id in str(await actor.call(name, run_id=run_id))
    for actor in strangers:
        assert (await refusal(actor.call(name, run_id=run_id))).status == 404
    assert (await refusal(run.alpha.call(name, run_id=run_id))).status == 403
