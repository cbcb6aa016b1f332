from datetime import UTC, datetime, timedelta
from typing import get_args

import msgspec
import pytest

from finagent_memory.client import HistoryDiverged, InvalidInput, NotFound, Unauthenticated
from finagent_memory.schema.feed import EventType
from finagent_memory.store.format.events import AnyEventData
from tests.streams import take, texts, until, watch


async def end(desk, author=None):
    await (author or desk.ingester).store("END", visibility="tenant", on_duplicate="keep")


async def replay(desk, actor, **query):
    async with watch(actor, after_seq=0, **query) as stream:
        return await until(stream, "END")


def test_every_type_of_event_but_an_entry_can_be_asked_for():
    stored = {facts.__struct_config__.tag for facts in get_args(AnyEventData)}

    assert stored - set(get_args(EventType)) == {"entry.written"}


async def test_a_stream_starts_now_and_resumes_from_any_id_without_gap_or_repeat(desk):
    await desk.alpha.store("Before")
    written = [f"Note {number}" for number in range(230)]
    async with watch(desk.alpha) as stream:
        opening = stream.last_id
        await desk.alpha.call("create_memories", memories=[{"text": text} for text in written])
        events = await take(stream, 230)
    await end(desk)

    assert texts(events) == written
    for after, rest in ((opening, written), (events[99].id, written[100:]), (events[-1].id, [])):
        async with watch(desk.alpha, after=after) as stream:
            assert texts(await until(stream, "END")) == rest


async def test_a_subscriber_learns_nothing_of_what_it_cannot_read(desk):
    secret = (await desk.alpha.store("My edge in NVDA"))["memory_id"]
    shown = (await desk.alpha.store("NVDA is rich", visibility="tenant", derived_from=[secret]))["memory_id"]
    await desk.alpha.call("share_memory", memory_id=secret, visibility="tenant")
    await desk.alpha.call(
        "link_memories",
        source_memory_id=shown,
        target_memory_id=secret,
        relationship_type="CITES",
        visibility="tenant",
    )
    await end(desk)

    own, others = await replay(desk, desk.alpha), await replay(desk, desk.risk)

    assert [event.type for event in own].count("memory.stored") == 3
    assert own[-1].other_memory_id == secret
    assert texts(others) == ["NVDA is rich", "My edge in NVDA"]
    assert secret.encode() not in msgspec.json.encode(others)


async def test_a_revoked_grant_closes_a_pool_even_to_a_replay(desk):
    grant = await desk.admin.call("create_grant", pool_id="alpha", reader_pool_id="risk")
    async with watch(desk.risk) as stream:
        await desk.alpha.store("While granted", visibility="pool")
        assert texts(await take(stream, 1)) == ["While granted"]
        await desk.admin.call("revoke_grant", grant_id=grant["grant_id"])
        await desk.alpha.store("Afterwards", visibility="pool")
        await end(desk)
        assert await until(stream, "END") == []

    assert await replay(desk, desk.risk) == []


async def test_text_is_sent_only_while_it_is_served(desk):
    async with watch(desk.risk) as stream:
        lesson = (await desk.alpha.store("Gold only rises", kind="lesson", visibility="tenant"))["memory_id"]
        (pending,) = await take(stream, 1)
        await desk.reviewer.call("verify_memory", memory_id=lesson)
        (verified,) = await take(stream, 1)
        await desk.reviewer.call("retract_memory", memory_id=lesson, reason="It fell")
        retracted, tombstone = await take(stream, 2)
    await end(desk)

    assert (pending.memory_id, pending.status, pending.memory) == (lesson, "pending", None)
    assert verified.memory.text == "Gold only rises"
    assert (retracted.type, retracted.reason, retracted.memory) == ("memory.retracted", "It fell", None)
    assert (tombstone.type, tombstone.memory_id) == ("tombstone.left", lesson)
    assert b"Gold" not in msgspec.json.encode(await replay(desk, desk.risk))


async def test_overseers_alone_get_access_events_and_nobody_gets_what_is_forgotten(desk):
    tip = (await desk.alpha.store("Insider tip"))["memory_id"]
    await desk.alpha.store("Kept")
    await desk.admin.call("forget_memory", memory_id=tip)
    await end(desk)

    overseen = await replay(desk, desk.reviewer)

    assert texts(await replay(desk, desk.alpha)) == ["Kept"]
    assert texts(overseen) == ["tenant.created", *["key.created"] * 7, "Kept", "content.forgotten"]
    assert overseen[-1].facts["memory_ids"] == [tip]


