import pytest
from playwright.async_api import expect

LESSON = "Trade small in January"


@pytest.fixture(scope="module")
async def experiment(server):
    """A desk and its runs. The lesson is known from the 4th, and "Short" stops too early for an interval."""
    desk = await server.desk()
    await desk.admin.store(LESSON, kind="lesson", known_at="2024-01-03", visibility="tenant")
    runs = {}
    for name, days, options in (
        ("Plain", 8, {"no_lessons": True, "params": {"model": "small", "k": 5}}),
        ("Taught", 8, {"params": {"model": "large", "k": 5}}),
        ("Short", 2, {"no_lessons": True}),
    ):
        run = await desk.coordinator.call("create_run", name=name, clock="2024-01-01", **options)
        runs[name] = run_id = run["run_id"]
        agent = await desk.key("alpha", "alpha", run_id=run_id)
        for day in range(1, days + 1):
            await desk.coordinator.call("move_clock", run_id=run_id, to=f"2024-01-{day:02}")
            shown = await agent.search_ids("How large?", kind="lesson")
            decision = await agent.store("Hold", kind="decision", symbols=["TIN"], derived_from=shown)
            value = (0.02 if day % 2 else -0.01) + (0.1 + day / 1000) * (name == "Taught")
            await agent.call("record_outcome", memory_id=decision["memory_id"], value=value)
        await desk.coordinator.call("finish_run", run_id=run_id)
    return desk, runs


async def test_runs_are_picked_by_keyboard_and_compared(experiment, visitor):
    desk, _ = experiment
    await visitor.sign_in(desk.reviewer, "runs")
    for name in ("Plain", "Taught", "Short"):
        await visitor.main.get_by_label(f"Pick {name}").press("Space")

    await visitor.button("Compare 3").press("Enter")

    taught, short = visitor.rows("Differences").first, visitor.rows("Differences").last
    await expect(taught).to_contain_text("8 pairs over 8 stepsbetter+0.1045")
    await expect(short).to_contain_text("Too few pairs for an interval")
    await expect(visitor.rows("Params").filter(has_text="params.")).to_have_text(
        ['params.model"small""large"']
    )
    await expect(visitor.card("Where they parted")).to_contain_text("2024-01-04")
    await expect(visitor.card("Where they parted").get_by_role("link", name=LESSON)).to_be_visible()
    curves = visitor.main.get_by_role("img", name="Plain ends at +0.04; Taught ends at +0.876").locator(
        "path"
    )
    await expect(curves).to_have_count(3)
    dashes = await curves.evaluate_all("paths => paths.map((path) => getComputedStyle(path).strokeDasharray)")
    assert len(set(dashes)) == 3

    await visitor.main.get_by_label("Look closer at").select_option(label="3. Short")
    await expect(visitor.card("Where they parted")).not_to_contain_text(LESSON)
    await visitor.main.get_by_label("Baseline", exact=True).select_option(label="2. Taught")
    await expect(visitor.rows("Differences").first).to_contain_text("worse")


async def test_a_summary_breaks_down_and_its_attribution_leads_to_the_memory(experiment, visitor):
    desk, runs = experiment
    await visitor.sign_in(desk.coordinator, f"runs/{runs['Plain']}")
    for figure in ("Won50%", "Sum of outcomes+0.04", "Sharpe0.31", "Max drawdown0.01"):
        await expect(visitor.card("Summary")).to_contain_text(figure)
    await visitor.follow(visitor.main.get_by_role("link", name="Breakdown"))
    await expect(visitor.rows("By instrument")).to_contain_text(["TIN8850%"])

    await visitor.open(f"runs/{runs['Taught']}?tab=attribution")

    await expect(visitor.card("Attribution")).to_contain_text("This is correlation")
    await expect(visitor.rows("Ranked memories")).to_contain_text(["+0.108 of 5+0.112 of 3"])
    await visitor.follow(visitor.main.get_by_role("link", name=LESSON))
    await expect(visitor.main.get_by_role("heading", level=1)).to_have_text("Lesson by admin/admin")
