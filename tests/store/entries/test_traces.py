"""Process traces, and the command that lists and exports them."""

import json

import pytest

from tests.command_line import output, run
from tests.refusals import refusal


async def steps(actor, **query):
    return [trace["data"] for trace in (await actor.call("list_traces", **query))["traces"]]


async def test_traces_are_listed_by_process_label_and_time_and_never_searched(any_desk):
    alpha = any_desk.alpha
    logged = [
        await alpha.call("log_process", process_name=process, data=data, metadata={"run_id": label})
        for process, data, label in (("plan", "a", "r1"), ("trade", "b", "r1"), ("plan", {"goal": "c"}, "r2"))
    ]

    assert await steps(alpha) == [{"goal": "c"}, "b", "a"]
    assert await steps(alpha, process_name="plan", order="oldest") == ["a", {"goal": "c"}]
    assert await steps(alpha, metadata_run_id="r1") == await steps(alpha, run_id="r1") == ["b", "a"]
    assert await steps(alpha, known_after=logged[1]["known_at"], known_before=logged[2]["known_at"]) == ["b"]
    assert await alpha.search("plan goal") == []


async def test_a_batch_is_logged_in_order_and_once(any_desk):
    leader = any_desk.coordinator
    traces = [{"process_name": "plan", "data": number, "metadata": {"run_id": "r"}} for number in range(3)]
    traces.append({"process_name": "trade", "data": 3, "agent_id": "alpha"})

    logged = await leader.call("log_processes", traces=traces, idempotency_key="one")

    assert await leader.call("log_processes", traces=traces, idempotency_key="one") == logged
    listed = (await leader.call("list_traces", order="oldest"))["traces"]
    assert [{name: trace[name] for name in logged["traces"][0]} for trace in listed] == logged["traces"]
    assert await steps(leader, metadata_run_id="r", process_name="plan") == [2, 1, 0]
    assert await steps(any_desk.alpha) == [3]


@pytest.mark.parametrize("bad", [{"agent_id": "alpha_peer"}, {"timestamp": "soon"}, {"process_name": ""}])
async def test_one_bad_trace_is_named_and_keeps_its_batch_out(desk, bad):
    good = {"process_name": "plan", "data": "good"}

    refused = await refusal(desk.alpha.call("log_processes", traces=[good, good | bad]))

    assert refused.field == f"traces[1].{next(iter(bad))}"
    await desk.alpha.call("log_processes", traces=[good])
    assert await steps(desk.alpha) == ["good"]


async def test_a_batch_is_bounded_in_json_values(desk):
    trace = {"process_name": "plan", "data": [0] * 400_000}

    assert "1,500,000" in (await refusal(desk.alpha.call("log_processes", traces=[trace] * 4))).detail
    assert len((await desk.alpha.call("log_processes", traces=[trace] * 3))["traces"]) == 3


async def test_a_label_in_the_metadata_widens_nothing(desk):
    backtest = await desk.coordinator.call("create_run", name="r", clock="2020-01-01")
    labels = {"agent_id": "alpha_peer", "run_id": backtest["run_id"]}
    await desk.alpha.call("log_process", process_name="plan", data="own", metadata=labels)
    await desk.coordinator.call("log_process", process_name="plan", data="on behalf", metadata=labels)

    assert await steps(desk.alpha) == await steps(desk.alpha, run_id=backtest["run_id"]) == ["own"]
    assert await steps(desk.alpha_peer) == ["on behalf"]
    assert await steps(desk.coordinator, run_id=backtest["run_id"]) == []


async def test_pages_merge_agents_in_order_and_keep_their_filter(desk):
    for number in range(7):
        actor = (desk.alpha, desk.alpha_peer)[number % 2]
        await actor.call("log_process", process_name="step", data=number, metadata={"run_id": number != 3})

    for order, expected in (("oldest", [0, 1, 2, 4, 5, 6]), ("newest", [6, 5, 4, 2, 1, 0])):
        query, found = {"order": order, "limit": 2, "run_id": "True"}, []
        while True:
            page = await desk.coordinator.call("list_traces", **query)
            found += (trace["data"] for trace in page["traces"])
            if not page["next_cursor"]:
                break
            query["cursor"] = page["next_cursor"]
        assert found == expected


async def test_the_route_and_the_command_export_the_same_json_lines(desk, tmp_path):
    data = {"note": "two\nlines\u2028and \x1b[31m", "big": 2**63}
    await desk.alpha.call("log_process", process_name="plan", data=data, timestamp="2024-03-01T09:00:00Z")
    await desk.alpha.call("log_process", process_name="trade")

    exported = (await desk.alpha.call("export_traces"))["body"].decode()
    await run(desk.alpha, f"traces export -o {tmp_path}/t.jsonl")
    mindx = json.loads(await output(desk.admin, "traces export --layout mindx --agent alpha --process plan"))
    table = await output(desk.alpha, "traces --process plan")

    assert [json.loads(line)["data"] for line in exported.splitlines()] == [data, None]
    assert (tmp_path / "t.jsonl").read_text() == exported
    assert (mindx["timestamp_utc"], mindx["process_data"]) == ("2024-03-01T09:00:00Z", data)
    assert ["alpha/alpha  plan" in line for line in table.splitlines()] == [False, True]
    assert "Cannot write" in (await run(desk.alpha, f"traces export -o {tmp_path}/no/t", exit_code=1)).output
