"""A tenant's life with every type of event in it, and all that can be read of it afterwards."""

import base64
from datetime import UTC, datetime

from tests.desk import Actor, Refused

FORGOTTEN = ("Insider tip on ACME", "Run note that must go", "A private aside")


STATUSES = ["pending", "active", "verified", "disputed", "corrected", "retracted", "rejected"]
EVERY_MEMORY = {"status": STATUSES, "validity": ["upcoming", "current", "superseded", "expired"]}


async def write_history(desk):
    """Returns the keys by name, and questions to ask with them: (key's name, operation, arguments)."""
    alpha, admin, reviewer, owner = desk.alpha, desk.admin, desk.reviewer, desk.coordinator

    async def stored(actor, text, **fields):
        return (await actor.store(text, **fields))["memory_id"]

    old = await stored(desk.ingester, "Lehman files", visibility="tenant", known_at="2008-09-15T12:00:00Z")
    fact = await stored(
        alpha, "NVDA target 150", fact_key="NVDA/target", symbols=["NVDA"], payload={"n": 150}
    )
    await alpha.call("correct_memory", memory_id=fact, text="NVDA target 140", reason="A typo")
    dated = await stored(alpha, "Earnings are on Tuesday", symbols=["AMD"])
    await alpha.call("correct_memory", memory_id=dated, symbols=["NVDA"], reason="The same text")
    decision = await stored(alpha, "Buy NVDA \u2028 at the open 🚀", kind="decision", derived_from=[old])
    await alpha.call("record_outcome", memory_id=decision, value=0.02)
    await alpha.call(
        "link_memories", source_memory_id=decision, target_memory_id=old, relationship_type="CITES"
    )
    await alpha.call("share_memory", memory_id=decision, visibility="pool")
    lesson = await stored(alpha, "Banks fail fast", kind="lesson", visibility="tenant")
    await reviewer.call("verify_memory", memory_id=lesson)
    await alpha.call("correct_memory", memory_id=lesson, text="Banks fail slowly", reason="Second thoughts")
    await desk.risk.call("dispute_memory", memory_id=old, reason="Wrong hour")
    hunch = await stored(alpha, "Gold only rises", kind="conclusion", visibility="tenant")
    await reviewer.call("reject_memory", memory_id=hunch, reason="No")
    await alpha.call("retract_memory", memory_id=await stored(alpha, "TSLA splits"), reason="A rumour")
    tombstone = (await alpha.call("list_tombstones"))["tombstones"][0]["tombstone_id"]
    await alpha.call("lift_tombstone", tombstone_id=tombstone)
    await alpha.call("expire_memory", memory_id=await stored(alpha, "Market is open"))
    await alpha.store("Sent with a key", idempotency_key="once")

    grant = await admin.call("create_grant", pool_id="alpha", reader_pool_id="risk")
    await admin.call("revoke_grant", grant_id=grant["grant_id"])
    await admin.call("revoke_key", key_id=desk.alpha_peer.key_id)
    await admin.call("set_policy", visibility="pool", pool_id="risk", review_kinds=["note"])
    await alpha.call("add_message", session_id="chat", role="user", content="What of NVDA?")
    await alpha.call(
        "add_fetched", session_id="chat", source_type="web_search", content="NVDA beat estimates"
    )
    await alpha.call(
        "update_session", session_id="chat", system_prompt="Be brief", metadata={"mode": "research"}
    )
    await alpha.call("keep_from_session", session_id="chat", text="Estimates were too low")
    await alpha.call("add_message", session_id="cleared", role="user", content="Never mind")
    await alpha.call("clear_session", session_id="cleared")
    await alpha.call("log_process", process_name="planning", data={"step": 1})
    await alpha.call("put_file", path="notes/plan.bin", body=bytes(range(256)))
    await alpha.call("put_file", path="notes/old.md", body=b"# Old", content_type="text/markdown")
    await alpha.call("delete_file", path="notes/old.md")

    async def run(name, **fields):
        run_id = (await owner.call("create_run", name=name, **fields))["run_id"]
        return run_id, await desk.key("alpha", "alpha", run_id=run_id)

    parent, in_parent = await run("parent", clock="2008-09-01")
    await in_parent.store("Short the banks")
    await owner.call("move_clock", run_id=parent, to="2008-10-01")
    to_forget = await stored(in_parent, FORGOTTEN[1])
    _, in_fork = await run("fork", fork_from=parent)
    await in_fork.store("Cover the short")
    await in_fork.call("log_process", process_name="covering")
    await owner.call("delete_run", run_id=parent)
    discarded, in_discarded = await run("discarded", clock="2020-01-01")
    await in_discarded.store("Gone with its run")
    await owner.call("delete_run", run_id=discarded)

    tip = await stored(alpha, FORGOTTEN[0])
    await alpha.search(FORGOTTEN[0])
    await in_fork.search("banks")
    for memory_id in (tip, to_forget):
        await admin.call("forget_memory", memory_id=memory_id)
    await alpha.call("add_message", session_id="aside", role="user", content=FORGOTTEN[2])
    await admin.call("forget_session", session_id="aside", pool_id="alpha", agent_id="alpha")
    await desk.server.store.receipts.flush()

    actors = {"admin": admin, "alpha": alpha, "risk": desk.risk, "revoked": desk.alpha_peer, "fork": in_fork}
    # Pinned, because sessions expire.
    now = {"as_of": datetime.now(UTC).isoformat()}
    questions = [
        *((name, "list_memories", now) for name in ("risk", "revoked")),
        ("alpha", "list_memories", now | EVERY_MEMORY),
        ("alpha", "list_memories", {"as_of": "2009-01-01"}),
        *(("alpha", "get_history", now | {"memory_id": subject}) for subject in (fact, lesson, tip)),
        ("alpha", "get_related", now | {"memory_id": decision}),
        ("alpha", "get_facts", now | {"fact_key": "NVDA/target"}),
        ("alpha", "list_tombstones", now),
        *(("alpha", "get_session", now | {"session_id": name}) for name in ("chat", "cleared", "aside")),
        ("alpha", "list_traces", now),
        ("alpha", "get_file", now | {"path": "notes/plan.bin"}),
        ("alpha", "list_file_versions", now | {"path": "notes/old.md"}),
        *(("fork", operation, {}) for operation in ("list_memories", "list_traces")),
        *(("admin", f"list_{things}", {}) for things in ("keys", "grants", "policies", "runs")),
        ("admin", "verify_ledger", {}),
    ]
    return {name: actor.secret for name, actor in actors.items()}, questions


async def answers(server, keys, questions):
    """As JSON, without the bases: those name the ranker, which a later release may change."""

    async def answer(name, operation, arguments):
        try:
            reply = await Actor(server, keys[name]).call(operation, **arguments)
        except Refused as refused:
            return {"refused": refused.code}
        if "body" in reply:
            reply["body"] = base64.b64encode(reply["body"]).decode()
        reply.pop("basis", None)
        return reply

    return [await answer(*question) for question in questions]


async def whole_graph(database):
    """Every node and edge, in a form that does not depend on the order of writing."""
    name = "coalesce({0}.agent_key, {0}.ledger + toString({0}.seq))"
    (nodes,) = await database.read("MATCH (n) RETURN collect([labels(n), properties(n)])", {})
    (edges,) = await database.read(
        f"MATCH (a)-[r]->(b) RETURN collect([{name.format('a')}, type(r), r.seq, {name.format('b')}])", {}
    )
    nodes = [(sorted(labels), sorted(properties.items())) for labels, properties in nodes]
    return sorted(map(repr, nodes)), sorted(map(repr, edges))
