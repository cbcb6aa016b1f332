"""A document is one thing, and its passages are memories."""

import asyncio

import pytest

from finagent_memory.client import AsyncMemoryClient, InvalidInput
from finagent_memory.schema import limits
from tests.desk import Actor, Refused
from tests.documents import SCANNED, pdf_of, submission_of

RISKS = "Copper prices may rise, and we cannot pass that on."
OUTLOOK = "We expect tin shipments to grow by 5% next year."


def filing(*paragraphs):
    """Plain text with a page for each paragraph."""
    return "\f".join(paragraphs or (RISKS, OUTLOOK))


async def store(actor, *paragraphs, **fields):
    return await actor.call(
        "store_document", text=filing(*paragraphs), **{"title": "Acme 2023 10-K"} | fields
    )


async def on(actor, operation, document, **fields):
    return await actor.call(f"{operation}_document", document_id=document["document_id"], **fields)


async def read(actor, document, **fields):
    return [passage["text"] for passage in (await on(actor, "read", document, **fields))["passages"]]


async def titles(actor, **filters):
    return [each["title"] for each in (await actor.call("list_documents", **filters))["documents"]]


async def refusal(call):
    with pytest.raises(Refused) as raised:
        await call
    return raised.value


# Storing and reading


async def test_a_search_cites_the_title_and_page_of_a_passage(any_desk):
    document = await store(any_desk.alpha, symbols=["ACME"])

    best = (await any_desk.alpha.search("tin shipments"))[0]["memory"]

    place = {"title": "Acme 2023 10-K", "page": 2, "section": None, "position": 1}
    assert best["document"] == {"document_id": document["document_id"], **place}
    assert (best["text"], best["symbols"], best["kind"]) == (OUTLOOK, ["ACME"], "observation")
    assert (document["pages"], document["passages"], document["dated_by"]) == (2, 2, "now")
    assert (await any_desk.alpha.store("An ordinary memory"))["document"] is None


async def test_a_page_or_the_passages_around_a_hit_are_read_in_order(desk):
    pages = [f"The {metal} division had a quiet year." for metal in ("tin", "zinc", "lead", "gold", "iron")]
    document = await store(desk.alpha, *pages)

    assert await read(desk.alpha, document, page=3) == [pages[2]]
    assert await read(desk.alpha, document, position=3) == pages[2:]
    first = await on(desk.alpha, "read", document, limit=3)
    assert await read(desk.alpha, document, cursor=first["next_cursor"]) == pages[3:]
    assert "ends at page 5" in (await refusal(read(desk.alpha, document, page=6))).detail


async def test_documents_are_listed_newest_first_by_filter_title_and_page(desk):
    for year in (2021, 2023, 2022):
        stated = {"title": f"Acme {year} 10-K", "known_at": f"{year + 1}-02-01", "symbols": [f"Y{year}"]}
        latest = await store(desk.ingester, f"Sales in {year} were flat.", visibility="tenant", **stated)

    first = await desk.alpha.call("list_documents", limit=2)

    assert ([each["title"][5:9] for each in first["documents"]], first["total"]) == (["2023", "2022"], 3)
    assert await titles(desk.alpha, cursor=first["next_cursor"]) == ["Acme 2021 10-K"]
    assert await titles(desk.alpha, title="acme 2023") == await titles(desk.alpha, symbols="Y2023") != []
    assert await titles(desk.alpha, as_of="2022-06-01") == ["Acme 2021 10-K"]
    assert await desk.alpha.texts(document_id=latest["document_id"]) == ["Sales in 2022 were flat."]


async def test_storing_it_again_adds_nothing_but_two_documents_each_keep_a_shared_paragraph(desk):
    first, again = await asyncio.gather(store(desk.alpha), store(desk.alpha))
    untitled = await desk.alpha.call("store_document", body=filing().encode() + b"\r\n", file_name="copy.txt")
    later = await store(desk.alpha, RISKS, OUTLOOK.replace("5%", "7%"), title="Acme 2024 10-K")

    assert first["document_id"] == again["document_id"] == untitled["document_id"]
    assert sorted(each["duplicate"] for each in (first, again, untitled, later)) == [False, False, True, True]
    assert (await desk.alpha.texts()).count(RISKS) == 2
    assert (await desk.alpha.call("count_memories"))["total_relationships"] == 0  # 5% and 7% do not conflict.


async def test_a_dry_run_describes_the_document_and_stores_nothing(desk):
    assert (await store(desk.alpha, dry_run=True))["passages"] == 2
    assert await desk.alpha.texts() == []
    assert not (await store(desk.alpha))["duplicate"]


