"""Erasure."""

from finagent_memory.store import forgetting
from tests.refusals import refusal


async def holders(graph, desk, marker):
    """How many of the tenant's nodes hold the marker in any property."""
    rows = await graph(
        """MATCH (n:LedgerEvent) WHERE n.ledger STARTS WITH $tenant AND n.seq > 0 RETURN properties(n)
        UNION ALL MATCH (n:LedgerRequest) WHERE n.ledger STARTS WITH $tenant RETURN properties(n)
        UNION ALL MATCH (n:MemoryReceipt {tenant_id: $tenant}) RETURN properties(n)""",
        tenant=desk.tenant_id,
    )
    return sum(marker in str(row) for row in rows)


async def test_forgetting_leaves_the_content_nowhere_and_the_chain_whole(desk, graph, other_server):
    fields = dict.fromkeys(("summary", "payload", "fact_key", "source", "session_id"), "Zanzibar")
    memory = await desk.alpha.store(
        "Zanzibar", kind="decision", symbols=["Zanzibar"], idempotency_key="k", **fields
    )
    target = {"memory_id": memory["memory_id"]}
    await desk.alpha.store("Stays")
    await desk.alpha.call("share_memory", **target, reason="Zanzibar matters")
    await desk.alpha.call("dispute_memory", **target, reason="Is it Zanzibar?")
    await desk.alpha.call("record_outcome", **target, value=1, lesson="Zanzibar paid")
    await desk.alpha.search("Zanzibar")
    run = await desk.admin.call("create_run", name="r", clock="2990-01-01")
    in_run = await desk.key("alpha", "alpha", run_id=run["run_id"])
    await in_run.call("share_memory", **target, visibility="tenant")
    await desk.server.store.receipts.flush()

    preview = await desk.admin.call("forget_memory", **target, dry_run=True)
    assert (len(preview["forgotten"]), await holders(graph, desk, "Zanzibar")) == (3, 7)
    async with other_server() as replica:
        elsewhere = replica.client(desk.alpha.secret)
        assert "Zanzibar" in (await elsewhere.get("/v1/memories")).text
        assert (await desk.admin.call("forget_memory", **target))["forgotten"] == preview["forgotten"]
        assert "Zanzibar" not in (await elsewhere.get("/v1/trending")).text

    assert await holders(graph, desk, "Zanzibar") == 0
    assert await graph(
        "MATCH (m:Memory {memory_id: $id}) RETURN m.embedding, m.salt", id=memory["memory_id"]
    ) == [[None, None]]
    assert await desk.alpha.texts() == await in_run.texts() == ["Stays"]
    assert (
        await desk.alpha.texts(as_of=memory["known_at"])
        == await desk.alpha.texts(as_of_seq=memory["seq"])
        == []
    )
    assert (await refusal(desk.alpha.call("get_history", **target))).status == 404
    assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_descendants_are_listed_and_erased_only_with_cascade(desk):
    sources = [await desk.alpha.store(text) for text in ("First source", "Second source")]
    children = [await desk.alpha.store(f"From {s['text']}", derived_from=[s["memory_id"]]) for s in sources]

    plain = await desk.admin.call("forget_memory", memory_id=sources[0]["memory_id"])
    cascaded = await desk.admin.call("forget_memory", memory_id=sources[1]["memory_id"], cascade=True)

    assert plain["descendants"] == [children[0]["memory_id"]]
    assert cascaded["forgotten"] == [sources[1]["memory_id"], children[1]["memory_id"]]
    (left,) = (await desk.alpha.call("list_memories"))["memories"]
    assert (left["text"], left["derived_from"]) == ("From First source", [])


async def test_a_filter_forgets_every_status_and_an_empty_one_is_refused(desk):
    wrong = await desk.alpha.store("Wrong", session_id="user")
    await desk.alpha.call("retract_memory", memory_id=wrong["memory_id"], reason="Wrong")
    await desk.alpha.store("Embargoed", session_id="user", known_at="2990-01-01")
    await desk.alpha.store("Another's", session_id="other")

    assert (await refusal(desk.admin.call("forget_memories"))).status == 422
    assert len((await desk.admin.call("forget_memories", session_id="user"))["forgotten"]) == 2
    assert await desk.alpha.texts(as_of="2991-01-01", status=["active", "retracted"]) == ["Another's"]
    assert (await refusal(desk.alpha.store("Wrong"))).code == "tombstoned"


async def test_a_copy_that_a_run_makes_during_a_forget_goes_too(desk, graph, monkeypatch):
    memory = await desk.alpha.store("Zanzibar")
    run = await desk.admin.call("create_run", name="r", clock="2990-01-01")
    in_run = await desk.key("alpha", "alpha", run_id=run["run_id"])
    plan_everything, copies = forgetting._everything, []

    async def with_a_rival(draft):
        everything = await plan_everything(draft)
        if not copies:
            copies.append(await in_run.call("share_memory", memory_id=memory["memory_id"]))
        return everything

    monkeypatch.setattr(forgetting, "_everything", with_a_rival)
    reply = await desk.admin.call("forget_memory", memory_id=memory["memory_id"])

    assert reply["forgotten"] == [memory["memory_id"], copies[0]["memory_id"]]
    assert await holders(graph, desk, "Zanzibar") == 0
    assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_reasons_for_lifting_or_reviewing_go_with_the_memory(desk, graph):
    target = {"memory_id": (await desk.alpha.store("Zanzibar"))["memory_id"]}
    held = await desk.alpha.call("correct_memory", **target, text="Pemba", reason="Not Zanzibar", review=True)
    await desk.reviewer.call("verify_memory", memory_id=held["memory_id"], reason="Zanzibar is wrong")
    (tombstone,) = (await desk.alpha.call("list_tombstones"))["tombstones"]
    await desk.reviewer.call(
        "lift_tombstone", tombstone_id=tombstone["tombstone_id"], reason="Zanzibar may do"
    )
    assert await holders(graph, desk, "Zanzibar") == 5

    await desk.admin.call("forget_memory", **target)

    assert await holders(graph, desk, "Zanzibar") == 0
    assert await desk.alpha.texts() == ["Pemba"]


async def test_a_filter_also_forgets_what_runs_wrote(desk):
    run = await desk.admin.call("create_run", name="r", clock="2990-01-01")
    in_run = await desk.key("alpha", "alpha", run_id=run["run_id"])
    for text in ("Goes", "Stays"):
        await in_run.store(text, payload={"client": text})

    await desk.admin.call("forget_memories", payload={"client": "Goes"})

    assert await in_run.texts() == ["Stays"]


async def test_forgetting_a_source_spares_a_relabelled_memory_that_only_cites_it(desk):
    source = await desk.alpha.store("Source")
    citing = await desk.alpha.store("Own words", derived_from=[source["memory_id"]])
    await desk.alpha.call("correct_memory", memory_id=citing["memory_id"], symbols=["X"], reason="Label")

    await desk.admin.call("forget_memory", memory_id=source["memory_id"])

    assert await desk.alpha.texts() == ["Own words"]
