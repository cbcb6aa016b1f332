"""What a run hides does not exist for it."""

import asyncio

import pytest

from tests.desk import Refused

CLOCK = "2024-06-01"
KEPT = [
    {"text": "Copper inventories fell for a sixth week", "known_at": "2024-01-05"},
    {
        "text": "Copper price target is 9,000",
        "fact_key": "copper/target",
        "valid_from": "2024-01-01",
        "known_at": "2024-01-02",
    },
    {"text": "Tin demand is weak", "known_at": "2024-02-01", "payload": {"desk": "metals"}},
]
# It would win the fact, lead the search, and change every word's weight.
HIDDEN = {
    "text": "Copper price target is 12,000, so never short copper",
    "kind": "lesson",
    "source": "guru",
    "symbols": ["HG"],
    "payload": {"desk": "rumours"},
    "fact_key": "copper/target",
    "valid_from": "2024-03-01",
    "known_at": "2024-03-02",
}


async def fill(desk, *memories):
    return [await desk.admin.store(**{"visibility": "tenant"} | memory) for memory in memories]


async def agent_in(desk, **run):
    run = await desk.admin.call("create_run", **{"name": "ablation", "clock": CLOCK} | run)
    agent = await desk.key("alpha", "alpha", run_id=run["run_id"])
    agent.run_id = run["run_id"]
    return agent


async def reads(agent):
    found, context, counts, facts, tombstones = await asyncio.gather(
        agent.search("copper price target", explain=True),
        agent.call("get_context", query="copper"),
        agent.call("count_memories"),
        agent.call("get_facts", fact_key="copper/target", series=True),
        agent.call("list_tombstones"),
    )
    return (
        [(hit["memory"]["text"], hit["memory"]["validity"], hit["score"], hit["explain"]) for hit in found],
        context["text"],
        counts | {"basis": None},
        [memory["text"] for memory in facts["memories"]],
        len(tombstones["tombstones"]),
    )


async def test_reads_equal_those_of_a_store_that_never_had_it(desk, server):
    twin = await server.desk()
    *_, hidden = await fill(desk, *KEPT, HIDDEN)
    (retracted,) = await fill(desk, HIDDEN | {"text": "Copper is over", "fact_key": None})
    await desk.admin.call(
        "retract_memory", memory_id=retracted["memory_id"], reason="No", known_at="2024-04-01"
    )
    await fill(twin, *KEPT)
    expected = await reads(await agent_in(twin))

    assert await reads(await agent_in(desk)) != expected
    for run in (
        {"hide": {"memory_id": [hidden["memory_id"], retracted["memory_id"]]}},
        {"hide": {"source": "guru"}},
        {"hide": {"payload": {"desk": "rumours"}}},
        {"hide": [{"symbols": ["XX"]}, {"symbols": ["HG"]}]},
        {"no_lessons": True},
    ):
        assert await reads(await agent_in(desk, **run)) == expected, run


async def test_it_is_hidden_with_its_copies_and_corrections_even_where_the_key_cannot_see_it(desk):
    async def then(operation, memory, **fields):
        return await desk.admin.call(
            operation, memory_id=memory["memory_id"], known_at="2024-02-01", **fields
        )

    private = await desk.admin.store("Short copper", known_at="2024-01-01")
    for_all = await then("share_memory", await then("share_memory", private))
    await then("correct_memory", for_all, text="Short copper in May", reason="When")

    assert await (await agent_in(desk)).texts() == ["Short copper in May"]
    assert await (await agent_in(desk, hide={"memory_id": [private["memory_id"]]})).texts() == []


async def test_no_write_can_cite_change_or_merge_with_what_is_hidden(desk):
    note = {"text": "Copper is dear", "source": "guru", "agent_id": "alpha", "pool_id": "alpha"}
    (hidden,) = await fill(desk, note | {"known_at": "2024-01-01"})
    agent, control = await agent_in(desk, hide={"source": ["guru"]}), await agent_in(desk)

    for call in (
        agent.call("get_memory", memory_id=hidden["memory_id"]),
        agent.call("dispute_memory", memory_id=hidden["memory_id"], reason="Doubt"),
        agent.store("Buy", derived_from=[hidden["memory_id"]]),
    ):
        with pytest.raises(Refused):
            await call
    assert (await control.store(**note, visibility="tenant"))["duplicate"]
    assert not (await agent.store(**note, visibility="tenant"))["duplicate"]


async def test_with_no_memory_an_agent_recalls_nothing_but_still_settles_its_decisions(desk):
    await fill(desk, *KEPT)
    agent = await agent_in(desk, no_memory=True)

    decision = await agent.store("Buy copper", kind="decision")
    await agent.call("record_outcome", memory_id=decision["memory_id"], value=0.1)

    assert await agent.search("copper") == []
    (seen_by_owner,) = (await desk.admin.call("list_memories", run_id=agent.run_id))["memories"]
    assert seen_by_owner["outcomes"][0]["value"] == 0.1


async def test_no_lessons_hides_those_that_the_run_learns_too(desk):
    for no_lessons in (False, True):
        agent = await agent_in(desk, no_lessons=no_lessons)
        await agent.store("Never chase copper", kind="lesson")
        decision = await agent.store("Buy copper", kind="decision")
        await agent.call("record_outcome", memory_id=decision["memory_id"], value=-0.1, lesson="Too late")

        context = (await agent.call("get_context", query="copper"))["text"]

        assert "Buy copper" in context
        assert ("Never chase" in context) == ("Too late" in context) == (not no_lessons)


async def test_a_fork_hides_what_its_parent_does_and_more_and_a_document_can_be_hidden(desk):
    await fill(desk, KEPT[0], HIDDEN)
    filing = await desk.admin.call(
        "store_document", text="Zinc is new.", visibility="tenant", known_at="2024-01-01"
    )
    parent = await agent_in(desk, no_lessons=True)

    fork = await agent_in(desk, fork_from=parent.run_id, hide={"document_id": [filing["document_id"]]})

    assert await parent.texts() == [KEPT[0]["text"], "Zinc is new."]
    assert await fork.texts() == [KEPT[0]["text"]]
    assert (await fork.call("list_documents"))["total"] == 0


@pytest.mark.parametrize(
    "hide", [{}, {"kind": []}, {"known_after": "soon"}, {"payload": {"a": {"$no": 1}}}, {"knd": "lesson"}]
)
async def test_a_filter_that_is_empty_or_wrong_is_refused_when_the_run_is_made(desk, hide):
    with pytest.raises(Refused) as raised:
        await agent_in(desk, hide=hide)

    assert raised.value.field.startswith("hide")
