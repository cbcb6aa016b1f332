"""What a backtest costs: to create, to search in, to hold fifty of, to go on with, and to sum up."""

import random
from contextlib import ExitStack
from datetime import date, timedelta
from functools import partial

from tests.bench.backtest import Backtest
from tests.bench.client import CallFailed
from tests.bench.made import made_store, prepare_store, store_sizes
from tests.bench.timing import interleave, meanwhile, timed, together

PARALLEL_RUNS = 50

_DECISIONS_A_DAY = 500
_SETTLED_AT_ONCE = 20
_AFTER_ALL_HEADLINES = "2025-01-01"


def prepare(bench):
    prepare_store(bench, store_sizes(bench)[0])


def run(bench):
    store = made_store(bench, store_sizes(bench)[0])
    store.service.restart()
    _parallel(bench, store)
    _creating(bench, store)
    _searching(bench, store)
    _going_on(bench, store.service)
    _stepping(bench)
    _summing_up(bench, store.service)


def _new_run(admin, clock=_AFTER_ALL_HEADLINES):
    return admin.post("/v1/runs", name="benchmark", clock=clock)["run_id"]


def _creating(bench, store):
    small, _, large = store.sizes
    calls = {size: partial(_new_run, store.admin(size)) for size in (small, large)}
    took = interleave(calls, bench.size(100, quick=20))
    for size in (small, large):
        bench.figure(f"creating a run over {size:,}, median", took[size].median, "ms")
    bench.figure(
        f"over {large:,} / over {small:,}", took[large].median / took[small].median, "x", at_most=1.25
    )


def _searching(bench, store):
    """The run's clock is late enough to see as much as a live key does, and it has memories of its own."""
    size = store.sizes[-1]
    admin = store.admin(size)
    live, in_run = admin.key("runs", "trader"), admin.key("runs", "trader", run_id=_new_run(admin))
    in_run.store_all([{"text": bench.texts.memory()} for _ in range(100)])
    calls = {
        "live": lambda: live.search(bench.texts.query()),
        "run": lambda: in_run.search(bench.texts.query()),
    }
    took = interleave(calls, bench.size(300, quick=40))
    bench.figure(f"search in a run over {size:,}, median", took["run"].median, "ms")
    bench.figure("search in a run / live search", took["run"].median / took["live"].median, "x", at_most=1.3)


