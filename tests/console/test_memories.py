from playwright.async_api import expect

NEWS = {
    "2024-01-10": "Larkspur Bank says its deposits are stable",
    "2024-02-10": "Larkspur Bank sells bonds at a loss",
    "2024-03-10": "Regulators close Larkspur Bank",
}
STABLE, LOSS, CLOSED = NEWS.values()


async def load_news(desk):
    for day, text in NEWS.items():
        await desk.ingester.store(text, known_at=day, visibility="tenant", source="wire")


async def expect_listed(visitor, *texts):
    await expect(visitor.rows("Memories").get_by_role("link")).to_have_text(list(texts))


async def test_the_slider_shows_what_was_known_and_the_url_keeps_it(desk, visitor):
    await load_news(desk)
    await visitor.sign_in(desk.alpha)
    await expect_listed(visitor, CLOSED, LOSS, STABLE)
    slider = visitor.page.get_by_role("slider")

    width = (await slider.bounding_box())["width"]
    await slider.click(position={"x": 0.75 * width, "y": 20})
    await expect_listed(visitor, LOSS, STABLE)

    await slider.press("Home")
    await expect(visitor.main).to_contain_text("Nothing matches")
    await slider.press("ArrowRight")
    await expect_listed(visitor, STABLE)
    assert visitor.page.url.endswith("as_of=2024-01-11T00%3A00%3A00Z")

    await visitor.page.reload()
    await expect_listed(visitor, STABLE)
    await expect(slider).to_have_attribute("aria-valuetext", "2024-01-11 00:00:00 UTC")
    await slider.press("End")
    await expect_listed(visitor, CLOSED, LOSS, STABLE)


async def test_a_search_keeps_to_the_time_and_the_filters(desk, visitor):
    await load_news(desk)
    await desk.alpha.store("Larkspur Bank taught us to watch deposits", kind="lesson")
    await visitor.sign_in(desk.alpha)

    await visitor.page.get_by_role("searchbox").fill("Larkspur")
    await visitor.page.keyboard.press("Enter")
    await expect(visitor.card("4 best matches")).to_be_visible()
    await visitor.page.get_by_label("Kind").select_option("lesson")
    await expect_listed(visitor, "Larkspur Bank taught us to watch deposits")

    await visitor.page.go_back()
    await expect(visitor.page.get_by_label("Kind")).to_have_value("")
    await visitor.page.get_by_label("As of").fill("2024-01-11T00:00")
    await expect_listed(visitor, STABLE)


async def test_a_long_list_comes_a_page_at_a_time(desk, visitor):
    await desk.alpha.call("create_memories", memories=[{"text": f"Note {n}"} for n in range(60)])
    await visitor.sign_in(desk.alpha)

    await expect(visitor.card("60 memories").locator("tbody tr")).to_have_count(50)
    await visitor.button("Show more").click()
    await expect(visitor.rows("Memories")).to_have_count(60)
    await expect(visitor.button("Show more")).to_have_count(0)


async def test_errors_say_what_happened(desk, visitor):
    await visitor.sign_in(desk.alpha, "memories?as_of=yesterday")
    await expect(visitor.main.get_by_role("alert")).to_contain_text("as_of")

    await visitor.page.context.set_offline(True)
    await visitor.open("memories/absent")
    await expect(visitor.main.get_by_role("alert")).to_contain_text("The server did not answer")
    await visitor.page.context.set_offline(False)
    await visitor.button("Try again").click()
    await expect(visitor.main.get_by_role("alert")).to_contain_text("No such memory")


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
    await expect_listed(visitor, "Copper is tight")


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
