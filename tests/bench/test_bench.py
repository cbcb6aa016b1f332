"""The benchmark's own arithmetic and guards. Its parts need the data sets, so they do not run here."""

import asyncio
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest
from click.testing import CliRunner

from tests.bench import publish
from tests.bench.accuracy import score
from tests.bench.client import CallFailed, Client
from tests.bench.instruments import is_masked, precision, recall
from tests.bench.limits.case import names_limit
from tests.bench.limits.cases import CASES, WITHOUT_A_CASE
from tests.bench.limits.monitor import Killed, capped
from tests.bench.limits.requests import OPERATIONS, encode
from tests.bench.report import CaseResult, Figure, Report
from tests.bench.texts import LABELLED_SETS


def test_scores_count_only_the_top_ten_and_reward_early_ranks():
    queries = [{"relevant": ["a", "b"]}]

    assert score(queries, [["a", "b", "x"]]) == (1, 1)
    assert score(queries, [["x", "x", "a", *"x" * 7, "b"]]) == (0.5, pytest.approx(0.3066, abs=1e-4))


def test_a_link_is_scored_by_its_company_for_recall_and_by_its_words_for_precision():
    mentions = [{"cik": "0000000001"}, {"cik": "0000000002"}]
    paragraphs = [
        {"text": "Acme Corp met its Target at Gap", "names": ["Acme Corp", "Gap"], "mentions": mentions}
    ]
    words = {"1": "Acme", "3": "Target", "4": "Gap", "5": "met"}
    links = [[{"instrument_id": number, "matched": [word]} for number, word in words.items()]]

    assert (recall(paragraphs, links), precision(paragraphs, links)) == (0.5, 0.5)


def test_a_name_is_masked_only_if_its_words_are_gone():
    assert is_masked("Acme's", "CO_B2C3D4's rival Acmeco")
    assert not is_masked("Acme's", "CO_B2C3D4's rival is Acme")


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
    cases = [CaseResult("put_file: 16 MiB", 120.0, 11.0, 400.0, 30.0, 2.0, False, failure="Not named")]
    Report("An abacus", quick=False, figures=figures, cases=cases).write(results := tmp_path / "results.json")
    page = tmp_path / "page.md"
    page.write_text(
        "".join(
            f"<!-- figures: {part} -->\nold {part}\n<!-- end -->\n"
            for part in ("soak", "accuracy", "limits_cases")
        )
    )

    assert CliRunner().invoke(publish.main, [str(results), "--page", str(page)]).exit_code == 0

    text = page.read_text()
    assert "| LoCoMo recall@10 | 0.500 | at least 0.600 | **missed** |" in text
    assert "| put_file: 16 MiB **failed** | 120 ms | 11.0% | 400 MB | 30.0 ms | 2.00 ms | no |" in text
    assert "old soak" in text
    assert "old accuracy" not in text
    assert "4.50 ms" in ElementTree.parse(tmp_path / "page.svg").getroot().itertext()


def test_every_operation_has_a_case_at_its_limits_or_a_reason_for_none():
    with_a_case = {case.operation for case in CASES}

    assert OPERATIONS.keys() - with_a_case == WITHOUT_A_CASE.keys()
    assert with_a_case <= OPERATIONS.keys()


def test_cases_have_distinct_names_and_follow_those_whose_data_they_use():
    assert len({case.name for case in CASES}) == len(CASES)
    for place, case in enumerate(CASES):
        assert case.after is None or case.after in CASES[:place], case.name


@pytest.mark.parametrize(
    ("refusal", "limit", "named"),
    [
        ("limit must be at most 1,000.", 1_000, True),
        ("The body must be at most 32 MiB.", 32 * 2**20, True),
        ("text must have at most 1,000,000 characters.", 1_000, False),
        ('{"detail": "Too deep.", "request_id": "5f64b2"}', 64, False),
    ],
)
def test_a_refusal_names_a_limit_only_by_stating_that_number(refusal, limit, named):
    assert names_limit(refusal, limit) == named


@pytest.mark.parametrize("protocol", ["REST", "MCP", "A2A"])
async def test_a_case_tells_a_refusal_from_an_answer(desk, protocol):
    client = Client(desk.server.url, desk.alpha.secret)

    async def refusal(limit):
        request = encode("search_memories", {"query": "NVDA", "limit": limit}, protocol)
        return (await asyncio.to_thread(request.send, client)).refusal

    assert await refusal(1_000) is None
    assert names_limit(await refusal(1_001), 1_000)


def test_the_cap_spares_a_small_process_and_kills_it_once_it_grows():
    program = "print(flush=True); input(); held = b'x' * 100_000_000; input()"
    result = CaseResult("growing")
    with psutil.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        with capped(process, result, cap=60_000_000):
            process.stdout.readline()
        assert 0 < result.peak_megabytes < 60

        with pytest.raises(Killed), capped(process, result, cap=60_000_000):
            process.stdin.write(b"\n")
            process.stdin.flush()
            process.stdout.read()  # ends when the process does
        assert result.peak_megabytes > 60
