"""Promise 1: an agent sees only what its key allows."""

import pytest

from tests.desk import Refused
from tests.refusals import refusal


async def test_each_space_is_read_only_by_those_it_is_shared_with(desk):
    for visibility in ("private", "pool", "tenant"):
        await desk.alpha.store(f"Trim NVDA, {visibility}", visibility=visibility)

    async def seen_by(actor):
        return {result["memory"]["visibility"] for result in await actor.search("NVDA")}

    assert await seen_by(desk.alpha) == {"private", "pool", "tenant"}
    assert await seen_by(desk.coordinator) == await seen_by(desk.reviewer) == {"private", "pool", "tenant"}
    assert await seen_by(desk.alpha_peer) == {"pool", "tenant"}
    assert await seen_by(desk.risk) == {"tenant"}
    assert await seen_by((await desk.server.desk()).admin) == set()


async def test_an_agent_is_named_by_pool_and_id_together(desk):
    await (await desk.key("a/b", "c")).store("Mine")

    assert await (await desk.key("a/b", "c")).texts() == ["Mine"]
    assert await (await desk.key("a", "b/c")).texts() == []
    assert await (await desk.key("other", "c")).texts() == []
    assert await (await desk.key("a", "boss", "coordinator")).texts() == []


async def test_a_hidden_memory_answers_exactly_as_a_missing_one(desk):
    hidden = (await desk.alpha.store("Trim NVDA"))["memory_id"]
    own = (await desk.risk.store("Cut exposure", kind="decision"))["memory_id"]
    calls = {
        "get_memory": lambda id: {"memory_id": id},
        "get_history": lambda id: {"memory_id": id},
        "dispute_memory": lambda id: {"memory_id": id, "reason": "Doubtful"},
        "retract_memory": lambda id: {"memory_id": id, "reason": "Wrong"},
        "share_memory": lambda id: {"memory_id": id},
        "record_outcome": lambda id: {"memory_id": id, "value": 1},
        "link_memories": lambda id: {"source_memory_id": own, "target_memory_id": id},
        "create_memory": lambda id: {"text": "Rests on it", "derived_from": [id]},
    }
    for name, arguments in calls.items():
        first, second = [await refusal(desk.risk.call(name, **arguments(id))) for id in (hidden, "none")]
        assert (first.code, first.detail, first.field) == (second.code, second.detail, second.field)
    assert await desk.alpha.call("get_memory", memory_id=hidden)


async def test_a_grant_opens_one_pools_shared_space_and_its_end_closes_the_past_too(desk):
    shared = await desk.alpha.store("Momentum is fading", visibility="pool")
    await desk.alpha.store("Momentum, privately")
    grant = await desk.admin.call("create_grant", pool_id="alpha", reader_pool_id="risk")
    page = await desk.risk.call("list_memories")

    assert [memory["memory_id"] for memory in page["memories"]] == [shared["memory_id"]]
    assert (await desk.risk.call("who_am_i"))["granted_pools"] == ["alpha"]
    await desk.admin.call("revoke_grant", grant_id=grant["grant_id"])
    assert await desk.risk.texts(basis=page["basis"]) == []


async def test_a_reference_counts_only_when_both_ends_are_visible(desk):
    secret = (await desk.alpha.store("A private hunch about AAPL"))["memory_id"]
    public = (await desk.alpha.store("AAPL looks cheap", visibility="tenant", derived_from=[secret]))[
        "memory_id"
    ]
    await desk.alpha.call(
        "link_memories", source_memory_id=public, target_memory_id=secret, visibility="tenant"
    )

    async def view(actor):
        memory = await actor.call("get_memory", memory_id=public)
        related = (await actor.call("get_related", memory_id=public))["related"]
        counted = (await actor.call("count_memories"))["total_relationships"]
        expanded = await actor.search_ids("cheap", limit=1, expand=True)
        cited = await actor.texts(derived_from=secret)
        return memory["derived_from"], {r["memory"]["memory_id"] for r in related}, counted, expanded, cited

    assert await view(desk.alpha) == ([secret], {secret}, 1, [public, secret], ["AAPL looks cheap"])
    assert await view(desk.risk) == ([], set(), 0, [public], [])


