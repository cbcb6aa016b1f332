"""How many restatements are caught and near misses flagged, and what tombstones add to a store.

The pairs in restatements.tsv are model-labelled. A label is `restatement`, or says how a near miss differs.
A third are held out: do not tune on those. `held out` is a seeded third of the pairs that came with the
first rules. `second writer` is a seeded third of those by a model that had not seen the rules. `written last`
are by that model, after tuning.
"""

import csv
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tests.bench.timing import interleave


class Pair(NamedTuple):
    label: str
    withdrawn: str
    new: str

    @property
    def is_restatement(self):
        return self.label == "restatement"


def labelled_pairs():
    """The pairs by set: `tuning`, or one of those that are held out."""
    sets = {}
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            sets.setdefault(row.pop("set"), []).append(Pair(**row))
    return sets


def run(bench):
    _accuracy(bench)
    _cost(bench)


def _accuracy(bench):
    admin = bench.service.new_tenant()
    for name, pairs in labelled_pairs().items():
        flags = {True: [], False: []}
        for number, pair in enumerate(pairs[: bench.size(None, quick=10)]):
            agent = admin.key("restatements", f"{name.replace(',', '').replace(' ', '-')}-{number}")
            _retract(agent, agent.store(pair.withdrawn))
            flags[pair.is_restatement].append(100 * bool(agent.store(pair.new)["restates"]))
        caught, flagged = flags[True], flags[False]
        bench.figure(f"{name}: caught, of {len(caught)} restatements", float(mean(caught)), "%", at_least=85)
        bench.figure(f"{name}: flagged, of {len(flagged)} near misses", float(mean(flagged)), "%", at_most=5)


def _cost(bench):
    """Both tenants hold the same headlines. In one, they are all retracted."""
    count, texts = bench.size(1_000, quick=100), bench.texts
    headlines = [{"text": texts.memory()} for _ in range(count)]
    plain, retracting = (bench.service.new_tenant().key("restatements", "writer") for _ in range(2))
    plain.store_all(headlines)
    for memory in retracting.store_all(headlines):
        _retract(retracting, memory)
    calls = {"none": lambda: plain.store(texts.memory()), "many": lambda: retracting.store(texts.memory())}
    took = interleave(calls, bench.size(800, quick=60))
    bench.figure("store with no tombstone, median", took["none"].median, "ms")
    bench.figure(f"store with {count:,} tombstones, median", took["many"].median, "ms")
    ratio = took["many"].median / took["none"].median
    bench.figure(f"store with {count:,} tombstones / with none", ratio, "x", at_most=1.1)


def _retract(agent, memory):
    agent.post(f"/v1/memories/{memory['memory_id']}/retract", reason="It was wrong.")
