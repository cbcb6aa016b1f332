"""Promise 3: a wrong memory can be corrected, and stays corrected."""

import asyncio

import pytest

from tests.desk import Refused
from tests.refusals import refusal
from tests.store.trust.statuses import change, status


async def test_a_correction_replaces_a_memory_and_the_past_keeps_what_was_believed(any_desk):
    alpha = any_desk.alpha
    period = {
        "valid_from": "2020-01-01T00:00:00Z",
        "valid_to": "2990-01-01T00:00:00Z",
        "fact_key": "AAPL/eps",
    }
    wrong = await alpha.store("AAPL EPS was 15", summary="EPS 15", symbols=["AAPL"], **period)
    right = await change(alpha, "correct", wrong, text="AAPL EPS was 1.5", reason="Lost a decimal")
    story = (await alpha.call("get_history", memory_id=wrong["memory_id"]))["events"]

    assert {name: right[name] for name in period} == period
    assert (right["corrects"], right["symbols"], right["summary"]) == (wrong["memory_id"], ["AAPL"], None)
    assert await alpha.texts() == ["AAPL EPS was 1.5"]
    assert await alpha.texts(as_of=wrong["known_at"]) == ["AAPL EPS was 15"]
    assert [(e["type"], e["status"], e["reason"], e["other_memory_id"]) for e in story] == [
        ("memory.stored", "active", None, None),
        ("memory.corrected", "corrected", "Lost a decimal", right["memory_id"]),
    ]
    past = await alpha.call("get_memory", memory_id=wrong["memory_id"], as_of=wrong["known_at"])
    assert (past["status"], past["corrected_by"]) == ("active", None)


async def hide(desk, how, memory):
    if how == "superseded":
        await desk.alpha.store("Replaced", fact_key="k", visibility="pool")
    elif how == "corrected":
        await change(desk.alpha, "correct", memory, text="Replaced")
    elif how != "pending":
        actor, verb = {
            "retracted": (desk.alpha, "retract"),
            "rejected": (desk.reviewer, "reject"),
            "expired": (desk.alpha, "expire"),
            "forgotten": (desk.admin, "forget"),
        }[how]
        await change(actor, verb, memory)


async def test_nothing_hidden_is_served_by_any_read(desk):
    anchor = await desk.alpha.store("Copper anchor", visibility="pool")
    shown = await desk.alpha.store("Copper zzshown", visibility="pool", fact_key="k2", event_type="zzshown")
    memories = [shown]
    for how in ("pending", "corrected", "retracted", "rejected", "expired", "forgotten", "superseded"):
        fields = {"fact_key": "k", "event_type": "zzhidden", "review": how == "pending"}
        memories.append(await desk.alpha.store(f"Copper zzhidden {how}", visibility="pool", **fields))
        ends = {"source_memory_id": anchor["memory_id"], "target_memory_id": memories[-1]["memory_id"]}
        await desk.alpha.call("link_memories", **ends)
        await hide(desk, how, memories[-1])
    ends = {"source_memory_id": anchor["memory_id"], "target_memory_id": shown["memory_id"]}
    await desk.alpha.call("link_memories", **ends)

    reads = [
        ("list_memories", {}),
        ("search_memories", {"query": "Copper"}),
        ("search_memories", {"query": "Copper anchor", "limit": 2, "expand": True}),
        ("get_context", {"query": "Copper"}),
        ("get_related", {"memory_id": anchor["memory_id"]}),
        ("get_trending", {}),
        ("count_memories", {}),
        ("retrieve_memory", {"search_query": "Copper", "limit": 20}),
        ("semantic_search", {"query": "Copper"}),
    ]
    for reader in (desk.alpha, desk.alpha_peer, desk.reviewer):
        for name, arguments in reads:
            reply = str(await reader.call(name, **arguments))
            assert "zzshown" in reply and "zzhidden" not in reply, name
        assert "zzshown" in str(await reader.call("get_facts", fact_key="k2"))
        assert "zzhidden" not in str(await reader.call("get_facts", fact_key="k"))


