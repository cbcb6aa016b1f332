"""Finding and starting a headless Chromium that makes no connections of its own."""

import os
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)


def find_browser():
    return shutil.which(os.environ.get("MEMORY_TEST_BROWSER") or "chromium")


@asynccontextmanager
async def launched_browser():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_browser(), args=_OFFLINE.split())
        yield browser
        await browser.close()
