"""A headless browser, in which any script error or breach of the content policy fails the test."""

import pytest
from playwright.async_api import expect

from tests.console.browser import find_browser, launched_browser
from tests.console.visitor import Visitor

PATIENCE_MS = 45_000

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
async def browser():
    if not find_browser():
        pytest.fail("Install chromium, or name a Chromium or Chrome in MEMORY_TEST_BROWSER.", pytrace=False)
    async with launched_browser() as browser:
        yield browser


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
