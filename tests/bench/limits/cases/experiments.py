"""Runs' settings, their results, and masks."""

from contextlib import closing
from datetime import date, timedelta
from functools import partial

from finagent_memory.schema.experiments import RANKED, RUNS_COMPARED, SERIES_POINTS
from finagent_memory.schema.limits import (
    AGENTS_PER_STEP,
    BATCH_SIZE,
    IDS_PER_FIELD,
    LABELS_PER_FIELD,
    PAYLOAD_BYTES,
)
from finagent_memory.schema.runs import PARAMS_BYTES
from tests.bench.limits.case import Case
from tests.bench.limits.cases.instruments import MASTER, naming_companies
from tests.bench.limits.inputs import json_object, labels, sentence
from tests.bench.timing import together

_NEW_RUN = {"name": "limits", "clock": "2024-01-01"}
_FILTERS_TO_HIDE = 16
_DECISIONS_A_DAY = 50
_DECISIONS_COMPARED = 250
_CLIENTS = 10


def _settled_run(t, count):
    """Each decision cites a lesson, and settles after five days."""
    run_id, day = t.run(), date(2024, 1, 1)
    with closing(t.agent_in(run_id)) as agent:
        lessons = agent.store_all([{"text": sentence(n), "kind": "lesson"} for n in t.times(RANKED)])
        outcomes = []
        for start in range(0, count, _DECISIONS_A_DAY):
            t.call("move_clock", run_id=run_id, to=(day := day + timedelta(days=1)))
            decisions = [
                {"text": "Buy", "kind": "decision", "symbols": [f"S{n % _DECISIONS_A_DAY}"]}
                | {"derived_from": [lessons[n % len(lessons)]["memory_id"]]}
                for n in range(start, min(count, start + _DECISIONS_A_DAY))
            ]
            outcomes += ((each["memory_id"], day + timedelta(days=5)) for each in agent.store_all(decisions))

    def settle(share):
        with closing(agent.clone()) as client:
            for number, (memory_id, known_at) in enumerate(share):
                client.post(f"/v1/memories/{memory_id}/outcomes", value=number % 7 - 3, known_at=known_at)

    together(partial(settle, outcomes[start::_CLIENTS]) for start in range(_CLIENTS))
    return {"run_id": run_id}


def _only_run(t):
    return {"run_id": t.ask("list_runs")["runs"][-1]["run_id"]}


def _with_forks(t):
    """The runs are fewer in a smaller tenant but as long, so that the work is in proportion to its size."""
    first = _settled_run(t, _DECISIONS_COMPARED)["run_id"]
    t.call("finish_run", run_id=first)
    forks = (t.ask("create_run", fork_from=first)["run_id"] for _ in t.times(RUNS_COMPARED - 1))
    return {"run_id": [first, *forks]}


def _hiding(t):
    ids = t.memories(t.size(BATCH_SIZE))[:IDS_PER_FIELD]
    filters = {"memory_id": ids, "exclude_symbols": labels(t.size(LABELS_PER_FIELD // 2))}
    return _NEW_RUN | {"hide": [filters] * _FILTERS_TO_HIDE, "params": json_object(t.size(PARAMS_BYTES))}


def _with_many_runs(t):
    for _ in t.times(RUNS_COMPARED):
        t.call("create_run", **_NEW_RUN, params=json_object(PARAMS_BYTES))
    return {"params": {"text": {"$ne": "none"}}}


def _largest_step(t):
    numbers = range(BATCH_SIZE // AGENTS_PER_STEP)
    part = {
        "decisions": [{"text": sentence(n), "visibility": "pool"} for n in numbers],
        "outcomes": [{"decision": n, "value": n % 7 - 3} for n in numbers],
    }
    agents = [
        part | {"agent_id": f"trader-{n}", "context": {"query": sentence(n)}}
        for n in t.times(AGENTS_PER_STEP)
    ]
    return {"run_id": t.run(), "agents": agents, "to": "2024-01-02"}


def _to_mask(t):
    run_id = t.ask("create_run", **_NEW_RUN, blind=True)["run_id"]
    return {"run_id": run_id, "value": naming_companies(t, t.size(PAYLOAD_BYTES - len('""')))}


def _to_unmask(t):
    arguments = _to_mask(t)
    return arguments | t.ask("mask", **arguments)


_FINISH = Case(
    "finish_run",
    "10,000 settled decisions",
    lambda t: _settled_run(t, t.size(SERIES_POINTS)),
    beyond="run_id",
)

CASES = [
    Case("create_run", "the largest params and hide", _hiding, beyond="hide"),
    Case(
        "create_run",
        "params of just over 64 KiB",
        lambda t: _NEW_RUN | {"params": json_object(PARAMS_BYTES + 1)},
        exceeds=PARAMS_BYTES,
    ),
    Case("list_runs", "200 with the largest params", _with_many_runs, beyond="params"),
    Case("take_step", "100 agents, with 5,000 decisions and outcomes", _largest_step, beyond="agents"),
    _FINISH,
    Case(
        "get_run_summary",
        "10,000 points",
        lambda t: _only_run(t) | {"points": t.size(SERIES_POINTS)},
        beyond="points",
        after=_FINISH,
    ),
    Case(
        "get_attribution",
        "200 lessons, cited by 10,000 decisions",
        lambda t: _only_run(t) | {"limit": t.size(RANKED)},
        beyond="limit",
        after=_FINISH,
    ),
    Case("compare_runs", "200 runs of 250 decisions", _with_forks, beyond="run_id"),
    Case("mask", "1 MiB of names, among 20,000 instruments", _to_mask, beyond="value", after=MASTER),
    Case("unmask", "the aliases of those", _to_unmask, beyond="value", after=MASTER),
]
