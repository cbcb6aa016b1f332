import re

import pytest
from playwright.async_api import expect


async def test_a_correction_shows_as_a_version_in_history_and_in_the_graph(desk, visitor):
    wrong = await desk.alpha.store("Quillon pays $2.50 a share", visibility="pool", payload={"id": 2**63 - 1})
    await desk.alpha_peer.search("What does Quillon pay?")
    trade = await desk.alpha_peer.store("Buy Quillon", kind="decision", derived_from=[wrong["memory_id"]])
    await desk.alpha_peer.call("record_outcome", memory_id=trade["memory_id"], value=-0.04)
    await visitor.sign_in(desk.reviewer, f"memories/{wrong['memory_id']}")
    await expect(visitor.card("Text")).to_contain_text(str(2**63 - 1))
    await expect(visitor.card("Outcomes")).to_contain_text("−0.04")
    await expect(visitor.rows("Receipts")).to_contain_text(["alpha/alpha_peerWhat does Quillon pay?"])
    await expect(visitor.button("Forget")).to_have_count(0)

    await visitor.button("Correct").click()
    await visitor.dialog.get_by_label("Also dispute").check()
    await visitor.confirm("Correct", text="Quillon pays $0.25 a share", reason="Misplaced decimal")

    await expect(visitor.card("Text")).to_contain_text("Quillon pays $0.25 a share")
    await expect(visitor.card("Versions").locator(".prose").locator("del, ins")).to_have_text(
        ["2.50", "0.25"]
    )
    await expect(visitor.rows("Citing the earlier version")).to_contain_text(["Buy Quillon"])
    await expect(visitor.rows("Shown the earlier version")).to_contain_text(["alpha/alpha_peer"])
    await visitor.card("Lineage").get_by_role("link", name="$2.50").click()
    await expect(visitor.card("History")).to_contain_text("Misplaced decimal")
    await expect(visitor.card("Lineage").get_by_role("link", name="Buy Quillon")).to_contain_text("disputed")


async def test_an_author_shares_and_retracts(desk, visitor):
    plan = await desk.alpha.store("Short Tern Freight")
    await visitor.sign_in(desk.alpha, f"memories/{plan['memory_id']}")

    await visitor.button("Share").click()
    await visitor.confirm("Share")
    await expect(visitor.card("Details")).to_contain_text("Pool alpha")
    assert await desk.alpha_peer.texts() == ["Short Tern Freight"]

    await visitor.button("Retract").click()
    await visitor.confirm("Retract", reason="Wrong company")
    await expect(visitor.card("Text")).to_contain_text("retracted")
    assert await desk.alpha_peer.texts() == []


async def test_forgetting_shows_what_will_go_and_erases_just_that(desk, visitor):
    tip = await desk.alpha.store("A client's private tip")
    await desk.alpha.store("Buy on the tip", derived_from=[tip["memory_id"]])
    await desk.alpha.store("Copper is tight")
    await visitor.sign_in(desk.admin, f"memories/{tip['memory_id']}")

    await visitor.button("Forget").click()
    erased = visitor.dialog.get_by_role("list", name="Will be erased").locator("bdi")
    await expect(erased).to_have_text(["A client's private tip"])
    await expect(visitor.dialog.get_by_role("list", name="left in place")).to_contain_text("Buy on the tip")
    await visitor.dialog.get_by_label("Also erase").check()
    await expect(erased).to_have_count(2)
    assert len(await desk.alpha.texts()) == 3

    await visitor.confirm("Erase for good")
    await expect(visitor.rows("Memories").get_by_role("link")).to_have_text(["Copper is tight"])


async def test_forgetting_offers_earlier_versions_and_erases_nothing_unlisted(desk, visitor):
    wrong = await desk.alpha.store("Account 7 holds 10")
    right = await desk.alpha.call(
        "correct_memory", memory_id=wrong["memory_id"], text="Account 7 holds 20", reason="Typo"
    )
    await visitor.sign_in(desk.admin, f"memories/{right['memory_id']}")
    await visitor.button("Forget").click()
    erased = visitor.dialog.get_by_role("list", name="Will be erased").locator("bdi")
    await expect(visitor.dialog.get_by_role("list", name="Earlier versions")).to_contain_text("holds 10")
    await visitor.dialog.get_by_label("earlier versions too").check()
    await expect(erased).to_have_count(2)

    await desk.alpha.call("share_memory", memory_id=right["memory_id"])
    await visitor.button("Erase for good").click()
    await expect(visitor.dialog.get_by_role("alert")).to_contain_text("More would be erased")
    await expect(erased).to_have_count(3)
    assert await desk.alpha.texts(status=["corrected"]) == ["Account 7 holds 10"]

    await visitor.confirm("Erase for good")
    assert await desk.alpha.texts(status=["corrected", "active"]) == []


