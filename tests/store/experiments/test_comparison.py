import asyncio

import numpy as np
import pytest

from finagent_memory.store.experiments.intervals import estimate
from tests.refusals import refusal
from tests.store.experiments.trading import day, decide, trade
from tests.store.runs.backtest import Backtest


async def compare(*runs, **options):
    return await runs[0].owner.call("compare_runs", run_id=[run.run_id for run in runs], **options)


async def test_shared_noise_cancels_and_more_runs_widen_the_interval(desk):
    chance = np.random.default_rng(0)
    market, extra = chance.normal(size=12), 0.5 + 0.1 * chance.normal(size=12)
    params = [
        {"k": 5, "llm": {"model": "a"}},
        {"k": 5, "llm": {"model": "b"}},
        {"llm": {"model": "a"}, "k": 5},
    ]
    plain, better, same = runs = [await Backtest.start(desk, params=each) for each in params]
    series = (market, market + extra, market)
    await asyncio.gather(*(trade(run, each.tolist(), span=2) for run, each in zip(runs, series, strict=True)))

    (alone,) = (await compare(plain, better))["differences"]
    among, identical = (await compare(plain, better, same))["differences"]

    expected = estimate(extra, np.arange(12), np.arange(12) + 2)
    assert (alone["pairs"], alone["steps"], alone["overlap"], alone["reason"]) == (12, 12, 2, None)
    assert (alone["mean"], alone["low"], alone["high"]) == pytest.approx((extra.mean(), *expected.interval()))
    assert (among["low"], among["high"]) == pytest.approx(expected.interval(0.975))
    assert 0 < among["low"] < alone["low"]
    assert alone["settings"] == [{"name": "params.llm.model", "baseline": "a", "value": "b"}]
    assert [identical[name] for name in ("mean", "low", "high", "settings")] == [0, 0, 0, []]


async def test_decisions_pair_by_time_agent_and_instrument(desk):
    first, second = await Backtest.start(desk), await Backtest.start(desk)
    (nothing,) = (await compare(first, second))["differences"]
    await decide(first.alpha, 1, symbols=["A", "B"])
    await decide(first.alpha, 3, symbols=["A", "B"])
    await decide(first.alpha, 50, symbols=["A"])
    await decide(second.alpha, 70, symbols=["A"], horizon="other")
    await decide(second.alpha, 5, symbols=["B", "A"])
    await decide(await second.key("risk", "alpha"), 70, symbols=["A"])
    await second.advance(day(1))
    await decide(second.alpha, 70, symbols=["A"])

    (found,) = (await compare(first, second))["differences"]

    assert (found["mean"], found["pairs"], found["unpaired"], found["baseline_unpaired"]) == (3, 1, 2, 1)
    assert (found["low"], found["high"], nothing["mean"]) == (None, None, None)
    assert found["reason"].startswith("Too few pairs") and nothing["reason"].startswith("Too few pairs")
    assert (await refusal(compare(first, first))).field == (await refusal(compare(first))).field == "run_id"


async def test_the_first_divergence_is_found_by_content_and_through_a_fork(desk):
    rumour = await desk.admin.store("Copper rumour", visibility="tenant", known_at=day(1))
    hide = {"memory_id": [rumour["memory_id"]]}
    first, same, ablated = [await Backtest.start(desk, hide=each) for each in (None, None, hide)]
    for run in (first, same, ablated):
        await run.alpha.store("Copper is my own idea")
        await decide(run.alpha, 1)
        for number in range(4):
            await run.advance(day(number))
            await run.alpha.search("Copper")
    fork = await Backtest.start(desk, day(2), fork_from=first.run_id)
    await fork.advance(day(3))

    alike, hidden, forked = (await compare(first, same, ablated, fork))["differences"]

    assert alike["first_divergence"] is None
    assert hidden["first_divergence"] == {
        "at": f"{day(2)}T00:00:00Z",
        "pool_id": "alpha",
        "agent_id": "alpha",
        "only_in_baseline": [rumour["memory_id"]],
        "only_in_run": [],
    }
    assert hidden["settings"] == [{"name": "hide", "baseline": [], "value": [hide]}]
    assert (forked["first_divergence"]["at"][:10], forked["inherited_pairs"]) == (day(3), 1)
