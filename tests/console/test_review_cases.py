"""What a reviewer acts on is what they read, and the console says truly what came of it."""

import pytest
from playwright.async_api import expect

from tests.desk import Refused

PROPOSED = {"kind": "conclusion", "visibility": "tenant"}


async def propose(desk, *texts):
    stored = [await desk.alpha.store(text, **PROPOSED) for text in texts]
    return [memory["memory_id"] for memory in stored]


async def propose_many(desk, count):
    memories = [{"text": f"Claim {n}", "fact_key": f"claim/{n}", **PROPOSED} for n in range(count)]
    await desk.alpha.call("create_memories", memories=memories)
    return (await desk.reviewer.call("list_memories", status=["pending"], order="oldest", limit=count))[
        "memories"
    ]


def under_review(visitor):
    return visitor.main.locator(".claim > .prose").first


@pytest.mark.parametrize("row", [0, 2])
async def test_a_case_that_a_colleague_judges_is_not_replaced_by_another(desk, visitor, row):
    texts = ["Copper leads", "Oil lags", "Gold hedges", "Tin drifts"]
    ids = await propose(desk, *texts)
    await visitor.sign_in(desk.reviewer, "review")
    await expect(under_review(visitor)).to_have_text(texts[0])
    await visitor.page.keyboard.type("j" * row)
    await expect(under_review(visitor)).to_have_text(texts[row])

    await desk.admin.call("reject_memory", memory_id=ids[row], reason="Wrong")

    await expect(visitor.card("This case has changed")).to_contain_text("It is now rejected")
    await visitor.page.keyboard.press("v")
    await visitor.settle()
    await expect(visitor.dialog).to_have_count(0)
    await visitor.page.keyboard.press("j")
    await expect(under_review(visitor)).to_have_text(texts[row + 1])


async def test_the_cursor_goes_past_a_page_and_a_reload_keeps_its_case(desk, visitor):
    queue = await propose_many(desk, 103)
    await visitor.sign_in(desk.reviewer, f"review?item={queue[99]['memory_id']}")
    await expect(under_review(visitor)).to_have_text(queue[99]["text"])

    await visitor.page.keyboard.press("j")
    await expect(under_review(visitor)).to_have_text(queue[100]["text"])
    await visitor.page.reload()

    await expect(visitor.main.locator(".queue [aria-current=true]")).to_contain_text(queue[100]["text"])
    await expect(under_review(visitor)).to_have_text(queue[100]["text"])


@pytest.mark.parametrize(("verb", "fields"), [("Reject", {}), ("Correct", {"text": "Copper lags"})])
async def test_a_colleagues_verdict_is_not_overruled_unseen(desk, visitor, verb, fields):
    (memory_id,) = await propose(desk, "Copper leads")
    await visitor.sign_in(desk.reviewer, "review")
    await visitor.button(verb).click()

    await desk.admin.call("verify_memory", memory_id=memory_id)
    await visitor.confirm(verb, reason="It lags", **fields)

    await expect(visitor.notice("has changed since")).to_be_visible()
    assert await desk.risk.texts(status="verified") == ["Copper leads"]


async def test_a_share_and_an_authors_withdrawal_say_what_is_asked(desk, visitor):
    lesson = (await desk.alpha.store("Stocks lead prices", kind="lesson"))["memory_id"]
    await desk.alpha.call("share_memory", memory_id=lesson, visibility="tenant", reason="It held all year")
    fact = (await desk.risk.store("The limit is 5%"))["memory_id"]
    await desk.admin.call("verify_memory", memory_id=fact)
    await desk.risk.call("retract_memory", memory_id=fact, reason="I misread it")
    await visitor.sign_in(desk.reviewer, "review")

    await expect(visitor.main).to_contain_text("asks to share this from “Private to alpha/alpha” to “Tenant”")
    await expect(visitor.main).to_contain_text("It held all year")
    await visitor.button("Verify").click()
    await expect(visitor.dialog).to_contain_text("The share goes ahead")
    await visitor.confirm("Verify")

    await expect(visitor.main).to_contain_text("Its author asks to withdraw it")
    await visitor.button("Retract").click()
    await visitor.confirm("Retract", reason="Agreed")
    await expect(visitor.main).to_contain_text("Nothing is waiting")
    await expect(visitor.card("This case has changed")).to_have_count(0)
    assert await desk.risk.texts() == ["Stocks lead prices"]


