"""A whole step of a backtest in one request."""

import re

import msgspec
import pytest

from tests.desk import Actor
from tests.refusals import refusal
from tests.store.runs.backtest import Backtest

ALPHA = {"pool_id": "alpha", "agent_id": "alpha"}
RISK = {"pool_id": "risk", "agent_id": "risk"}
# Longer than the texts whose vectors are cached.
QUERY = "Should we buy copper, given what the miners, the smelters and our own past trades have shown? " * 2
BUY = {"decisions": [{"text": "Buy copper"}]}
WRONG = "Cuprum Mining's revenue rose 40% in the quarter"

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OF_ONE_WRITE = ("recorded_at", "receipt_id", "key_id", "header", "hash", "digest", "ledger_hash")


def comparable(value):
    """With ids numbered in order of appearance, and without what tells two equal runs apart."""

    def steady(item):
        if isinstance(item, dict):
            return {name: steady(each) for name, each in item.items() if name not in _OF_ONE_WRITE}
        return [steady(each) for each in item] if isinstance(item, list) else item

    ids = {}
    text = msgspec.json.encode(steady(value)).decode()
    return msgspec.json.decode(_ID.sub(lambda found: str(ids.setdefault(found[0], len(ids))), text))


async def step(run, *agents, **fields):
    return await run.call("take_step", agents=list(agents), **fields)


async def separately(run, *agents, to):
    """The same step by separate calls, each with its agent's key."""
    keys = [await run.key(part["pool_id"], part["agent_id"], part.get("role", "agent")) for part in agents]
    results = []
    for key, part in zip(keys, agents, strict=True):
        decisions = [await key.store(**{"kind": "decision"} | each) for each in part.get("decisions", ())]
        outcomes = []
        for outcome in map(dict, part.get("outcomes", ())):
            if "decision" in outcome:
                outcome["memory_id"] = decisions[outcome.pop("decision")]["memory_id"]
            outcomes.append(await key.call("record_outcome", **outcome))
        results.append({"decisions": decisions, "outcomes": outcomes})
    clock = (await run.advance(to))["clock"]
    for key, part, result in zip(keys, agents, results, strict=True):
        result["context"] = await key.call("get_context", **part["context"])
    return {"clock": clock, "agents": results}


async def history(desk):
    for text, day, kind in (
        ("Copper stocks are low", "2019-12-01", "observation"),
        ("Never chase copper rallies", "2019-12-02", "lesson"),
        ("A copper mine floods", "2020-01-02", "observation"),
        ("Copper crashes", "2020-03-16", "observation"),
    ):
        await desk.admin.store(text, known_at=day, visibility="tenant", kind=kind)
    for agent in (ALPHA, RISK, {"pool_id": "alpha", "agent_id": "alpha_peer"}):
        await desk.admin.store(f"The copper hunch of {agent['agent_id']}.", known_at="2019-12-03", **agent)
    wrong = await desk.admin.store(WRONG, known_at="2019-12-04", visibility="tenant")
    await desk.admin.call("retract_memory", memory_id=wrong["memory_id"], reason="No", known_at="2019-12-05")


