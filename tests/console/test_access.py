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
    await visitor.settle()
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
    await visitor.rows("Policies").filter(has_text="Tenant").get_by_role("button", name="Edit").click()
    await visitor.dialog.get_by_label("Lesson").uncheck()
    await visitor.confirm("Save")

    policies = (await desk.admin.call("list_policies"))["policies"]
    assert [(policy["pool_id"], policy["review_kinds"]) for policy in policies] == [
        ("alpha", ["decision"]),
        (None, ["conclusion"]),
    ]


async def test_a_new_policy_shows_the_one_that_it_would_replace_and_can_be_removed(desk, visitor):
    await desk.admin.call("set_policy", visibility="pool", pool_id="alpha", review_kinds=["lesson"])
    await visitor.sign_in(desk.admin, "access?tab=policies")

    await visitor.button("New policy").click()
    await visitor.dialog.get_by_label("Pool", exact=True).fill("alpha")
    await expect(visitor.dialog).to_contain_text("This space has a policy")
    await expect(visitor.dialog.get_by_label("Lesson")).to_be_checked()
    await visitor.button("Cancel").click()

    await visitor.button("Remove").click()
    await visitor.confirm("Remove")
    await expect(visitor.rows("Policies")).to_have_count(1)
    assert (await desk.alpha.store("Stocks lead", kind="lesson", visibility="pool"))["status"] == "active"


async def test_a_new_key_whose_answer_was_lost_is_made_once(desk, visitor):
    async def lose_answer(route):
        await route.fetch()
        await route.abort()

    await visitor.sign_in(desk.admin, "access")
    await visitor.button("New key").click()
    await visitor.settle()
    await visitor.page.route("**/v1/api-keys", lose_answer, times=1)
    await visitor.dialog.get_by_label("Role").select_option("admin")
    await visitor.dialog.get_by_label("Expires").select_option("1")
    await visitor.dialog.get_by_label("Pool").fill("macro")
    await visitor.dialog.get_by_label("Agent", exact=True).fill("rates")
    await visitor.button("Make the key").click()
    await expect(visitor.dialog.get_by_role("alert")).to_contain_text("did not answer")

    await visitor.confirm("Make the key")

    (key,) = [key for key in (await desk.admin.call("list_keys"))["keys"] if key["pool_id"] == "macro"]
    await visitor.button("Done").click()
    await visitor.rows("Keys").filter(has_text="macro/rates").get_by_role("button").click()
    await expect(visitor.dialog).to_contain_text(f"{key['key_id']}Roleadmin")


async def test_a_runs_keys_are_listed_and_the_holder_stays_in_view_among_many_pools(desk, visitor):
    run_id = (await desk.coordinator.call("create_run", name="January", clock="2024-01-01"))["run_id"]
    await desk.key("risk", "tester", run_id=run_id)
    for number in range(19):
        await desk.key(f"pool-{number}", "someone")
    await visitor.sign_in(desk.admin, "access")
    await expect(visitor.rows("Keys").filter(has_text="risk/tester")).to_contain_text("in the run January")

    await visitor.open("access?tab=readers")

    row = visitor.rows("Readers").filter(has_text="risk/tester")
    await expect(row.locator("[data-heading='Pool risk']")).to_have_text("the run's own")
    await row.locator("td").last.scroll_into_view_if_needed()
    assert await visitor.page.get_by_role("group", name="Readers").evaluate("table => table.scrollLeft") > 0
    await expect(row.get_by_text("risk/tester")).to_be_in_viewport(ratio=1)


async def test_a_grant_to_a_mistyped_pool_or_to_itself_is_questioned(desk, visitor):
    await visitor.sign_in(desk.admin, "access?tab=grants")
    await visitor.button("New grant").click()

    for reader, pool, problem in (
        ("alpha", "alpha", "already reads its own"),
        ("Alpha", "risk", "No pool named “Alpha”"),
        ("alpha", "reserch", "No pool named “reserch”"),
    ):
        await visitor.dialog.get_by_label("Let the pool").fill(reader)
        await visitor.dialog.get_by_label("Read the shared space of").fill(pool)
        await visitor.button("Grant").click()
        await expect(visitor.dialog.get_by_role("alert")).to_contain_text(problem)
    assert (await desk.admin.call("list_grants"))["grants"] == []

    await visitor.dialog.get_by_label("It is a new pool").check()
    await visitor.confirm("Grant")
    await expect(visitor.rows("Grants")).to_contain_text(["reserch"])
