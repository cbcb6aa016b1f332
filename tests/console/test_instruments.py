import pytest
from playwright.async_api import expect


@pytest.fixture
async def master(desk):
    for instrument_id, symbol, name, known_at in (
        ("us/meta", "FB", "Facebook, Inc.", "2012-05-18"),
        ("us/meta", "META", "Meta Platforms, Inc.", "2022-06-09"),
        ("nvidia", "NVDA", "Nvidia", "2012-01-03"),
    ):
        await desk.ingester.call(
            "create_instrument", instrument_id=instrument_id, symbol=symbol, names=[name], known_at=known_at
        )
    for day, text in (("2014-02-19", "Facebook buys an app"), ("2023-02-01", "Meta Platforms cuts costs")):
        stored = await desk.ingester.store(text, known_at=day, visibility="tenant")
    return stored["memory_id"]


async def test_a_company_is_found_by_a_former_name_and_its_dossier_follows_the_time(desk, master, visitor):
    await visitor.sign_in(desk.alpha, "instruments")
    await expect(visitor.rows("Instruments")).to_have_count(2)
    await visitor.main.get_by_role("searchbox").press_sequentially("faceb")
    await expect(visitor.rows("Instruments")).to_have_count(1)
    await visitor.settle()

    await visitor.page.keyboard.press("Enter")

    title, news = (
        visitor.main.get_by_role("heading", level=1),
        visitor.card("Observations").get_by_role("link"),
    )
    await expect(title).to_have_text("Meta Platforms, Inc.")
    await expect(news).to_have_text(["Meta Platforms cuts costs", "Facebook buys an app"])
    await expect(visitor.card("Names and symbols")).to_contain_text("Renamed 2022-06-09")
    await expect(visitor.button("Wrong link")).to_have_count(0)

    for _ in range(2):
        await visitor.main.get_by_role("slider").press("PageDown")
    await expect(title).to_have_text("Facebook, Inc.")
    await expect(news).to_have_text(["Facebook buys an app"])
    await expect(visitor.main).not_to_contain_text("META")

    await visitor.main.get_by_label("As of").fill("2011-01-01")
    await expect(visitor.main).to_contain_text("Not known then")


async def test_a_link_is_removed_in_the_dossier_and_added_on_the_memory(desk, master, visitor):
    await visitor.sign_in(desk.reviewer, "instruments/us%2Fmeta")

    await visitor.button("Wrong link").first.press("Enter")
    await visitor.page.keyboard.type("Another company\n")

    await expect(visitor.card("Observations").get_by_role("link")).to_have_text(["Facebook buys an app"])
    await visitor.open(f"memories/{master}")
    await visitor.button("Add a link").click()
    await visitor.confirm("Link", instrument_id="nvidia", reason="The chip maker")
    await expect(visitor.card("Instruments")).to_contain_text("NVDAlinked by a person")
    await visitor.card("Instruments").get_by_role("link").click()
    await expect(visitor.card("Observations")).to_contain_text("Meta Platforms cuts costs")
