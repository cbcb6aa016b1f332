"""Recall and nDCG of the top ten on three labelled sets, with one setting."""

from math import log2
from statistics import mean

from tests.bench.texts import LABELLED_SETS, read_labelled

RECALL_GOALS = {"LoCoMo": 0.77, "TAT-QA": 0.85, "FinanceBench": 0.96}

_BATCH = 500


def run(bench):
    for name, labelled in labelled_sets(bench).items():
        recall, ndcg = score(labelled.queries, _answers(bench.service.new_tenant(), labelled))
        bench.figure(f"{name} recall@10", recall, at_least=RECALL_GOALS[name])
        bench.figure(f"{name} nDCG@10", ndcg)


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


def _answers(admin, labelled):
    """Each scope is one agent. It is an ingester, to state when its memories became known."""
    agents, names = {}, {}
    for scope, own in labelled.scopes.items():
        agents[scope] = admin.key("accuracy", scope, "ingester")
        for start in range(0, len(own), _BATCH):
            batch = own[start : start + _BATCH]
            for memory, stored in zip(batch, agents[scope].store_all(list(map(_fields, batch))), strict=True):
                names[stored["memory_id"]] = memory["id"]
    return [
        [
            names[hit["memory"]["memory_id"]]
            for hit in agents[query["scope"]].search(query["query"])["results"]
        ]
        for query in labelled.queries
    ]


def _fields(memory):
    return {
        "text": memory["text"],
        "session_id": memory["session"],
        "known_at": memory.get("time"),
        "visibility": "private",
    }
