"""Promises 1 to 3 over the whole operation table, on every protocol.

Looking for a marker would miss a leak through a count, a score or an error. So these tests also compare whole
replies from before and after the hidden data was written.
"""

import asyncio
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import pytest

from finagent_memory.protocols.legacy.write_tools import STREAM
from finagent_memory.store.entries import llm
from tests.desk import PROTOCOLS
from tests.protocols.walk import (
    COMPANY,
    PRIVILEGED,
    READS,
    TOPIC,
    WRITES,
    Planted,
    arguments_for,
    attempt,
    call_each,
    change_master,
    differing,
    fields_of,
    plant,
    plant_master,
    showing,
    with_field,
    write_everything,
)

# Every other read must show what its caller planted.
ABOUT_THE_CALLER = {"who_am_i", "health_check", "get_run", "list_runs", "get_run_summary", "compare_runs"}
OF_THE_MASTER = {"list_instruments", "get_instrument"}
WITHOUT_TEXT = {"get_timeline", "list_tombstones", *OF_THE_MASTER}
REFUSED_IN_RUNS = {"get_attribution"}

DATA_READS = [operation for operation in READS if operation.name not in ABOUT_THE_CALLER]
DATED_READS = with_field(DATA_READS, "as_of")
RUN_READS = [operation for operation in DATA_READS if operation.name not in REFUSED_IN_RUNS]
FACT_READS = [each for each in with_field(READS, "fact_key") if fields_of(each)["fact_key"].required]
ID_FIELDS = ("memory_id", "source_memory_id", "derived_from")
DOCUMENT_FIELDS = ("document_id", "amends")
INSTRUMENT_FIELDS = ("instrument_id", "about")
NOT_IN_RUNS = ("prune_graph_memories",)
ONLY_IN_RUNS = ("take_step",)

on_every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def names(operations):
    return {operation.name for operation in operations}


async def on_each_protocol(actor, planted, operations=READS, **more):
    return {each: await call_each(actor.over(each), planted, operations, **more) for each in PROTOCOLS}


async def now(actor):
    return (await actor.call("list_memories", limit=1))["basis"]["as_of"]


async def key_of_a_run(desk, clock):
    """For `alpha`. The clock has come a long way, so that the run's stream holds the real data."""
    run_id = (await desk.coordinator.call("create_run", name="walk", clock="2000-01-01"))["run_id"]
    await desk.coordinator.call("move_clock", run_id=run_id, to=clock)
    return await desk.key("alpha", "alpha", run_id=run_id), run_id


def assert_shown(replies, marker, operations=DATA_READS):
    blind = names(operations) - WITHOUT_TEXT - showing(replies, marker)
    assert not blind, (
        f"{sorted(blind)} did not show their caller's marker. In tests/protocols/walk.py, make `plant` write"
        " what they read; or, if they show no stored text, list them at the top of this file."
    )
    assert replies["get_timeline"]["buckets"] and replies["list_tombstones"]["tombstones"]
    assert showing(replies, COMPANY["instrument_id"]) >= OF_THE_MASTER


async def assert_answered_as_missing(actor, own, fields, hidden_ids, operations):
    async def ask(an_id):
        return await call_each(actor, own, with_field(operations, *fields), **dict.fromkeys(fields, an_id))

    missing = await ask(str(uuid4()))
    assert any(reply.get("code") == "not_found" for reply in missing.values())
    for hidden_id in hidden_ids:
        assert await ask(hidden_id) == missing


@pytest.fixture(scope="module", autouse=True)
def echoing_llm(server):
    """An LLM that answers with all that it was shown."""

    async def complete(options, instruction, material):
        return material

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(llm, "complete", complete)
        patch.setattr(
            server.store.resources,
            "entry_options",
            replace(server.store.resources.entry_options, llm_url="unused"),
        )
        yield


