"""Changes to a document that follow one another: shares, amendments, runs, and changes to one passage."""

import asyncio
from datetime import UTC, datetime

from tests.desk import Actor
from tests.store.documents.test_documents import OUTLOOK, RISKS, on, read, refusal, store, titles

MENDED = OUTLOOK.replace("5%", "3%")


async def passage_ids(actor, document, **fields):
    return [each["memory_id"] for each in (await on(actor, "read", document, **fields))["passages"]]


async def test_a_share_of_a_share_is_read_once_and_retracted_everywhere(desk):
    document = await store(desk.alpha)

    assert (await on(desk.alpha, "share", document))["visibility"] == "pool"
    assert (await on(desk.alpha, "share", document, visibility="tenant"))["visibility"] == "tenant"

    for actor in (desk.alpha, desk.alpha_peer, desk.risk):
        assert await read(actor, document) == [RISKS, OUTLOOK]
        assert len(await actor.search("tin and copper")) == 2
    await on(desk.alpha, "retract", document, reason="Forged")
    assert [await actor.texts() for actor in (desk.alpha, desk.alpha_peer, desk.risk)] == [[], [], []]


async def test_an_amendment_of_an_amendment_supersedes_both_until_it_is_retracted(desk):
    original = await store(desk.alpha)
    first = await store(desk.alpha, "Restated.", amends=original["document_id"])
    second = await store(desk.alpha, "Restated again.", amends=first["document_id"])

    assert await desk.alpha.texts() == ["Restated again."]
    await on(desk.alpha, "retract", first, reason="A draft")
    assert await desk.alpha.texts() == ["Restated again."]
    await on(desk.alpha, "retract", second, reason="A draft")
    assert sorted(await desk.alpha.texts()) == [RISKS, OUTLOOK]


async def test_a_private_amendment_changes_nothing_for_others_until_it_is_shared(desk):
    original = await store(desk.alpha, visibility="pool")
    amendment = await store(desk.alpha, "Restated.", amends=original["document_id"], visibility="private")

    seen = await on(desk.alpha_peer, "get", original)
    assert (seen["validity"], seen["amendments"]) == ("current", [])
    await on(desk.alpha, "share", amendment)
    assert await desk.alpha_peer.texts() == ["Restated."]


async def test_forgetting_an_amendment_does_not_bring_its_original_back(desk):
    original = await store(desk.alpha)
    amendment = await store(desk.alpha, "Restated.", amends=original["document_id"])
    assert await desk.alpha.texts() == ["Restated."]

    await on(desk.admin, "forget", amendment)

    assert await desk.alpha.texts() == []


async def test_a_runs_amendment_and_retraction_stay_in_the_run_until_promoted(desk):
    original = await store(desk.alpha, visibility="pool")
    other = await store(desk.alpha, "Zinc is new.", visibility="pool")
    run = await desk.coordinator.call("create_run", name="restate", clock=datetime.now(UTC).isoformat())
    agent = await desk.key("alpha", "alpha", run_id=run["run_id"])

    amendment = await store(agent, "Restated.", "In two pages.", amends=original["document_id"])
    await on(agent, "retract", other, reason="A trial")

    assert sorted(await agent.texts()) == ["In two pages.", "Restated."]
    assert sorted(await desk.alpha.texts()) == [RISKS, OUTLOOK, "Zinc is new."]
    await desk.coordinator.call("promote_run", run_id=run["run_id"])
    assert await read(desk.alpha, amendment) == ["Restated.", "In two pages."]
    assert sorted(await desk.alpha.texts()) == ["In two pages.", "Restated.", "Zinc is new."]


async def test_a_shared_passage_shows_nothing_else_of_its_document(desk):
    document = await store(desk.alpha)
    _, outlook = await passage_ids(desk.alpha, document)

    await desk.alpha.call("share_memory", memory_id=outlook, visibility="pool")

    assert await read(desk.alpha_peer, document) == [OUTLOOK]
    assert (await on(desk.alpha_peer, "get", document))["passages"] == 1
    await on(desk.alpha, "share", document)
    assert sorted(await desk.alpha_peer.texts()) == [RISKS, OUTLOOK]


