"""A correction stands in the place of the version that it corrects."""

import pytest

FACT = {"fact_key": "US/payrolls", "valid_from": "2024-01-01", "visibility": "tenant"}


@pytest.fixture
async def vintages(desk):
    first = await desk.ingester.store("January payrolls rose 353k", known_at="2024-02-02", **FACT)
    second = await desk.ingester.store("January payrolls rose 229k", known_at="2024-03-08", **FACT)
    return first, second


async def correct(actor, memory, text, **more):
    return await actor.call("correct_memory", memory_id=memory["memory_id"], text=text, reason="typo", **more)


async def current(actor, **basis):
    """What a listing, the fact and its series show. They must agree."""
    listed = await actor.texts(fact_key=[FACT["fact_key"]], **basis)
    for series in (False, True):
        found = await actor.call("get_facts", fact_key=FACT["fact_key"], series=series, **basis)
        assert [memory["text"] for memory in found["memories"]] == listed
    return listed


async def test_correcting_an_old_vintage_leaves_the_newer_one_current(desk, vintages):
    mended = await correct(desk.ingester, vintages[0], "January payrolls rose 335k")
    again = await correct(desk.ingester, mended, "January payrolls rose 333k")

    assert (mended["validity"], again["validity"]) == ("superseded", "superseded")
    assert await current(desk.alpha) == ["January payrolls rose 229k"]

    await desk.ingester.call("retract_memory", memory_id=vintages[1]["memory_id"], reason="wrong table")
    assert await current(desk.alpha) == ["January payrolls rose 333k"]


async def test_correcting_the_newest_vintage_makes_the_correction_current(desk, vintages):
    await correct(desk.ingester, vintages[1], "January payrolls rose 292k")
    await correct(desk.ingester, vintages[0], "January payrolls rose 335k")

    assert await current(desk.alpha) == ["January payrolls rose 292k"]


async def test_a_backdated_correction_holds_until_the_next_vintage(desk, vintages):
    await correct(desk.ingester, vintages[0], "January payrolls rose 335k", known_at="2024-02-10")

    assert await current(desk.alpha, as_of="2024-03-01") == ["January payrolls rose 335k"]
    assert await current(desk.alpha, as_of="2024-04-01") == ["January payrolls rose 229k"]


async def test_a_run_that_corrects_an_old_real_vintage_keeps_the_newer_one(desk, vintages):
    run = await desk.admin.call("create_run", name="revisions", clock="2024-06-01")
    in_run = await desk.key("data", "ingester", "ingester", run["run_id"])

    mended = await correct(in_run, vintages[0], "January payrolls rose 335k")
    await correct(in_run, mended, "January payrolls rose 333k")
    assert await current(in_run) == ["January payrolls rose 229k"]

    await correct(in_run, vintages[1], "January payrolls rose 292k")
    assert await current(in_run) == ["January payrolls rose 292k"]