def test_an_operation_that_the_walk_cannot_call_says_what_to_add():
    create_grant = next(operation for operation in PRIVILEGED if operation.name == "create_grant")

    with pytest.raises(AssertionError, match="add a value for pool_id, reader_pool_id"):
        arguments_for(create_grant, Planted("", "", "", "", ""))


# Scope


@pytest.fixture(scope="module")
async def crowd(server):
    """What `alpha` read while it was alone, and everyone who wrote afterwards where it may not read."""
    desk, other_tenant = await asyncio.gather(server.desk(), server.desk())
    await asyncio.gather(plant_master(desk, "zzlisted"), plant_master(other_tenant, "zztenant"))
    own = await plant(desk.alpha, "zzown", "tenant")
    alone = await on_each_protocol(desk.alpha, own)

    namesake = await desk.key("risk", "alpha")
    in_run, run_id = await key_of_a_run(desk, await now(desk.alpha))
    others = [desk.alpha_peer, namesake, other_tenant.alpha, in_run]
    theirs = await asyncio.gather(
        plant(desk.alpha_peer, "zzagent", "private", citing=own),
        plant(namesake, "zzpool", "pool", citing=own),
        plant(other_tenant.alpha, "zztenant", "tenant"),
        plant(in_run, "zzrun", "tenant", citing=own),
    )
    embargoed = await desk.alpha.store(
        f"{TOPIC} zzfuture", derived_from=[own.decision], known_at="2990-01-01"
    )
    embargoed_document = await desk.alpha.call(
        "store_document", text=f"{TOPIC} zzfuture", amends=own.document, known_at="2990-01-01"
    )
    announced = await change_master(desk, own, "zzfuture", known_at="2990-01-01")
    return SimpleNamespace(**locals())


@on_every_protocol
async def test_each_read_shows_its_callers_marker_and_nothing_of_anyone_elses(crowd, protocol):
    replies = await call_each(crowd.desk.alpha.over(protocol), crowd.own)

    assert_shown(replies, "zzown")
    for marker in ("zzagent", "zzpool", "zztenant", "zzrun", "zzfuture"):
        assert showing(replies, marker) == set()
    assert replies == crowd.alone[protocol]


async def test_what_is_hidden_from_one_caller_is_shown_to_its_owner(crowd):
    for actor, planted in zip(crowd.others, crowd.theirs, strict=True):
        operations = RUN_READS if actor is crowd.in_run else DATA_READS
        assert_shown(await call_each(actor, planted), planted.marker, operations)
    future = await call_each(crowd.desk.alpha, crowd.own, DATED_READS, as_of="2991-01-01")
    assert showing(future, "zzfuture") >= {"list_memories", "list_documents", *OF_THE_MASTER}
    assert showing(future, crowd.embargoed["memory_id"]) and showing(future, "supplier") >= {"get_facts"}
    for wanted in crowd.announced:
        assert await crowd.desk.alpha.texts(about=[wanted], as_of="2991-01-01")


async def test_naming_another_owner_opens_nothing(crowd):
    operations = with_field(READS, "agent_id")
    for owner, planted in zip(crowd.others[:2], crowd.theirs, strict=False):
        named = {"pool_id": owner.pool_id, "agent_id": owner.agent_id}
        asked = await call_each(crowd.desk.alpha, crowd.own, operations, **named)
        overseen = await call_each(crowd.desk.reviewer, crowd.own, operations, **named)

        assert showing(asked, planted.marker) == set()
        assert showing(overseen, planted.marker) >= {"list_memories", "get_session", "get_file"}


@on_every_protocol
async def test_every_operation_answers_a_hidden_id_as_a_missing_one(crowd, protocol):
    alpha = crowd.desk.alpha.over(protocol)
    hidden = [*(planted.decision for planted in crowd.theirs), crowd.embargoed["memory_id"]]
    ids_for_protocol = hidden[PROTOCOLS.index(protocol) :: len(PROTOCOLS)]

    await assert_answered_as_missing(alpha, crowd.own, ID_FIELDS, ids_for_protocol, READS + WRITES)


