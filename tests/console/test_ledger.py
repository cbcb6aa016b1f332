import re

from playwright.async_api import expect


async def test_the_ledger_lists_events_and_verifies(desk, visitor):
    await desk.alpha.store("Copper is tight")
    head = await desk.reviewer.call("verify_ledger")
    await visitor.sign_in(desk.reviewer, "ledger")

    await expect(visitor.rows("Events")).to_have_count(head["seq"])
    await visitor.main.get_by_label("Show").select_option("stored")
    await expect(visitor.rows("Events")).to_have_text([re.compile("memory.stored.*alpha/alpha")])
    await visitor.button("Verify the ledger").click()
    await expect(visitor.card("Verification")).to_contain_text(re.compile(f"Whole.*{head['hash']}"))


async def test_health_shows_the_rates_and_latencies_of_operations(server, visitor):
    await visitor.sign_in(server.root, "ledger?tab=health")

    await expect(visitor.card("Health")).to_contain_text("connected")
    row = visitor.rows("Operations").filter(has_text="who_am_i")
    await expect(row.locator("[data-heading='p95']")).to_have_text(re.compile(r"^[\d.,]+ ms$"))
    await expect(row.locator("[data-heading='A second']")).to_have_text(re.compile(r"^[\d.]+$"))
    quantiles = await visitor.page.evaluate(
        """async () => {
            const { quantile } = await import("/console/static/pages/ledger/metrics.js");
            const buckets = new Map([[1, 0], [2, 80], [4, 90], [Infinity, 100]]);
            return [0.4, 0.85, 0.99].map((share) => quantile(buckets, share));
        }"""
    )
    assert quantiles == [1.5, 3, 4]


async def test_health_says_when_the_server_stops_answering(desk, visitor):
    await visitor.sign_in(desk.reviewer, "ledger?tab=health")
    await expect(visitor.card("Health")).to_contain_text(re.compile("Last checked at.*healthy"))

    async with visitor.holding("**/health"):
        await expect(visitor.card("Health")).to_contain_text(re.compile("Last checked at.*Not answering"))
        await expect(visitor.card("Health")).not_to_contain_text("healthy")

    await expect(visitor.card("Health")).to_contain_text("healthy")


async def test_events_are_found_by_memory_person_and_date(desk, visitor):
    tip = await desk.alpha.store("Copper is tight", visibility="pool")
    await desk.alpha_peer.call("dispute_memory", memory_id=tip["memory_id"], reason="Is it?")
    await desk.risk.call("create_memories", memories=[{"text": f"Note {n}"} for n in range(60)])
    await visitor.sign_in(desk.reviewer, f"memories/{tip['memory_id']}")
    types = visitor.rows("Events").get_by_role("button")

    await visitor.main.get_by_role("link", name="Its events").click()
    await expect(types).to_have_text(["memory.disputed", "memory.stored"])
    await visitor.main.get_by_label("To (UTC)").fill(tip["recorded_at"])
    await expect(types).to_have_text(["memory.stored"])

    await visitor.main.get_by_role("link", name="Clear").click()
    await expect(types).to_have_count(50)
    await visitor.main.get_by_label("By", exact=True).fill("alpha/alpha_peer")
    await visitor.page.keyboard.press("Enter")
    await expect(types).to_have_text(["memory.disputed"])
    await visitor.main.get_by_label("From (UTC)").fill("2200-01-01")
    await expect(visitor.card("Events")).to_contain_text("No such event")


async def test_a_kept_head_is_checked_and_a_break_leads_to_its_event(desk, visitor):
    head = await desk.reviewer.call("verify_ledger")
    await desk.alpha.store("Copper is tight")
    await visitor.sign_in(desk.reviewer, "ledger")
    card, kept = visitor.card("Verification"), visitor.main.get_by_label("A head that you kept")

    for text, answer in (
        (head["hash"], "Paste both"),
        (f"seq {head['seq']}, {head['hash']}", "is in the chain"),
        (f"{head['seq']} {'0' * 64}", "Broken"),
    ):
        await kept.fill(text)
        await kept.press("Enter")
        await expect(card).to_contain_text(answer)

    await card.get_by_role("link", name=f"Event {head['seq']}").click()
    await expect(visitor.rows("Events").first).to_contain_text(head["hash"][:10])