@pytest.mark.parametrize("options", [{}, {"no_lessons": True}, {"hide": [{"kind": ["decision"]}]}], ids=str)
async def test_steps_equal_the_separate_calls_of_each_agents_key(desk, options):
    await history(desk)
    pinned = (await desk.admin.call("list_memories"))["basis"]["as_of_seq"]
    context = {"query": QUERY, "outcome_weight": 0.5}

    async def play(take):
        run = await Backtest.start(desk, owner=desk.admin, as_of_seq=pinned, **options)
        leader = {"pool_id": "alpha", "agent_id": "lead", "role": "coordinator", "context": context}
        first = await take(run, ALPHA | {"context": context}, leader, to="2020-01-02")
        decisions = [
            {"text": "Buy copper", "derived_from": first["agents"][0]["context"]["memory_ids"]},
            {"text": "In the quarter, revenue at Cuprum Mining rose 40%", "kind": "note", "payload": [1]},
            {"text": "Copper needs patience", "kind": "lesson", "visibility": "tenant"},
        ]
        outcome = {"decision": 0, "value": 0.1, "known_at": "2020-01-02", "lesson": "Copper paid"}
        second = await take(
            run,
            ALPHA | {"decisions": decisions, "outcomes": [outcome], "context": context},
            RISK | {"decisions": [{"text": "Hedge copper"}], "context": context},
            to="2020-01-03",
        )
        late = {"memory_id": second["agents"][1]["decisions"][0]["memory_id"], "value": -1, "horizon": "1d"}
        third = await take(run, RISK | {"outcomes": [late], "context": context}, to="2020-01-04")
        events = (await run.call("list_events", order="oldest"))["events"]
        receipts = (await run.call("list_receipts"))["receipts"]
        assert len(receipts) == 5 and len(events) >= 9
        return comparable([first, second, third, events, receipts])

    together = await play(step)

    assert together == await play(separately)
    alpha, risk = together[1]["agents"]
    assert alpha["decisions"][1]["status"] == "disputed"
    assert ("patience" in risk["context"]["text"]) == ("no_lessons" not in options)
    assert ("Buy copper" in alpha["context"]["text"]) == ("hide" not in options)


async def test_a_context_shows_what_its_agent_and_the_owner_may_see_at_the_new_clock(desk):
    await history(desk)
    run, ask = await Backtest.start(desk), {"context": {"query": "copper"}}

    taken = await step(run, ALPHA | BUY | ask, RISK | ask, to="2020-01-03")

    alpha, risk = (result["context"]["text"] for result in taken["agents"])
    assert all(text in alpha for text in ("floods", "hunch of alpha.", "Buy copper"))
    assert "floods" in risk
    assert not any(text in alpha for text in ("crashes", "hunch of alpha_peer", "hunch of risk"))
    # The owner is of another pool, so even the agent's own real memories are out of the run's reach.
    assert not any(text in risk for text in ("crashes", "hunch", "Buy copper"))


async def test_a_runs_key_steps_as_itself_and_only_the_owner_moves_the_clock(desk):
    run, other = await Backtest.start(desk), await Backtest.start(desk)
    stranger = await desk.key("risk", "boss", "coordinator")

    def by(actor, part=BUY, run_id=run.run_id, **fields):
        return actor.call("take_step", run_id=run_id, agents=[part], **fields)

    refused = [
        by(run.alpha, to="2020-02-01"),
        by(desk.admin, to="2020-02-01"),
        by(run.alpha, RISK | BUY),
        by(run.alpha, {"role": "coordinator"} | BUY),
        by(desk.reviewer),
        by(run.alpha, run_id=other.run_id),
        by(desk.alpha),
        by(stranger),
    ]
    assert [(await refusal(call)).status for call in refused] == [403] * 5 + [404] * 3
    assert await run.alpha.texts() == await other.alpha.texts() == []

    taken = await by(run.alpha, BUY | {"context": {"query": "copper"}})
    (result,) = taken["agents"]
    assert taken["clock"] == "2020-01-01T00:00:00Z"
    assert result["context"]["memory_ids"] == [result["decisions"][0]["memory_id"]]
    assert (await run.alpha.texts(), await desk.alpha.texts()) == (["Buy copper"], [])


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"decisions": [{"text": WRONG}]}, "decisions[0]"),
        ({"decisions": [{"text": "Sell", "agent_id": "alpha_peer"}]}, "decisions[0].agent_id"),
        ({"outcomes": [{"decision": 0, "value": 1}]}, "outcomes[0].decision"),
        ({"outcomes": [{"value": 1}]}, "outcomes[0]"),
        ({"outcomes": [{"memory_id": "missing", "value": 1}]}, "outcomes[0]"),
        ({"context": {"query": "copper", "as_of": "2021-01-01"}}, "context.as_of"),
        ({"context": {"query": "copper", "known_after": "soon"}}, "context.known_after"),
        ({"context": {"query": "copper", "payload": {"a": {"$near": 1}}}}, "context.payload"),
        ({"context": {"query": "copper", "rerank": True}}, "context.rerank"),
    ],
)
async def test_one_bad_part_is_named_and_nothing_of_the_step_is_kept(desk, bad, field):
    await history(desk)
    run = await Backtest.start(desk)

    refused = await refusal(step(run, ALPHA | BUY, ALPHA | bad, to="2020-01-02"))

    assert refused.status < 500 and refused.field.startswith(f"agents[1].{field}")
    assert (await run.call("get_run"))["clock"] == "2020-01-01T00:00:00Z"
    await step(run, ALPHA | BUY)
    assert await run.alpha.texts(kind="decision") == ["Buy copper"]


