"""Finding the page among whole filings, and what it costs to load and to search them."""

import io
import json
import time
from contextlib import suppress
from itertools import count, cycle
from statistics import mean, median

import httpx
import psutil
import pypdfium2

from tests.bench.client import CallFailed
from tests.bench.timing import interleave, meanwhile, timed

RECALL_GOALS = {5: 0.75, 10: 0.82}

_TYPICAL_PAGES = 150
_LONGER = 10
_QUICK_FILINGS = 3
_PAUSE_SECONDS = 0.05
_TIMEOUT_SECONDS = 1_800


def run(bench):
    folder = bench.data / "filings"
    titles = {each["file"]: each["title"] for each in _read(folder / "documents.jsonl")}
    paths = {file: folder / file for file in titles}
    pages = {file: _pages(path) for file, path in paths.items()}
    if bench.quick:
        pages = {file: pages[file] for file in sorted(pages, key=pages.get)[:_QUICK_FILINGS]}
    queries = [query for query in _read(folder / "queries.jsonl") if query["file"] in pages]
    typical = min(pages, key=lambda file: abs(pages[file] - _TYPICAL_PAGES))
    others = [file for file in pages if file != typical]

    # The model's cache would flatter a second load of any text, so the timed loads come first.
    agent = bench.service.new_tenant().key("filings", "analyst")
    files = {_time_one(bench, agent, paths[typical].read_bytes(), titles[typical]): typical}
    length = bench.size(_LONGER * pages[typical], quick=2 * pages[typical])
    _time_a_long_one(bench, _joined([paths[file] for file in others], length))
    bench.say(f"loading {len(pages)} filings of {sum(pages.values()):,} pages")
    for file in others:
        files[store_filing(agent, paths[file].read_bytes(), titles[file])["document_id"]] = file

    answers = [
        [(files[place["document_id"]], place["page"]) for place in _places(agent, query["query"])]
        for query in queries
    ]
    for depth, goal in RECALL_GOALS.items():
        bench.figure(f"page recall@{depth}", page_recall(queries, answers, depth), at_least=goal)
    _time_searches(bench, agent, [query["query"] for query in queries])


def page_recall(queries, answers, depth):
    """The mean share of a question's pages among its first results, each of which is (file, page)."""
    return mean(
        mean((query["file"], page) in cited[:depth] for page in query["pages"])
        for query, cited in zip(queries, answers, strict=True)
    )


def _time_one(bench, agent, pdf, title):
    """Returns the document's id."""
    other = bench.headlines.key("filings", "other")

    def search():
        query = bench.texts.query()
        return timed(lambda: other.search(query))

    def paused_search():
        time.sleep(_PAUSE_SECONDS)
        return search()

    def load():
        began = time.perf_counter()
        stored = store_filing(agent, pdf, title)
        assert _places(agent, title)
        return stored, time.perf_counter() - began

    idle = median(paused_search() for _ in range(bench.size(60, quick=10)))
    (stored, seconds), during = meanwhile(load, search, _PAUSE_SECONDS)
    bench.figure(f"a filing of {stored['pages']} pages, until searchable", seconds, "s", at_most=30)
    bench.figure("the same, for each page", 1000 * seconds / stored["pages"], "ms")
    bench.figure("another caller's search, idle, median", idle, "ms")
    bench.figure("the same during that import / idle", median(during) / idle, "x", at_most=3)
    return stored["document_id"]


def _time_a_long_one(bench, pdf):
    agent, service = bench.service.new_tenant().key("filings", "analyst"), bench.service
    before, began = _resident_bytes(service.process), time.perf_counter()
    stored, samples = meanwhile(
        lambda: store_filing(agent, pdf, "Joined"), lambda: _resident_bytes(service.process), _PAUSE_SECONDS
    )
    seconds = time.perf_counter() - began
    bench.figure(f"a document of {stored['pages']:,} pages, until searchable", seconds, "s")
    bench.figure("the long one, for each page", 1000 * seconds / stored["pages"], "ms")
    bench.figure("the long one, peak memory of service and parser", max(samples) / 1e6, "MB")
    bench.figure("the long one, growth in that memory", (max(samples) - before) / 1e6, "MB")


def _time_searches(bench, agent, questions):
    """Both sides get the same queries. A number is added, so that no vector comes from the cache."""
    numbers, reader = count(100_000), bench.headlines.key("filings", "reader")

    def asking(client, queries):
        asked = cycle(queries)
        return lambda: client.search(f"{next(asked)} {next(numbers)}")

    short = [bench.texts.query() for _ in questions]
    for kind, queries in {"a question": questions, "six words": short}.items():
        calls = {"filings": asking(agent, queries), "headlines": asking(reader, queries)}
        took = interleave(calls, bench.size(2 * len(queries), quick=10))
        bench.figure(f"search for {kind} in the filings, median", took["filings"].median, "ms")
        ratio = took["filings"].median / took["headlines"].median
        bench.figure(f"search for {kind}, filings / headlines", ratio, "x", at_most=2)


def store_filing(agent, pdf, title):
    headers = {"Authorization": f"Bearer {agent.secret}", "Content-Type": "application/pdf"}
    url, query = f"{agent.url}/v1/documents", {"title": title}
    reply = httpx.post(
        url, params=query, content=pdf, headers=headers, timeout=_TIMEOUT_SECONDS, trust_env=False
    )
    if reply.is_error:
        raise CallFailed(f"{title}: {reply.status_code} {reply.text[:500]}")
    return reply.json()


def _places(agent, query):
    return [hit["memory"]["document"] for hit in agent.search(query)["results"]]


def _resident_bytes(process):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += each.memory_info().rss
    return total


def _read(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def _pages(path):
    with pypdfium2.PdfDocument(path) as pdf:
        return len(pdf)


def _joined(paths, length):
    """One PDF of at most `length` pages, from the files in turn."""
    with pypdfium2.PdfDocument.new() as joined:
        for path in paths:
            if len(joined) < length:
                with pypdfium2.PdfDocument(path) as pdf:
                    joined.import_pages(pdf, list(range(min(len(pdf), length - len(joined)))))
        joined.save(file := io.BytesIO())
    return file.getvalue()