async def test_correcting_by_keyboard_and_not_a_waiting_correction(desk, visitor):
    await propose(desk, "Copper leads")
    old = (await desk.alpha.store("Oil is at 80"))["memory_id"]
    await desk.alpha.call("correct_memory", memory_id=old, text="Oil is at 90", reason="Typo", review=True)
    await visitor.sign_in(desk.reviewer, "review")
    await expect(under_review(visitor)).to_have_text("Copper leads")

    await visitor.page.keyboard.press("c")
    await visitor.page.keyboard.type("The other way round\nCopper lags\n")

    await expect(visitor.main).to_contain_text("asks to correct a memory")
    await expect(visitor.button("Correct")).to_have_count(0)
    assert await desk.risk.texts() == ["Copper lags"]


async def test_twins_are_one_case_and_one_lift_frees_their_text(desk, visitor):
    for author in (desk.alpha, desk.alpha_peer, desk.risk):
        await author.store("Copper leads", **PROPOSED)
    await visitor.sign_in(desk.reviewer, "review")
    await expect(visitor.main.locator(".queue li")).to_contain_text(["3 times"])

    await visitor.button("Reject").click()
    await visitor.confirm("Reject", reason="It lags")
    await expect(visitor.main).to_contain_text("Nothing is waiting")
    await visitor.open("review?tab=tombstones")
    await visitor.button("Lift").first.click()
    await expect(visitor.dialog.get_by_label("Also lift 2 others")).to_be_checked()
    await visitor.confirm("Lift")

    await expect(visitor.notice("Lifted 3 tombstones")).to_be_visible()
    assert (await desk.alpha.store("Copper leads", **PROPOSED))["status"] == "pending"


async def test_a_slow_change_cannot_be_cancelled_halfway(desk, visitor):
    await propose(desk, "Copper leads")
    await visitor.sign_in(desk.reviewer, "review")
    await visitor.button("Reject").click()

    async with visitor.holding("**/reject"):
        await visitor.page.keyboard.type("It lags\n")
        await expect(visitor.button("Cancel")).to_be_disabled()
        for _ in range(3):
            await visitor.page.keyboard.press("Escape")
            await expect(visitor.dialog).to_be_visible()

    await expect(visitor.notice("Rejected.")).to_be_visible()
    await expect(visitor.dialog).to_have_count(0)


async def test_typing_outlives_the_key(desk, visitor):
    await propose(desk, "Copper leads")
    await visitor.sign_in(desk.reviewer, "review")
    await visitor.button("Reject").click()
    await visitor.page.keyboard.type("A long and careful reason")

    await desk.admin.call("revoke_key", key_id=desk.reviewer.key_id)

    await expect(visitor.page.get_by_label("API key")).to_be_visible()
    await expect(visitor.page.get_by_label("Reason")).to_have_value("A long and careful reason")
    await visitor.offer((await desk.key("oversight", "reviewer", "reviewer")).secret)
    await visitor.button("Reject").click()
    await expect(visitor.dialog.get_by_label("Reason")).to_have_value("A long and careful reason")


async def test_tombstones_stay_listed_and_are_found_by_words_or_a_refusal(desk, visitor):
    for memory in await propose_many(desk, 52):
        await desk.reviewer.call("reject_memory", memory_id=memory["memory_id"], reason="Wrong")
    with pytest.raises(Refused) as refusal:
        await propose(desk, "Claim 7")
    await visitor.sign_in(desk.reviewer, "review?tab=tombstones")
    await visitor.button("Show more").click()
    await expect(visitor.rows("Tombstones")).to_have_count(52)

    (late,) = await propose(desk, "Oil lags")
    await desk.admin.call("reject_memory", memory_id=late, reason="Wrong")
    await expect(visitor.rows("Tombstones")).to_have_count(53)

    for search, found in ((refusal.value.detail, "Claim 7"), ("OIL", "Oil lags")):
        await visitor.main.get_by_label("Find").fill(search)
        await visitor.page.keyboard.press("Enter")
        await expect(visitor.rows("Tombstones").get_by_role("link")).to_have_text([found])
