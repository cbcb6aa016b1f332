"""Receipts against the order of writing, and across runs."""

import pytest

from tests.refusals import refusal
from tests.store.experiments.trading import day, decide
from tests.store.runs.backtest import Backtest


async def queries(desk, **filters):
    """Read one at a time, so that every cursor is tried."""
    found, cursor = [], None
    while True:
        page = await desk.reviewer.call("list_receipts", limit=1, cursor=cursor, **filters)
        found += [receipt["request"]["query"] for receipt in page["receipts"]]
        if (cursor := page["next_cursor"]) is None:
            return found


@pytest.mark.parametrize("in_run", [True, False])
async def test_the_receipts_before_a_decision_are_exact_whatever_their_basis(desk, in_run):
    run = await Backtest.start(desk)
    alpha, peer = (run.alpha, await run.key("alpha", "peer")) if in_run else (desk.alpha, desk.alpha_peer)
    basis = (await alpha.call("search_memories", query="first"))["basis"]
    for query in ("second", "third", "fourth"):
        await alpha.search(query)
    await peer.search("another agent's")
    decision = await decide(alpha)
    await alpha.search("after")
    await alpha.search("replayed", basis=basis)

    found = await queries(desk, before_memory_id=decision, run_id=run.run_id if in_run else None)

    assert found == ["fourth", "third", "second", "first"]


async def test_a_forks_decision_follows_the_searches_that_it_inherited(desk):
    parent = await Backtest.start(desk)
    await parent.alpha.search("inherited")
    await parent.alpha.store("A note")
    await parent.advance(day(1))
    await parent.alpha.search("after the fork")
    fork = await Backtest.start(desk, day(0), fork_from=parent.run_id)
    await fork.advance(day(2))
    await fork.alpha.search("own")
    decision = await decide(fork.alpha)

    assert await queries(desk, before_memory_id=decision, run_id=fork.run_id) == ["own", "inherited"]
    assert (await refusal(queries(desk, before_memory_id=decision))).field == "before_memory_id"


async def test_receipts_of_the_first_release_are_placed_by_their_basis_and_time(desk):
    run = await Backtest.start(desk)
    await run.alpha.store("Copper")
    basis = (await run.alpha.call("search_memories", query="Copper before"))["basis"]
    decision = await decide(run.alpha, 1)
    await run.alpha.search("Copper after")
    await run.advance(day(1))
    await run.alpha.search("Copper replayed", basis=basis, kind=["lesson"])
    await desk.server.store.receipts.flush()
    await desk.server.store.database.run_bulk(
        "MATCH (r:MemoryReceipt {tenant_id: $tenant, run_id: $run}) WHERE r.shown_at IS NOT NULL"
        " REMOVE r.after_seq",
        {"tenant": desk.tenant_id, "run": run.run_id},
    )

    assert await queries(desk, before_memory_id=decision, run_id=run.run_id) == ["Copper before"]
    assert [each["excerpt"] for each in (await run.call("get_attribution"))["shown"]["memories"]] == [
        "Copper"
    ]


async def test_who_was_shown_a_memory_can_include_runs(desk):
    memory = await desk.admin.store("Copper", visibility="tenant", known_at="2019-01-01")
    older, newer = await Backtest.start(desk), await Backtest.start(desk)
    for name, actor in (("older", older.alpha), ("live", desk.alpha), ("newer", newer.alpha)):
        await actor.search(f"Copper {name}")
        await actor.search("Copper unseen", kind=["lesson"])

    assert await queries(desk, memory_id=memory["memory_id"]) == ["Copper live"]
    assert await queries(desk, memory_id=memory["memory_id"], include_runs=True) == [
        "Copper live",
        "Copper newer",
        "Copper older",
    ]