async def test_filters_pick_by_the_memory_concerned(desk):
    await desk.alpha.store("Buy", kind="decision", symbols=["NVDA"], visibility="pool")
    note = await desk.alpha_peer.store("Note", symbols=["AMD", "NVDA"], fact_key="k", visibility="pool")
    await desk.alpha.call("dispute_memory", memory_id=note["memory_id"], reason="Doubt")
    await desk.alpha.store("Plain")

    async def picked(count, **filters):
        async with watch(desk.admin, after_seq=0, **filters) as stream:
            return [(event.type[7:], event.memory.text) for event in await take(stream, count)]

    assert await picked(2, symbols="AMD") == [("stored", "Note"), ("disputed", "Note")]
    assert await picked(2, agent_id=["alpha"]) == [("stored", "Buy"), ("stored", "Plain")]
    assert await picked(1, kind="note", symbols=["NVDA", "X"]) == [("stored", "Note")]
    assert await picked(1, type="memory.disputed", fact_key="k") == [("disputed", "Note")]


async def test_an_embargoed_memory_comes_when_it_becomes_known(desk):
    async with watch(desk.alpha) as stream:
        opening, known_at = stream.last_id, datetime.now(UTC) + timedelta(seconds=1)
        await desk.alpha.store("Next century", known_at="2200-01-01")
        await desk.alpha.store("Embargoed", known_at=known_at.isoformat())
        live = await take(stream, 1)
        assert datetime.now(UTC) >= known_at
        await desk.alpha.store("Later")
        live += await take(stream, 1)
    await end(desk)

    assert texts(live) == ["Embargoed", "Later"]
    assert await replay(desk, desk.alpha) == live
    seq, hash_, _ = opening.split("_")
    async with watch(desk.alpha, after=f"{seq}_{hash_}_{9 * 10**17}") as forged:
        assert texts(await until(forged, "END")) == ["Embargoed", "Later"]


async def test_a_run_gets_the_past_as_its_clock_passes_it(desk):
    days = [{"text": f"Day {day}", "known_at": f"2020-01-{day:02}T12:00:00Z"} for day in (9, 3, 1, 20)]
    crowd = [{"text": f"Tick {number}", "known_at": "2020-01-05T00:00:00Z"} for number in range(120)]
    await desk.ingester.call("create_memories", memories=[m | {"visibility": "tenant"} for m in days + crowd])
    await desk.ingester.store("Not for alpha", visibility="pool", known_at="2020-01-04")
    run, rival = [
        (await desk.coordinator.call("create_run", name=name, clock="2020-01-02"))["run_id"] for name in "ab"
    ]
    agent = await desk.key("alpha", "alpha", run_id=run)

    async with watch(agent) as stream:
        await (await desk.key("alpha", "alpha", run_id=rival)).store("In another run")
        await desk.ingester.store("After the pin", visibility="tenant", known_at="2020-01-03")
        await agent.store("Fill", known_at="2020-01-07T00:00:00Z")
        await agent.store("Order")
        await desk.coordinator.call("move_clock", run_id=run, to="2020-01-10")
        await end(desk, agent)
        events = await until(stream, "END")

    expected = ["Order", "Day 3", *(m["text"] for m in crowd), "Fill", "Day 9", "run.clock_moved"]
    assert texts(events) == expected
    for place in (0, 50, len(events) - 2):
        async with watch(agent, after=events[place].id) as stream:
            assert texts(await until(stream, "END")) == expected[place + 1 :]
    assert texts(await replay(desk, desk.coordinator, run_id=run)) == expected
    with pytest.raises(NotFound):
        await replay(desk, agent, run_id=rival)


async def test_revoking_its_key_or_deleting_its_run_ends_a_stream(desk):
    run = (await desk.coordinator.call("create_run", name="a", clock="2020-01-02"))["run_id"]
    async with watch(desk.alpha) as live, watch(await desk.key("alpha", "alpha", run_id=run)) as in_run:
        await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
        await desk.coordinator.call("delete_run", run_id=run)
        await end(desk)

        for stream in (live, in_run):
            with pytest.raises(Unauthenticated):
                await take(stream, 1)


@pytest.mark.parametrize(
    ("start", "error"),
    [
        ({"after": "nonsense"}, InvalidInput),
        ({"after_seq": 10**6}, InvalidInput),
        ({"type": "memory.lost"}, InvalidInput),
        ({"after": f"1_{'0' * 16}_0"}, HistoryDiverged),
        ({"after": f"{10**6}_{'0' * 16}_0"}, HistoryDiverged),
    ],
)
async def test_a_bad_start_is_refused_at_once(server, start, error):
    with pytest.raises(error):
        async with watch(server.root, **start):
            pass


async def test_an_empty_filter_is_no_filter_as_in_a_listing(desk):
    await desk.alpha.store("Trim NVDA", symbols=["NVDA"])
    await end(desk)

    assert texts(await replay(desk, desk.alpha, symbols=[], type=[])) == ["Trim NVDA"]