async def test_a_retry_is_answered_with_the_first_result(desk):
    upload = {"body": pdf_of([RISKS]), "idempotency_key": "once"}

    first = await desk.alpha.call("store_document", **upload)

    assert await desk.alpha.call("store_document", **upload) == first
    other = desk.alpha.call("store_document", **upload | {"body": pdf_of([OUTLOOK])})
    assert (await refusal(other)).code == "idempotency_conflict"


async def test_a_bad_file_stores_nothing_and_scanned_pages_are_named(desk):
    body = pdf_of([RISKS, SCANNED, OUTLOOK])

    assert "allow_scanned" in (await refusal(desk.alpha.call("store_document", body=body))).detail
    assert await desk.alpha.texts() == []
    stored = await desk.alpha.call("store_document", body=body, allow_scanned=True)
    assert (stored["scanned_pages"], stored["passages"]) == ([2], 2)
    assert "page 2" in stored["notes"][0]


async def test_rest_takes_json_whatever_its_content_type_and_names_the_limit_of_a_file(desk):
    post = desk.alpha.http.post

    as_form = await post("/v1/documents", content='{"text": "Tin is cheap."}')
    multipart = await post("/v1/documents", files={"file": b"Tin is cheap."})

    assert (as_form.status_code, await desk.alpha.texts()) == (201, ["Tin is cheap."])
    assert "--data-binary" in multipart.json()["detail"]
    reader, writer = await asyncio.open_connection(*desk.server.url.removeprefix("http://").split(":"))
    size = limits.DOCUMENT_BYTES + 1
    writer.write(f"POST /v1/documents HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n".encode())
    assert b"100 MiB" in await reader.readuntil(b"}")
    writer.close()


async def test_the_client_sends_a_file_and_follows_its_progress(desk, tmp_path):
    (path := tmp_path / "Acme_2023_10K.pdf").write_bytes(pdf_of([RISKS, OUTLOOK]))
    seen = []

    async with AsyncMemoryClient(desk.server.url, desk.alpha.secret) as client:
        stored = await client.store_document(path, symbols=["ACME", "ACM"], on_progress=seen.append)
        page = await client.read_document(stored.document_id, page=2)
        assert (await client.store_document(path)).duplicate
        with pytest.raises(InvalidInput, match="encrypted"):
            await client.store_document(pdf_of([RISKS], encrypted=True))

    assert (stored.title, stored.symbols) == ("Acme 2023 10K", ["ACME", "ACM"])
    assert [(each.done, each.total) for each in seen] == [(0, 2), (2, 2)]
    assert [passage.text for passage in page.passages] == [OUTLOOK]


# Time


async def test_a_document_is_known_when_the_caller_or_an_edgar_header_says_and_otherwise_now(desk):
    def upload(actor, **fields):
        body = submission_of(("10-K", RISKS), accepted="20240201163005")
        return actor.call("store_document", body=body, visibility="private", **fields)

    by_header, by_agent = await upload(desk.ingester), await upload(desk.alpha)
    stated = await upload(desk.ingester, known_at="2024-02-05")
    created = pdf_of(["Fiscal year ended December 31, 2019"], info={"CreationDate": "D:20200101000000Z"})
    undated = await desk.admin.call("store_document", body=created)

    assert (by_header["dated_by"], by_header["known_at"]) == ("edgar_header", "2024-02-01T21:30:05Z")
    assert (stated["dated_by"], stated["known_at"]) == ("caller", "2024-02-05T23:59:59.999999Z")
    for document in (by_agent, undated):
        assert document["dated_by"] == "now" and document["known_at"] > "2025"
    assert "may not backdate" in by_agent["notes"][0]
    assert (await refusal(upload(desk.alpha, known_at="2024-02-05"))).status == 403


async def test_a_run_sees_a_filing_only_once_its_clock_has_passed_the_acceptance(desk):
    run = await desk.coordinator.call("create_run", name="early", clock="2024-01-15")
    agent = await desk.key("alpha", "alpha", run_id=run["run_id"])

    stored = await agent.call(
        "store_document", body=submission_of(("10-K", RISKS), accepted="20240201163005")
    )

    assert (await refusal(on(agent, "get", stored))).status == 404
    await desk.coordinator.call("move_clock", run_id=run["run_id"], to="2024-02-02")
    assert await read(agent, stored) == [RISKS]
    assert await titles(desk.alpha) == []
    await desk.coordinator.call("promote_run", run_id=run["run_id"])
    assert await read(desk.alpha, stored) == [RISKS]


