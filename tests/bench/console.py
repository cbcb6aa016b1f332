"""Each page of the console among 100,000 memories, from a click until nothing is loading."""

import asyncio
import time
from statistics import median, mode
from urllib.parse import quote

from tests.bench.backtest import Backtest
from tests.bench.client import CallFailed
from tests.bench.filings import store_filing
from tests.bench.instruments import with_master
from tests.bench.made import made_store, prepare_store, store_sizes
from tests.console.browser import find_browser, launched_browser
from tests.console.visitor import Visitor

_FILING = "filings/3M_2018_10K.pdf"
_GOAL_MS = 1_000
_VISITS = 5
_SETTLED = 300


def prepare(bench):
    prepare_store(bench, store_sizes(bench)[0])


def run(bench):
    if not find_browser():
        bench.say("skipped: there is no chromium, and MEMORY_TEST_BROWSER names no other browser")
        return
    store = made_store(bench, store_sizes(bench)[0])
    admin = with_master(bench, store.service, store.admin(store.sizes[-1]))
    times = asyncio.run(_time_views(admin, _views(bench, admin)))
    for name, visits in times.items():
        bench.figure(f"{name}: first visit", visits[0], "ms", at_most=_GOAL_MS)
    bench.figure("slowest page, median of later visits", max(median(t[1:]) for t in times.values()), "ms")


def _views(bench, admin):
    """Stores what the pages of a document and of runs need, and returns the address of each page."""
    filing = bench.data / _FILING
    document_id = store_filing(admin, filing.read_bytes(), filing.stem)["document_id"]
    runs = [Backtest(admin, bench.texts, settled=bench.size(_SETTLED, quick=30)).run_id for _ in range(2)]
    memories = admin.get("/v1/memories", kind="observation", limit=200)["memories"]
    most_named = mode(linked["instrument_id"] for memory in memories for linked in memory["instruments"])
    listings = ("memories", "documents", "instruments", "review", "runs", "access", "ledger")
    return {name: name for name in listings} | {
        "search": "memories?q=profit+warning",
        "tombstones": "review?tab=tombstones",
        "one memory": f"memories/{memories[0]['memory_id']}",
        "one document": f"documents/{document_id}",
        "dossier": f"instruments/{quote(most_named, safe='')}",
        "one run": f"runs/{runs[0]}",
        "attribution": f"runs/{runs[0]}?tab=attribution",
        "comparison": f"comparison?runs={','.join(runs)}",
    }


async def _time_views(admin, views):
    async with launched_browser() as browser:
        visitor = Visitor(await browser.new_page(), admin.url)
        await visitor.sign_in(admin, "nowhere")
        return {name: [await _visit(visitor, view) for _ in range(_VISITS)] for name, view in views.items()}


async def _visit(visitor, view):
    """In milliseconds."""
    await visitor.open("nowhere")  # So that the page is drawn from nothing.
    await visitor.settle()
    start = time.perf_counter()
    await visitor.open(view)
    await visitor.settle()
    took = 1_000 * (time.perf_counter() - start)
    if problems := await visitor.main.get_by_role("alert").all_inner_texts():
        raise CallFailed(f"{view}: {problems[0]}")
    return took
