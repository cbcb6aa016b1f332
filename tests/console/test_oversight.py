"""Runs, access and the ledger."""

import re

import pytest
from playwright.async_api import expect

from tests.desk import Actor, Refused


async def test_a_new_key_works_is_shown_once_and_can_be_revoked(desk, visitor):
    await visitor.sign_in(desk.admin, "access")

    await visitor.button("New key").click()
    await visitor.dialog.get_by_label("Role").select_option("ingester")
    await visitor.dialog.get_by_label("Expires").select_option("30")
    await visitor.confirm("Make the key", pool_id="macro", agent_id="rates")
    holder = Actor(desk.server, await visitor.dialog.get_by_label("Secret").input_value())
    me = await holder.call("who_am_i")
    assert (me["pool_id"], me["agent_id"], me["role"]) == ("macro", "rates", "ingester")

    await visitor.button("Done").click()
    await expect(visitor.dialog).to_have_count(0)
    row = visitor.rows("Keys").filter(has_text="macro/rates")
    await expect(row.locator("time")).to_have_count(2)
    assert holder.secret not in await visitor.page.content()

    await row.get_by_role("button", name="Revoke").click()
    await visitor.confirm("Revoke")
    await expect(row).to_have_count(0)
    with pytest.raises(Refused, match="unauthenticated"):
        await holder.call("who_am_i")


async def test_who_reads_what_agrees_with_the_server_after_a_grant(desk, visitor):
    readers = [desk.alpha, desk.risk, desk.ingester, desk.coordinator, desk.reviewer]
    pools = ["alpha", "data", "risk"]
    for pool in pools:
        await desk.admin.store(pool, visibility="pool", pool_id=pool, agent_id="someone")
    await visitor.sign_in(desk.admin, "access?tab=grants")

    await visitor.button("New grant").click()
    await visitor.confirm("Grant", reader_pool_id="risk", pool_id="alpha")
    await visitor.main.get_by_role("link", name="Who reads what").click()

    assert sorted(await desk.risk.texts()) == ["alpha", "risk"]
    for reader in readers:
        name = visitor.page.get_by_text(f"{reader.pool_id}/{reader.agent_id}", exact=True)
        row = visitor.rows("Readers").filter(has=name)
        shown = [pool for pool in pools if await row.locator(f"[data-heading='Pool {pool}']").inner_text()]
        assert shown == sorted(await reader.texts())


async def test_a_policy_holds_what_it_names(desk, visitor):
    await visitor.sign_in(desk.admin, "access?tab=policies")

    await visitor.button("New policy").click()
    await visitor.dialog.get_by_label("Decision").check()
    await visitor.confirm("Save", pool_id="alpha")
    await visitor.rows("Policies").filter(has_text="Tenant").get_by_role("button").click()
    await visitor.dialog.get_by_label("Lesson").uncheck()
    await visitor.confirm("Save")

    policies = (await desk.admin.call("list_policies"))["policies"]
    assert [(policy["pool_id"], policy["review_kinds"]) for policy in policies] == [
        ("alpha", ["decision"]),
        (None, ["conclusion"]),
    ]


async def test_a_run_shows_its_own_decisions_and_what_each_had_seen(desk, visitor):
    for day, text in (("2024-01-02", "Copper stocks fall"), ("2024-01-20", "Copper stocks recover")):
        await desk.ingester.store(text, known_at=day, visibility="tenant")
    await desk.ingester.store("A real trade", kind="decision", known_at="2024-01-05", visibility="tenant")
    run_id = (await desk.coordinator.call("create_run", name="January", clock="2024-01-01"))["run_id"]
    agent = await desk.key("alpha", "alpha", run_id=run_id)
    for day, text, value in (("2024-01-10", "Buy copper", 0.05), ("2024-01-25", "Sell copper", -0.02)):
        await desk.coordinator.call("move_clock", run_id=run_id, to=day)
        seen = await agent.search_ids("copper stocks", kind="note")
        decision = await agent.store(text, kind="decision", derived_from=seen[:1])
        await agent.call("record_outcome", memory_id=decision["memory_id"], value=value)
    await agent.store("Stocks lead prices", kind="lesson")
    await visitor.sign_in(desk.admin, "runs")

    await visitor.main.get_by_role("link", name="January").click()
    await expect(visitor.rows("Decisions").get_by_role("link")).to_have_text(["Sell copper", "Buy copper"])
    chart = visitor.main.get_by_role("img", name="2 decisions, whose outcomes sum to +0.03")
    shown = visitor.card("What was shown").get_by_role("link")
    await expect(shown).to_have_count(2)
    await chart.click(position={"x": 100, "y": 50})
    await expect(shown).to_have_text(["Copper stocks fall"])
    await expect(visitor.card("What was shown")).to_contain_text("cited")

    await visitor.button("Promote").click()
    await visitor.confirm("Promote")
    assert await desk.alpha.texts(visibility="private") == ["Stocks lead prices"]
    await visitor.button("Delete").click()
    await visitor.confirm("Delete")
    await expect(visitor.main).to_contain_text("No runs yet")


async def test_the_ledger_lists_events_and_verifies(desk, visitor):
    await desk.alpha.store("Copper is tight")
    head = await desk.reviewer.call("verify_ledger")
    await visitor.sign_in(desk.reviewer, "ledger")

    await expect(visitor.rows("Events")).to_have_count(head["seq"])
    await visitor.main.get_by_label("Show").select_option("stored")
    await expect(visitor.rows("Events")).to_have_text([re.compile("memory.stored.*alpha/alpha")])
    await visitor.button("Verify the ledger").click()
    await expect(visitor.card("Verification")).to_contain_text(re.compile(f"Whole.*{head['hash']}"))


async def test_health_shows_the_rates_and_latencies_of_operations(server, visitor):
    await visitor.sign_in(server.root, "ledger?tab=health")

    await expect(visitor.card("Health")).to_contain_text("connected")
    row = visitor.rows("Operations").filter(has_text="who_am_i")
    await expect(row.locator("[data-heading='p95']")).to_have_text(re.compile(r"^[\d.,]+ ms$"))
    await expect(row.locator("[data-heading='A second']")).to_have_text(re.compile(r"^[\d.]+$"))
    quantiles = await visitor.page.evaluate(
        """async () => {
            const { quantile } = await import("/console/static/pages/ledger/metrics.js");
            const buckets = new Map([[1, 0], [2, 80], [4, 90], [Infinity, 100]]);
            return [0.4, 0.85, 0.99].map((share) => quantile(buckets, share));
        }"""
    )
    assert quantiles == [1.5, 3, 4]
