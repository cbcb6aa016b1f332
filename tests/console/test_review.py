import pytest
from playwright.async_api import expect

from tests.desk import Refused

CLAIM = "Tern Freight's utilisation was 78% in February"


async def propose(desk, text, **fields):
    return await desk.alpha.store(text, kind="conclusion", visibility="tenant", **fields)


async def test_a_rejection_by_keyboard_refuses_the_restatement_until_it_is_lifted(desk, visitor):
    fact = {"fact_key": "TERN/utilisation", "valid_from": "2024-02-01"}
    await desk.ingester.store(CLAIM.replace("78", "91"), visibility="tenant", **fact)
    claim = await propose(desk, CLAIM, **fact)
    await visitor.sign_in(desk.reviewer, "review")
    case = visitor.card("Conclusion by alpha/alpha")
    await expect(case).to_contain_text("Conflicts with")
    await expect(case.locator("ins, del")).to_have_text(["78", "91"])

    await visitor.page.keyboard.press("r")
    await expect(visitor.dialog.get_by_label("Reason")).to_be_focused()
    await visitor.page.keyboard.type("The release says over ninety")
    await visitor.page.keyboard.press("Enter")

    await expect(visitor.main).to_contain_text("Nothing is waiting for review")
    verdict = (await desk.alpha.call("get_history", memory_id=claim["memory_id"]))["events"][-1]
    assert (verdict["status"], verdict["reason"]) == ("rejected", "The release says over ninety")
    with pytest.raises(Refused, match="tombstoned"):
        await propose(desk, CLAIM.upper(), **fact)

    await visitor.main.get_by_role("link", name="Tombstones").click()
    await expect(visitor.rows("Tombstones")).to_contain_text([CLAIM])
    await visitor.button("Lift").click()
    await visitor.confirm("Lift")
    await expect(visitor.main).to_contain_text("No tombstones")
    assert (await propose(desk, CLAIM, **fact))["status"] == "pending"


async def test_a_refused_restatement_is_explained_and_keeps_what_was_typed(desk, visitor):
    claim = await propose(desk, CLAIM)
    await desk.reviewer.call("reject_memory", memory_id=claim["memory_id"], reason="Wrong")
    await propose(desk, "Tern Freight had a slow February")
    await visitor.sign_in(desk.reviewer, "review")

    await visitor.button("Correct").click()
    await visitor.dialog.get_by_label("What is right").fill(CLAIM)
    await visitor.dialog.get_by_label("Reason").fill("More exact")
    await visitor.page.keyboard.press("Enter")

    await expect(visitor.dialog.get_by_role("alert")).to_contain_text("cannot be stored again")
    await expect(visitor.dialog.get_by_label("What is right")).to_have_value(CLAIM)
    await visitor.page.keyboard.press("Escape")
    await expect(visitor.button("Correct")).to_be_focused()


async def test_items_arrive_live_and_a_verdict_moves_to_the_next(desk, visitor):
    await visitor.sign_in(desk.reviewer, "review")
    await expect(visitor.main.get_by_text("Live", exact=True)).to_be_visible()
    await visitor.settle()

    for text in ("Copper leads", "Oil lags", "Gold hedges"):
        await propose(desk, text)
    chosen = visitor.card("3 memories waiting").locator("[aria-current=true]")
    await expect(chosen).to_contain_text("Copper leads")
    await expect(visitor.pages.filter(has_text="Review")).to_have_text("Review3")

    await visitor.page.keyboard.press("j")
    await expect(chosen).to_contain_text("Oil lags")
    await visitor.page.keyboard.press("v")
    await visitor.confirm("Verify")

    await expect(visitor.card("2 memories waiting").locator("[aria-current=true]")).to_contain_text("Gold")
    assert await desk.risk.texts(status="verified") == ["Oil lags"]


async def test_a_verdict_stays_on_its_memory_when_the_queue_moves(desk, visitor):
    await propose(desk, "Copper leads")
    await propose(desk, "Oil lags")
    await visitor.sign_in(desk.reviewer, "review")
    await visitor.button("Reject").click()

    await desk.ingester.store("Gold hedges", visibility="tenant", known_at="2020-01-01", review=True)
    await expect(visitor.main).to_contain_text("3 memories waiting")
    await visitor.confirm("Reject", reason="It lags")

    assert await desk.reviewer.texts(status="rejected") == ["Copper leads"]
    assert sorted(await desk.reviewer.texts(status="pending")) == ["Gold hedges", "Oil lags"]
    await visitor.settle()
    await expect(visitor.card("2 memories waiting").locator("[aria-current=true]")).to_contain_text("Oil")


async def test_a_claim_about_a_period_that_is_over_gets_its_verdict(desk, visitor):
    await propose(desk, CLAIM, valid_from="2024-02-01", valid_to="2024-03-01")
    await visitor.sign_in(desk.reviewer, "review")

    await visitor.main.get_by_role("link", name="Expired (1)").click()
    await visitor.card("1 memory waiting").get_by_role("link", name=CLAIM).click()
    await visitor.button("Verify").click()
    await visitor.confirm("Verify")

    await expect(visitor.main.get_by_role("link", name="Expired", exact=True)).to_be_visible()
    assert await desk.risk.texts(valid_at="2024-02-15") == [CLAIM]


@pytest.mark.parametrize("page", ["review", "memories/{}"])
async def test_a_verdict_is_refused_if_the_case_changed_behind_its_dialog(desk, visitor, page):
    target = {"memory_id": (await desk.alpha.store(CLAIM, visibility="pool"))["memory_id"]}
    await desk.alpha_peer.call("dispute_memory", **target, reason="It seems high")
    await visitor.sign_in(desk.reviewer, page.format(target["memory_id"]))
    await expect(visitor.main).to_contain_text("It seems high")
    await visitor.button("Verify").click()

    await desk.alpha_peer.call("dispute_memory", **target, reason="The filing says 87%")
    await visitor.confirm("Verify")

    await expect(visitor.page.get_by_text("Not verified.")).to_be_visible()
    await expect(visitor.main).to_contain_text("The filing says 87%")
    assert (await desk.alpha.call("get_memory", **target))["status"] == "disputed"
    await visitor.settle()
    await visitor.button("Verify").click()
    await visitor.confirm("Verify")
    assert (await desk.alpha.call("get_memory", **target))["status"] == "verified"