def _going_on(bench, service):
    """Two runs, each in an empty tenant, so that no cost of other data hides that of the run's own past."""
    early, late = sizes = bench.size((300, 3_000), quick=(30, 300))
    backtests = {size: Backtest(service.new_tenant(), bench.texts, settled=size) for size in sizes}
    # Steps come last and are few, because each adds a decision.
    measures = {
        "context": (Backtest.context, bench.size(200, quick=20)),
        "whole step": (Backtest.step, bench.size(40, quick=10)),
    }
    for name, (action, rounds) in measures.items():
        calls = {size: partial(action, backtest) for size, backtest in backtests.items()}
        took = interleave(calls, rounds, warm_up=rounds // 4, turn=5)
        for size in sizes:
            bench.figure(f"{name} after {size:,} settled decisions, median", took[size].median, "ms")
        ratio = took[late].median / took[early].median
        bench.figure(f"{name} after {late:,} / after {early:,}", ratio, "x", at_most=1.5)


def _stepping(bench):
    """Each service has a new Neo4j of its own, and is warmed up by the same number of steps of each sort."""
    settled, rounds = bench.size(300, quick=30), bench.size(200, quick=20)
    one, four, released = "one request", "four requests", "four requests at 6cb8b18"
    with ExitStack() as stack:

        def backtest(service):
            return Backtest(service.new_tenant(), bench.texts, settled=settled)

        service = stack.enter_context(bench.own_service())
        calls = {one: backtest(service).step_in_one_request, four: backtest(service).step}
        if bench.release:
            calls[released] = backtest(
                stack.enter_context(bench.own_service(installed_in=bench.release))
            ).step
        else:
            bench.say("without --release, steps are not compared with those of 6cb8b18")
        took = interleave(calls, rounds, warm_up=rounds)
    for name, timings in took.items():
        bench.figure(f"a step in {name}, median", timings.median, "ms")
    if bench.release:
        before = took[released].median
        bench.figure(f"a step in {one} / the {released}", took[one].median / before, "x", at_most=0.5)
        bench.figure(f"the {four} today / at 6cb8b18", took[four].median / before, "x")


def _summing_up(bench, service):
    """Another caller searches all the while, and its slowest search shows whether it was held up."""
    size, admin = bench.size(100_000, quick=500), service.new_tenant()
    run_id = _long_run(admin, size)
    twin = admin.post("/v1/runs", fork_from=run_id)["run_id"]
    other = admin.key("runs", "bystander")
    other.store_all([{"text": bench.texts.memory()} for _ in range(100)])

    def search():
        return timed(lambda: other.search(bench.texts.query()))

    def summary():
        if (settled := admin.get(f"/v1/runs/{run_id}/summary")["settled"]) != size:
            raise CallFailed(f"The summary counts {settled:,} of {size:,} decisions.")

    calls = {
        "summary": summary,
        "comparison": lambda: admin.get("/v1/comparison", run_id=[run_id, twin]),
        "attribution": lambda: admin.get("/v1/attribution", run_id=run_id),
    }
    bench.figure("slowest of 100 searches, alone", max(search() for _ in range(100)), "ms")
    for name, call in calls.items():
        took, searches = meanwhile(lambda call=call: min(timed(call) for _ in range(3)), search)
        bench.figure(f"{name} of {size:,} decisions", took, "ms")
        bench.figure(f"slowest search during the {name}", max(searches, default=0), "ms", at_most=100)


def _long_run(admin, size):
    """Each day it decides on 500 instruments, citing five of 100 lessons. One text spares the model."""
    day, chance = date(2010, 1, 1), random.Random(0)
    run_id = _new_run(admin, day)
    agent = admin.key("runs", "trader", run_id=run_id)
    written = agent.store_all([{"text": f"Lesson {number}", "kind": "lesson"} for number in range(100)])
    lessons = [lesson["memory_id"] for lesson in written]

    def settle(client, decisions, known_at):
        for decision in decisions:
            outcome = {"value": chance.gauss(0, 0.02), "known_at": known_at, "horizon": "5d"}
            client.post(f"/v1/memories/{decision['memory_id']}/outcomes", **outcome)

    clients = [agent.clone() for _ in range(_SETTLED_AT_ONCE)]
    for _ in range(size // _DECISIONS_A_DAY):
        admin.post(f"/v1/runs/{run_id}/clock", to=(day := day + timedelta(days=1)))
        decisions = agent.store_all(
            [
                {
                    "text": "Buy",
                    "kind": "decision",
                    "symbols": [f"S{n}"],
                    "derived_from": chance.sample(lessons, 5),
                }
                for n in range(_DECISIONS_A_DAY)
            ]
        )
        together(
            partial(settle, client, decisions[index::_SETTLED_AT_ONCE], day + timedelta(days=5))
            for index, client in enumerate(clients)
        )
    admin.post(f"/v1/runs/{run_id}/finish")
    return run_id


def _parallel(bench, store):
    """Live keys go first, so that what fifty callers cost anyway is not laid on the runs."""
    service, admin = store.service, store.admin(store.sizes[-1])

    def trade(agent):
        agent.store(bench.texts.memory())
        for _ in range(bench.size(5, quick=2)):
            agent.search(bench.texts.query())

    live = [admin.key("runs", f"trader-{number}") for number in range(PARALLEL_RUNS)]
    together(partial(trade, agent) for agent in live)
    shared, resident = service.gauge("projection_bytes"), service.resident_bytes

    run_ids = [_new_run(admin, bench.texts.date()) for _ in range(PARALLEL_RUNS)]
    together([partial(trade, admin.key("runs", "trader", run_id=run_id)) for run_id in run_ids])
    added = {
        "as counted": service.gauge("projection_bytes") - shared,
        "resident": service.resident_bytes - resident,
    }
    bench.figure("the shared projection", shared / 1e6, "MB")
    for measure, amount in added.items():
        bench.figure(f"{PARALLEL_RUNS} parallel runs add, {measure}", 100 * amount / shared, "%", at_most=20)