async def test_a_context_that_fails_after_the_commit_says_that_the_rest_is_stored(desk):
    twins = [
        {"instrument_id": each, "symbol": each, "names": ["Cuprum Mining"], "known_at": "2019-01-01"}
        for each in ("CUA", "CUB")
    ]
    await desk.ingester.call("create_instruments", instruments=twins)
    run, ambiguous = await Backtest.start(desk), {"query": "copper", "about": ["Cuprum Mining"]}

    refused = await refusal(step(run, ALPHA | BUY | {"context": ambiguous}))

    assert refused.field == "agents[0].context.about" and refused.detail.endswith("are stored.")
    assert await run.alpha.texts() == ["Buy copper"]


async def test_the_limits_hold_for_all_agents_together(desk):
    run, large = await Backtest.start(desk), {"context": {"query": "copper", "max_tokens": 150_000}}

    assert "200,000" in (await refusal(step(run, ALPHA | large, RISK | large))).detail
    assert (await step(run, ALPHA | large))["agents"][0]["context"]["memory_ids"] == []


async def test_a_late_retry_writes_nothing_and_sees_nothing_of_later_steps(desk, other_server):
    await history(desk)
    run = await Backtest.start(desk)
    part = ALPHA | BUY | {"outcomes": [{"decision": 0, "value": 1}], "context": {"query": "copper"}}
    first = await step(run, part, to="2020-01-02", idempotency_key="one")
    later = await step(run, part, to="2020-04-01")

    assert "crashes" in later["agents"][0]["context"]["text"]
    assert await step(run, part, to="2020-01-02", idempotency_key="one") == first
    async with other_server() as replica:
        run.owner = Actor(replica, run.owner.secret)
        assert await step(run, part, to="2020-01-02", idempotency_key="one") == first
        assert (await refusal(step(run, part, to="2020-05-01", idempotency_key="one"))).status == 409
    assert await run.alpha.texts(kind="decision") == ["Buy copper"] * 2


async def test_a_context_leaves_out_what_another_replica_has_just_forgotten(desk, other_server):
    secret = await desk.admin.store("Copper secret", known_at="2019-01-01", visibility="tenant")
    run, ask = await Backtest.start(desk), ALPHA | {"context": {"query": "copper"}}
    assert "secret" in (await step(run, ask))["agents"][0]["context"]["text"]

    async with other_server() as replica:
        admin = Actor(replica, desk.admin.secret)
        await admin.call("forget_memory", memory_id=secret["memory_id"], reason="Asked")

    assert (await step(run, ask, to="2020-01-02"))["agents"][0]["context"]["memory_ids"] == []


async def test_a_finished_run_takes_no_writes_and_a_blind_one_no_steps(desk):
    run, blind = await Backtest.start(desk), await Backtest.start(desk, blind=True)
    ask = {"context": {"query": "copper"}}
    await step(run, ALPHA | BUY)
    await run.call("finish_run")

    assert (await refusal(step(run, ALPHA | BUY))).status == 409
    assert "Buy copper" in (await step(run, ALPHA | ask))["agents"][0]["context"]["text"]
    for actor in (blind.owner, blind.alpha):
        refused = await refusal(actor.call("take_step", run_id=blind.run_id, agents=[ALPHA | ask]))
        assert refused.status == 403 and "masked" in refused.detail
