"""`finagent-memory console`, as a real process."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

from playwright.async_api import expect

COMMAND = (sys.executable, "-m", "finagent_memory.app")


def as_actor(actor, url=None):
    return {**os.environ, "MEMORY_URL": url or actor.server.url, "MEMORY_API_KEY": actor.secret}


@asynccontextmanager
async def waiting_command(env):
    """The process, and the link that it printed."""
    command = await asyncio.create_subprocess_exec(
        *COMMAND, "console", "--no-browser", env=env, stdout=asyncio.subprocess.PIPE
    )
    try:
        await command.stdout.readline()
        yield command, (await command.stdout.readline()).decode().strip()
    finally:
        if command.returncode is None:
            command.kill()
        await command.wait()


async def follow_link(visitor, actor=None, *, env=None):
    async with waiting_command(env or as_actor(actor)) as (_, link):
        await visitor.page.goto(link, wait_until="commit")
        await expect(visitor.button("Sign out")).to_be_visible()