async def test_only_the_author_or_a_reviewer_changes_a_memory_and_any_reader_disputes(any_desk):
    desk = any_desk
    memory = await desk.alpha.store("Copper is tight", visibility="tenant")
    for verb in ("correct", "retract", "expire", "share"):
        assert (await refusal(change(desk.risk, verb, memory))).status == 403

    assert (await change(desk.risk, "dispute", memory))["status"] == "disputed"
    assert await desk.alpha_peer.texts() == ["Copper is tight"]
    assert (await change(desk.reviewer, "correct", memory, text="Copper is loose"))["written_by"]
    assert (await refusal(change(desk.alpha, "retract", memory))).status == 409


async def test_an_agents_lesson_for_everyone_waits_for_a_person_who_did_not_write_it(desk):
    lesson = await desk.alpha.store("Never fade the Fed", kind="lesson", visibility="tenant")
    own = await desk.admin.store("Mine", review=True)

    assert (lesson["status"], await desk.risk.texts()) == ("pending", [])
    assert await desk.reviewer.texts(status="pending") == ["Mine", "Never fade the Fed"]
    assert (await refusal(change(desk.coordinator, "verify", lesson))).status == 403
    assert (await refusal(change(desk.admin, "verify", own))).status == 403
    assert (await refusal(change(desk.risk, "dispute", lesson))).status == 409
    assert (await change(desk.reviewer, "verify", lesson))["status"] == "verified"
    assert await desk.risk.texts() == ["Never fade the Fed"]
    assert await desk.risk.texts(as_of=lesson["known_at"]) == []


async def test_a_policy_applies_to_its_space_from_its_own_time(desk):
    policy = {"visibility": "pool", "pool_id": "data", "review_kinds": ["note"]}
    await desk.admin.call("set_policy", **policy)

    assert (await desk.ingester.store("Now", visibility="pool"))["status"] == "pending"
    assert (await desk.ingester.store("Then", visibility="pool", known_at="2020-01-01"))["status"] == "active"
    assert (await desk.alpha.store("Elsewhere", visibility="pool"))["status"] == "active"
    assert policy.items() <= (await desk.reviewer.call("list_policies"))["policies"][0].items()


async def test_an_agent_cannot_change_a_verified_fact_by_itself(desk):
    fact = await desk.alpha.store("Limit is 10", fact_key="limit", visibility="pool")
    await change(desk.reviewer, "verify", fact)

    assert (await desk.alpha_peer.store("Limit is 99", fact_key="limit", visibility="pool"))[
        "status"
    ] == "pending"
    for verb in ("retract", "retract", "expire"):
        assert (await change(desk.alpha, verb, fact))["status"] == "disputed"
    assert await desk.alpha.call("expire_memories", fact_key="limit") == {"expired": 0, "held": 1}
    proposed = await change(desk.alpha, "correct", fact, text="Limit is 20")
    rival = await change(desk.alpha, "correct", fact, text="Limit is 30")
    assert (proposed["status"], await desk.alpha.texts()) == ("pending", ["Limit is 10"])

    await change(desk.reviewer, "verify", proposed)
    assert (await desk.alpha.texts(), await status(desk.alpha, fact)) == (["Limit is 20"], "corrected")
    assert (await refusal(change(desk.reviewer, "verify", rival))).status == 409
    assert (await refusal(desk.alpha.store("Limit is 10", fact_key="limit"))).code == "tombstoned"


async def test_rejected_text_is_refused_on_every_path_until_it_is_lifted(any_desk):
    desk, text = any_desk, "Tesla margin is -5%"
    private = await desk.risk.store(text)
    other = await desk.alpha.store("Something else")
    await change(desk.reviewer, "reject", await desk.alpha.store(text, visibility="tenant"))

    attempts = [
        lambda: desk.alpha.store(text),
        lambda: desk.alpha_peer.store("  TESLA  m\u0430rgin is \u22125\u200b%.", visibility="pool"),
        lambda: desk.alpha.call("create_memories", memories=[{"text": "Fine"}, {"text": text}]),
        lambda: change(desk.alpha, "correct", other, text=text),
        lambda: change(desk.risk, "share", private),
    ]
    for attempt in attempts:
        refused = await refusal(attempt())
        assert (refused.status, refused.code) == (409, "tombstoned")
        assert "rejected" in refused.detail and "oversight/reviewer" in refused.detail
    assert await desk.alpha.texts() == ["Something else"]
    assert await desk.alpha.store("Tesla margin is 5%")

    lift = {"tombstone_id": refused.context["tombstone_id"]}
    assert (await refusal(desk.alpha.call("lift_tombstone", **lift))).status == 403
    assert (await desk.reviewer.call("lift_tombstone", **lift))["lifted_at"]
    assert (await desk.alpha.store(text))["status"] == "active"


