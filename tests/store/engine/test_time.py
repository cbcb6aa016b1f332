"""Promise 2, and facts with versions."""

from zoneinfo import ZoneInfo

import pytest

from finagent_memory.schema.errors import InvalidInput
from finagent_memory.store import times
from tests.refusals import refusal

NEW_YORK = ZoneInfo("America/New_York")


async def version(desk, text, valid_from, known_at, **fields):
    return await desk.admin.store(
        text, fact_key="GDP", valid_from=valid_from, known_at=known_at, visibility="tenant", **fields
    )


async def facts(actor, **options):
    return [m["text"] for m in (await actor.call("get_facts", fact_key="GDP", **options))["memories"]]


@pytest.mark.parametrize(
    ("text", "late", "expected"),
    [
        ("2026-03-08T09:30:00-04:00", False, "2026-03-08T13:30:00Z"),
        ("2026-03-08t13:30:00z", True, "2026-03-08T13:30:00Z"),
        ("2026-03-08 09:30", False, "2026-03-08T13:30:00Z"),
        ("2026-03-08", False, "2026-03-08T05:00:00Z"),
        ("2026-03-08", True, "2026-03-09T03:59:59.999999Z"),
        ("2026-11-01T01:30:00", False, "2026-11-01T05:30:00Z"),
        ("2026-11-01T01:30:00", True, "2026-11-01T06:30:00Z"),
        ("1929-10-29T12:00:00.123456789Z", False, "1929-10-29T12:00:00.123456Z"),
    ],
)
def test_a_time_that_could_mean_several_instants_errs_against_leaking(text, late, expected):
    assert times.show(times.parse(text, "as_of", NEW_YORK, late=late)) == expected


@pytest.mark.parametrize("text", ["", "today", "20260308", "2026-02-30", "03/08/2026", "9999-12-31T23:00:00"])
def test_what_is_not_a_time_is_refused_by_name(text):
    with pytest.raises(InvalidInput, match="as_of is not a time"):
        times.parse(text, "as_of", NEW_YORK)


async def test_as_of_is_inclusive_to_the_microsecond_and_a_bare_date_never_leaks(any_desk):
    await any_desk.ingester.store("SVB fails", known_at="2023-03-10", visibility="tenant")
    alpha = any_desk.alpha

    assert (
        await alpha.texts(as_of="2023-03-10") == await alpha.texts(as_of="2023-03-10T23:59:59.999998Z") == []
    )
    assert await alpha.texts(as_of="2023-03-10T23:59:59.999999Z") == ["SVB fails"]


async def test_only_an_ingester_backdates_and_it_must_say_who_reads(desk):
    assert (await refusal(desk.alpha.store("Old news", known_at="2008-09-15"))).field == "known_at"
    assert (await refusal(desk.ingester.store("Old news", known_at="2008-09-15"))).field == "visibility"
    assert await desk.ingester.store("Old news", known_at="2008-09-15", visibility="tenant")


async def test_a_memory_under_embargo_appears_at_its_time(desk):
    await desk.alpha.store("Embargoed", known_at="2990-01-01")

    assert (await desk.alpha.texts(), await desk.alpha.texts(as_of="2990-01-02")) == ([], ["Embargoed"])


async def test_only_the_ledger_cut_off_pins_a_read_against_backdated_writes(desk):
    first = await desk.admin.store("Lehman is fine", known_at="2008-09-01", visibility="tenant")
    before = await desk.alpha.call("search_memories", query="Lehman", as_of="2008-10-01")
    await desk.admin.store("Lehman files", known_at="2008-09-15", visibility="tenant")

    assert len(await desk.alpha.search("Lehman", as_of="2008-10-01")) == 2
    assert await desk.alpha.call("search_memories", query="Lehman", basis=before["basis"]) == before
    assert await desk.alpha.call("search_memories", query="Lehman", **before["basis"]) == before
    assert await desk.alpha.texts(as_of_seq=first["seq"]) == ["Lehman is fine"]
    assert await desk.alpha.texts(recorded_as_of=first["recorded_at"]) == ["Lehman is fine"]
    assert await desk.alpha.texts(recorded_as_of="2020-01-01") == []
    assert (await refusal(desk.alpha.texts(as_of_seq=10**6))).field == "as_of_seq"


async def test_a_new_version_supersedes_its_own_fact_alone(desk):
    alpha = desk.alpha
    old = await alpha.store("AAPL target 150", fact_key="AAPL/target")
    await alpha.store("MSFT target 400", fact_key="MSFT/target")
    await alpha.store("AAPL target 120", fact_key="AAPL/target")

    assert await alpha.texts() == ["AAPL target 120", "MSFT target 400"]
    assert (
        await alpha.texts(as_of=old["known_at"]) == await alpha.texts(validity="superseded") == [old["text"]]
    )


async def test_a_fact_may_return_to_an_earlier_value_within_one_batch(desk):
    memories = [{"text": text, "fact_key": "GDP"} for text in ("Long", "Short", "Long")]
    await desk.alpha.call("create_memories", memories=memories)

    assert await facts(desk.alpha) == ["Long"]


async def test_a_late_revision_of_january_does_not_displace_february(desk):
    await version(desk, "January 1.0", "2020-01-01", "2020-02-05")
    await version(desk, "February 2.0", "2020-02-01", "2020-03-05")
    await version(desk, "January 1.1", "2020-01-01", "2020-03-20")

    assert await facts(desk.alpha) == ["February 2.0"]
    assert await facts(desk.alpha, valid_at="2020-01-15") == ["January 1.1"]
    assert await facts(desk.alpha, valid_at="2020-01-15", as_of="2020-03-10") == ["January 1.0"]
    assert await facts(desk.alpha, series=True) == ["January 1.1", "February 2.0"]
    assert await facts(desk.alpha, series=True, as_of="2020-03-01") == ["January 1.0"]
    assert (await refusal(version(desk, "Undated", None, "2020-04-01"))).field == "valid_from"


@pytest.mark.parametrize(
    ("operation", "left"), [("expire_memory", []), ("forget_memory", []), ("retract_memory", ["First"])]
)
async def test_an_expired_or_forgotten_winner_leaves_the_key_empty(desk, operation, left):
    await version(desk, "First", "2020-01-01", "2020-01-01")
    winner = await version(desk, "Second", "2020-02-01", "2020-02-01")
    await desk.admin.call(operation, memory_id=winner["memory_id"], reason="Gone")

    assert await facts(desk.alpha) == await desk.alpha.texts() == left


async def test_each_space_has_its_own_version_and_an_upcoming_one_waits(desk):
    await version(desk, "House view", "2020-01-01", "2020-01-01")
    await desk.alpha.store("My view", fact_key="GDP")
    upcoming = await desk.alpha.store("My next view", fact_key="GDP", valid_from="2990-01-01")

    assert upcoming["validity"] == "upcoming"
    assert await facts(desk.alpha) == ["My view", "House view"]
    assert await facts(desk.alpha, valid_at="2990-06-01") == ["My next view", "House view"]


async def test_a_write_is_not_merged_into_what_became_known_later(desk):
    later = await desk.admin.store("Rates up", known_at="2020-06-01")
    earlier = await desk.admin.store("Rates up", known_at="2020-01-01")

    assert not earlier["duplicate"]
    assert (await desk.admin.store("Rates up", known_at="2020-06-01"))["memory_id"] == later["memory_id"]
    refused = await refusal(
        desk.admin.store("Foresight", known_at="2020-02-01", derived_from=[later["memory_id"]])
    )
    assert refused.field == "derived_from"
