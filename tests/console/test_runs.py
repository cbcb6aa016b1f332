import pytest
from playwright.async_api import expect


class Backtest:
    def __init__(self, desk, run_id, agent):
        self.desk, self.run_id, self.agent = desk, run_id, agent

    async def advance(self, to):
        await self.desk.coordinator.call("move_clock", run_id=self.run_id, to=to)

    async def decide(self, text, value=None, agent=None, **fields):
        agent = agent or self.agent
        memory_id = (await agent.store(text, kind="decision", **fields))["memory_id"]
        if value is not None:
            await agent.call("record_outcome", memory_id=memory_id, value=value)
        return memory_id

    def view(self, decision=""):
        return f"runs/{self.run_id}?decision={decision}"


@pytest.fixture
async def run(desk):
    for day, text in (("2024-01-02", "Copper stocks fall"), ("2024-01-20", "Copper stocks recover")):
        await desk.ingester.store(text, known_at=day, visibility="tenant")
    await desk.ingester.store("A real trade", kind="decision", known_at="2024-01-05", visibility="tenant")
    run_id = (await desk.coordinator.call("create_run", name="January", clock="2024-01-10"))["run_id"]
    return Backtest(desk, run_id, await desk.key("alpha", "alpha", run_id=run_id))


def shown(visitor, name="Shown"):
    return visitor.main.get_by_role("list", name=name, exact=True)


async def test_a_run_shows_its_own_decisions_and_can_be_deleted(desk, run, visitor):
    await run.decide("Buy copper", 123_456.78)
    await run.advance("2024-01-25")
    await run.decide("Sell copper")
    await visitor.sign_in(desk.admin, "runs")

    await visitor.main.get_by_role("link", name="January").click()

    await expect(visitor.rows("Decisions")).to_contain_text(["Sell copperalpha/alphaopen", "+123,456.78"])
    await expect(visitor.rows("Decisions")).to_have_count(2)
    await visitor.button("Delete").click()
    await visitor.confirm("Delete")
    await expect(visitor.main).to_contain_text("No runs yet")


async def test_shared_and_corrected_decisions_count_once(desk, run, visitor):
    await run.agent.call("share_memory", memory_id=await run.decide("Buy copper", 0.10))
    wrong = await run.decide("Sell 100 oil", -0.05)
    right = await run.agent.call("correct_memory", memory_id=wrong, text="Sell 10 oil", reason="Typo")
    await run.agent.call("record_outcome", memory_id=right["memory_id"], value=-0.005)

    await visitor.sign_in(desk.admin, run.view())

    await expect(
        visitor.main.get_by_role("img", name="2 decisions, whose outcomes sum to +0.095")
    ).to_be_visible()
    await expect(visitor.rows("Decisions")).to_have_count(2)


async def test_a_dot_opens_its_own_decision_and_a_horizon_its_own_figures(desk, run, visitor):
    bought = await run.decide("Buy copper", 0.05)
    await run.decide("Sell copper", -0.05, await desk.key("alpha", "bear", run_id=run.run_id))
    await run.agent.call("record_outcome", memory_id=bought, value=0.3, horizon="1y")
    await visitor.sign_in(desk.admin, run.view())

    for dot, text in (
        ("loss", "alpha/bear decided: Sell copper"),
        ("gain", "alpha/alpha decided: Buy copper"),
    ):
        await visitor.main.locator(f".chart .{dot} circle").click()
        await expect(visitor.card("What was shown")).to_contain_text(text)

    for horizon, name in (("1y", "1 decision, whose outcomes sum to +0.3"), ("None", "2 decisions")):
        await visitor.main.get_by_label("Horizon").select_option(label=horizon)
        await expect(visitor.main.get_by_role("img", name=name)).to_be_visible()


async def test_evidence_leaves_out_a_search_made_after_the_decision_at_the_same_clock(desk, run, visitor):
    seen = await run.agent.search_ids("copper stocks", kind="note")
    decision = await run.decide("Buy copper", derived_from=seen)
    await (await desk.key("alpha", "risk", run_id=run.run_id)).store("Copper warning", visibility="pool")
    await run.agent.search("copper, once more")
    await visitor.sign_in(desk.admin, run.view())
    await expect(shown(visitor)).to_contain_text("Copper warning")

    await visitor.open(run.view(decision))

    await expect(shown(visitor).get_by_role("link")).to_have_text(["Copper stocks fall"])
    await expect(shown(visitor)).to_contain_text("cited")


