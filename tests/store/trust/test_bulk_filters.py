"""A bulk change refuses a filter that constrains nothing."""

from typing import get_args

from finagent_memory.schema.fields import Kind, Status, Validity, Visibility
from tests.refusals import refusal
from tests.store.runs.backtest import Backtest

EMPTY = [
    {"payload": {}},
    {"payload": {"trade": {}}},
    {"payload": {"trade": {"leg": {}}}},
    {"payload": {"trade.leg": {}, "side": "buy"}},
    {"payload": {"side": {"$in": []}}},
    {"symbols": []},
    {"exclude_symbols": [" "]},
    {"fact_key_prefix": " "},
]
EVERY_VALUE = [
    {"kind": get_args(Kind)},
    {"visibility": get_args(Visibility)},
    {"status": get_args(Status), "validity": get_args(Validity)},
]


async def test_a_filter_that_constrains_nothing_is_refused(desk):
    await desk.alpha.store("Stays", payload={"side": "buy"})
    beside_another = [{**filters, "agent_id": ["alpha"]} for filters in EMPTY]

    for filters in [{}, *EMPTY, *beside_another, *EVERY_VALUE]:
        for operation in ("forget_memories", "expire_memories"):
            assert (await refusal(desk.admin.call(operation, **filters))).status == 422, filters
    served = {"status": ["active", "verified", "disputed"], "validity": ["current", "upcoming"]}
    assert (await refusal(desk.admin.call("expire_memories", **served))).status == 422

    assert await desk.alpha.texts() == ["Stays"]


async def test_filters_that_only_look_empty_still_choose(desk):
    chosen = await desk.alpha.store("Chosen", payload={"tags": [], "legs": {}}, source="", confidence=0)
    await desk.alpha.store("Other", kind="lesson", payload={"tags": ["a"]})

    for filters in [
        {"payload": {"tags": []}},
        {"payload": {"legs": {"$eq": {}}}},
        {"payload": {"tags": {"$ne": ["a"]}}},
        {"source": [""]},
        {"min_confidence": 0},
        {"kind": ["note"], "status": get_args(Status)},
    ]:
        preview = await desk.admin.call("forget_memories", **filters, dry_run=True)
        assert preview["forgotten"] == [chosen["memory_id"]], filters


async def test_an_empty_list_neither_promotes_everything_nor_forgets_every_trace(desk):
    run = await Backtest.start(desk)
    await run.alpha.store("Simulated")
    await desk.alpha.call("log_process", process_name="order", data=1)

    assert (await refusal(run.call("promote_run", kind=[]))).field == "kind"
    assert (await run.call("promote_run", memory_ids=[]))["memories"] == []
    for name in ("trace_id", "process_name", "metadata_run_id"):
        refused = await refusal(
            desk.admin.call("forget_traces", pool_id="alpha", agent_id="alpha", **{name: []})
        )
        assert refused.field == name

    assert await desk.alpha.texts() == []
    assert len((await desk.alpha.call("list_traces"))["traces"]) == 1