async def test_forgetting_names_everything_and_warns_that_it_may_come_back(desk, visitor):
    tip = (await desk.alpha.store("A client's private tip"))["memory_id"]
    await desk.alpha.call(
        "create_memories", memories=[{"text": f"Trade {n}", "derived_from": [tip]} for n in range(7)]
    )
    await visitor.sign_in(desk.admin, f"memories/{tip}")

    await visitor.button("Forget").click()
    await visitor.dialog.get_by_label("Also erase").check()

    await expect(visitor.dialog.get_by_role("list", name="Will be erased").locator("bdi")).to_have_count(8)
    await expect(visitor.dialog).to_contain_text("importing its file again")


async def test_who_was_shown_it_covers_runs_and_groups_what_came_later(desk, visitor):
    news = await desk.ingester.store("Copper stocks fall", known_at="2023-01-02", visibility="tenant")
    run_id = (await desk.admin.call("create_run", name="January", clock="2023-01-10"))["run_id"]
    await (await desk.key("alpha", "tester", run_id=run_id)).search("copper")
    for day in ("2023-02-01", "2023-03-01", "2023-04-01"):
        await desk.risk.search("copper", as_of=day)

    await visitor.sign_in(desk.reviewer, f"memories/{news['memory_id']}?as_of=2023-06-01")

    in_run, live = visitor.rows("Receipts").first, visitor.rows("Receipts").last
    await expect(visitor.rows("Receipts")).to_have_count(2)
    await expect(in_run).to_contain_text("alpha/testerin the run January")
    await expect(in_run).not_to_contain_text("later")
    await expect(live).to_contain_text(re.compile("risk/risk.*later"))
    await expect(live.locator("[data-heading=Times]")).to_have_text("3")


@pytest.mark.parametrize(
    ("before", "after", "marked"),
    [
        ("4.2", "3.7", ["4.2", "3.7"]),
        (
            "本季度公司的毛利率明显上升，达到百分之十二",
            "本季度公司的毛利率明显下降，达到百分之十二",
            ["上升", "下降"],
        ),
    ],
)
async def test_versions_mark_what_differs(desk, visitor, before, after, marked):
    old = await desk.alpha.store(before)
    await desk.alpha.call("correct_memory", memory_id=old["memory_id"], text=after, reason="Misread")

    await visitor.sign_in(desk.alpha, f"memories/{old['memory_id']}")

    await expect(visitor.card("Versions").locator(".prose").locator("del, ins")).to_have_text(marked)


async def test_a_waiting_correction_and_undrawn_descendants_are_not_hidden(desk, visitor):
    async def citing(name, parents):
        memories = [{"text": f"{name} {n}", "derived_from": [parent]} for n, parent in enumerate(parents)]
        return [
            one["memory_id"]
            for one in (await desk.alpha.call("create_memories", memories=memories))["memories"]
        ]

    root = (await desk.alpha.store("Quillon pays $2.50"))["memory_id"]
    await citing("Grandchild", await citing("Child", [root] * 9))
    await desk.alpha.call(
        "correct_memory", memory_id=root, text="Quillon pays $0.25", reason="Typo", review=True
    )

    await visitor.sign_in(desk.reviewer, f"memories/{root}")

    await expect(visitor.main).to_contain_text("A correction waits for review: Quillon pays $0.25")
    await expect(visitor.card("Lineage").get_by_text("and 3 more")).to_have_count(2)


@pytest.mark.parametrize(
    ("verdict", "notice"),
    [("dispute_memory", "Expired."), ("verify_memory", "The change waits for a reviewer.")],
)
async def test_expiring_says_whether_it_is_done(desk, visitor, verdict, notice):
    memory_id = (await desk.alpha.store("Copper is tight"))["memory_id"]
    await desk.reviewer.call(verdict, memory_id=memory_id, reason="Checked")
    await visitor.sign_in(desk.alpha, f"memories/{memory_id}")

    await visitor.button("Expire").click()
    await visitor.confirm("Expire")

    await expect(visitor.notice(notice)).to_be_visible()
