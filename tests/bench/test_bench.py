"""The benchmark's own arithmetic and guards. Its parts need the data sets, so they do not run here."""

import asyncio
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.bench import publish
from tests.bench.accuracy import score
from tests.bench.client import CallFailed, Client
from tests.bench.report import Figure, Report
from tests.bench.texts import LABELLED_SETS


def test_scores_count_only_the_top_ten_and_reward_early_ranks():
    queries = [{"relevant": ["a", "b"]}]

    assert score(queries, [["a", "b", "x"]]) == (1, 1)
    assert score(queries, [["x", "x", "a", *"x" * 7, "b"]]) == (0.5, pytest.approx(0.3066, abs=1e-4))


@pytest.mark.parametrize(
    ("goal", "verdict"),
    [
        ({"at_most": 2}, "met"),
        ({"at_most": 0}, "missed"),
        ({"at_least": 2}, "met"),
        ({"at_least": 2.001}, "missed"),
        ({}, ""),
    ],
)
def test_a_figure_is_judged_against_its_goal(goal, verdict):
    assert Figure("speed", "search / floor", 2, "x", **goal).verdict == verdict


@pytest.mark.parametrize("protocol", ["rest", "mcp", "a2a"])
async def test_the_client_never_takes_a_refusal_for_an_answer(desk, protocol):
    client = Client(desk.server.url, desk.alpha.secret)
    search = {
        "rest": lambda query: client.search(query),
        "mcp": lambda query: client.mcp("search_memories", query=query),
        "a2a": lambda query: client.a2a("search", query=query),
    }[protocol]
    await desk.alpha.store("Trim NVDA before earnings")

    assert len((await asyncio.to_thread(search, "NVDA"))["results"]) == 1
    with pytest.raises(CallFailed, match="query"):
        await asyncio.to_thread(search, " ")


def test_publishing_fills_the_measured_tables_and_draws_the_chart(tmp_path):
    figures = [Figure("accuracy", f"{name} recall@10", 0.5, "", at_least=0.6) for name in LABELLED_SETS]
    figures += [
        Figure("peers", f"finagent-memory: {work}, median", 4.5, "ms") for work in ("search", "store")
    ]
    Report("An abacus", quick=False, figures=figures).write(results := tmp_path / "results.json")
    page = tmp_path / "page.md"
    page.write_text(
        "".join(f"<!-- figures: {part} -->\nold {part}\n<!-- end -->\n" for part in ("soak", "accuracy"))
    )

    assert CliRunner().invoke(publish.main, [str(results), "--page", str(page)]).exit_code == 0

    text = page.read_text()
    assert "| LoCoMo recall@10 | 0.500 | at least 0.600 | **missed** |" in text
    assert "old soak" in text
    assert "old accuracy" not in text
    assert "4.50 ms" in ElementTree.parse(tmp_path / "page.svg").getroot().itertext()
