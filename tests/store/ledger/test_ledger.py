"""Promise 4: group commit, idempotency and the hash chain."""

import asyncio
import hashlib

import pytest

from finagent_memory.schema import graph as schema
from finagent_memory.schema.errors import StartupError
from finagent_memory.store.graph import migrations
from tests.desk import Refused
from tests.refusals import refusal


async def events(actor, **options):
    return (await actor.call("list_events", limit=1000, **options))["events"]


async def test_concurrent_writes_form_one_gap_free_chain_and_a_bad_one_fails_alone(desk):
    writes = [
        desk.alpha.store("Same text", on_duplicate="keep", derived_from=["none"] * (n == 7))
        for n in range(30)
    ]
    results = await asyncio.gather(*writes, return_exceptions=True)
    log = await events(desk.reviewer)

    assert [n for n, result in enumerate(results) if isinstance(result, Refused)] == [7]
    assert len(await desk.alpha.texts()) == 29
    assert [event["seq"] for event in log] == list(range(1, len(log) + 1))
    assert len({event["recorded_at"] for event in log}) == len(log)
    previous = hashlib.sha256(desk.tenant_id.encode()).hexdigest()
    for event in log:
        previous = hashlib.sha256((previous + event["header"]).encode()).hexdigest()
        assert event["hash"] == previous
    verdict = await desk.reviewer.call("verify_ledger")
    assert (verdict["ok"], verdict["seq"], verdict["hash"]) == (True, len(log), previous)


async def test_the_ledger_holds_access_changes_and_no_content(desk):
    await desk.alpha.store("Zanzibar", summary="Zanzibar", fact_key="Zanzibar", symbols=["Zanzibar"])
    await desk.admin.call("create_grant", pool_id="alpha", reader_pool_id="risk")
    await desk.admin.call("set_policy", visibility="tenant", review_kinds=[])
    log = await events(desk.reviewer)

    assert {"key.created", "memory.stored", "grant.created", "policy.set"} <= {event["type"] for event in log}
    assert "Zanzibar" not in str(log) and desk.alpha.secret not in str(log)


@pytest.mark.parametrize("order", ["oldest", "newest"])
async def test_the_ledger_pages_with_a_filter(desk, order):
    seqs, cursor = [], None
    while True:
        page = await desk.admin.call("list_events", type="key.created", order=order, limit=3, cursor=cursor)
        seqs += [event["seq"] for event in page["events"]]
        if not (cursor := page["next_cursor"]):
            break

    assert seqs == sorted(range(2, 9), reverse=order == "newest")


async def test_a_retry_under_its_key_is_done_once(desk):
    alpha = desk.alpha
    sent = await asyncio.gather(*(alpha.store("Buy", kind="decision", idempotency_key="k") for _ in range(4)))
    correction = {"memory_id": sent[0]["memory_id"], "text": "Sell", "reason": "Typo", "idempotency_key": "k"}
    corrected = [await alpha.call("correct_memory", **correction) for _ in range(2)]

    assert sent == [sent[0]] * 4
    assert corrected[0] == corrected[1]
    assert await alpha.texts() == ["Sell"]
    assert (await refusal(alpha.store("Other", idempotency_key="k"))).code == "idempotency_conflict"
    assert (await desk.risk.store("Other", idempotency_key="k"))["text"] == "Other"


async def test_a_key_that_met_a_duplicate_is_still_bound_to_its_body(desk):
    await desk.alpha.store("Buy")
    assert (await desk.alpha.store("Buy", idempotency_key="k"))["duplicate"]

    assert (await refusal(desk.alpha.store("Sell", idempotency_key="k"))).code == "idempotency_conflict"


async def test_a_basis_from_another_history_is_refused(desk):
    basis = (await desk.alpha.call("list_memories"))["basis"]

    for lost in ({"ledger_hash": "0" * 64}, {"as_of_seq": basis["as_of_seq"] + 1}):
        assert (await refusal(desk.alpha.texts(basis=basis | lost))).code == "history_diverged"