@on_every_protocol
async def test_every_operation_answers_a_hidden_document_or_instrument_as_a_missing_one(crowd, protocol):
    alpha, share = crowd.desk.alpha.over(protocol), slice(PROTOCOLS.index(protocol), None, len(PROTOCOLS))
    documents = [*(planted.document for planted in crowd.theirs), crowd.embargoed_document["document_id"]]

    await assert_answered_as_missing(alpha, crowd.own, DOCUMENT_FIELDS, documents[share], READS + WRITES)
    await assert_answered_as_missing(
        alpha, crowd.own, INSTRUMENT_FIELDS, crowd.announced[share], READS + WRITES
    )


async def test_a_shared_amendment_does_not_reveal_its_private_original(crowd):
    own, colleague = crowd.own, crowd.desk.risk
    replies = await call_each(colleague, own)

    assert showing(await call_each(crowd.desk.alpha, own), own.original) >= {"get_document"}
    assert showing(replies, own.document) >= {"get_document", "search_memories", "watch"}
    assert showing(replies, own.original) == set()
    await assert_answered_as_missing(colleague, own, DOCUMENT_FIELDS, [own.original], READS + WRITES)


async def test_a_hidden_run_tombstone_or_entry_is_answered_as_a_missing_one(crowd):
    alpha, tombstones = crowd.desk.alpha, [planted.tombstone for planted in crowd.theirs]

    await assert_answered_as_missing(alpha, crowd.own, ["run_id"], [crowd.run_id], READS + WRITES)
    await assert_answered_as_missing(alpha, crowd.own, ["tombstone_id"], tombstones, WRITES)
    await assert_answered_as_missing(alpha, crowd.own, ["entry_id"], [p.entry for p in crowd.theirs], WRITES)


async def test_a_runs_results_are_shown_to_its_owner_alone(crowd):
    desk, operations = crowd.desk, with_field(READS + PRIVILEGED, "run_id")
    operations = [operation for operation in operations if not operation.writes]
    stranger = await desk.key("risk", "coordinator", "coordinator")
    fork = (await desk.coordinator.call("create_run", fork_from=crowd.run_id))["run_id"]
    owned = await call_each(desk.coordinator, crowd.theirs[3], operations, run_id=crowd.run_id)
    compared = await desk.coordinator.call("compare_runs", run_id=[crowd.run_id, fork])

    assert owned["get_run_summary"]["settled"] == compared["differences"][0]["pairs"] == 1
    assert showing(owned, "zzrun") >= {"get_attribution", "read_document", "get_dossier"}
    await assert_answered_as_missing(stranger, crowd.own, ["run_id"], [crowd.run_id, fork], operations)


async def test_what_is_not_for_agents_is_forbidden_to_them_and_to_every_key_of_a_run(crowd):
    leader = await crowd.desk.key("alpha", "coordinator", "coordinator", crowd.run_id)
    for operation in PRIVILEGED:
        arguments = {name: "any" for name, field in fields_of(operation).items() if field.required}
        for actor in (crowd.desk.alpha, leader):
            assert (await attempt(actor, operation, arguments))["code"] == "forbidden", operation.name


async def test_an_admin_oversees_its_own_tenant_alone(crowd):
    overseen = [operation for operation in READS + PRIVILEGED if not operation.writes]
    sides = [(crowd.desk, crowd.own, "zzhere"), (crowd.other_tenant, crowd.theirs[2], "zzthere")]
    runs = []
    for desk, _, marker in sides:
        await desk.key(marker, marker)
        await desk.admin.call("create_grant", pool_id=marker, reader_pool_id="nobody")
        await desk.admin.call("set_policy", visibility="pool", pool_id=marker, review_kinds=[])
        await desk.admin.search(marker)
        runs.append(await desk.admin.call("create_run", name=marker, clock="2000-01-01"))

    for (desk, own, marker), (_, foreign, foreign_marker) in zip(sides, reversed(sides), strict=True):
        replies = await call_each(desk.admin, own, overseen)

        expected = names(operation for operation in PRIVILEGED if not operation.writes) | {"list_runs"}
        assert showing(replies, marker) == expected - {"verify_ledger", "list_tenants", "mask", "unmask"}
        assert replies["verify_ledger"]["ok"] and replies["list_tenants"]["code"] == "forbidden"
        for sign in (foreign_marker, foreign.marker, foreign.source):
            assert showing(replies, sign) == set()
    await assert_answered_as_missing(crowd.desk.admin, crowd.own, ["run_id"], [runs[1]["run_id"]], overseen)


