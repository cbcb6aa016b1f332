"""Recall and nDCG of the top ten on three labelled sets, with one setting."""

from itertools import cycle
from math import log2
from statistics import mean

from tests.bench.texts import LABELLED_SETS, read_labelled

RECALL_GOALS = {"LoCoMo": 0.82, "TAT-QA": 0.89, "FinanceBench": 0.98}
MOST_LOST_TO_THE_CUT = 0.01
# Whose questions a set cannot answer. The two financial sets overlap too much to test each other.
OFF_TOPIC = {"LoCoMo": "TAT-QA", "TAT-QA": "LoCoMo", "FinanceBench": "LoCoMo"}

_BATCH = 500
_OFF_TOPIC_QUERIES = 200


def run(bench):
    sets = labelled_sets(bench)
    for name, labelled in sets.items():
        agents, names = _load(bench.service.new_tenant(), labelled)
        recall, ndcg = score(labelled.queries, _answers(agents, names, labelled.queries))
        bench.figure(f"{name} recall@10", recall, at_least=RECALL_GOALS[name])
        bench.figure(f"{name} nDCG@10", ndcg)

        answers = _answers(agents, names, labelled.queries, relevant_only=True)
        with_cut, _ = score(labelled.queries, answers)
        bench.figure(f"{name} recall@10, relevant only", with_cut, at_least=recall - MOST_LOST_TO_THE_CUT)
        bench.figure(f"{name} wrongly empty, relevant only", 100 * mean(not found for found in answers), "%")
        others = sets[OFF_TOPIC[name]].queries
        spread = others[:: max(len(others) // _OFF_TOPIC_QUERIES, 1)]
        off_topic = [query | {"scope": scope} for query, scope in zip(spread, cycle(agents))]
        answers = _answers(agents, names, off_topic, relevant_only=True)
        bench.figure(f"{name} wrongly full, relevant only", 100 * mean(map(bool, answers)), "%")


def labelled_sets(bench):
    return {name: read_labelled(bench.data, name, bench.size(None, quick=40)) for name in LABELLED_SETS}


def score(queries, answers):
    """Mean recall and nDCG, given for each query the ids of its top ten."""
    recalls, ndcgs = [], []
    for query, found in zip(queries, answers, strict=True):
        relevant = set(query["relevant"])
        ranks = [rank for rank, name in enumerate(found[:10]) if name in relevant]
        recalls.append(len(ranks) / len(relevant))
        ndcgs.append(_gain(ranks) / _gain(range(min(len(relevant), 10))))
    return mean(recalls), mean(ndcgs)


def _gain(ranks):
    return sum(1 / log2(rank + 2) for rank in ranks)


def _load(admin, labelled):
    """Each scope is one agent. It is an ingester, to state when its memories became known."""
    agents, names = {}, {}
    for scope, own in labelled.scopes.items():
        agents[scope] = admin.key("accuracy", scope, "ingester")
        for start in range(0, len(own), _BATCH):
            batch = own[start : start + _BATCH]
            for memory, stored in zip(batch, agents[scope].store_all(list(map(_fields, batch))), strict=True):
                names[stored["memory_id"]] = memory["id"]
    return agents, names


def _answers(agents, names, queries, **options):
    replies = (agents[query["scope"]].search(query["query"], **options) for query in queries)
    return [[names[hit["memory"]["memory_id"]] for hit in reply["results"]] for reply in replies]


def _fields(memory):
    return {
        "text": memory["text"],
        "session_id": memory["session"],
        "known_at": memory.get("time"),
        "visibility": "private",
    }