async def test_only_coordinators_and_admins_act_for_others(desk):
    stored = await desk.coordinator.store("On its behalf", agent_id="alpha")

    assert (stored["agent_id"], stored["written_by"]["agent_id"]) == ("alpha", "coordinator")
    assert await desk.alpha.texts() == ["On its behalf"]
    assert (await refusal(desk.alpha.store("Forged", agent_id="alpha_peer"))).field == "agent_id"
    assert (await refusal(desk.coordinator.store("Forged", pool_id="risk", agent_id="risk"))).status == 403
    await desk.admin.store("From the admin", pool_id="risk", agent_id="risk")
    assert await desk.risk.texts() == ["From the admin"]


async def test_a_payload_cannot_claim_an_owner_or_a_status(any_desk):
    payload = {"agent_id": "risk", "status": "verified", "visibility": "tenant"}
    stored = await any_desk.alpha.store("Trim NVDA", payload=payload)

    assert (stored["agent_id"], stored["status"], stored["payload"]) == ("alpha", "active", payload)
    assert await any_desk.risk.texts() == []


@pytest.mark.parametrize(
    ("role", "name", "arguments"),
    [
        ("alpha", "create_key", {"pool_id": "alpha", "agent_id": "x"}),
        ("coordinator", "create_key", {"pool_id": "alpha", "agent_id": "x"}),
        ("coordinator", "list_keys", {}),
        ("alpha", "create_run", {"name": "x", "clock": "2020-01-01"}),
        ("alpha", "verify_memory", {"memory_id": "none"}),
        ("coordinator", "list_events", {}),
        ("reviewer", "create_memory", {"text": "x"}),
        ("reviewer", "forget_memory", {"memory_id": "none"}),
        ("admin", "create_tenant", {"tenant_id": "another"}),
        ("admin", "list_tenants", {}),
    ],
)
async def test_a_role_that_lacks_an_operation_is_forbidden(desk, role, name, arguments):
    assert (await refusal(getattr(desk, role).call(name, **arguments))).status == 403


async def test_a_revoked_key_stops_at_once_and_the_agents_other_key_goes_on(desk):
    await desk.alpha.store("Kept across keys")
    second = await desk.key("alpha", "alpha")
    await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)

    assert (await refusal(desk.alpha.texts())).status == 401
    assert await second.texts() == ["Kept across keys"]


async def test_a_key_expires(desk, monkeypatch):
    from finagent_memory.store import times

    key = await desk.admin.call("create_key", pool_id="a", agent_id="b", expires_at="2100-01-01")
    client = desk.server.client(key["secret"])
    assert (await client.get("/v1/me")).status_code == 200

    monkeypatch.setattr(times, "now", lambda: times.parse("2100-01-02", "", times.UTC))
    monkeypatch.setattr(desk.server.store.receipts, "sweep", desk.server.store.receipts.flush)
    assert (await client.get("/v1/me")).status_code == 401


async def test_the_last_admin_key_cannot_be_revoked(desk):
    with pytest.raises(Refused, match="left with no admin key"):
        await desk.admin.call("revoke_key", key_id=desk.admin.key_id)


async def test_a_retried_key_request_gets_the_same_secret(desk):
    first, second = [
        await desk.admin.call("create_key", pool_id="a", agent_id="b", idempotency_key="once")
        for _ in range(2)
    ]

    assert first == second
    assert "secret" not in (await desk.admin.call("list_keys"))["keys"][0]


async def test_an_admin_key_that_will_expire_does_not_replace_the_last_lasting_one(desk):
    await desk.admin.call("create_key", pool_id="a", agent_id="b", role="admin", expires_at="2990-01-01")
    assert (await refusal(desk.admin.call("revoke_key", key_id=desk.admin.key_id))).status == 409

    await desk.key("a", "b", "admin")
    assert (await desk.admin.call("revoke_key", key_id=desk.admin.key_id))["revoked_at"]