async def test_no_person_judges_mends_or_forgets_what_is_another_tenants(crowd):
    admin, foreign = crowd.desk.admin, crowd.theirs[2]

    await assert_answered_as_missing(admin, crowd.own, ["memory_id"], [foreign.source], PRIVILEGED)
    await assert_answered_as_missing(admin, crowd.own, ["document_id"], [foreign.document], PRIVILEGED)


# Time and runs


@pytest.fixture(scope="module")
async def history(server):
    """What was read at a time, in the store and in a run; then every write was made, in a run and live."""
    desk = await server.desk()
    await plant_master(desk, "zzlisted")
    own = await plant(desk.alpha, "zzown", "tenant")
    then = await now(desk.alpha)
    live = await call_each(desk.alpha, own)
    past = await on_each_protocol(desk.alpha, own, DATED_READS, as_of=then)
    early_key, _ = await key_of_a_run(desk, then)
    early = await on_each_protocol(early_key, own, RUN_READS)

    rival_key, rival_run_id = await key_of_a_run(desk, then)
    rivals = await plant(rival_key, "zzrival", "tenant", citing=own)
    await write_everything(rival_key, own, "zzrival", but=NOT_IN_RUNS)
    live_beside_rival = await call_each(desk.alpha, own)

    later = await plant(desk.alpha, "zzlater", "tenant", citing=own)
    announced = await change_master(desk, own, "zzlater")
    await write_everything(desk.alpha, own, "zzlater", but=ONLY_IN_RUNS)
    present = await call_each(desk.alpha, own, DATED_READS)
    late_key, _ = await key_of_a_run(desk, then)  # Its data holds all that came later.
    return SimpleNamespace(**locals())


@on_every_protocol
async def test_no_later_write_changes_a_read_of_the_past(history, protocol):
    alpha = history.desk.alpha.over(protocol)
    past = await call_each(alpha, history.own, DATED_READS, as_of=history.then)

    assert past == history.past[protocol]
    assert showing(past, "zzown") == names(DATED_READS) - WITHOUT_TEXT
    assert differing(history.past["rest"], history.present) == names(DATED_READS)


@on_every_protocol
async def test_a_run_reads_as_if_nothing_later_and_no_other_run_existed(history, protocol):
    replies = await call_each(history.late_key.over(protocol), history.own)

    assert_shown(replies, "zzown", RUN_READS)
    for sign in ("zzlater", "zzrival", history.rival_run_id):
        assert showing(replies, sign) == set()
    assert {replies[name]["code"] for name in REFUSED_IN_RUNS} == {"forbidden"}
    assert {name: replies[name] for name in names(RUN_READS)} == history.early[protocol]


async def test_a_run_reads_what_came_later_once_its_clock_has_passed_it(history):
    key, _ = await key_of_a_run(history.desk, await now(history.desk.alpha))
    replies = await call_each(key, history.own, RUN_READS)

    assert differing(replies, history.early["rest"]) == names(RUN_READS)