async def test_a_corrected_passage_is_shared_superseded_and_forgotten_with_its_document(desk):
    document = await store(desk.alpha)
    _, outlook = await passage_ids(desk.alpha, document)
    await desk.alpha.call("correct_memory", memory_id=outlook, text=MENDED, reason="A typing error")

    await on(desk.alpha, "share", document)
    assert await read(desk.alpha_peer, document) == [RISKS, MENDED]
    await store(desk.alpha, "Restated.", amends=document["document_id"])
    assert await desk.alpha_peer.texts() == ["Restated."]
    await on(desk.admin, "forget", document)
    everything = {"validity": ["current", "superseded"], "status": ["active", "corrected"]}
    assert await desk.alpha.texts(**everything) == ["Restated."]


async def test_a_document_is_still_one_thing_when_a_passage_has_expired_or_is_forgotten(desk):
    document = await store(desk.alpha, RISKS, OUTLOOK, "Zinc is new.")
    risks, outlook, _ = await passage_ids(desk.alpha, document)
    await desk.admin.call("forget_memory", memory_id=risks)
    await desk.alpha.call("expire_memory", memory_id=outlook)

    assert (await store(desk.alpha, RISKS, OUTLOOK, "Zinc is new."))["duplicate"]
    await on(desk.alpha, "share", document)
    assert await desk.alpha_peer.texts() == ["Zinc is new."]
    await on(desk.alpha, "retract", document, reason="Forged")
    assert await titles(desk.alpha) == await titles(desk.alpha_peer) == []


async def test_a_backdated_retraction_counts_from_its_own_date_and_reaches_a_later_share(desk):
    document = await store(desk.ingester, visibility="private", known_at="2024-02-01")
    await on(desk.ingester, "share", document, visibility="tenant", known_at="2024-06-01")

    await on(desk.ingester, "retract", document, reason="Forged", known_at="2024-04-01")

    assert len(await desk.ingester.texts(as_of="2024-03-01")) == 2
    assert await desk.ingester.texts(as_of="2024-05-01") == await desk.alpha.texts() == []
    early = on(desk.ingester, "retract", document, reason="Early", known_at="2024-01-01")
    assert (await refusal(early)).status == 404


async def test_a_backdated_share_is_withdrawn_by_a_later_retraction(desk):
    document = await store(desk.ingester, visibility="private", known_at="2024-02-01")
    await on(desk.ingester, "retract", document, reason="Forged", known_at="2024-06-01")

    await on(desk.ingester, "share", document, visibility="tenant", known_at="2024-04-01")

    assert len(await desk.alpha.texts(as_of="2024-05-01")) == 2
    assert await desk.alpha.texts() == []


async def test_a_backdated_copy_of_a_retracted_document_is_withdrawn_from_the_same_date(desk):
    document = await store(desk.ingester, visibility="tenant", known_at="2024-02-01")
    await on(desk.ingester, "retract", document, reason="Forged", known_at="2024-06-01")

    await store(desk.ingester, visibility="tenant", known_at="2024-01-01")

    assert len(await desk.alpha.texts(as_of="2024-01-15")) == 2
    assert await desk.alpha.texts() == []


async def test_retracting_a_document_reaches_the_same_file_under_another_date(desk):
    document = await store(desk.ingester, visibility="tenant", known_at="2024-02-01")
    await store(desk.ingester, visibility="tenant", known_at="2024-08-01")
    assert len(await desk.alpha.texts()) == 4

    await on(desk.ingester, "retract", document, reason="Forged", known_at="2024-06-01")

    assert await desk.alpha.texts() == []


async def test_two_replicas_store_one_file_once(desk, other_server):
    async with other_server() as replica:
        both = await asyncio.gather(store(desk.alpha), store(Actor(replica, desk.alpha.secret)))

    assert sorted(each["duplicate"] for each in both) == [False, True]
    assert sorted(await desk.alpha.texts()) == [RISKS, OUTLOOK]
