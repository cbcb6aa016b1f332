import pytest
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


async def test_a_time_may_be_a_date_alone_and_a_wrong_one_is_said_to_be(desk, visitor):
    await load_news(desk)
    await visitor.sign_in(desk.alpha)
    field = visitor.page.get_by_label("As of (UTC)")

    await field.press_sequentially("2024-02-11")
    await expect_listed(visitor, LOSS, STABLE)

    await field.fill("2024-02-30")
    await field.press("Enter")
    await expect(visitor.main.get_by_role("alert")).to_contain_text("Not applied")


async def test_the_slider_and_its_labels_are_true_when_zoomed_or_ahead(desk, visitor):
    await load_news(desk)
    moment = await desk.ingester.store("A tick", known_at="2024-01-20T12:00:00.5Z", visibility="tenant")
    await visitor.sign_in(
        desk.alpha, "memories?from=2024-01-20T12:00:00Z&to=2024-01-20T12:00:01Z&as_of=2024-01-21"
    )
    await expect_listed(visitor, "A tick", STABLE)
    await visitor.settle()
    assert len(set(await visitor.main.locator(".axis span").all_inner_texts())) == 5

    await visitor.page.get_by_role("slider").press("End")
    await expect_listed(visitor, CLOSED, LOSS, "A tick", STABLE)

    for as_of, tense in (("2200-01-01", "looking ahead"), ("2025-01-01", "looking at the past")):
        await visitor.open(f"memories/{moment['memory_id']}?as_of={as_of}")
        await expect(visitor.main).to_contain_text(tense)


async def test_symbols_match_as_people_type_them(desk, visitor):
    for symbol in ("HLX", "ACME", "BRK B"):
        await desk.alpha.store(f"About {symbol}", symbols=[symbol])
    await visitor.sign_in(desk.alpha)

    for typed, found in (
        ("hlx", ["HLX"]),
        ("HLX ACME", ["ACME", "HLX"]),
        ("BRK B, $acme", ["BRK B", "ACME"]),
    ):
        await visitor.page.get_by_label("Symbols").fill(typed)
        await visitor.page.keyboard.press("Enter")
        await expect_listed(visitor, *(f"About {symbol}" for symbol in found))


async def test_the_same_words_search_afresh(desk, visitor):
    await load_news(desk)
    await visitor.sign_in(desk.alpha)
    await visitor.page.route("**/v1/search", lambda route: route.abort(), times=1)
    await visitor.page.get_by_role("searchbox").fill("Larkspur")
    await visitor.page.keyboard.press("Enter")
    await expect(visitor.main.get_by_role("alert")).to_be_visible()

    await visitor.page.keyboard.press("Enter")

    await expect(visitor.card("3 best matches")).to_be_visible()


@pytest.mark.parametrize(
    ("view", "table", "back"),
    [("memories?q=copper", "Memories", "Memories"), ("ledger?show=stored", "Events", "Ledger")],
)
async def test_going_back_finds_the_same_rows_at_the_same_scroll(desk, visitor, view, table, back):
    await desk.alpha.call("create_memories", memories=[{"text": f"Copper note {n}"} for n in range(60)])
    await visitor.sign_in(desk.reviewer, view)
    await visitor.button("Show more").click()
    await expect(visitor.rows(table)).to_have_count(60)
    row = visitor.rows(table).nth(57)

    for go_back in (visitor.main.get_by_role("link", name=back, exact=True).click, visitor.page.go_back):
        await row.get_by_role("link").click()
        await expect(visitor.card("History")).to_be_visible()
        await go_back()
        await expect(row).to_be_in_viewport()