@on_every_protocol
async def test_no_error_reveals_later_data_or_another_run_to_a_run(history, protocol):
    key, own, hidden = history.late_key.over(protocol), history.own, (history.later, history.rivals)
    beyond = await call_each(key, own, DATED_READS, as_of=await now(history.desk.alpha))

    assert {(reply["code"], reply["field"]) for reply in beyond.values()} == {("beyond_clock", "as_of")}
    await assert_answered_as_missing(key, own, ID_FIELDS, [each.decision for each in hidden], READS + WRITES)
    await assert_answered_as_missing(key, own, ["tombstone_id"], [each.tombstone for each in hidden], WRITES)
    await assert_answered_as_missing(key, own, ["run_id"], [history.rival_run_id], READS + WRITES)
    await assert_answered_as_missing(key, own, ["entry_id"], [each.entry for each in hidden], WRITES)
    documents = [each.document for each in hidden]
    await assert_answered_as_missing(key, own, DOCUMENT_FIELDS, documents, READS + WRITES)
    announced = history.announced[PROTOCOLS.index(protocol) :: len(PROTOCOLS)]
    await assert_answered_as_missing(key, own, INSTRUMENT_FIELDS, announced, READS + WRITES)


async def test_a_run_changes_all_its_own_reads_and_no_live_one(history):
    within = await call_each(history.rival_key, history.own, RUN_READS)

    assert differing(within, history.early["rest"]) == names(RUN_READS) - OF_THE_MASTER
    assert history.live_beside_rival == history.live


# Status

HIDDEN = ("pending", "corrected", "retracted", "rejected", "expired", "superseded", "forgotten")
# These report what happened, and label what they show.
REPORTING = {"get_derived", "list_tombstones", "watch"}


async def store_to_hide(desk, own, status):
    """Cited and linked, with a marker for the reads that only count."""
    memory = await desk.alpha.store(
        f"{TOPIC} zz{status}",
        visibility="pool",
        fact_key=status,
        event_type=f"zz{status}",
        source=STREAM,
        symbols=[COMPANY["symbol"]],
        derived_from=[own.decision],
        review=status in ("pending", "rejected"),
    )
    ends = {"source_memory_id": own.decision, "target_memory_id": memory["memory_id"]}
    await desk.alpha.call("link_memories", **ends)
    if status == "rejected":  # The pending one's control: held in the same way, and then released.
        await desk.reviewer.call("verify_memory", memory_id=memory["memory_id"])
    return memory["memory_id"]


async def hide(desk, status, memory_id):
    """Successors are expired at once, so that nothing served is left of any of them."""
    target, successor = {"memory_id": memory_id, "reason": "Wrong"}, None
    match status:
        case "corrected":
            successor = await desk.alpha.call("correct_memory", **target, text="Mended")
        case "superseded":
            successor = await desk.alpha.store("Newer", visibility="pool", fact_key=status)
        case "retracted":
            await desk.alpha.call("retract_memory", **target)
        case "rejected":
            await desk.reviewer.call("reject_memory", **target)
        case "expired":
            await desk.alpha.call("expire_memory", **target)
        case "forgotten":
            await desk.admin.call("forget_memory", **target)
    if successor:
        await desk.alpha.call("expire_memory", memory_id=successor["memory_id"])


async def store_document_to_hide(desk, status):
    text = f"{TOPIC} zz{status} in a document"
    fields = {"visibility": "pool", "symbols": [COMPANY["symbol"]], "review": status == "pending"}
    return (await desk.alpha.call("store_document", text=text, title=text, **fields))["document_id"]


async def hide_document(desk, status, document_id):
    target = {"document_id": document_id, "reason": "Wrong"}
    match status:
        case "corrected":
            (passage,) = (await desk.alpha.call("read_document", document_id=document_id))["passages"]
            await desk.alpha.call(
                "correct_memory", memory_id=passage["memory_id"], text="Right", reason="Wrong"
            )
        case "superseded":
            amendment = await desk.alpha.call("store_document", text="Amended", amends=document_id)
            document_id = amendment["document_id"]
        case "retracted":
            await desk.alpha.call("retract_document", **target)
        case "rejected":
            await desk.reviewer.call("reject_document", **target)
        case "forgotten":
            await desk.admin.call("forget_document", **target)
    if status in ("corrected", "superseded", "expired"):
        await desk.alpha.call("expire_memories", document_id=[document_id])