async def test_a_tombstone_spares_other_subjects_and_other_agents_spaces(desk):
    wrong = await desk.alpha.store("Target is 150", symbols=["AAPL"], fact_key="AAPL/pt")
    await change(desk.alpha, "retract", wrong)

    assert await desk.alpha.store("Target is 150", fact_key="MSFT/pt")
    assert await desk.alpha.store("Target is 150", symbols=["MSFT"])
    assert await desk.risk.store("Target is 150")
    for fields in ({}, {"symbols": ["aapl", "MSFT"]}, {"fact_key": "AAPL/pt", "symbols": ["MSFT"]}):
        assert (await refusal(desk.alpha.store("Target is 150", **fields))).code == "tombstoned"
    assert (await desk.risk.call("list_tombstones"))["tombstones"] == []
    assert len((await desk.alpha.call("list_tombstones"))["tombstones"]) == 1


async def test_reject_supersede_restate_leaves_the_value_rejected_even_after_a_restart(desk, other_server):
    await change(desk.reviewer, "reject", await desk.alpha.store("Target 500", fact_key="pt"))
    await change(desk.alpha, "expire", await desk.alpha.store("Target 120", fact_key="pt"))

    async with other_server() as restarted:
        reply = await restarted.client(desk.alpha.secret).post(
            "/v1/memories", json={"text": "Target 500", "fact_key": "pt"}
        )
    assert reply.json()["code"] == "tombstoned"


async def test_a_correction_that_keeps_the_text_leaves_no_tombstone(desk):
    memory = await desk.alpha.store("Beat estimates", symbols=["APPL"], payload={"a": 1})
    mended = await change(desk.alpha, "correct", memory, symbols=["AAPL"])

    assert (mended["symbols"], mended["payload"]) == (["AAPL"], {"a": 1})
    assert (await desk.alpha.call("list_tombstones"))["tombstones"] == []


async def test_a_backdated_write_is_accepted_and_withdrawn_from_the_tombstones_time(desk):
    wrong = await desk.admin.store("Enron is sound", known_at="2001-06-01")
    await change(desk.admin, "retract", wrong, known_at="2001-11-01")
    await desk.admin.store("Enron is sound", known_at="2001-01-01")

    assert await desk.admin.texts(as_of="2001-03-01") == ["Enron is sound"]
    assert await desk.admin.texts(as_of="2001-11-02") == []
    assert (await refusal(desk.admin.store("Enron is sound", known_at="2001-12-01"))).code == "tombstoned"


@pytest.mark.parametrize("as_document", [False, True])
async def test_a_backdated_withdrawal_spares_another_text_with_the_same_figures(desk, as_document):
    shared, other = {"visibility": "tenant", "on_duplicate": "keep"}, "Beta margin rose 5%"
    first = await desk.ingester.store(other, known_at="2001-01-01", **shared)
    verified = await desk.ingester.store(other, known_at="2001-03-01", **shared)
    await change(desk.reviewer, "verify", verified)
    await change(desk.ingester, "retract", first, known_at="2001-02-01")
    wrong = {"text": "Acme sales fell 5%", "visibility": "tenant"}
    repeat = await desk.admin.call("create_memory", **wrong, known_at="2001-04-01")

    if as_document:
        stored = await desk.admin.call("store_document", **wrong, known_at="2001-01-01")
        retraction = {"known_at": "2001-02-01", "reason": "Wrong"}
        await desk.admin.call("retract_document", document_id=stored["document_id"], **retraction)
    else:
        stored = await desk.admin.call("create_memory", **wrong, known_at="2001-01-01")
        await change(desk.admin, "retract", stored, known_at="2001-02-01")

    assert [await status(desk.admin, each) for each in (repeat, verified)] == ["retracted", "verified"]