async def discard(graph, desk):
    """A damaged tenant would fail the tests that read the whole database."""
    for match in ("(n:LedgerEvent {ledger: $ledger}) WHERE n.seq > 0", "(n:LedgerHead {ledger: $ledger})"):
        await graph(f"MATCH {match} DETACH DELETE n", ledger=desk.tenant_id)


TAMPERING = {
    "content": "SET e.content = replace(e.content, 'Second', 'Forged')",
    "readable text": "SET e.content_text = 'Forged'",
    "owner": "SET e.agent_id = 'risk'",
    "time": "SET e.known_at = 0",
    "header": "SET e.header = replace(e.header, '\"note\"', '\"lesson\"')",
    "garbage": "SET e.header = 7",
    "erasure": "REMOVE e.content SET e.erased_by = 1",
    "shield from erasure": "SET e.erased_by = 1",
    "removal": "DETACH DELETE e",
    "reordering": """MATCH (f:LedgerEvent {ledger: $ledger, seq: $seq + 1})
        SET e.seq = -1 SET f.seq = $seq SET e.seq = $seq + 1""",
}


@pytest.mark.parametrize("tampering", TAMPERING)
async def test_verify_names_the_first_event_changed_behind_its_back(desk, graph, tampering):
    memories = [{"text": text} for text in ("First", "Second", "Third")]
    seq = (await desk.alpha.call("create_memories", memories=memories))["memories"][1]["seq"]
    assert (await desk.admin.call("verify_ledger"))["ok"]
    statement = "MATCH (e:LedgerEvent {ledger: $ledger, seq: $seq}) " + TAMPERING[tampering]
    await graph(statement, ledger=desk.tenant_id, seq=seq)

    verdict = await desk.admin.call("verify_ledger")
    await discard(graph, desk)
    assert (verdict["ok"], verdict["first_bad"]["seq"]) == (False, seq)


async def test_damage_to_the_keys_is_named_although_no_key_can_be_checked(desk, graph):
    await graph("MATCH (e:LedgerEvent {ledger: $ledger, seq: 5}) SET e.header = 'x'", ledger=desk.tenant_id)
    (await desk.server.store.tenants.get(desk.tenant_id)).drop()

    refused = await refusal(desk.admin.call("verify_ledger"))
    await discard(graph, desk)
    assert refused.context == {"seq": 5}


async def test_a_kept_head_shows_a_chain_that_was_cut_short(desk, graph):
    earlier = await desk.admin.call("verify_ledger")
    await desk.alpha.store("Inconvenient")
    kept = await desk.admin.call("verify_ledger")
    assert (await desk.admin.call("verify_ledger", seq=kept["seq"], hash=kept["hash"]))["ok"]
    await graph(
        """MATCH (h:LedgerHead {ledger: $ledger}), (e:LedgerEvent {ledger: $ledger, seq: $seq + 1})
        SET h.seq = $seq, h.hash = $hash DETACH DELETE e""",
        ledger=desk.tenant_id,
        seq=earlier["seq"],
        hash=earlier["hash"],
    )

    assert await desk.alpha.texts() == []
    await desk.alpha.store("Convenient")
    assert (await desk.admin.call("verify_ledger"))["ok"]
    assert not (await desk.admin.call("verify_ledger", seq=kept["seq"], hash=kept["hash"]))["ok"]


async def test_a_store_newer_than_the_code_is_refused(server, monkeypatch):
    await migrations.migrate(server.store.database)
    monkeypatch.setattr(schema, "MIGRATIONS", ())

    with pytest.raises(StartupError, match="newer"):
        await migrations.migrate(server.store.database)


async def test_another_model_is_refused_until_reembed_has_run(server, other_server):
    with pytest.raises(StartupError, match="finagent-memory reembed"):
        async with other_server(embedding_model="none"):
            pass
