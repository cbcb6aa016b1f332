"""Erasure."""

import asyncio
import itertools

import pytest

from finagent_memory.schema.errors import Unavailable
from finagent_memory.store.forgetting import writer
from tests.refusals import refusal
from tests.store.forgetting.calls import ALPHA, id_of, nodes_containing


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
    assert (len(preview["forgotten"]), await nodes_containing(graph, desk, "Zanzibar")) == (3, 7)
    async with other_server() as replica:
        elsewhere = replica.client(desk.alpha.secret)
        assert "Zanzibar" in (await elsewhere.get("/v1/memories")).text
        assert (await desk.admin.call("forget_memory", **target))["forgotten"] == preview["forgotten"]
        assert "Zanzibar" not in (await elsewhere.get("/v1/trending")).text

    assert await nodes_containing(graph, desk, "Zanzibar") == 0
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
    append_erasure, copies = writer._append_erasure, []

    async def with_a_rival(*arguments, **options):
        await append_erasure(*arguments, **options)
        if not copies:
            copies.append(await in_run.call("share_memory", memory_id=memory["memory_id"], reason="Zanzibar"))

    monkeypatch.setattr(writer, "_append_erasure", with_a_rival)
    reply = await desk.admin.call("forget_memory", memory_id=memory["memory_id"])

    assert reply["forgotten"] == [memory["memory_id"], copies[0]["memory_id"]]
    assert await nodes_containing(graph, desk, "Zanzibar") == 0
    assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_reasons_for_lifting_or_reviewing_go_with_the_memory(desk, graph):
    target = {"memory_id": (await desk.alpha.store("Zanzibar"))["memory_id"]}
    held = await desk.alpha.call("correct_memory", **target, text="Pemba", reason="Not Zanzibar", review=True)
    await desk.reviewer.call("verify_memory", memory_id=held["memory_id"], reason="Zanzibar is wrong")
    (tombstone,) = (await desk.alpha.call("list_tombstones"))["tombstones"]
    await desk.reviewer.call(
        "lift_tombstone", tombstone_id=tombstone["tombstone_id"], reason="Zanzibar may do"
    )
    assert await nodes_containing(graph, desk, "Zanzibar") == 5

    await desk.admin.call("forget_memory", **target)

    assert await nodes_containing(graph, desk, "Zanzibar") == 0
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


async def versions(actor, count):
    """The ids of a memory and of its successive corrections."""
    ids = [await id_of(actor.store("Zanzibar holds 0"))]
    for number in range(1, count):
        correction = {"text": f"Zanzibar holds {number}", "reason": "Typo"}
        ids.append(await id_of(actor.call("correct_memory", memory_id=ids[-1], **correction)))
    return ids


async def test_earlier_versions_are_listed_and_erased_when_asked(desk, graph):
    first = await id_of(desk.alpha.store("Zanzibar holds 10"))
    copy = await id_of(desk.alpha.call("share_memory", memory_id=first))
    last = await id_of(desk.alpha.call("correct_memory", memory_id=first, text="Zanzibar: 20", reason="Typo"))

    preview = await desk.admin.call("forget_memory", memory_id=last, cascade=True, dry_run=True)
    assert (len(preview["forgotten"]), preview["earlier_versions"]) == (2, [first, copy])
    done = await desk.admin.call("forget_memories", memory_id=[last], earlier_versions=True)

    assert (done["forgotten"], done["earlier_versions"]) == ([first, copy, *preview["forgotten"]], [])
    assert await nodes_containing(graph, desk, "Zanzibar") == 0


async def test_earlier_versions_are_found_beyond_one_that_is_already_forgotten(desk):
    first, second, third, fourth = await versions(desk.alpha, 4)

    middle = await desk.admin.call("forget_memory", memory_id=third)
    last = await desk.admin.call("forget_memory", memory_id=fourth)

    assert middle["descendants"] == [fourth]
    assert middle["earlier_versions"] == last["earlier_versions"] == [first, second]


async def test_a_confirmation_erases_nothing_that_its_preview_did_not_show(desk):
    _, last = await versions(desk.alpha, 2)

    async def forget(**options):
        return await desk.admin.call("forget_memory", memory_id=last, **options)

    shown = (await forget(dry_run=True))["preview_id"]
    assert (await refusal(forget(preview_id=shown, earlier_versions=True))).code == "conflict"
    assert (await refusal(forget(preview_id="nonsense"))).code == "conflict"
    await desk.alpha.call("share_memory", memory_id=last)
    assert (await refusal(forget(preview_id=shown))).code == "conflict"
    assert len(await desk.alpha.texts()) == 2

    preview = await forget(dry_run=True)
    await desk.alpha.store("Only cites it", derived_from=[last])
    assert (await forget(preview_id=preview["preview_id"]))["forgotten"] == preview["forgotten"]
    assert await desk.alpha.texts() == ["Only cites it"]


async def test_a_confirmation_may_erase_less_but_not_an_old_memory_that_has_come_to_match(desk):
    old, gone, last = [await id_of(desk.alpha.store(text, symbols=["X"])) for text in ("Old", "Gone", "Last")]
    await desk.alpha.call("dispute_memory", memory_id=last, reason="Doubtful")
    by_symbol, by_status = {"symbols": ["X"]}, {"status": ["disputed"]}
    for filters in (by_symbol, by_status):
        filters["preview_id"] = (await desk.admin.call("forget_memories", **filters, dry_run=True))[
            "preview_id"
        ]
    await desk.alpha.call("dispute_memory", memory_id=old, reason="Doubtful")
    await desk.admin.call("forget_memory", memory_id=gone)

    assert (await refusal(desk.admin.call("forget_memories", **by_status))).code == "conflict"
    assert (await desk.admin.call("forget_memories", **by_symbol))["forgotten"] == [old, last]


