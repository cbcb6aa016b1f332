"""The examples and the TradingAgents adapter, in the real frameworks. Run by `make test-frameworks`."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.examples.programs import ROOT

ENVIRONMENTS = os.environ.get("MEMORY_TEST_FRAMEWORKS")
TRADINGAGENTS_PYTHON = os.environ.get("TRADINGAGENTS_PYTHON")
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "TRADINGAGENTS_NO_UPDATE_CHECK": "1",
}

pytestmark = pytest.mark.skipif(not ENVIRONMENTS, reason="`make test-frameworks` installs the frameworks")


@pytest.fixture
def run_program(desk, tmp_path):
    """Returns what a program printed and reported. It inherits no variables, so it has no model's key."""

    async def run(python, name):
        command = [Path(python).absolute(), Path(__file__).parent / "programs" / name]
        env = NO_TELEMETRY | {
            "HOME": str(tmp_path),
            "MEMORY_URL": desk.server.url,
            "MEMORY_API_KEY": desk.coordinator.secret,
            "PYTHONPATH": str(ROOT / "examples/frameworks"),
        }
        result = await asyncio.to_thread(
            subprocess.run, command, env=env, cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        report = json.loads((tmp_path / "report.json").read_text())
        assert report["hosts"] == ["127.0.0.1"]
        return result.stdout, report

    return run


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai", "google-adk"])
async def test_an_example_recalls_what_its_clock_allows_and_remembers_in_the_run(
    desk, run_program, framework
):
    news = {
        "2024-02-15": "Options on NVDA price an 11% move {implied} on its results",
        "2024-02-21": "NVDA beat its revenue guidance",
        "2024-03-08": "NVDA fell from a record high",
    }
    for day, text in news.items():
        await desk.ingester.store(text, known_at=day, visibility="tenant")
    await desk.ingester.store("A private view of NVDA", known_at="2024-02-15", visibility="private")
    conclusion = "Keep the NVDA position small"
    texts = [*news.values(), "A private view", conclusion]

    python = Path(ENVIRONMENTS, framework, "bin/python")
    printed, report = await run_program(python, f"run_{framework.replace('-', '_')}.py")

    first_day, _, second_day = ([text for text in texts if text in prompt] for prompt in report["prompts"])
    assert first_day == texts[:1]
    assert second_day == [*texts[:2], conclusion]
    assert printed.splitlines() == ["2024-02-20 Hold", "2024-02-23 Buy"]
    assert await desk.coordinator.texts() == list(reversed(news.values()))


@pytest.mark.skipif(
    not TRADINGAGENTS_PYTHON, reason="TRADINGAGENTS_PYTHON names no Python with TradingAgents"
)
async def test_tradingagents_is_scored_by_its_ratings_and_learns_nothing_early(desk, run_program):
    _, report = await run_program(TRADINGAGENTS_PYTHON, "run_tradingagents.py")

    assert [day for day, prompt in report["prompts"].items() if "Lesson of" in prompt] == ["2024-03-15"]
    last_prompt = report["prompts"]["2024-03-15"]
    assert "[2024-03-04 | NVDA | Sell | -5.0% | -6.0% | 5d]" in last_prompt
    assert "[2024-03-04 | BABA | REVIEW | -3.0%]\nLesson of a -3.0% move." in last_prompt
    assert "[2024-03-11" not in last_prompt

    page = await desk.coordinator.call(
        "list_memories", run_id=report["run_id"], payload={"trade_date": "2024-03-04"}
    )
    scores = {
        one["symbols"][0]: (one["payload"]["rating"], round(one["outcomes"][0]["value"], 6))
        for one in page["memories"]
    }
    assert scores == {
        "NVDA": ("Sell", 0.05),
        "XOM": ("Overweight", 0.04),
        "KO": ("Hold", 0),
        "BABA": ("REVIEW", 0),
    }

    def first_day(entries):
        shared = ("ticker", "pending", "raw", "alpha", "holding", "decision", "reflection")
        return sorted([entry[name] for name in shared] for entry in entries if entry["date"] == "2024-03-04")

    assert first_day(report["entries"]) == first_day(report["its_own_entries"])
    assert len(report["entries"]) == len(report["its_own_entries"]) == 10
    assert await desk.coordinator.texts() == []


def test_the_manual_names_the_versions_that_are_run():
    page = (ROOT / "docs/frameworks.md").read_text()
    pins = [path.read_text().strip().split("==") for path in Path(__file__).parent.glob("requirements/*")]

    assert len(pins) == 3
    assert [name for name, version in pins if f"`{name}` {version}" not in page] == []
