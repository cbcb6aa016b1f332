"""Isolation, look-ahead and tombstones on the compact endpoint, and the refs that must keep to them.

Whole answers are compared from before and after hidden data is written, so that no ref or error can leak it.
"""

import asyncio
from types import SimpleNamespace
from unittest.mock import patch
from uuid import UUID, uuid4

import pytest

from finagent_memory.protocols.mcp.compact.tools import TOOLS
from tests.protocols import walk
from tests.protocols.mcp.compact_client import NOTHING, ToolError, attempt, ref_in, refs_in, remember, use
from tests.protocols.messages import rpc

TOPIC = "$CPRO outlook"


@pytest.fixture(scope="module", autouse=True)
def planting_about_a_company():
    with patch.object(walk, "TOPIC", TOPIC):
        yield


async def reads(actor, planted, **basis):
    return [
        await attempt(actor, "recall", query=TOPIC, limit=50, include_outdated=True, **basis),
        await attempt(actor, "recall", query=TOPIC, max_tokens=60, about=["CPRO"], **basis),
        await attempt(actor, "recall", query=TOPIC, about=["CPRO", "Unlisted"], **basis),
        await attempt(actor, "recall", query="", kind=["decision"], **basis),
        await attempt(actor, "read", company="CPRO", **basis),
        await attempt(actor, "read", ref=planted.decision[:8], **basis),
        await attempt(actor, "read", ref=planted.source[:8], **basis),
    ]


async def list_the_company(desk):
    listing = {"instrument_id": "1", "symbol": "CPRO", "known_at": "2000-01-01"}
    await desk.ingester.call("create_instrument", **listing)


async def every_use_of(actor, ref):
    answers = {
        "read": await attempt(actor, "read", ref=ref),
        "remember": await attempt(actor, "remember", text="A sequel", derived_from=[ref]),
        "correct": await attempt(actor, "correct", ref=ref, text="Otherwise", reason="Wrong"),
        "retract": await attempt(actor, "retract", ref=ref, reason="Wrong"),
        "dispute": await attempt(actor, "dispute", ref=ref, reason="Wrong"),
        "record_outcome": await attempt(actor, "record_outcome", ref=ref, value=1),
    }
    assert answers.keys() | {"recall"} == TOOLS.keys()
    return answers


async def store_with_id(actor, start, text, **fields):
    """A memory whose id, which is otherwise random, begins with these digits."""
    with patch("finagent_memory.store.engine.draft.uuid") as uuid:
        uuid.uuid4 = lambda: UUID(start + uuid4().hex[len(start) :])
        return (await actor.store(text, **fields))["memory_id"]


async def now(actor):
    return (await actor.call("list_memories", limit=1))["basis"]["as_of"]


async def key_of_a_run(desk, clock):
    run_id = (await desk.coordinator.call("create_run", name="compact", clock=clock))["run_id"]
    return await desk.key("alpha", "alpha", run_id=run_id)


@pytest.fixture(scope="module")
async def crowd(server):
    """What `alpha` read while it was alone, and everyone who wrote afterwards where it may not read."""
    desk, other_tenant = await asyncio.gather(server.desk(), server.desk())
    await list_the_company(desk)
    own = await walk.plant(desk.alpha, "zzown", "tenant")
    alone = await reads(desk.alpha, own)
    in_run = await key_of_a_run(desk, await now(desk.alpha))
    others = [desk.alpha_peer, desk.risk, other_tenant.alpha, in_run]
    theirs = await asyncio.gather(
        walk.plant(desk.alpha_peer, "zzagent", "private", citing=own),
        walk.plant(desk.risk, "zzpool", "pool", citing=own),
        walk.plant(other_tenant.alpha, "zztenant", "tenant"),
        walk.plant(in_run, "zzrun", "tenant", citing=own),
    )
    await store_with_id(desk.alpha_peer, own.decision[:8], f"{TOPIC} with the same ref")
    embargoed = await store_with_id(desk.alpha, own.source[:8], f"{TOPIC} later", known_at="2990-01-01")
    return SimpleNamespace(**locals())


async def test_what_is_hidden_changes_no_answer_and_no_ref(crowd):
    assert [answer for answer in crowd.alone if "zzown" not in answer] == []
    assert await reads(crowd.desk.alpha, crowd.own) == crowd.alone


async def test_a_hidden_memorys_ref_is_answered_as_one_that_never_existed(crowd):
    missing = await every_use_of(crowd.desk.alpha, uuid4().hex[:8])

    assert all("names no memory that you can see" in answer for answer in missing.values())
    for owner, planted in zip(crowd.others, crowd.theirs, strict=True):
        assert planted.marker in await use(owner, "read", ref=planted.decision[:8])
        assert await every_use_of(crowd.desk.alpha, planted.decision[:8]) == missing
    assert await every_use_of(crowd.desk.alpha, crowd.embargoed) == missing


async def test_the_past_and_a_backtest_are_answered_as_they_were_then(desk):
    await list_the_company(desk)
    early = await walk.plant(desk.alpha, "zzearly", "pool")
    then, before = await now(desk.alpha), await reads(desk.alpha, early)
    late = await walk.plant(desk.alpha, "zzlate", "pool", citing=early)
    await use(desk.alpha, "correct", ref=early.source[:8], text=f"{TOPIC} zzlate mended", reason="zzlate")
    await store_with_id(desk.alpha, early.decision[:8], f"{TOPIC} zzlate with the same ref")
    in_run = await key_of_a_run(desk, then)

    assert "zzlate" in "".join(await reads(desk.alpha, early))
    assert await reads(desk.alpha, early, as_of=then) == before
    assert await reads(in_run, early) == before
    assert await every_use_of(in_run, late.decision[:8]) == await every_use_of(in_run, uuid4().hex[:8])
    assert "beyond the run's clock" in await attempt(in_run, "recall", query=TOPIC, as_of="2990-01-01")


