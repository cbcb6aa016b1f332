"""Every sort of entry is under the rules of scope, time, runs and forgetting that memories are."""

from base64 import b64encode

import pytest

from tests.desk import Actor, Refused
from tests.refusals import refusal
from tests.store.entries.calls import read
from tests.store.entries.research import Tab
from tests.store.forgetting.calls import nodes_containing
from tests.store.runs.backtest import Backtest

ALPHA = {"pool_id": "alpha", "agent_id": "alpha"}


class Messages:
    forget = ("forget_session", {"session_id": "Zanzibar tab"})

    async def write(self, actor, text, **options):
        tab = Tab(actor, "Zanzibar tab")
        await tab.call("update_session", settings={"idle_seconds": 0}, **options)
        return await tab.say(text, **options)

    async def read(self, actor, **options):
        return await Tab(actor, "Zanzibar tab").turns(**options)


class Files:
    forget = ("forget_file", {"path": "Zanzibar.txt"})

    async def write(self, actor, text, **options):
        return await actor.call("put_file", path="Zanzibar.txt", body=text.encode(), **options)

    async def read(self, actor, **options):
        found = (await actor.call("list_file_versions", path="Zanzibar.txt", **options))["versions"]
        return [(await read(actor, "Zanzibar.txt", version=v["version"], **options)).decode() for v in found]


class Traces:
    forget = ("forget_traces", {"process_name": "Zanzibar process"})

    async def write(self, actor, text, **options):
        labels = {"process_name": "Zanzibar process", "metadata": {"run_id": "Zanzibar run"}}
        return await actor.call("log_process", data=text, **labels, **options)

    async def read(self, actor, **options):
        page = await actor.call("list_traces", order="oldest", **options)
        return [trace["data"] for trace in page["traces"]]


@pytest.fixture(params=[Messages, Files, Traces])
def entries(request):
    return request.param()


async def seen(entries, actor, **options):
    try:
        return await entries.read(actor, **options)
    except Refused as refused:
        if refused.status not in (403, 404):
            raise
        return []


async def copies(graph, desk, text):
    """How many nodes hold the text, as it is or in the base64 of a file that begins with it."""
    return await nodes_containing(graph, desk, text) + await nodes_containing(
        graph, desk, b64encode(text[:6].encode()).decode()
    )


async def test_only_the_agent_its_coordinator_and_overseers_read_them(desk, entries):
    await desk.admin.call("create_grant", pool_id="alpha", reader_pool_id="risk")
    namesake = await desk.key("risk", "alpha")
    other_coordinator = await desk.key("risk", "boss", "coordinator")
    other_tenant = await desk.server.root.call("create_tenant", tenant_id=f"{desk.tenant_id}-2")
    await entries.write(desk.alpha, "secret")

    for reader in (desk.alpha, desk.coordinator, desk.reviewer, desk.admin):
        assert await seen(entries, reader, **ALPHA) == ["secret"]
    for stranger in (
        desk.alpha_peer,
        namesake,
        other_coordinator,
        Actor(desk.server, other_tenant["secret"]),
    ):
        assert await seen(entries, stranger) == await seen(entries, stranger, **ALPHA) == []
    for writer in (desk.alpha_peer, other_coordinator, desk.reviewer):
        assert (await refusal(entries.write(writer, "forged", **ALPHA))).status == 403


async def test_a_read_of_the_past_is_not_changed_by_later_writes(desk, entries):
    first = await entries.write(desk.alpha, "first")
    basis = (await desk.alpha.call("list_traces"))["basis"]
    await entries.write(desk.alpha, "second")

    assert await seen(entries, desk.alpha) == ["first", "second"]
    for cut in ("as_of", "recorded_as_of"):
        assert await seen(entries, desk.alpha, **{cut: first["known_at"]}) == ["first"]
    assert await seen(entries, desk.alpha, as_of_seq=basis["as_of_seq"]) == ["first"]
    assert await seen(entries, desk.alpha, as_of="2020-01-01") == []


