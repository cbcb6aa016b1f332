"""Search, store and import among the headlines, beside the floors."""

import time
from functools import partial
from statistics import mean

from tests.bench.texts import write_headlines
from tests.bench.timing import Timings, interleave, meanwhile, together

WRITERS = 16


def run(bench):
    _import(bench)
    _search(bench)
    _store(bench)
    _writers(bench)
    _search_during_import(bench)


def _import(bench):
    before = _embedding_rate(bench)
    _, rate = bench.imported
    embedding = mean([before, _embedding_rate(bench)])
    bench.figure("one thread embeds", embedding, "/s")
    bench.figure("import", rate, "/s")
    bench.figure("import / one thread's embedding", rate / embedding, "x", at_least=1)


def _search(bench):
    agent, texts = bench.headlines.key("speed", "searcher"), bench.texts
    assert len(agent.search(texts.query())["results"]) == 10
    calls = {
        "floor": bench.floors.search,
        "embedding": bench.floors.embed,
        "REST": lambda: agent.search(texts.query()),
        "MCP": lambda: agent.mcp("retrieve_memory", search_query=texts.query(), limit=10),
        "A2A": lambda: agent.a2a("search", query=texts.query(), limit=10),
        "as of": lambda: agent.search(texts.query(), as_of=texts.date()),
    }
    took = interleave(calls, bench.size(1_000, quick=100))
    _figures(bench, "search", took, times_floor=2)
    bench.figure("one thread embeds a query, median", took["embedding"].median, "ms")
    ratio = took["REST"].median / took["embedding"].median
    bench.figure("search / embedding its query", ratio, "x", at_most=1.2)
    bench.figure("as-of search, median", took["as of"].median, "ms")
    bench.figure(
        "as-of search / search of today", took["as of"].median / took["REST"].median, "x", at_most=1.1
    )


def _store(bench):
    agent, texts = bench.headlines.key("speed", "writer"), bench.texts
    calls = {
        "floor": bench.floors.store,
        "REST": lambda: agent.store(texts.memory()),
        "MCP": lambda: agent.mcp("store_memory", query=texts.memory()),
        "A2A": lambda: agent.a2a("store", value=texts.memory()),
    }
    _figures(bench, "store", interleave(calls, bench.size(800, quick=100)), times_floor=1.5)


def _figures(bench, work, took, times_floor):
    rest, floor = took["REST"], took["floor"]
    bench.figure(f"{work} floor, median", floor.median, "ms")
    bench.figure(f"{work}, median", rest.median, "ms")
    bench.figure(f"{work} / floor", rest.median / floor.median, "x", at_most=times_floor)
    bench.figure(f"{work} floor, 99th percentile", floor.p99, "ms")
    bench.figure(f"{work}, 99th percentile", rest.p99, "ms")
    bench.figure(f"{work}, 99th percentile / median", rest.p99 / rest.median, "x", at_most=4)
    for protocol in ("MCP", "A2A"):
        median = took[protocol].median
        bench.figure(f"{work} over {protocol}, median", median, "ms")
        bench.figure(f"{work} over {protocol} / REST", median / rest.median, "x", at_most=1.3)


def _writers(bench):
    agents = [bench.headlines.key("speed", f"writer-{number}") for number in range(WRITERS)]

    def write(agent, texts):
        for text in texts:
            agent.store(text)

    def rate(each):
        work = [partial(write, agent, [bench.texts.memory() for _ in range(each)]) for agent in agents]
        return WRITERS * each / together(work)

    rate(bench.size(30, quick=3))
    before = _embedding_rate(bench)
    written = rate(bench.size(200, quick=20))
    share = 100 * written / mean([before, _embedding_rate(bench)])
    bench.figure(f"{WRITERS} writers", written, "/s")
    bench.figure(f"{WRITERS} writers / one thread's embedding", share, "%", at_least=70)


def _search_during_import(bench):
    """The import goes into the searcher's pool, so it reads what is being written."""
    agent, feed = bench.headlines.key("busy", "searcher"), bench.headlines.key("busy", "feed", "ingester")
    file = write_headlines(bench.scratch / "more.csv", bench.texts.dated(bench.size(5_000, quick=2_000)))

    def search():
        began = time.perf_counter()
        seq = agent.search(bench.texts.query())["basis"]["as_of_seq"]
        return seq, (time.perf_counter() - began) * 1000

    idle = Timings([search()[1] for _ in range(bench.size(500, quick=50))])
    _, probes = meanwhile(partial(bench.service.import_headlines, file, feed, "pool"), search)
    # Between the import's first commit and its last: reading and checking the file are lighter work.
    busy = Timings([took for seq, took in probes if probes[0][0] < seq < probes[-1][0]])
    bench.figure("search during an import, median", busy.median, "ms")
    bench.figure("search during an import / idle", busy.median / idle.median, "x", at_most=3)


def _embedding_rate(bench):
    return bench.floors.embedding_rate(bench.size(1_000, quick=200))
