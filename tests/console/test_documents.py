import pytest
from playwright.async_api import expect

FILING = (
    "# Business\n\nAcme mines tin.\n\f"
    "# Results\n\n| Year | 2023 | 2022 |\n|---|--:|--:|\n| Revenue | 1,200 | 900 |\n\n"
    "# Liquidity\n\nAcme keeps its cash at one bank.\n\f"
    "# Outlook\n\nShipments will grow."
)
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


async def store(actor, title="Acme 2023 10-K", text=FILING, **fields):
    fields = {"format": "markdown", "visibility": "tenant", **fields}
    return (await actor.call("store_document", title=title, text=text, **fields))["document_id"]


def long_text(passages):
    return "\n\n".join(f"# Mine {number}\n\nIt yields {number} tonnes." for number in range(passages))


async def drop(visitor, name, text):
    await expect(visitor.button("Choose a file")).to_be_visible()
    await visitor.page.evaluate(DROP, [name, text])


async def test_a_dropped_file_is_stored_with_its_date_and_follows_the_slider(desk, visitor):
    await store(desk.ingester, "An older note", "Tin is dear.", known_at="2023-06-01")
    await visitor.sign_in(desk.ingester, "documents")
    await drop(visitor, "acme.md", FILING)
    await visitor.dialog.get_by_label("Who can read it").select_option("tenant")

    await visitor.confirm("Store", title="Acme 2023 10-K", known_at="2024-02-01", symbols="ACME, TIN")

    await expect(visitor.card("Page 1 of 3")).to_contain_text("Acme mines tin")
    stored = (await desk.risk.call("list_documents"))["documents"][0]
    assert (stored["known_at"], stored["symbols"]) == ("2024-02-01T23:59:59.999999Z", ["ACME", "TIN"])
    await visitor.main.get_by_role("link", name="Documents").click()
    await expect(visitor.rows("Documents")).to_have_count(2)
    await visitor.main.get_by_role("slider").press("PageDown")
    await expect(visitor.rows("Documents")).to_contain_text(["An older note"])
    await expect(visitor.rows("Documents")).to_have_count(1)


async def test_a_file_is_chosen_by_keyboard_and_its_progress_is_shown(desk, visitor):
    await visitor.sign_in(desk.alpha, "documents")
    async with visitor.page.expect_file_chooser() as choosing:
        await visitor.button("Choose a file").press("Enter")
    file = {"name": "mines.md", "mimeType": "text/markdown", "buffer": long_text(40).encode()}
    await (await choosing.value).set_files(file)
    await expect(visitor.dialog).to_contain_text("It will be known from now")
    await visitor.dialog.evaluate(
        """(dialog) => {
            window.said = [];
            const note = () => said.push(dialog.querySelector("[role=status]")?.textContent);
            const changes = { subtree: true, childList: true, characterData: true };
            new MutationObserver(note).observe(dialog, changes);
        }"""
    )

    await visitor.page.keyboard.type("Mines\n")

    await expect(visitor.card("Part 1 of 2")).to_contain_text("It yields 20 tonnes")
    said = set(await visitor.page.evaluate("said"))
    assert "Sending and reading the file…" in said
    assert said & {"Indexed 0 of 40 passages", "Indexed 32 of 40 passages", "Storing 40 passages…"}
    await visitor.page.keyboard.press("n")
    await expect(visitor.card("Part 2 of 2").get_by_role("listitem")).to_have_count(19)


async def test_what_was_left_out_of_a_document_is_said_before_it_opens(desk, visitor):
    barred = await desk.alpha.store("Tin is dear.")
    await desk.alpha.call("retract_memory", memory_id=barred["memory_id"], reason="Wrong")
    await visitor.sign_in(desk.alpha, "documents")
    await drop(visitor, "metals.txt", "Tin is dear.\fCopper is cheap.")

    await visitor.confirm("Store")

    await expect(visitor.dialog).to_contain_text("repeat a withdrawn text")
    await visitor.button("Open it").click()
    await expect(visitor.card("Page 1 of 2")).to_contain_text("retracted")


async def test_a_failed_upload_names_its_cause_and_keeps_what_was_typed(desk, visitor):
    await visitor.sign_in(desk.ingester, "documents")
    await drop(visitor, "cut.pdf", "%PDF-1.7 and no more")

    for known_at, cause in (("1 Feb", "is not a date"), ("2024-02-01", "PDF")):
        await visitor.dialog.get_by_label("Became public").fill(known_at)
        await visitor.button("Store").click()
        await expect(visitor.dialog.get_by_role("alert")).to_contain_text(cause)

    broken_off = 'event: progress\ndata: {"done": 0, "total": 9}\n\n'
    for body, cause in (
        (broken_off, "did not answer"),
        (broken_off + 'event: problem\ndata: {"status": 503, "detail": "No database."}\n\n', "No database."),
    ):
        await visitor.page.route(
            "**/v1/documents?*",
            lambda route, _, body=body: route.fulfill(body=body, content_type="text/event-stream"),
        )
        await visitor.button("Store").click()
        await expect(visitor.dialog.get_by_role("alert")).to_contain_text(cause)
    await expect(visitor.dialog.get_by_label("Became public")).to_have_value("2024-02-01")


