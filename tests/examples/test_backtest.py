import re
import sys

import pytest

from tests.desk import Actor
from tests.examples.programs import ROOT, execute

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "backtest.py"


async def test_only_plain_keys_recall_the_future_and_three_runs_are_compared(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORY_DATA_DIR", str(tmp_path))
    result = await execute(server.root, sys.executable, EXAMPLE, ROOT / "app" / "demo" / "headlines.csv")

    assert result.returncode == 0, result.stdout
    counts = re.findall(r"With (\w+) keys: (\d+) of (\d+)", result.stdout)
    (run, run_leaks, run_recalled), (plain, plain_leaks, _) = counts
    assert (run, plain) == ("run", "plain")
    assert int(run_leaks) == 0 < int(run_recalled)
    assert int(plain_leaks) > 0
    table = result.stdout.partition("nothing about returns.")[2]
    assert re.findall(r"^(memory|no lessons|no memory)  ", table, re.MULTILINE) == [
        *("memory", "no lessons", "no memory"),
        *("no lessons", "no memory"),
    ]
    viewer = Actor(server, (tmp_path / "backtest.key").read_text().strip())
    assert len((await viewer.call("list_runs", experiment="example", finished=True))["runs"]) == 3


@pytest.mark.parametrize(
    ("content", "advice"),
    [("Title,Date\nUp,03/04/2024\n", "line 2.*--date-format"), ("Story;Date\nUp;2024-03-04\n", "--text")],
)
async def test_a_file_that_would_need_a_guess_is_refused(server, tmp_path, content, advice):
    (tmp_path / "news.csv").write_text(content)

    result = await execute(server.root, sys.executable, EXAMPLE, tmp_path / "news.csv")

    assert result.returncode == 1
    assert re.fullmatch(f"Cannot read .*{advice}.*\n", result.stdout)
