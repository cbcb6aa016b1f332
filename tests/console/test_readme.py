"""A new user's first minutes: the README's commands on an empty data folder, and then the browser."""

import asyncio
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from finagent_memory.app.service.daemon import stop_running
from finagent_memory.app.settings import Settings
from tests.console.command import COMMAND, follow_link
from tests.neo4j_server import download_settings

ROOT = Path(__file__).parents[2]


@pytest.fixture
def env(tmp_path):
    settings = Settings(data_dir=tmp_path / "data", port=0, **download_settings())
    outside = {
        name: value for name, value in os.environ.items() if not name.startswith(("MEMORY_", "NEO4J_"))
    }
    yield outside | settings.to_environment()
    stop_running(settings)


async def run(env, *arguments):
    process = await asyncio.create_subprocess_exec(
        *arguments, env=env, cwd=ROOT, stdout=asyncio.subprocess.PIPE
    )
    printed, _ = await process.communicate()
    assert process.returncode == 0
    return printed.decode()


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_the_demo_and_the_example_backtest_lead_straight_to_their_data(env, visitor):
    lines = re.findall(r"^finagent-memory (.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    commands = {words[0]: words for words in (shlex.split(line, comments=True) for line in reversed(lines))}
    assert commands["console"] == ["console"]

    await run(env, *COMMAND, *commands["demo"])
    await follow_link(visitor, env=env)
    await expect(visitor.main.get_by_role("link", name="Larkspur").first).to_be_visible()

    await run(env, *COMMAND, *commands["store"])
    await follow_link(visitor, env=env)
    await expect(visitor.rows("Memories")).to_contain_text([commands["store"][1]])
    await visitor.main.get_by_role("button", name="demo-").click()
    await expect(visitor.main.get_by_role("link", name="Larkspur").first).to_be_visible()

    printed = await run(env, sys.executable, "examples/backtest.py", "app/demo/headlines.csv")
    (variables,) = re.findall(r"^ *(.*)finagent-memory console$", printed, re.MULTILINE)
    await follow_link(visitor, env=env | dict(word.split("=", 1) for word in shlex.split(variables)))
    await visitor.follow(visitor.pages.filter(has_text="Runs"))
    await visitor.rows("Runs").get_by_role("link").last.click()
    await visitor.rows("Decisions").get_by_role("button").first.click()
    await expect(visitor.card("What was shown")).to_contain_text("decided:")