async def test_a_backtests_writes_take_its_clock_and_stay_in_it(desk):
    in_run = await key_of_a_run(desk, "2020-03-02")
    ref = await remember(in_run, "Buy copper", kind="decision")
    await use(in_run, "record_outcome", ref=ref, value=0.1, known_at="2020-03-09")

    assert await use(in_run, "recall", query="copper") == f"[{ref}] 2020-03-02 Buy copper {{decision}}"
    assert await use(desk.alpha, "recall", query="copper") == NOTHING


@pytest.mark.parametrize("tool", ["correct", "retract"])
async def test_a_withdrawn_text_stays_withdrawn(desk, tool):
    wrong, right = "Acme cut its dividend to 12 cents a share", "Acme kept its dividend at 48 cents a share"
    ref, other = await remember(desk.alpha, wrong), await remember(desk.alpha, "Acme makes anvils")
    assert ref in await use(desk.alpha, "recall", query="Acme dividend")

    await use(desk.alpha, tool, ref=ref, reason="Misread", **({"text": right} if tool == "correct" else {}))

    assert wrong not in await use(desk.alpha, "recall", query="Acme dividend", include_outdated=True)
    whole = await use(desk.alpha, "read", ref=ref)
    assert f"{{{tool}ed" in whole
    assert (right in whole) == (tool == "correct")
    for name, arguments in (
        ("remember", {"text": f"- **{wrong.upper()}**"}),
        ("remember", {"text": wrong, "title": "Minutes", "visibility": "pool"}),
        ("correct", {"ref": other, "text": wrong, "reason": "Again"}),
    ):
        with pytest.raises(ToolError, match="cannot be stored again"):
            await use(desk.alpha, name, **arguments)


async def test_a_ref_that_became_ambiguous_is_refused_and_longer_ones_are_given(desk):
    await store_with_id(desk.alpha, "abcdef120", "Copper is cheap")
    ref = ref_in(await use(desk.alpha, "recall", query="copper"))
    await store_with_id(desk.alpha, "abcdef121", "Copper is dear")

    with pytest.raises(ToolError, match="several memories: abcdef120, abcdef121"):
        await use(desk.alpha, "retract", ref=ref, reason="Wrong")

    assert ref == "abcdef12"
    assert sorted(refs_in(await use(desk.alpha, "recall", query="copper"))) == ["abcdef120", "abcdef121"]
    await use(desk.alpha, "retract", ref="abcdef120", reason="Wrong")
    assert await desk.alpha.texts() == ["Copper is dear"]


async def test_a_ref_is_taken_as_models_write_it(desk):
    digits = await store_with_id(desk.alpha, "12345678", "Copper is cheap")
    letters = await store_with_id(desk.alpha, "12e45abc", "Zinc is dear")

    for ref in ("12345678", 12345678, " [12345678] ", digits, digits.upper()):
        assert "Copper is cheap" in await use(desk.alpha, "read", ref=ref)
    await store_with_id(desk.alpha, "00345678", "Buy")
    assert "> Buy" in await use(desk.alpha, "read", ref=345678)
    assert "quotation marks" in await attempt(desk.alpha, "read", ref=123456e7)
    for given, expected in (
        ("[12345678]", [digits]),
        ("[12345678], [12E45ABC]", [digits, letters]),
        ('["12345678", "12e45abc"]', [digits, letters]),
        ([12345678, "[12e45abc]", "", None], [digits, letters]),
    ):
        await remember(desk.alpha, "Buy", kind="decision", derived_from=given)
        (stored,) = (await desk.alpha.call("list_memories", limit=1))["memories"]
        assert stored["derived_from"] == expected
    for wrong in ("1234567", "12345678 12e45abc", "[1]"):
        assert "recall" in await attempt(desk.alpha, "retract", ref=wrong, reason="Wrong")
    with pytest.raises(ToolError, match="Ref 2 of 2 in derived_from"):
        await remember(desk.alpha, "Sell", derived_from="12345678, 0badf00d")
    assert {"Copper is cheap", "Zinc is dear", "Buy"} == set(await desk.alpha.texts())


async def test_an_adopted_memory_with_an_id_of_any_form_has_a_ref(desk):
    for memory_id in (f"memory_{desk.tenant_id}_1", f"memory_{desk.tenant_id}_2"):
        with patch("finagent_memory.store.engine.draft.uuid", **{"uuid4.return_value": memory_id}):
            ref = await remember(desk.alpha, f"Copper note {memory_id}")

        assert len(ref) == 8
        assert await use(desk.alpha, "read", ref=ref) == await use(desk.alpha, "read", ref=memory_id)


async def test_another_replica_takes_the_same_refs_and_no_keyless_caller(desk, other_server):
    ref = await remember(desk.alpha, "Copper is cheap")

    async with other_server(legacy=True, mcp_server_port=0, a2a_server_port=0) as replica:
        there = SimpleNamespace(http=replica.client(desk.alpha.secret))
        assert "Copper is cheap" in await use(there, "read", ref=ref)
        for path, status in (("/mcp", 200), ("/mcp/compact", 401), ("/mcp/compact/", 401)):
            assert (await replica.client().post(path, json=rpc("tools/list"))).status_code == status