async def facts_by_status(actor, own):
    return {status: await call_each(actor, own, FACT_READS, fact_key=status) for status in HIDDEN}


@pytest.fixture(scope="module")
async def withdrawn(server):
    """What a colleague read before some memories were stored, and while they were served."""
    desk = await server.desk()
    await plant_master(desk, "zzlisted")
    reader, own = desk.alpha_peer, await plant(desk.alpha, "zzown", "tenant")
    before = await on_each_protocol(reader, own)
    ids = await asyncio.gather(*(store_to_hide(desk, own, status) for status in HIDDEN))
    documents = {status: await store_document_to_hide(desk, status) for status in HIDDEN}
    served = await on_each_protocol(reader, own)
    served_facts = await facts_by_status(reader, own)
    await asyncio.gather(*(hide(desk, *pair) for pair in zip(HIDDEN, ids, strict=True)))
    await asyncio.gather(*(hide_document(desk, *pair) for pair in documents.items()))
    return SimpleNamespace(**locals())


@on_every_protocol
async def test_no_read_serves_or_counts_a_memory_with_a_hidden_status(withdrawn, protocol):
    before, served = withdrawn.before[protocol], withdrawn.served[protocol]
    serving = differing(served, before)
    after = await call_each(withdrawn.reader.over(protocol), withdrawn.own)

    assert serving >= names(with_field(READS, "status")) - {"read_document"} | {"get_related", "get_dossier"}
    for status in HIDDEN[1:]:
        assert showing(served, f"zz{status}") == serving - WITHOUT_TEXT
    assert showing(served, "zzpending") <= REPORTING
    assert differing(after, before) == REPORTING


@on_every_protocol
async def test_no_fact_has_a_version_with_a_hidden_status(withdrawn, protocol):
    after = await facts_by_status(withdrawn.reader.over(protocol), withdrawn.own)

    for status in HIDDEN:
        assert bool(showing(withdrawn.served_facts[status], f"zz{status}")) == (status != "pending")
        assert showing(after[status], f"zz{status}") == set()


@on_every_protocol
async def test_a_hidden_memory_is_labelled_wherever_it_is_reported_and_a_forgotten_one_is_gone(
    withdrawn, protocol
):
    reader = withdrawn.reader.over(protocol)
    reports = await call_each(reader, withdrawn.own, [each for each in READS if each.name in REPORTING])
    streamed = [event["memory"] for event in reports["watch"]["events"] if event["memory"]]

    for status, memory_id in zip(HIDDEN[:-1], withdrawn.ids, strict=False):
        derived = [each for each in reports["get_derived"]["memories"] if each["memory_id"] == memory_id]
        sent = [each for each in streamed if each["memory_id"] == memory_id]
        assert derived and bool(sent) == (status in ("expired", "superseded"))
        for memory in (await reader.call("get_memory", memory_id=memory_id), *derived, *sent):
            assert status in (memory["status"], memory["validity"])
    assert showing(reports, "zzforgotten") == set()
    await assert_answered_as_missing(reader, withdrawn.own, ID_FIELDS, withdrawn.ids[-1:], READS)


@on_every_protocol
async def test_a_withdrawn_document_gives_no_passage_and_an_outdated_one_is_labelled(withdrawn, protocol):
    reader, documents = withdrawn.reader.over(protocol), withdrawn.documents

    for status in HIDDEN[:-1]:
        read = await reader.call("read_document", document_id=documents[status])
        passages = [each for each in read["passages"] if f"zz{status}" in each["text"]]
        assert [each["validity"] for each in passages] == [status] * (status in ("expired", "superseded"))
        assert status == "corrected" or status in (read["document"]["status"], read["document"]["validity"])
    await assert_answered_as_missing(reader, withdrawn.own, DOCUMENT_FIELDS, [documents["forgotten"]], READS)