@pytest.mark.parametrize(
    ("write", "fields", "forget", "named"),
    [
        (
            "add_message",
            lambda text: {"role": "user", "content": text},
            "forget_session",
            {"session_id": "s"},
        ),
        ("put_file", lambda text: {"body": text.encode()}, "forget_file", {"path": "a.txt"}),
        ("log_process", lambda text: {"data": text}, "forget_traces", {"process_name": "order"}),
    ],
)
async def test_a_confirmation_erases_no_entry_written_since_its_preview(desk, write, fields, forget, named):
    await desk.alpha.call(write, **named, **fields("One"))
    stale = await desk.admin.call(forget, **named, **ALPHA, dry_run=True)
    await desk.alpha.call(write, **named, **fields("Two"))

    refused = await refusal(desk.admin.call(forget, **named, **ALPHA, preview_id=stale["preview_id"]))
    fresh = await desk.admin.call(forget, **named, **ALPHA, dry_run=True)
    confirmation = {**named, **ALPHA, "preview_id": fresh["preview_id"], "idempotency_key": "once"}
    done = await desk.admin.call(forget, **confirmation)

    assert (refused.code, fresh["entries"], done["entries"]) == ("conflict", 2, 2)
    assert await desk.admin.call(forget, **confirmation) == done
    assert (await desk.admin.call(forget, **named, **ALPHA, dry_run=True))["entries"] == 0


def before_commit(monkeypatch, number, act):
    """Await `act` once, when a forget has made its survey and is about to send its `number`th commit."""
    commit, count = writer.ForgetWriter._commit, itertools.count()

    async def counted(self, *arguments, **options):
        if next(count) == number:  # The last commit is the first to be called: it starts the others.
            await act()
        return await commit(self, *arguments, **options)

    monkeypatch.setattr(writer.ForgetWriter, "_commit", counted)


@pytest.mark.parametrize("is_tied", [False, True])
async def test_a_copy_made_after_the_survey_is_erased_unless_it_was_not_previewed(
    desk, graph, monkeypatch, is_tied
):
    target = {"memory_id": await id_of(desk.alpha.store("Zanzibar"))}
    await desk.alpha.call("dispute_memory", **target, reason="Zanzibar?")
    preview = await desk.admin.call("forget_memory", **target, dry_run=True)
    monkeypatch.setattr(writer, "_EVENTS_PER_COMMIT", 1)
    before_commit(monkeypatch, 1, lambda: desk.alpha.call("share_memory", **target, reason="Zanzibar!"))

    if is_tied:
        refused = await refusal(desk.admin.call("forget_memory", **target, preview_id=preview["preview_id"]))
        assert "Nothing was erased" in refused.detail
    else:
        assert len((await desk.admin.call("forget_memory", **target))["forgotten"]) == 2
    assert await nodes_containing(graph, desk, "Zanzibar") == (4 if is_tied else 0)


async def test_a_forget_that_is_cut_short_is_finished_by_repeating_it(desk, graph, monkeypatch):
    ids = await versions(desk.alpha, 2)
    for _ in range(2):
        ids.append(await id_of(desk.alpha.store(f"Zanzibar {len(ids)}", derived_from=ids[-1:])))
    request = {"memory_id": ids[1], "cascade": True, "earlier_versions": True}
    request["preview_id"] = (await desk.admin.call("forget_memory", **request, dry_run=True))["preview_id"]

    async def fail():
        raise Unavailable("The database is not answering.")

    monkeypatch.setattr(writer, "_BYTES_PER_COMMIT", 1)
    before_commit(monkeypatch, 3, fail)
    assert (await refusal(desk.admin.call("forget_memory", **request, idempotency_key="k"))).status == 503
    assert 0 < await nodes_containing(graph, desk, "Zanzibar") < 4
    done = await desk.admin.call("forget_memory", **request, idempotency_key="k")

    assert await nodes_containing(graph, desk, "Zanzibar") == 0
    assert await desk.admin.call("forget_memory", **request, idempotency_key="k") == done
    assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_each_commit_erases_a_bounded_number_of_bytes(desk, monkeypatch):
    for letter in "abc":
        await desk.alpha.call("put_file", path="big.bin", body=letter.encode() * 3_000)
        await desk.alpha.call("log_process", process_name="order", data=letter * 3_000)
        await desk.alpha.store(letter, payload=letter * 3_000)
    monkeypatch.setattr(writer, "_BYTES_PER_COMMIT", 5_000)

    await desk.admin.call("forget_file", **ALPHA, path="big.bin")
    await desk.admin.call("forget_traces", **ALPHA)
    await desk.admin.call("forget_memories", agent_id=["alpha"])

    assert len((await desk.admin.call("list_events", type=["content.forgotten"]))["events"]) == 9


async def test_the_tenants_writes_go_on_while_a_filter_reads_payloads(desk, monkeypatch):
    await desk.alpha.store("Goes", payload={"client": "A"})
    match = writer.matching

    async def with_a_write(*arguments, **options):
        await asyncio.wait_for(desk.alpha.store("Written meanwhile"), 30)
        return await match(*arguments, **options)

    monkeypatch.setattr(writer, "matching", with_a_write)
    await desk.admin.call("forget_memories", payload={"client": "A"})

    assert await desk.alpha.texts() == ["Written meanwhile"]