async def test_expired_text_may_be_stated_again(desk):
    await change(desk.alpha, "expire", await desk.alpha.store("Market is closed"))
    assert await desk.alpha.texts() == []

    assert not (await desk.alpha.store("Market is closed"))["duplicate"]
    assert await desk.alpha.texts() == ["Market is closed"]


async def test_expiring_by_filter_takes_all_of_ones_own_and_none_of_anothers(any_desk, monkeypatch):
    from finagent_memory.store.trust import status_changes

    monkeypatch.setattr(status_changes, "EXPIRED_AT_ONCE", 100)
    desk, memory = any_desk, {"text": "Tick", "event_type": "TICK", "visibility": "tenant"}
    await desk.alpha.call("create_memories", memories=[memory] * 250, on_duplicate="keep")
    await desk.risk.call("create_memory", **memory)

    for empty in ({}, {"symbols": []}):
        assert (await refusal(desk.alpha.call("expire_memories", **empty))).status == 422
    assert await desk.alpha.call("expire_memories", event_type="TICK") == {"expired": 250, "held": 0}
    assert [m["agent_id"] for m in (await desk.alpha.call("list_memories"))["memories"]] == ["risk"]


@pytest.mark.parametrize("through", ["original", "copy"])
async def test_a_correction_reaches_every_copy(desk, through):
    original = await desk.alpha.store("Yield is 50%")
    copy = await change(desk.alpha, "share", original)
    await change(desk.alpha, "share", copy, visibility="tenant")
    assert (await change(desk.alpha, "share", original))["duplicate"]
    assert (await desk.risk.call("list_memories"))["memories"][0]["copy_of"] is None
    await change(desk.alpha, "correct", {"original": original, "copy": copy}[through], text="Yield is 5%")

    assert (await desk.alpha.texts(), await desk.risk.texts()) == (["Yield is 5%"] * 3, ["Yield is 5%"])
    assert (await refusal(desk.risk.store("Yield is 50%"))).code == "tombstoned"
    (tombstone, *others) = (await desk.alpha.call("list_tombstones"))["tombstones"]
    assert len(others) == 2
    await desk.alpha.call("lift_tombstone", tombstone_id=tombstone["tombstone_id"])
    assert await desk.risk.store("Yield is 50%")


async def test_concurrent_corrections_leave_one_current_version(desk):
    wrong = await desk.alpha.store("Wrong")
    attempts = (change(desk.alpha, "correct", wrong, text=f"Right {letter}") for letter in "abcdefgh")
    results = await asyncio.gather(*attempts, return_exceptions=True)

    assert [result.status for result in results if isinstance(result, Refused)] == [409] * 7
    assert len(await desk.alpha.texts()) == 1


async def test_lineage_is_traced_and_a_cascade_disputes_it(desk):
    source = await desk.alpha.store("Revenue doubled", visibility="tenant")
    view = await desk.risk.store("So it is cheap", derived_from=[source["memory_id"]])
    trade = await desk.risk.store("So buy", kind="decision", derived_from=[view["memory_id"]])

    async def derived(actor):
        return [
            m["text"] for m in (await actor.call("get_derived", memory_id=source["memory_id"]))["memories"]
        ]

    assert (await derived(desk.reviewer), await derived(desk.alpha)) == (["So it is cheap", "So buy"], [])
    right = await change(desk.reviewer, "correct", source, text="Revenue halved", cascade=True)
    assert [await status(desk.risk, memory) for memory in (view, trade, right)] == ["disputed"] * 2 + [
        "active"
    ]