async def test_a_hit_opens_its_page_with_the_passage_marked(desk, visitor):
    await store(desk.ingester)
    await visitor.sign_in(desk.alpha, "memories?q=cash at one bank")
    hit = visitor.rows("Memories").first
    await expect(hit).to_contain_text("Acme 2023 10-K, p. 2")

    await visitor.follow(hit.get_by_role("link").first)

    page = visitor.card("Page 2 of 3")
    await expect(page.locator("[aria-current=location]")).to_contain_text("cash at one bank")
    await expect(page.get_by_role("row").last.get_by_role("cell")).to_have_text(["Revenue", "1,200", "900"])
    await visitor.button("Next").press("Enter")
    await expect(visitor.card("Page 3 of 3")).to_contain_text("Shipments will grow")
    await expect(visitor.main.get_by_role("button", name="Retract")).to_have_count(0)


async def test_a_document_shows_who_cited_any_copy_and_its_amendments(desk, visitor):
    document_id = await store(desk.alpha, text=long_text(60), visibility="private")
    await desk.alpha.call("share_document", document_id=document_id)
    for actor, visibility, order in ((desk.alpha, "private", "oldest"), (desk.alpha_peer, "pool", "newest")):
        page = await actor.call("list_memories", document_id=document_id, visibility=visibility, order=order)
        await actor.store(f"From the {visibility} copy", derived_from=[page["memories"][0]["memory_id"]])
    await desk.alpha.store("Cites nothing")
    await visitor.sign_in(desk.admin, f"documents/{document_id}")
    await expect(visitor.rows("Cited by")).to_contain_text(["From the pool copy", "From the private copy"])
    await expect(visitor.rows("Cited by")).to_have_count(2)

    file = {"name": "a.md", "mimeType": "text/markdown", "buffer": b"The mines are shut."}
    await visitor.main.locator("input[type=file]").set_input_files(file)
    await visitor.confirm("Store", title="Acme 2023 10-K/A")

    await visitor.card("Amendments").get_by_role("link", name="Acme 2023 10-K", exact=True).click()
    await expect(visitor.card("Amendments")).to_contain_text("Amended byAcme 2023 10-K/A")
    await expect(visitor.main).to_contain_text("An amendment has replaced this document")


async def test_a_document_is_verified_shared_retracted_and_forgotten_whole(desk, visitor):
    document_id = await store(desk.alpha, visibility="private")
    await visitor.sign_in(desk.admin, f"documents/{document_id}")

    for verb, shown in (("Verify", "verified"), ("Share", "Pool alpha"), ("Retract", "retracted")):
        await visitor.button(verb).click()
        await visitor.confirm(verb, reason="Checked")
        await expect(visitor.card("Details")).to_contain_text(shown)
    await visitor.button("Forget").click()
    await expect(visitor.dialog).to_contain_text("Will be erased: 8")
    await visitor.confirm("Erase for good")

    await expect(visitor.main).to_contain_text("No documents yet")


async def test_a_long_document_is_one_case_and_leaves_one_row_of_tombstones(desk, visitor):
    await desk.alpha.call(
        "retract_memory", memory_id=(await desk.alpha.store("Tin is up"))["memory_id"], reason="No"
    )
    await store(desk.alpha, text=long_text(130), review=True)
    await desk.alpha.store("Behind the document", review=True)
    await visitor.sign_in(desk.reviewer, "review")
    cases = visitor.card("1 memory and 1 document waiting").get_by_role("listitem")
    await expect(cases).to_contain_text(["Acme 2023 10-K", "Behind the document"])
    await expect(cases).to_have_count(2)
    await expect(visitor.pages.filter(has_text="Review")).to_have_text("Review2")
    await expect(visitor.card("Acme 2023 10-K")).to_contain_text("It yields 0 tonnes")

    await visitor.page.keyboard.press("r")
    await visitor.confirm("Reject", reason="Forged")

    await expect(visitor.card("1 memory waiting").get_by_role("listitem")).to_have_count(1)
    await visitor.main.get_by_role("link", name="Tombstones").click()
    await expect(visitor.rows("Tombstones")).to_contain_text(["Acme 2023 10-Kwhole document", "Tin is up"])
    await expect(visitor.rows("Tombstones")).to_have_count(2)
    await visitor.button("Lift").first.click()
    await visitor.confirm("Lift")
    await expect(visitor.rows("Tombstones")).to_have_count(1)


@pytest.mark.parametrize(("is_whole", "title"), [(True, "1 document waiting"), (False, "1 memory waiting")])
async def test_a_dispute_is_of_a_document_only_if_it_is_of_every_passage(desk, visitor, is_whole, title):
    document_id = await store(desk.alpha)
    await desk.reviewer.call("verify_document", document_id=document_id)
    if is_whole:
        await desk.alpha.call("retract_document", document_id=document_id, reason="A draft")
    else:
        passage = (await desk.risk.call("read_document", document_id=document_id))["passages"][0]
        await desk.risk.call("dispute_memory", memory_id=passage["memory_id"], reason="A draft")

    await visitor.sign_in(desk.reviewer, "review")

    await expect(visitor.card(title).get_by_role("listitem")).to_have_count(1)
    await expect(visitor.main).to_contain_text("A draft")
