"""A person at the console, who finds things by role and label."""

import asyncio
from contextlib import asynccontextmanager

from playwright.async_api import expect


class Visitor:
    def __init__(self, page, server_url):
        self.page, self.url = page, f"{server_url}/console"
        self.dialog = page.get_by_role("dialog")
        self.main = page.get_by_role("main")
        self.pages = page.get_by_role("navigation", name="Pages").get_by_role("link")

    async def offer(self, secret):
        await self.page.get_by_label("API key").fill(secret)
        await self.page.keyboard.press("Enter")

    async def sign_in(self, actor, view=""):
        await self.open(view)
        await self.offer(actor.secret)
        await expect(self.button("Sign out")).to_be_visible()

    async def open(self, view):
        await self.page.goto(f"{self.url}#/{view}")
        await self._arrive()

    async def follow(self, link):
        """By keyboard."""
        await link.press("Enter")
        await self._arrive()

    async def _arrive(self):
        """The address changes before the page does. Until then, a locator searches the old page."""
        await self.page.evaluate(
            """async () => {
                while ((document.querySelector("main")?.dataset.view ?? location.hash) !== location.hash)
                    await new Promise(requestAnimationFrame);
            }"""
        )

    async def settle(self):
        """Until nothing has been loading for some frames: one answer may start the next request."""
        await self.page.evaluate(
            """async () => {
                for (let calm = 0; calm < 4; calm = document.querySelector("[aria-busy=true]") ? 0 : calm + 1)
                    await new Promise(requestAnimationFrame);
            }"""
        )

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def card(self, title):
        return self.page.get_by_role("region", name=title)

    def rows(self, table):
        return self.page.get_by_role("table", name=table).locator("tbody tr")

    def notice(self, text):
        return self.page.get_by_role("status").filter(has_text=text)

    async def new_tab(self):
        return Visitor(await self.page.context.new_page(), self.url.removesuffix("/console"))

    @asynccontextmanager
    async def holding(self, pattern):
        """Requests for these URLs wait until the block ends. Gives an event, set when the first is made."""
        made, released = asyncio.Event(), asyncio.Event()

        async def hold(route):
            made.set()
            await released.wait()
            await route.continue_()

        await self.page.route(pattern, hold)
        try:
            yield made
        finally:
            released.set()

    async def confirm(self, verb, **fields):
        """Fill the open dialog, by the fields' names, and see it through."""
        for name, value in fields.items():
            await self.dialog.locator(f"[name={name}]").fill(value)
        button = self.dialog.get_by_role("button", name=verb, exact=True)
        await button.click()
        await expect(button).to_have_count(0)
