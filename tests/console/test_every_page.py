"""What must hold on every page and dialog, in a tenant whose every text is markup."""

from urllib.parse import quote

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

MARKUP = "<img id=planted src=x onerror=alert(1)><script>alert(2)</script>"
UNBROKEN = "W" * 200


@pytest.fixture(scope="module")
async def tour(server):
    """An admin, and for each stop a view and perhaps a button to press there."""
    desk = await server.desk()
    author = await desk.key(MARKUP, MARKUP)
    labels = {"symbols": [MARKUP], "keywords": [MARKUP], "source": MARKUP, "fact_key": MARKUP}
    fields = {**labels, "summary": MARKUP, "payload": {MARKUP: MARKUP}, "visibility": "tenant"}
    wrong = (await author.store(f"{MARKUP} 1 {UNBROKEN}", **fields))["memory_id"]
    await author.search(MARKUP)
    trade = (await author.store(MARKUP, kind="decision", derived_from=[wrong]))["memory_id"]
    await author.call("record_outcome", memory_id=trade, value=1, horizon=MARKUP, lesson=MARKUP)
    right = await author.call(
        "correct_memory", memory_id=wrong, text=f"{MARKUP} 2", reason=MARKUP, cascade=True
    )
    await desk.admin.call("create_grant", pool_id=MARKUP, reader_pool_id="risk")
    await desk.admin.call("set_policy", visibility="pool", pool_id=MARKUP, review_kinds=["lesson"])
    await desk.ingester.call(
        "create_instrument", instrument_id=MARKUP, symbol=MARKUP, names=[MARKUP, UNBROKEN], sector=MARKUP
    )
    text = f"# {MARKUP}\n\n{UNBROKEN}\n\n| {MARKUP} | 2023 |\n|---|---|\n| {UNBROKEN} | 1 |\n\fThe end."
    filing = {"text": text, "format": "markdown", "symbols": [MARKUP], "source": MARKUP}
    document_id = (await author.call("store_document", title=MARKUP, **filing))["document_id"]
    await author.call(
        "store_document", title=f"{MARKUP}/A", amends=document_id, review=True, **filing | {"text": MARKUP}
    )
    (held,) = (await author.call("list_memories", status="pending"))["memories"]
    described = {"name": MARKUP, "clock": "2100-01-01", "experiment": MARKUP}
    run_id = (await desk.admin.call("create_run", params={MARKUP: MARKUP}, **described))["run_id"]
    other_id = (await desk.admin.call("create_run", **described))["run_id"]
    agent = await desk.key(MARKUP, MARKUP, run_id=run_id)
    await agent.search(MARKUP)
    await agent.store(f"{MARKUP} lesson", kind="lesson")
    decision = await agent.store(MARKUP, kind="decision", derived_from=[right["memory_id"]])
    await agent.call("record_outcome", memory_id=decision["memory_id"], value=-1)
    views = [
        *("memories?status=any", f"memories/{wrong}", f"memories/{trade}", "review", "review?tab=tombstones"),
        *(
            "runs",
            f"runs/{run_id}?decision={decision['memory_id']}",
            "access",
            "access?tab=readers",
            "access?tab=grants",
            "access?tab=policies",
        ),
        *("documents", f"documents/{document_id}?page=1&position=0", f"review?item={held['memory_id']}"),
        *("instruments", f"instruments/{quote(MARKUP, safe='')}", f"comparison?runs={other_id},{run_id}"),
        *(f"runs/{run_id}?tab={tab}" for tab in ("breakdown", "attribution", "setup")),
        "ledger",
        f"memories/{right['memory_id']}",
    ]
    dialogs = [
        (f"memories/{wrong}", "Forget"),
        ("review", "Correct"),
        (f"memories/{right['memory_id']}", "Wrong link"),
        (f"documents/{document_id}", "Retract"),
        ("ledger", "run.created"),
        (f"runs/{run_id}", "Promote"),
    ]
    return desk.admin, [(view, None) for view in views] + dialogs


async def arrive(visitor, view, button):
    await visitor.page.keyboard.press("Escape")
    await visitor.open(view)
    await visitor.settle()
    if button:
        await visitor.button(button).first.click()
        await visitor.settle()


async def test_markup_stays_text(tour, visitor):
    admin, stops = tour
    await visitor.sign_in(admin)

    for view, button in stops:
        await arrive(visitor, view, button)
        await expect(visitor.dialog if button else visitor.main).to_contain_text(MARKUP)
        await expect(visitor.page.locator("#planted, body script, [role=alert]")).to_have_count(0)


async def test_the_policy_refuses_markup_even_from_a_script(visitor):
    await visitor.open("")

    refusal = await visitor.page.evaluate(
        "markup => { try { document.body.innerHTML = markup } catch (error) { return error.message } }",
        MARKUP,
    )

    assert "TrustedHTML" in refusal


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 400)])
async def test_every_page_fits_and_passes_axe(tour, visitor, scheme, width):
    admin, stops = tour
    await visitor.page.emulate_media(color_scheme=scheme)
    await visitor.page.set_viewport_size({"width": width, "height": 900})
    await visitor.open("")
    await expect(visitor.page.get_by_label("API key")).to_be_focused()
    await visitor.page.evaluate(Axe().axe_script)
    faults = []

    async def inspect(*place):
        report = await visitor.page.evaluate("axe.run({ resultTypes: ['violations'] })")
        assert report["passes"]
        faults.extend((place, rule["id"], rule["nodes"][0]["html"]) for rule in report["violations"])
        if await visitor.page.evaluate(
            "[...document.querySelectorAll('html, dialog')].some((box) => box.scrollWidth > box.clientWidth)"
        ):
            faults.append((place, "too wide"))

    await inspect("signing in")
    await visitor.sign_in(admin)
    for stop in [*stops, ("ledger?tab=health", None), ("access", "New key")]:
        await arrive(visitor, *stop)
        await inspect(*stop)
    await arrive(visitor, "documents", None)
    file = {"name": f"{UNBROKEN}.pdf", "mimeType": "application/pdf", "buffer": b"%PDF"}
    await visitor.main.locator("input[type=file]").set_input_files(file)
    await expect(visitor.dialog).to_be_visible()
    await inspect("adding a document")
    assert faults == []
