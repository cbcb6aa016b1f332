"""A tenant's life with every type of event in it, and all that can be read of it afterwards."""

import base64
from datetime import UTC, datetime

from tests.desk import Actor, Refused

KEPT = ("Short the banks", "Facebook 2014 10-K", "Servers are costly", "Its chips", "Meta Platforms")
FORGOTTEN = (
    "Insider tip on ACME",
    "Run note that must go",
    "A private aside",
    "Leaked board minutes",
    "The merger closes in May",
    "The buyer is named in the leak",
)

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

    misread = await stored(alpha, "Quillon pays a dividend of $2.50 a share")
    await alpha.call("retract_memory", memory_id=misread, reason="A misplaced decimal")
    restatement = await stored(alpha, "Quillon's dividend is $2.50 per share")
    habit = await stored(alpha, "Never trade the open", kind="lesson")
    waiting = await alpha.call("share_memory", memory_id=habit, visibility="tenant")
    await reviewer.call("reject_memory", memory_id=waiting["memory_id"], reason="Not for every desk")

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

    research = await _write_research(desk)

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

    rate = await stored(alpha, "The rate is 5%", fact_key="US/rate")
    promoted, in_promoted = await run("promoted", clock=datetime.now(UTC).isoformat())
    await in_promoted.call("correct_memory", memory_id=rate, text="The rate is 0.5%", reason="A typo")
    await owner.call("promote_run", run_id=promoted, kind=["note"])
    part = {"decisions": [{"text": "Hold bonds"}], "outcomes": [{"decision": 0, "value": 0.01}]}
    await in_promoted.call("take_step", run_id=promoted, agents=[part])

    settings = {"experiment": "ablation", "params": {"model": "small", "k": [1, 2.5]}, "no_lessons": True}
    ablated, in_ablated = await run("ablated", clock="2023-01-01", hide={"memory_id": [old]}, **settings)
    await in_ablated.call(
        "record_outcome", memory_id=await stored(in_ablated, "Sell", kind="decision"), value=1
    )
    await owner.call("finish_run", run_id=ablated)
    blind, in_blind = await run("blind", clock="2023-01-01", blind=True)

    tip = await stored(alpha, FORGOTTEN[0])
    await alpha.search(FORGOTTEN[0])
    await in_fork.search("banks")
    for memory_id in (tip, to_forget):
        await admin.call("forget_memory", memory_id=memory_id)
    await alpha.call("add_message", session_id="aside", role="user", content=FORGOTTEN[2])
    await admin.call("forget_session", session_id="aside", pool_id="alpha", agent_id="alpha")
    await desk.server.store.receipts.flush()

    actors = {"admin": admin, "alpha": alpha, "risk": desk.risk, "revoked": desk.alpha_peer, "fork": in_fork}
    actors |= {"ablated": in_ablated, "blind": in_blind}
    # Pinned, because sessions expire.
    now = {"as_of": datetime.now(UTC).isoformat()}
    questions = [
        *((name, "list_memories", now) for name in ("risk", "revoked")),
        ("alpha", "list_memories", now | EVERY_MEMORY),
        ("alpha", "list_memories", {"as_of": "2009-01-01"}),
        *(
            ("alpha", "get_history", now | {"memory_id": subject})
            for subject in (fact, lesson, tip, restatement)
        ),
        ("alpha", "get_related", now | {"memory_id": decision}),
        ("alpha", "get_facts", now | {"fact_key": "NVDA/target"}),
        ("alpha", "list_tombstones", now),
        *(("alpha", "get_session", now | {"session_id": name}) for name in ("chat", "cleared", "aside")),
        ("alpha", "list_traces", now),
        ("alpha", "get_file", now | {"path": "notes/plan.bin"}),
        ("alpha", "list_file_versions", now | {"path": "notes/old.md"}),
        *(("fork", operation, {}) for operation in ("list_memories", "list_traces")),
        *((name, operation, now | arguments) for name, operation, arguments in research),
        ("ablated", "list_memories", {}),
        ("admin", "get_run_summary", {"run_id": promoted}),
        ("ablated", "create_memory", {"text": "After the finish"}),
        ("admin", "get_run_summary", {"run_id": ablated}),
        ("admin", "mask", {"run_id": blind, "value": "$META"}),
        *(("admin", f"list_{things}", {}) for things in ("keys", "grants", "policies", "runs")),
        ("admin", "verify_ledger", {}),
    ]
    return {name: actor.secret for name, actor in actors.items()}, questions


