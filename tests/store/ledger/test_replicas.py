"""Two servers on one Neo4j are one service, even when the line to Neo4j fails under one of them."""

import asyncio
from dataclasses import replace

import pytest

from finagent_memory.store.engine import committer
from finagent_memory.store.graph import watchdog
from finagent_memory.store.graph.head import lock_head
from finagent_memory.store.projection.projection import Projection
from tests.desk import Refused
from tests.readiness import until_ready
from tests.refusals import refusal
from tests.relay import COMMIT, CUTS, PATIENCE, Relay

LOCKED_READ = b"RETURN h.seq, h.hash"


@pytest.fixture(scope="module")
async def relay(neo4j):
    async with Relay(neo4j.uri) as relay:
        yield relay


@pytest.fixture(autouse=True)
def no_plans_left_over(relay):
    relay.drop_plans()


@pytest.fixture(scope="module")
async def there(other_server, relay):
    """`there(actor)`: the same key at a second replica, which reaches Neo4j through the relay."""
    async with other_server(neo4j_uri=relay.uri) as replica:
        yield lambda actor: replace(actor, server=replica)


async def keep(actor, *texts, **options):
    """Stored so that a write that was applied twice is there twice."""
    memories = [{"text": text} for text in texts]
    reply = await actor.call("create_memories", memories=memories, on_duplicate="keep", **options)
    return [memory["memory_id"] for memory in reply["memories"]]


async def test_a_write_a_retraction_and_a_forget_hold_at_once_on_the_other(desk, there):
    here, far = desk.alpha, there(desk.alpha)
    assert await far.search_ids("NVDA") == []

    rumour, tip = await keep(here, "NVDA splits", "NVDA insider tip")
    assert set(await far.search_ids("NVDA")) == {rumour, tip}

    await here.call("retract_memory", memory_id=rumour, reason="A rumour")
    assert (await refusal(far.store("NVDA splits"))).code == "tombstoned"
    assert await far.search_ids("NVDA") == [tip]

    await desk.admin.call("forget_memory", memory_id=tip)
    assert await far.search_ids("NVDA") == []


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("list_memories", {}),
        ("create_memory", {"text": "Trim NVDA"}),
        ("add_message", {"session_id": "chat", "role": "user", "content": "What of NVDA?"}),
    ],
)
async def test_a_revoked_key_is_refused_at_once_on_the_other(desk, there, operation, arguments):
    far = there(desk.alpha)
    await far.call(operation, **arguments)

    await desk.admin.call("revoke_key", key_id=far.key_id)

    assert (await refusal(far.call(operation, **arguments))).status == 401


async def test_a_runs_clock_and_its_end_hold_at_once_on_the_other(desk, there):
    await desk.ingester.store("Lehman files", visibility="tenant", known_at="2008-09-15T12:00:00Z")
    run_id = (await desk.coordinator.call("create_run", name="crisis", clock="2008-09-01"))["run_id"]
    far = there(await desk.key("alpha", "alpha", run_id=run_id))
    assert await far.texts() == []

    await desk.coordinator.call("move_clock", run_id=run_id, to="2008-10-01")
    assert await far.texts() == ["Lehman files"]

    await desk.coordinator.call("delete_run", run_id=run_id)
    assert (await refusal(far.store("Too late"))).status == 401


async def test_both_racing_for_one_ledger_store_each_request_once(desk, there):
    both = (desk.alpha, there(desk.alpha))

    replies = await asyncio.gather(
        *(keep(actor, f"Note {n}", idempotency_key=f"note-{n}") for n in range(20) for actor in both)
    )

    assert replies[0::2] == replies[1::2]
    assert sorted(await both[1].texts()) == sorted(f"Note {n}" for n in range(20))
    assert (await desk.admin.call("verify_ledger"))["ok"]


@pytest.mark.parametrize("is_cached", [True, False])
async def test_a_head_that_shows_before_its_events_is_waited_for(desk, there, relay, is_cached):
    """Neo4j shows this state for a moment in every commit. Here a transaction holds it still."""
    far, database = there(desk.alpha), desk.server.store.database
    if is_cached:
        await far.texts()
        cached = await far.server.store.tenants.get(desk.tenant_id)
    (memory_id,) = await keep(desk.alpha, "Trim NVDA")
    match = "MATCH (m:Memory {memory_id: $id})"
    await database.run(f"{match} SET m.hidden = m.shelf REMOVE m.shelf", {"id": memory_id})

    async with database.transaction() as applying:
        await lock_head(applying, desk.tenant_id)
        await applying.run(f"{match} SET m.shelf = m.hidden REMOVE m.hidden", {"id": memory_id})
        waited = relay.hold_next(applying.commit, LOCKED_READ)
        assert await far.texts() == ["Trim NVDA"]
        await waited()

    assert not (is_cached and cached.main.dropped)


