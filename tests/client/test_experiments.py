"""Experiments through the clients and the command line."""

import asyncio
import threading

import pytest

from finagent_memory.client import AsyncMemoryClient, InvalidInput, MemoryClient
from tests.command_line import output, reply, run


@pytest.fixture
def owner(desk):
    with MemoryClient(desk.server.url, desk.coordinator.secret) as client:
        yield client


def trade(handle, params):
    agent = handle.agent("alpha", "momentum")
    decision = agent.store("Buy", kind="decision", symbols="NVDA")
    agent.record_outcome(decision.memory_id, params["size"], known_at="2020-01-06", horizon="5d")


async def test_a_handle_finishes_sums_up_and_is_compared(desk):
    async with AsyncMemoryClient(desk.server.url, desk.admin.secret) as owner:
        async with owner.run("first", clock="2020-01-01", experiment="size", params={"size": 1}) as first:
            agent = await first.agent("alpha", "momentum")
            lesson = await agent.store("Be patient", kind="lesson")
            decision = await agent.store("Buy", kind="decision", derived_from=lesson.memory_id)
            await agent.record_outcome(decision.memory_id, 0.25, known_at="2020-01-06")
        assert (await owner.get_run(first.run_id)).finished_at is None
        await first.finish()
        fork = await first.fork("second", hide={"memory_id": lesson.memory_id})

        assert (first.clock.day, (await first.summary()).mean, fork.params) == (6, 0.25, {"size": 1})
        assert (await first.attribution()).cited.memories[0].memory_id == lesson.memory_id
        (difference,) = (await owner.compare(first, fork.run_id)).differences
        assert (difference.mean, [setting.name for setting in difference.settings]) == (
            0,
            ["hide"],
        )


async def test_a_grid_runs_in_parallel_and_redoes_only_what_did_not_finish(desk, owner):
    grid, all_started, redone = {"size": [1, 2], "no_lessons": [False, True]}, threading.Barrier(4), []

    def crashing(handle, params):
        all_started.wait(30)
        trade(handle, params)
        if params == {"size": 2, "no_lessons": False}:
            raise ZeroDivisionError

    def mended(handle, params):
        redone.append(params)
        trade(handle, params)

    with pytest.raises(ZeroDivisionError):
        await asyncio.to_thread(owner.grid, "sizes", crashing, grid, clock="2020-01-01")
    await desk.ingester.store("Loaded after the crash", visibility="tenant")
    runs = await asyncio.to_thread(owner.grid, "sizes", mended, grid, clock="2020-01-01")

    assert redone == [{"size": 2, "no_lessons": False}]
    assert [(each.params["size"], bool(each.hide)) for each in runs] == [
        (1, False),
        (1, True),
        (2, False),
        (2, True),
    ]
    assert len({each.as_of_seq for each in runs}) == 1
    assert len(await asyncio.to_thread(owner.list_runs, experiment="sizes")) == 4
    comparison = await asyncio.to_thread(owner.compare, runs)
    assert [each.mean for each in comparison.differences] == [0, 1, 1]
    with pytest.raises(InvalidInput, match="list of values"):
        await asyncio.to_thread(owner.grid, "sizes", mended, {"model": "small"}, clock="2020-01-01")


async def test_the_command_line_prints_tables_for_runs_given_by_name_or_id(desk, owner):
    grid = {"size": [0.25, 0.75]}
    _, large = await asyncio.to_thread(owner.grid, "sizes", trade, grid, clock="2020-01-01", workers=1)
    actor = desk.coordinator

    summary = await output(actor, "runs summary size=0.25")
    table = await output(actor, f"runs compare size=0.25 {large.run_id}")

    assert "1 decisions, 1 settled" in summary
    assert summary.splitlines()[-1].split() == ["instrument", "NVDA", "5d", "1", "100.0%", "0.25", "0"]
    assert table.splitlines()[-2].split() == ["size=0.75", "0.5", "1", "0", "params.size=0.75"]
    assert "Too few pairs" in table.splitlines()[-1]
    assert (await reply(actor, "runs compare --experiment sizes"))["differences"][0]["mean"] == 0.5
    twin = await output(actor, """runs create size=0.25 --clock 2020-01-01 --hide '{"kind": "note"}'""")
    assert "2 runs are named" in (await run(actor, "runs summary size=0.25", exit_code=1)).stderr
    assert (await reply(actor, f"runs finish {twin}"))["hide"] == [{"kind": ["note"]}]