async def _write_research(desk):
    """Documents, a master and mended links. Returns questions about them."""
    feed, admin = desk.ingester, desk.admin
    company = {"instrument_id": "meta", "cik": 1326801}
    versions = [
        company | {"symbol": "FB", "names": ["Facebook, Inc."], "known_at": "2012-05-18"},
        company | {"symbol": "META", "names": ["Meta Platforms, Inc."], "known_at": "2022-06-09"},
        {"instrument_id": "chips", "symbol": "NVDA", "names": ["Nvidai Corp"], "known_at": "2007-01-01"},
        {"instrument_id": "chips", "symbol": "NVDA", "names": ["Nvidia Corp"], "correction": True},
    ]
    await feed.call("create_instruments", instruments=versions)

    async def document(title, *pages, **fields):
        fields = {"title": title, "text": "\f".join(pages), "visibility": "pool"} | fields
        document_id = (await feed.call("store_document", **fields))["document_id"]
        passages = (await admin.call("read_document", document_id=document_id))["passages"]
        return {"document_id": document_id}, [{"memory_id": each["memory_id"]} for each in passages]

    title, risks = "Facebook 2014 10-K", "# Risks\n\nServers are costly."
    report, _ = await document(title, "# Results\n\nRevenue grew 57%.", risks, known_at="2015-01-29")
    amendment, (results, servers) = await document(
        f"{title}/A",
        "# Results\n\nRevenue grew 85%.",
        risks,
        known_at="2015-02-13",
        amends=report["document_id"],
    )
    await feed.call("share_document", **amendment, visibility="tenant", known_at="2015-02-14")
    await feed.call("correct_memory", **results, text="Revenue grew 58%.", reason="Two digits were swapped")
    await admin.call("mend_link", **servers, instrument_id="NVDA", action="add", reason="Its chips")
    await admin.call("mend_link", **servers, instrument_id="META", action="remove", reason="Boilerplate")
    rumour, _ = await document("A rumour", "Facebook buys a bank.")
    await feed.call("retract_document", **rumour, reason="Denied")

    leak, (passage,) = await document(*FORGOTTEN[3:5])
    await feed.call("share_document", **leak)
    await admin.call("mend_link", **passage, instrument_id="META", action="add", reason=FORGOTTEN[5])
    await desk.alpha.search(FORGOTTEN[3])
    await admin.call("forget_document", **leak)
    return [
        ("admin", "list_documents", EVERY_MEMORY),
        *(("admin", "read_document", each) for each in (report, amendment, rumour, leak)),
        ("admin", "get_history", servers),
        *(("risk", "get_instrument", {"instrument_id": symbol}) for symbol in ("META", "NVDA")),
        ("risk", "list_memories", {"about": "NVDA"}),
        ("risk", "list_instruments", {"as_of": "2016-01-01"}),
        ("risk", "get_dossier", {"instrument_id": "FB", "as_of": "2016-01-01"}),
    ]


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
    """Every node and edge, in a form that does not depend on the order of writing.

    Those of instruments are left out: they are in no backup, and a server derives them in its own time.
    """
    name = "coalesce({0}.agent_key, {0}.ledger + toString({0}.seq))"
    kept = "!Instrument & !InstrumentSync"
    (nodes,) = await database.read(f"MATCH (n:{kept}) RETURN collect([labels(n), properties(n)])", {})
    (edges,) = await database.read(
        f"MATCH (a)-[r]->(b:{kept}) RETURN collect([{name.format('a')}, type(r), r.seq, {name.format('b')}])",
        {},
    )
    for _, properties in nodes:
        properties.pop("generation", None)  # A restore starts a new one.
    nodes = [(sorted(labels), sorted(properties.items())) for labels, properties in nodes]
    return sorted(map(repr, nodes)), sorted(map(repr, edges))