async def test_evidence_is_whole_in_a_long_step_across_steps_and_in_a_fork(desk, run, visitor):
    await run.agent.call("get_context", query="A minute earlier")
    await run.advance("2024-01-10T00:01:00Z")
    for number in range(52):
        await run.agent.search(f"Question {number}", limit=1)
    listed = (await run.agent.call("list_memories", kind="note"))["memories"]
    decision = await run.decide("Buy copper", derived_from=[listed[0]["memory_id"]])
    fork = await desk.coordinator.call("create_run", fork_from=run.run_id)

    await visitor.sign_in(desk.admin, f"runs/{fork['run_id']}?decision={decision}")

    await expect(shown(visitor, "Cited")).to_have_text("Copper stocks fall")
    await expect(visitor.card("What was shown")).to_contain_text("There are earlier ones")
    await visitor.card("What was shown").get_by_role("button", name="Show more").click()
    await expect(shown(visitor).locator("> li")).to_have_count(52)
    await visitor.main.get_by_text("At earlier steps: 1").click()
    await expect(shown(visitor, "Shown earlier")).to_contain_text("A minute earlier")


async def test_the_time_that_the_table_prints_finds_its_step(desk, run, visitor):
    for day in (11, 12, 13):
        await run.advance(f"2024-01-{day}T23:59:59.999999Z")
        await run.agent.search(f"Asked on day {day}")
        await run.decide(f"Trade {day}")
    await visitor.sign_in(desk.admin, run.view())
    printed = await visitor.rows("Decisions").filter(has_text="Trade 12").get_by_role("button").inner_text()

    await visitor.main.get_by_label("Step").fill(printed)

    await expect(shown(visitor)).to_contain_text("Asked on day 12")


@pytest.mark.parametrize("width", [1280, 400])
async def test_decisions_sort_by_outcome_and_a_low_rows_evidence_is_in_view(desk, run, visitor, width):
    for number in range(20):
        await run.decide(f"Trade {number}", (number * 7 % 20 - 10) / 100)
    await visitor.page.set_viewport_size({"width": width, "height": 700})
    await visitor.sign_in(desk.admin, run.view())

    await visitor.main.get_by_label("Order").select_option("worst")
    await expect(visitor.rows("Decisions").last).to_contain_text("+0.09")
    await visitor.rows("Decisions").last.get_by_role("button").click()

    await expect(visitor.main.get_by_text("decided: Trade 17")).to_be_in_viewport()


async def test_promoting_copies_what_is_chosen_and_says_what_it_skipped(desk, run, visitor):
    for text in ("Stocks lead prices", "Always buy the dip", "Not this one"):
        await run.agent.store(text, kind="lesson")
    barred = await desk.alpha.store("Always buy the dip")
    await desk.alpha.call("retract_memory", memory_id=barred["memory_id"], reason="Wrong")
    await visitor.sign_in(desk.admin, run.view())

    async def promote(space):
        await visitor.button("Promote").click()
        await visitor.dialog.get_by_label("Not this one").uncheck()
        await visitor.dialog.get_by_label("Space", exact=True).select_option(space)
        await expect(visitor.dialog).to_contain_text("2 of 3 memories chosen")
        await visitor.confirm("Promote")

    for space, title in (
        ("", "Promoted 1 memory"),
        ("", "Nothing was promoted"),
        ("pool", "Promoted 1 memory"),
    ):
        await promote(space)
        await expect(visitor.dialog.get_by_role("heading", level=2)).to_have_text(title)
        await expect(shown(visitor, "Skipped")).to_contain_text("Always buy the dipThis text was retracted")
        await visitor.button("Done").click()
    assert await desk.alpha_peer.texts(kind="lesson") == ["Stocks lead prices"]


async def test_promoting_says_beforehand_when_there_is_nothing_or_it_changes_hands(desk, run, visitor):
    await (await desk.key("risk", "risk", run_id=run.run_id)).store("Limits bind in a crash")
    await visitor.sign_in(desk.coordinator, run.view())

    await visitor.button("Promote").click()
    await expect(visitor.dialog).to_contain_text("This run has no lesson")
    await expect(visitor.dialog.get_by_role("button", name="Promote")).to_be_disabled()
    await visitor.dialog.get_by_label("Note").check()

    await expect(visitor.dialog).to_contain_text("risk/risk → Private to alpha/coordinator")
    await expect(visitor.dialog).to_contain_text("the copy will be your own")