async def test_an_amendment_supersedes_its_original_from_its_own_date_until_it_is_retracted(desk):
    original = await store(desk.ingester, visibility="tenant", known_at="2024-02-01")

    def amend(figure, known_at):
        restated = OUTLOOK.replace("5%", figure)
        return store(desk.ingester, RISKS, restated, amends=original["document_id"], known_at=known_at)

    async def outlook(**basis):
        (text,) = [text for text in await desk.alpha.texts(**basis) if text != RISKS]
        return text[-13:-11]

    second, first = await amend("3%", "2024-06-01"), await amend("4%", "2024-04-01")

    assert [await outlook(as_of=day) for day in ("2024-03-01", "2024-05-01", None)] == ["5%", "4%", "3%"]
    then, now = (
        await on(desk.alpha, "get", original, as_of="2024-03-01"),
        await on(desk.alpha, "get", original),
    )
    assert (then["validity"], then["amendments"]) == ("current", [])
    assert (now["validity"], now["amendments"]) == (
        "superseded",
        [first["document_id"], second["document_id"]],
    )
    assert (await store(desk.ingester, visibility="tenant", known_at="2024-02-01"))["duplicate"]
    await on(desk.ingester, "retract", second, reason="A draft")
    assert await outlook() == "4%"
    assert (await refusal(amend("2%", "2024-01-01"))).field == "known_at"


async def test_only_its_author_amends_a_document_and_a_verified_one_stands_until_a_verdict(desk):
    original = await store(desk.alpha, visibility="pool")
    amends = {"amends": original["document_id"]}
    await on(desk.reviewer, "verify", original)

    assert (await refusal(store(desk.alpha_peer, "Forged.", **amends))).status == 403
    assert (await refusal(store(desk.risk, "Forged.", **amends))).status == 404
    amendment = await store(desk.alpha, "Restated.", **amends)

    assert (amendment["status"], amendment["visibility"]) == ("pending", "pool")
    assert sorted(await desk.alpha_peer.texts()) == [RISKS, OUTLOOK]
    await on(desk.reviewer, "verify", amendment)
    assert await desk.alpha_peer.texts() == ["Restated."]


# Trust


async def test_sharing_reaches_all_of_a_document_and_an_amendment_all_of_its_copies(desk):
    document = await store(desk.alpha)
    assert (await refusal(on(desk.alpha_peer, "get", document))).status == 404

    for _ in range(2):
        assert (await on(desk.alpha, "share", document))["visibility"] == "pool"

    assert await read(desk.alpha_peer, document) == await read(desk.alpha, document) == [RISKS, OUTLOOK]
    assert len(await desk.alpha_peer.texts()) == 2
    assert await titles(desk.risk) == []
    assert (await refusal(on(desk.alpha_peer, "share", document))).status == 403
    await store(desk.alpha, "Restated.", amends=document["document_id"])
    assert await desk.alpha.texts() == await desk.alpha_peer.texts() == ["Restated."]


async def test_rejecting_a_share_that_waits_leaves_the_original(desk):
    document = await store(desk.alpha, kind="conclusion")
    await on(desk.alpha, "share", document, visibility="tenant")

    await on(desk.reviewer, "reject", document, reason="Not for everyone")

    assert (await read(desk.alpha, document), await desk.risk.texts()) == ([RISKS, OUTLOOK], [])
    assert (await refusal(on(desk.alpha, "share", document, visibility="tenant"))).code == "tombstoned"


async def test_a_retracted_document_stays_out_until_lifted_and_bars_no_other_document(desk):
    document = await store(desk.alpha)
    await on(desk.alpha, "share", document)
    cited = (await desk.alpha_peer.search_ids("tin"))[:1]
    decision = await desk.alpha_peer.store("Buy Acme", kind="decision", derived_from=cited, visibility="pool")

    retracted = await on(desk.alpha, "retract", document, reason="Forged", cascade=True)

    assert (retracted["status"], await titles(desk.alpha), await titles(desk.alpha_peer)) == (
        "retracted",
        [],
        [],
    )
    assert (await desk.alpha.call("get_memory", memory_id=decision["memory_id"]))["status"] == "disputed"
    barred = await refusal(store(desk.alpha, title="Another name"))
    assert barred.code == (await refusal(desk.alpha.store(OUTLOOK))).code == "tombstoned"
    next_year = await store(desk.alpha, RISKS, "Zinc is new.")
    assert (next_year["status"], await read(desk.alpha, next_year)) == ("active", [RISKS, "Zinc is new."])
    await desk.alpha.call("lift_tombstone", tombstone_id=barred.context["tombstone_id"])
    assert await read(desk.alpha, await store(desk.alpha)) == [RISKS, OUTLOOK]


