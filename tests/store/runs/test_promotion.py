"""Promotion keeps the order of a fact's vintages, and holds up no other write."""

import asyncio

from finagent_memory.store.graph import ledgers

FACT = {"fact_key": "US/payrolls", "valid_from": "2024-01-01", "visibility": "tenant"}


async def start_run(desk, clock):
    run_id = (await desk.admin.call("create_run", name="revisions", clock=clock))["run_id"]
    return run_id, await desk.key("data", "ingester", "ingester", run_id)


async def mend(actor, memory):
    text = "January payrolls rose 335k"
    return await actor.call("correct_memory", memory_id=memory["memory_id"], text=text, reason="typo")


async def test_a_promoted_correction_of_an_old_vintage_leaves_the_newer_one_current(desk):
    first = await desk.ingester.store("January payrolls rose 353k", known_at="2024-02-02", **FACT)
    second = await desk.ingester.store("January payrolls rose 229k", known_at="2024-03-08", **FACT)
    run_id, in_run = await start_run(desk, "2024-02-20")
    await mend(in_run, first)

    await desk.admin.call("promote_run", run_id=run_id)

    assert await desk.alpha.texts() == ["January payrolls rose 229k"]
    await desk.ingester.call("retract_memory", memory_id=second["memory_id"], reason="wrong table")
    assert await desk.alpha.texts() == ["January payrolls rose 335k"]


async def test_promoted_vintages_keep_the_order_that_they_had_in_the_run(desk):
    run_id, in_run = await start_run(desk, "2024-02-02")
    first = await in_run.store("January payrolls rose 353k", **FACT)
    second = await in_run.store("January payrolls rose 229k", **FACT)
    ids = [second["memory_id"], (await mend(in_run, first))["memory_id"]]

    await desk.admin.call("promote_run", run_id=run_id, memory_ids=ids)

    assert await desk.alpha.texts() == ["January payrolls rose 229k"]
    assert await desk.alpha.texts(validity=["superseded"]) == ["January payrolls rose 335k"]


async def test_the_tenant_goes_on_writing_while_a_run_is_loaded_for_promotion(desk, monkeypatch):
    run_id, in_run = await start_run(desk, "2024-01-02")
    await in_run.store("A lesson", visibility="tenant")
    tenant = await desk.server.store.tenants.get(desk.tenant_id)
    tenant.close_ledger((await tenant.run_ledger(run_id)).name)  # As after a restart.
    shelf_pages, loading, may_load = ledgers.shelf_pages, asyncio.Event(), asyncio.Event()

    async def held_pages(database, ledger, shelf, upto, after=0):
        if run_id in ledger and shelf.startswith("space"):
            loading.set()
            await may_load.wait()
        async for page in shelf_pages(database, ledger, shelf, upto, after):
            yield page

    monkeypatch.setattr(ledgers, "shelf_pages", held_pages)
    promoting = asyncio.ensure_future(desk.admin.call("promote_run", run_id=run_id))
    await loading.wait()
    await desk.risk.store("Written meanwhile")
    may_load.set()
    await promoting

    assert await desk.risk.texts() == ["A lesson", "Written meanwhile"]


async def test_rejecting_a_share_that_was_promoted_before_its_original_spares_the_original(desk):
    run_id = (await desk.coordinator.call("create_run", name="carry", clock="2024-01-02"))["run_id"]
    in_run = await desk.key("alpha", "alpha", run_id=run_id)
    original = await in_run.store("Carry pays", kind="conclusion", visibility="pool")
    shared = await in_run.call("share_memory", memory_id=original["memory_id"])
    waiting, served = [
        (await desk.coordinator.call("promote_run", run_id=run_id, memory_ids=[one["memory_id"]]))[
            "memories"
        ][0]
        for one in (shared, original)
    ]
    assert (waiting["status"], served["status"]) == ("pending", "active")

    await desk.reviewer.call("reject_memory", memory_id=waiting["memory_id"], reason="Too early")

    assert (await desk.alpha.texts(), await desk.risk.texts()) == (["Carry pays"], [])
