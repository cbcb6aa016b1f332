"""The commands and code in the manual work as printed."""

import re
import sys

import pytest

from tests.examples.programs import ROOT, code_blocks, execute


@pytest.mark.slow
async def test_the_bad_trade_goes_as_its_page_says(desk):
    script = "echo ====\n".join(code_blocks("bad-trade.md", "sh"))

    result = await execute(desk.admin, "bash", "-euc", script)

    assert result.returncode == 0, result.stdout
    printed = result.stdout.split("====\n")
    _, trade, seen, correction, touched, shown_to, repeated, reworded, verdict, audit = printed
    assert "$2.50" in trade
    assert "$2.50" in seen
    assert "$0.25" in correction
    assert "$2.50" not in correction
    assert [line for line in touched.splitlines() if "Buy 10,000" in line and "disputed" in line]
    assert "alpha/income" in shown_to
    assert "risk/limits" in shown_to
    assert repeated.startswith("Error: ")
    assert repeated.endswith("exit code 1\n")
    assert "restates" in reworded
    assert "is now rejected" in verdict
    assert "The filing says $0.25" in audit
    assert "Intact" in audit


@pytest.mark.slow
async def test_the_backtesting_guide_runs(desk):
    result = await execute(
        desk.admin, sys.executable, "-c", "\n".join(code_blocks("backtesting.md", "python"))
    )

    assert result.returncode == 0, result.stdout
    assert result.stdout.splitlines()[:3] == [
        "2008-09-12 False",
        "2008-09-15 False",
        "2008-09-16 True",
    ]


@pytest.mark.slow
async def test_the_client_guide_runs(desk):
    result = await execute(desk.alpha, sys.executable, "-c", "\n".join(code_blocks("client.md", "python")))

    assert result.returncode == 0, result.stdout
    assert "Trim NVDA before earnings" in result.stdout


@pytest.mark.slow
async def test_the_readmes_backtest_runs(desk):
    (program,) = code_blocks("../README.md", "python")

    result = await execute(desk.admin, sys.executable, "-c", program)

    # It stays flat from the 16th, and so misses ten falls of 2% and four rises of 3% among 29 days.
    assert result.stdout.startswith(f"Memory added {(10 * 0.02 - 4 * 0.03) / 29:+.4f} a day (95%: ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("documents.md", "tin shipments"),
        ("instruments.md", "Facebook buys a messaging app"),
        ("blind-runs.md", "{'sell': 'LEH', 'on': '2008-09-12'}"),
    ],
)
async def test_the_code_on_a_research_page_runs(desk, page, printed):
    result = await execute(desk.admin, sys.executable, "-c", "\n".join(code_blocks(page, "python")))

    assert result.returncode == 0 and printed in result.stdout, result.stdout


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        (page, *link)
        for page in pages
        for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())
    ]

    def leads_somewhere(page, path, anchor):
        target = page.parent / path if path else page
        if not (anchor and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

    assert len(links) > 50
    assert [link for link in links if not leads_somewhere(*link)] == []
