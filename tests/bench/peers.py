"""Mem0 on pgvector, and Graphiti, with the same model and data."""

from contextlib import ExitStack
from functools import partial

from tests.bench import peer_processes
from tests.bench.accuracy import labelled_sets, score
from tests.bench.timing import interleave

_STARTERS = {"Mem0": peer_processes.mem0, "Graphiti": peer_processes.graphiti}
_GOALS = {("search", "Mem0"): {"at_least": 5}, ("store", "Mem0"): {"at_least": 1.5}}
_WARM_GOALS = {"search": 7, "store": 2}
_SCOPE = "headlines"


def prepare(bench):
    for name, start in _present(bench).items():
        _scores(bench, name, start)
        bench.load(f"{name}-headlines", partial(_load_headlines, bench, start))


def run(bench):
    if not (present := _present(bench)):
        return
    for name, start in present.items():
        for data_set, (recall, ndcg) in _scores(bench, name, start).items():
            bench.figure(f"{name}: {data_set} recall@10", recall)
            bench.figure(f"{name}: {data_set} nDCG@10", ndcg)
    folders = {
        name: bench.load_to_use(f"{name}-headlines", partial(_load_headlines, bench, start))[0]
        for name, start in present.items()
    }
    agent = bench.headlines.key("peers", "ours")
    with ExitStack() as stack:
        peers = {name: stack.enter_context(start(folders[name])) for name, start in present.items()}
        for name, peer in peers.items():
            bench.say(f"{name} {peer.call('version')}")
            assert peer.call("search", _SCOPE, bench.texts.query())
        _race(bench, "search", bench.texts.query, agent.search, peers, bench.size(150, quick=10))
        _race(bench, "store", bench.texts.memory, agent.store, peers, bench.size(300, quick=20))
        if mem0 := peers.get("Mem0"):
            _warm_race(bench, "search", bench.texts.query, agent.search, mem0)
            _warm_race(bench, "store", bench.texts.memory, agent.store, mem0)


def _present(bench):
    """For each peer that was named, what starts it on a folder."""
    for name in (name for name, python in bench.peers.items() if python is None):
        bench.say(f"{name} is skipped: --{name.lower()} names its environment's Python")
    return {name: partial(_STARTERS[name], python) for name, python in bench.peers.items() if python}


def _race(bench, work, new_text, ours, peers, rounds):
    def ask(peer):
        return peer.timed(work, _SCOPE, new_text())

    for _ in range(bench.size(500, quick=10)):  # this part may be the first to use the service's Neo4j
        ours(new_text())
    calls = {name: partial(ask, peer) for name, peer in peers.items()}
    took = interleave({"ours": lambda: ours(new_text()), **calls}, rounds, warm_up=rounds // 5)
    bench.figure(f"finagent-memory: {work}, median", took["ours"].median, "ms")
    for name in peers:
        bench.figure(f"{name}: {work}, median", took[name].median, "ms")
        ratio = took[name].median / took["ours"].median
        bench.figure(f"{name}'s {work} / ours", ratio, "x", **_GOALS.get((work, name), {}))


def _warm_race(bench, work, new_text, ours, mem0):
    """Once Java has compiled Neo4j's busiest code, and with no turns of Graphiti in between."""
    for _ in range(bench.size(2_000, quick=10)):
        ours(new_text())
    calls = {"ours": lambda: ours(new_text()), "Mem0": lambda: mem0.timed(work, _SCOPE, new_text())}
    took = interleave(calls, bench.size(300, quick=10), warm_up=bench.size(50, quick=0), turn=50)
    bench.figure(f"warm: our {work}, median", took["ours"].median, "ms")
    bench.figure(f"warm: Mem0's {work}, median", took["Mem0"].median, "ms")
    ratio = took["Mem0"].median / took["ours"].median
    bench.figure(f"warm: Mem0's {work} / ours", ratio, "x", at_least=_WARM_GOALS[work])


def _load_headlines(bench, start, folder):
    with start(folder) as peer:
        return len(peer.call("load", _SCOPE, [title for title, _ in bench.texts.headlines]))


def _scores(bench, name, start):
    """In a store apart from the timed one. No timing enters them, so they are kept as a load is."""

    def measure(folder):
        with start(folder) as peer:
            return {
                data_set: score(labelled.queries, _answers(peer, labelled))
                for data_set, labelled in labelled_sets(bench).items()
            }

    return bench.load(f"{name}-labelled", measure)[1]


def _answers(peer, labelled):
    names = {}
    for scope, memories in labelled.scopes.items():
        ids = peer.call("load", scope, [memory["text"] for memory in memories])
        names.update(zip(ids, (memory["id"] for memory in memories), strict=True))
    return [
        [names[found] for found in peer.call("search", query["scope"], query["query"])]
        for query in labelled.queries
    ]