async def test_a_corrected_passage_keeps_its_place_and_its_old_text_is_withheld_from_other_documents(desk):
    document = await store(desk.alpha)
    (wrong, _), mended = await desk.alpha.search_ids("tin shipments"), OUTLOOK.replace("5%", "3%")

    await desk.alpha.call("correct_memory", memory_id=wrong, text=mended, reason="A typing error")

    assert (await store(desk.alpha))["duplicate"]
    assert await read(desk.alpha, document, page=2) == [mended]
    other = await store(desk.alpha, "Zinc is new.", OUTLOOK)
    assert (other["withheld"], await read(desk.alpha, other)) == ([1], ["Zinc is new."])
    assert (await refusal(store(desk.alpha, OUTLOOK))).code == "tombstoned"


async def test_an_agent_cannot_retract_what_a_person_verified_nor_verify_its_own(desk):
    document = await store(desk.alpha, review=True)
    seen = (await on(desk.reviewer, "get", document))["basis"]["as_of_seq"]
    assert await desk.alpha.texts() == []

    assert (await on(desk.reviewer, "verify", document, seen_seq=seen))["status"] == "verified"

    assert (await on(desk.alpha, "retract", document, reason="Doubt"))["status"] == "disputed"
    assert (await refusal(on(desk.reviewer, "verify", document, seen_seq=seen))).field == "seen_seq"
    assert (await refusal(on(desk.admin, "verify", await store(desk.admin)))).status == 403
    await on(desk.admin, "share", document)
    assert "did not share" in (await refusal(on(desk.admin, "verify", document))).detail


async def test_forgetting_erases_every_copy_in_runs_too_and_leaves_the_ledger_whole(desk):
    document, kept = await store(desk.alpha, title="Secret filing"), await store(desk.alpha, "Zinc is new.")
    await on(desk.alpha, "share", document)
    run = await desk.coordinator.call("create_run", name="copy", clock="2990-01-01")
    await on(await desk.key("alpha", "alpha", run_id=run["run_id"]), "share", document, visibility="tenant")

    async def stored_properties():
        match = "MATCH (e:LedgerEvent) WHERE e.ledger STARTS WITH $tenant RETURN collect(properties(e))"
        return str(await desk.server.store.database.read(match, {"tenant": desk.tenant_id}))

    assert "Secret filing" in await stored_properties()
    assert len((await on(desk.admin, "forget", document))["forgotten"]) == 6

    left = await stored_properties()
    assert "Secret filing" not in left and "Copper" not in left
    assert await titles(desk.alpha) == [kept["title"]]
    assert (await refusal(on(desk.alpha, "get", document))).status == 404
    assert (await desk.admin.call("verify_ledger"))["ok"]
    assert not (await store(desk.alpha, title="Secret filing"))["duplicate"]


async def test_a_fetched_page_is_kept_as_a_document_and_forgotten_with_its_session(desk):
    session = {"session_id": "research"}
    content = f"<html><head><title>Acme outlook</title></head><body><p>{OUTLOOK}</p></body></html>"
    fetched = await desk.alpha.call(
        "add_fetched", **session, source_type="web", content=content, url="https://acme.example"
    )

    document = await desk.alpha.call("keep_as_document", **session, entry_id=fetched["entry_id"])

    assert (document["title"], document["source"]) == ("Acme outlook", "https://acme.example")
    assert await desk.alpha.texts() == [OUTLOOK]
    await desk.admin.call("forget_session", **session, pool_id="alpha", agent_id="alpha")
    assert await titles(desk.alpha) == []


async def test_another_replica_shows_the_same_documents(desk, other_server):
    original = await store(desk.alpha)
    await store(desk.alpha, "Restated.", amends=original["document_id"])
    await on(desk.admin, "forget", await store(desk.alpha, "Zinc is new."))
    everything = {"validity": ["current", "superseded"]}

    async with other_server() as replica:
        there = await Actor(replica, desk.alpha.secret).call("list_documents", **everything)

    assert there["documents"] == (await desk.alpha.call("list_documents", **everything))["documents"]
    assert [each["validity"] for each in there["documents"]] == ["current", "superseded"]
