

async def test_smoke(desk):
    text = "# Acme 2023 10-K\n\n## Risks\n\nCopper is dear.\n\n## Outlook\n\nTin is cheap by 5% this year.\n"
    A = desk.alpha.call
    print(await A("store_document", body=text.encode(), format="markdown", dry_run=True))
    d = await A("store_document", body=text.encode(), format="markdown")
    i = {"document_id": d["document_id"]}
    print(d, await A("store_document", body=text.encode(), format="markdown"))
    print(await A("share_document", **i))
    a = await A("store_document", body=text.replace("5%", "6%").encode(), amends=d["document_id"])
    print(a, await A("list_documents", validity=["current", "superseded"]), await desk.alpha.search("tin"))
    print(await desk.reviewer.call("verify_document", **i))
    print(await A("retract_document", document_id=a["document_id"], reason="x"))
    print(await A("read_document", **i, position=0))
    print(await desk.reviewer.call("reject_document", **i, reason="x", cascade=True))
    print(await desk.admin.call("forget_document", **i), await desk.admin.call("verify_ledger"))
    w = await A(
        "add_fetched", session_id="s", source_type="web", content="Hello page", url="https://a.example"
    )
    print(await A("keep_as_document", session_id="s", entry_id=w["entry_id"]))