@pytest.mark.parametrize("key", [None, "once"])
@pytest.mark.parametrize("where", CUTS)
async def test_a_commit_whose_connection_is_cut_is_acknowledged_and_stored_once(
    desk, there, relay, where, key
):
    was_cut = relay.cut_next(where)

    ids = await keep(there(desk.alpha), "First", "Second", idempotency_key=key)
    await was_cut()

    listed = (await desk.alpha.call("list_memories"))["memories"]
    assert [memory["memory_id"] for memory in reversed(listed)] == ids
    assert (await desk.admin.call("verify_ledger"))["ok"]


@pytest.mark.parametrize(
    ("where", "order"), [("statement", ["Ours", "Theirs"]), ("answer", ["Theirs", "Ours"])]
)
async def test_an_interrupted_commit_is_distinguished_from_another_replicas_that_followed(
    desk, there, relay, where, order
):
    relay.cut_next(where)
    overtaken = relay.hold_next(lambda: keep(desk.alpha, "Theirs"))

    await keep(there(desk.alpha), "Ours")
    await overtaken()

    assert await there(desk.alpha).texts() == order


@pytest.mark.parametrize("where", ["statement", "answer"])
async def test_a_write_left_in_doubt_says_so_and_its_retry_is_stored_once(desk, there, relay, where):
    far = there(desk.alpha)
    relay.cut_next(where)
    relay.cut_next("statement")

    doubt = await refusal(keep(far, "Trim NVDA", idempotency_key="once"))
    assert doubt.status == 503 and "may or may not be stored" in doubt.detail
    assert await desk.alpha.texts() == (["Trim NVDA"] if where == "answer" else [])

    await keep(far, "Trim NVDA", idempotency_key="once")
    assert await desk.alpha.texts() == ["Trim NVDA"]


@pytest.mark.parametrize("where", CUTS)
async def test_a_replica_that_keeps_losing_takes_the_lock_and_survives_a_cut(desk, there, relay, where):
    for _ in range(2):
        relay.hold_next(lambda: keep(desk.alpha, "Theirs"))
    was_cut = relay.cut_next(where, COMMIT)

    await keep(there(desk.alpha), "Ours")
    await was_cut()

    await keep(desk.alpha, "The lock is free")
    assert await there(desk.alpha).texts() == ["The lock is free", "Ours", "Theirs", "Theirs"]


async def test_a_fault_in_the_caches_after_a_commit_does_not_store_it_again(desk, monkeypatch):
    await keep(desk.alpha, "First")
    faults, apply = [KeyError()], Projection.apply
    cached = desk.server.store.resources.budget

    def faulty(projection, event):
        if faults and projection in cached._kept:
            raise faults.pop()
        apply(projection, event)

    monkeypatch.setattr(Projection, "apply", faulty)
    await asyncio.gather(*(keep(desk.alpha, f"Note {n}") for n in range(4)))

    assert not faults
    assert sorted(await desk.alpha.texts()) == ["First", *(f"Note {n}" for n in range(4))]


async def test_writes_beyond_the_queue_get_429_and_the_rest_are_stored(desk, there, relay, monkeypatch):
    monkeypatch.setattr(committer, "_QUEUE_LIMIT", 2)
    far, queued = there(desk.alpha), []

    async def overfill():
        queued.extend(asyncio.create_task(keep(far, f"Queued {n}")) for n in range(3))
        await asyncio.wait(queued, return_when=asyncio.FIRST_COMPLETED)

    relay.hold_next(overfill)
    await keep(far, "Held up")

    outcomes = await asyncio.gather(*queued, return_exceptions=True)
    assert [outcome.status for outcome in outcomes if isinstance(outcome, Refused)] == [429]
    assert len(await far.texts()) == 3


async def test_a_silent_database_gets_503_without_the_wait_and_recovers(desk, there, relay, monkeypatch):
    far = there(desk.alpha)
    await keep(far, "Before")
    monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(watchdog, "PING_SECONDS", 0.25)
    # A forget may take two minutes, so only the watchdog can end this one in time.
    tip = (await keep(far, "Insider tip"))[0]

    async def fall_silent():
        relay.flowing.clear()

    relay.hold_next(fall_silent)
    try:
        forgetting = there(desk.admin).call("forget_memory", memory_id=tip, idempotency_key="once")
        assert (await asyncio.wait_for(refusal(forgetting), PATIENCE)).status == 503
        reply = await far.http.get("/v1/memories")
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    finally:
        monkeypatch.undo()
        relay.flowing.set()

    await until_ready(far.server)
    await there(desk.admin).call("forget_memory", memory_id=tip, idempotency_key="once")
    assert await far.texts() == ["Before"]
