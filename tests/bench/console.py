"""Time each page of the console against a running server, from a click until nothing is loading.

Run it as `python -m tests.bench.console`, with MEMORY_URL and an admin's MEMORY_API_KEY. It writes only
the receipts of its reads, and leaves out a page for which the tenant has no data.
"""

import asyncio
import os
import shutil
import statistics
import sys
import time
from types import SimpleNamespace
from urllib.parse import quote

import httpx
from playwright.async_api import async_playwright

from tests.console.conftest import OFFLINE
from tests.console.visitor import Visitor

GOAL_SECONDS = 1.0
REPEATS = 5


def views_of(http):
    def first(listing, **query):
        return http.get(f"/v1/{listing}", params=query).raise_for_status().json()[listing]

    views = {"memories": "memories", "search": "memories?q=profit+warning"}
    views |= {name: name for name in ("documents", "instruments", "review", "runs", "access", "ledger")}
    views["tombstones"] = "review?tab=tombstones"
    memories = first("memories", limit=200)
    if memories:
        views["one memory"] = f"memories/{memories[0]['memory_id']}"
    if documents := first("documents", limit=100):
        longest = max(documents, key=lambda document: document["passages"])
        views["one document"] = f"documents/{longest['document_id']}"
    named = [linked["instrument_id"] for memory in memories for linked in memory["instruments"]]
    if named := named or [instrument["instrument_id"] for instrument in first("instruments", limit=1)]:
        views["dossier"] = f"instruments/{quote(statistics.mode(named), safe='')}"
    if runs := [run["run_id"] for run in first("runs")[:2]]:
        views |= {"one run": f"runs/{runs[0]}", "attribution": f"runs/{runs[0]}?tab=attribution"}
    if len(runs) == 2:
        views["comparison"] = f"comparison?runs={','.join(runs)}"
    return views


async def seconds_to_show(visitor, view):
    await visitor.open("nowhere")  # So that the page is drawn from nothing.
    await visitor.settle()
    start = time.perf_counter()
    await visitor.open(view)
    await visitor.settle()
    seconds = time.perf_counter() - start
    if problems := await visitor.main.get_by_role("alert").all_inner_texts():
        sys.exit(f"{view}: {problems[0]}")
    return seconds


async def main():
    url, secret = os.environ["MEMORY_URL"].rstrip("/"), os.environ["MEMORY_API_KEY"]
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {secret}"}, timeout=120) as http:
        views = views_of(http)
    async with async_playwright() as playwright:
        program = shutil.which(os.environ.get("MEMORY_TEST_BROWSER") or "chromium")
        browser = await playwright.chromium.launch(executable_path=program, args=OFFLINE.split())
        visitor = Visitor(await browser.new_page(), url)
        await visitor.sign_in(SimpleNamespace(secret=secret), "nowhere")
        print(f"{'page':<14}{'first':>8}{'median':>8}  (seconds; the goal is {GOAL_SECONDS:g})")
        for name, view in views.items():
            times = [await seconds_to_show(visitor, view) for _ in range(REPEATS)]
            missed = "  missed" if max(times[0], statistics.median(times)) > GOAL_SECONDS else ""
            print(f"{name:<14}{times[0]:>8.2f}{statistics.median(times):>8.2f}{missed}")


if __name__ == "__main__":
    asyncio.run(main())
