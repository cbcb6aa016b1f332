"""A headless browser, in which any script error or breach of the content policy fails the test."""

import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.console.visitor import Visitor

PATIENCE_MS = 45_000
OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
async def browser():
    program = shutil.which(os.environ.get("MEMORY_TEST_BROWSER") or "chromium")
    if not program:
        pytest.fail("Install chromium, or name a Chromium or Chrome in MEMORY_TEST_BROWSER.", pytrace=False)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=OFFLINE.split())
        yield browser
        await browser.close()


@pytest.fixture
async def visitor(server, browser):
    # Far from UTC, so that a time read in the browser's own zone shows up as a fault.
    context = await browser.new_context(timezone_id="Pacific/Auckland")
    context.set_default_timeout(PATIENCE_MS)
    faults = []
    context.on("weberror", lambda thrown: faults.append(thrown.error.stack))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield Visitor(await context.new_page(), server.url)
    await context.close()
    assert faults == []
