import pytest
from playwright.async_api import expect


async def retract(desk, memory, **options):
    await desk.reviewer.call("retract_memory", memory_id=memory["memory_id"], reason="It was 21%", **options)


@pytest.mark.parametrize(("key", "review", "status"), [("y", False, "rejected"), ("n", True, "verified")])
async def test_a_restatement_stands_beside_the_withdrawn_memory_and_one_key_settles_it(
    desk, visitor, key, review, status
):
    await retract(desk, await desk.alpha.store("Acme's margin was 12%"))
    again = await desk.alpha.store("Acme posted a margin of 12 percent", review=review)
    await visitor.sign_in(desk.reviewer, "review")
    claims = visitor.main.locator(".claim")
    await expect(claims).to_contain_text(["Acme posted a margin of 12 percent", "Acme's margin was 12%"])
    await expect(claims.last).to_contain_text("It was 21%")
    await expect(visitor.button("Same claim: reject")).to_be_visible()

    await visitor.page.keyboard.press(key)

    await expect(visitor.main).to_contain_text("Nothing is waiting")
    assert (await desk.reviewer.call("get_memory", memory_id=again["memory_id"]))["status"] == status


async def test_a_memory_whose_source_was_withdrawn_is_not_called_a_restatement(desk, visitor):
    source = await desk.alpha.store("Acme's margin was 12%")
    middle = await desk.alpha.store("Acme is weak", derived_from=[source["memory_id"]])
    trade = await desk.alpha.store("Sell Acme", derived_from=[middle["memory_id"]])
    await retract(desk, source, cascade=True)

    await visitor.sign_in(desk.reviewer, f"review?item={trade['memory_id']}")

    await expect(visitor.main).to_contain_text("A memory that it rests on was withdrawn")
    await expect(visitor.button("Same claim: reject")).to_have_count(0)
