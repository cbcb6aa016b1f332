import sys

import pytest

from tests.examples.programs import code_blocks, execute


@pytest.mark.slow
async def test_the_guide_to_experiments_runs(desk):
    program = await execute(desk.admin, sys.executable, "-c", *code_blocks("experiments.md", "python"))
    commands = await execute(desk.admin, "bash", "-euc", *code_blocks("experiments.md", "sh"))

    assert program.returncode == 0, program.stdout
    pairs, mean, low, high = map(float, program.stdout.split())
    assert pairs == 12
    assert low < mean < high
    assert commands.returncode == 0, commands.stdout
    assert "Each run minus no_lessons=" in commands.stdout
    assert "12 decisions, 12 settled" in commands.stdout