async def test_a_contradiction_is_reported_and_linked_and_retires_nothing(desk):
    first = await desk.alpha.store("Apple quarterly revenue was $81.8 billion", visibility="pool")
    await desk.risk.store("Apple quarterly revenue was $1 billion")
    second = await desk.alpha_peer.store("Apple quarterly revenue was $85.8 billion", visibility="pool")
    related = await desk.alpha.call(
        "get_related", memory_id=first["memory_id"], relationship_type="CONTRADICTS"
    )

    assert second["conflicts"] == [{"memory_id": first["memory_id"], "cause": "same_wording_other_figures"}]
    assert [edge["memory"]["memory_id"] for edge in related["related"]] == [second["memory_id"]]
    assert len(await desk.alpha.texts()) == 2
    assert (await desk.alpha.store("Microsoft quarterly revenue was $60 billion"))["conflicts"] == []


async def test_another_value_for_the_same_period_conflicts_and_a_new_period_does_not(desk):
    first = await desk.alpha.store("Up", fact_key="GDP", valid_from="2020-01-01")
    second = await desk.alpha.store("Down", fact_key="GDP", valid_from="2020-01-01")

    assert second["conflicts"] == [{"memory_id": first["memory_id"], "cause": "same_fact_and_period"}]
    assert (await desk.alpha.store("Flat", fact_key="GDP", valid_from="2020-04-01"))["conflicts"] == []


async def test_receipts_say_who_was_shown_what(desk):
    original = await desk.alpha.store("Copper is tight")
    copy = await change(desk.alpha, "share", original, visibility="tenant")
    await desk.risk.call("get_context", query="copper")
    await desk.alpha_peer.search("copper", kind="lesson")

    async def receipts(**filters):
        return (await desk.reviewer.call("list_receipts", **filters))["receipts"]

    (shown,) = await receipts(memory_id=original["memory_id"])
    assert (shown["agent_id"], shown["memory_ids"]) == ("risk", [copy["memory_id"]])
    assert shown["request"] == {"query": "copper"}
    assert await receipts(agent_id="risk", on=shown["shown_at"][:10]) == [shown]
    assert await receipts(agent_id="risk", on="2020-03-03") == []
    page = await desk.reviewer.call("list_receipts", limit=1)
    assert await receipts(cursor=page["next_cursor"]) == [shown]
    counts = [
        (await desk.risk.call("get_memory", memory_id=copy["memory_id"], **basis))["lookup_count"]
        for basis in ({}, {"as_of": copy["known_at"]})
    ]
    assert counts == [1, None]


async def test_receipts_past_their_retention_are_dropped(desk, graph):
    await desk.alpha.search("old")
    await desk.alpha.search("new")
    await desk.server.store.receipts.flush()
    await graph(
        "MATCH (r:MemoryReceipt {tenant_id: $tenant}) WHERE r.request CONTAINS 'old' SET r.shown_at = 1",
        tenant=desk.tenant_id,
    )
    await desk.server.store.receipts.sweep()

    assert [r["request"] for r in (await desk.admin.call("list_receipts"))["receipts"]] == [{"query": "new"}]


async def test_a_pending_correction_cascades_once_it_is_verified(desk):
    wrong = await desk.alpha.store("EPS is 2")
    trade = await desk.alpha.store("So buy", derived_from=[wrong["memory_id"]])
    held = await change(desk.alpha, "correct", wrong, text="EPS is 3", cascade=True, review=True)
    assert await status(desk.alpha, trade) == "active"

    await change(desk.reviewer, "verify", held)

    assert (await status(desk.alpha, trade), await status(desk.alpha, held)) == ("disputed", "verified")


async def test_a_withdrawal_reaches_a_restatement_that_is_stored_but_not_yet_known(desk):
    fields = {"visibility": "tenant"}
    await desk.ingester.store("RUMOUR: a bid at 40", known_at="2020-03-01", **fields)
    await desk.ingester.store("Rumour: a bid at 45", known_at="2020-03-01", **fields)
    first = await desk.ingester.store("Rumour: a bid at 40", known_at="2020-01-01", **fields)

    await change(desk.admin, "reject", first, known_at="2020-02-01")

    assert await desk.alpha.texts() == ["Rumour: a bid at 45"]
