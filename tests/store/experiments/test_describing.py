"""A run's experiment and params, and finishing it."""

from tests.desk import Actor, Refused
from tests.refusals import refusal
from tests.store.experiments.trading import day, decide
from tests.store.runs.backtest import Backtest


async def test_lists_filter_by_experiment_and_params_and_a_fork_inherits_both(desk):
    async def create(name, **fields):
        return await desk.coordinator.call("create_run", name=name, clock=day(0), **fields)

    async def names(**filters):
        return [run["name"] for run in (await desk.coordinator.call("list_runs", **filters))["runs"]]

    parent = await create("parent", experiment="depth", params={"k": 5, "llm": {"model": "a"}})
    await create("heir", fork_from=parent["run_id"])
    await create("deeper", fork_from=parent["run_id"], params={"k": 20})
    await create("other", params=[1, "two"])
    await desk.coordinator.call("finish_run", run_id=parent["run_id"])

    assert await names(experiment="depth") == ["deeper", "heir", "parent"]
    assert await names(params={"llm.model": "a"}, finished=False) == ["heir"]
    assert await names(params={"k": {"$gt": 5}}) == ["deeper"]
    assert (await refusal(names(params={"k": {"$near": 5}}))).field == "params"
    assert (await refusal(create("large", params="x" * 70_000))).field == "params"
    assert (await desk.coordinator.call("move_clock", run_id=parent["run_id"], to=day(1)))["params"]["k"] == 5


async def test_a_blind_runs_keys_cannot_read_its_description(desk):
    described = {"experiment": "Lehman", "params": {"about": "Lehman"}, "hide": {"source": "Lehman"}}
    plain, blind = [await Backtest.start(desk, blind=each, **described) for each in (False, True)]

    async def read(run):
        try:
            return str(await run.alpha.call("list_runs", params={"about": "Lehman"})) + str(
                await run.alpha.call("get_run", run_id=run.run_id)
            )
        except Refused as refused:
            return refused.detail

    assert "Lehman" in await read(plain) and "Lehman" in str(await blind.call("get_run"))
    assert "Lehman" not in await read(blind) and (await read(blind)).count(blind.run_id) <= 1


async def test_finishing_reveals_the_outcomes_and_ends_the_keys_writing_on_every_replica(desk, extended):
    run = await Backtest.start(desk)
    elsewhere = Actor(extended, run.alpha.secret)
    decision = await decide(elsewhere, 0.1, settled=day(5))
    await run.alpha.store("Embargoed", known_at=day(9))
    stored = await run.alpha.store("In time", idempotency_key="once")
    assert (await refusal(desk.admin.call("finish_run", run_id=run.run_id))).status == 403

    finished = await run.call("finish_run")

    assert finished["clock"] == f"{day(5)}T00:00:00Z" and finished["finished_at"]
    assert await run.call("finish_run") == finished == await run.call("get_run")
    for actor in (elsewhere, run.alpha):
        for write in (
            actor.store("Too late"),
            actor.call("record_outcome", memory_id=decision, value=9),
            actor.call("add_message", session_id="chat", role="user", content="Too late"),
        ):
            refused = await refusal(write)
            assert refused.status == 409 and "finished" in refused.detail
        assert (await actor.call("get_memory", memory_id=decision))["outcomes"][0]["value"] == 0.1
    assert (await run.alpha.store("In time", idempotency_key="once"))["memory_id"] == stored["memory_id"]
    events = (await run.alpha.call("watch", after_seq=0, type=["run.finished"]))["events"]
    assert [event["subject"] for event in events] == [run.run_id]
    fork = await Backtest.start(desk, None, fork_from=run.run_id)
    assert await fork.alpha.store("A fork goes on")
