"""The pages on entries and the outbox work as printed."""

import sys

import pytest

from tests.examples.programs import code_blocks, execute


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("sessions.md", ["revenue rose 12%"]),
        ("workspaces.md", ["b'Trim NVDA'", "notes.txt')] []", "place_order keeps failing"]),
        ("outbox.md", ["Stored: "]),
    ],
)
async def test_the_code_on_a_page_runs(desk, tmp_path, page, printed):
    script = "\n".join([f"import os; os.chdir({str(tmp_path)!r})", *code_blocks(page, "python")])

    result = await execute(desk.alpha, sys.executable, "-c", script)

    assert result.returncode == 0, result.stdout
    assert [line for line in printed if line not in result.stdout] == []