async def test_a_run_sees_no_future_and_keeps_its_writes_to_itself(desk, entries, graph):
    await entries.write(desk.alpha, "real")
    run, other = await Backtest.start(desk), await Backtest.start(desk)
    await entries.write(desk.alpha, "after the pin")

    written = await entries.write(run.alpha, "simulated")
    await run.advance("2020-06-01")
    await entries.write(run.alpha, "in June")
    fork = await Backtest.start(desk, clock="2020-03-01", fork_from=run.run_id)

    assert written["known_at"] == "2020-01-01T00:00:00Z"
    assert await seen(entries, run.alpha) == ["simulated", "in June"]
    assert await seen(entries, desk.coordinator, run_id=run.run_id, **ALPHA) == ["simulated", "in June"]
    assert (
        await seen(entries, fork.alpha) == await seen(entries, run.alpha, as_of="2020-03-01") == ["simulated"]
    )
    assert (await refusal(entries.read(run.alpha, as_of="2021-01-01"))).code == "beyond_clock"
    assert await seen(entries, other.alpha) == []
    await other.advance("2990-01-01")
    assert await seen(entries, other.alpha) == ["real"]
    assert await seen(entries, desk.alpha) == ["real", "after the pin"]

    assert await copies(graph, desk, "simulated") == 1
    await fork.call("delete_run")
    await run.call("delete_run")
    assert await copies(graph, desk, "simulated") == 0


async def test_forgetting_erases_them_at_all_times_and_in_runs(desk, entries, graph):
    name, which = entries.forget
    written = await entries.write(desk.alpha, "Zanzibar")
    run = await Backtest.start(desk, clock="2990-01-01")
    await entries.write(run.alpha, "Zanzibar again")
    assert (await refusal(desk.alpha.call(name, **which, **ALPHA))).status == 403
    preview = await desk.admin.call(name, **which, **ALPHA, dry_run=True)
    assert await seen(entries, run.alpha) == ["Zanzibar", "Zanzibar again"]
    assert await copies(graph, desk, "Zanzibar") >= 2

    forgotten = await desk.admin.call(name, **which, **ALPHA)

    assert forgotten["entries"] == preview["entries"] >= 2
    assert await seen(entries, desk.alpha, as_of=written["known_at"]) == await seen(entries, run.alpha) == []
    assert await copies(graph, desk, "Zanzibar") == 0
    assert (await desk.admin.call("verify_ledger"))["ok"]
    await entries.write(desk.alpha, "afresh")
    assert await seen(entries, desk.alpha) == ["afresh"]


async def test_another_server_reads_them_and_forgets_them_too(desk, other_server):
    sorts = [Messages(), Files(), Traces()]
    for entries in sorts:
        await entries.write(desk.alpha, "kept")
        await entries.write(desk.alpha_peer, "the peer's")

    async with other_server() as replica:
        alpha = Actor(replica, desk.alpha.secret)
        for entries in sorts:
            await entries.write(alpha, "added")
            assert await seen(entries, alpha) == await seen(entries, desk.alpha) == ["kept", "added"]
            name, which = entries.forget
            await desk.admin.call(name, **which, **ALPHA)
            assert await seen(entries, alpha) == []
            assert await seen(entries, desk.alpha_peer) == ["the peer's"]


async def test_forgetting_a_session_takes_the_memories_kept_from_it(desk):
    tab = Tab(desk.alpha)
    await tab.say("My account is 12345")
    kept = await tab.call("keep_from_session", text="The user's account is 12345")
    decision = await desk.alpha.store("Call them", derived_from=[kept["memory_id"]])

    forgotten = await desk.admin.call("forget_session", session_id="tab", **ALPHA)

    assert (forgotten["forgotten"], forgotten["descendants"]) == (
        [kept["memory_id"]],
        [decision["memory_id"]],
    )
    assert await desk.alpha.texts() == ["Call them"]
