"""The original callers cannot page, so a reply that would be too large is refused."""

import pytest

from finagent_memory.protocols.legacy import replies
from tests.protocols.legacy.callers import data, message, posted

REFUSAL = "A reply in the original service's form may hold"
RECORD = {"note": "x" * 20_000}
LIST_ONE = {"action": "list", "limit": 1}


@pytest.fixture(autouse=True)
async def three_records_of_which_two_fit(old, monkeypatch):
    for _ in range(3):
        await posted(old.mcp, "/api/v1/store_historical_data", RECORD)
    monkeypatch.setattr(replies, "REPLY_BYTES", 59_000)


async def test_a_listing_is_refused_once_it_passes_the_limit(old):
    everything = await old.mcp.post("/api/v1/retrieve_historical_data", json={})
    assert (everything.status_code, everything.json()["code"]) == (413, "too_large")
    assert REFUSAL in (await old.graph_tool("filter_graph_memories", limit=3))["message"]
    assert REFUSAL in data(await old.send({"action": "list", "limit": 3}))["message"]

    two = await old.graph_tool("filter_graph_memories", limit=2, offset=1)
    assert [row["payload"] for row in two["filtered_memories"]] == [RECORD, RECORD]


async def test_a_batch_runs_no_more_calls_once_its_reply_is_full(old):
    calls = [LIST_ONE] * 3 + [{"action": "store", "key": "late", "value": "Never stored"}]

    as_rpc = [data(reply["result"]) for reply in await posted(old.a2a, "/", list(map(message, calls)))]
    as_action = data(await old.send({"action": "batch", "operations": calls}))["results"]

    for results in (as_rpc, as_action):
        assert results[0]["memories"][0]["payload"] == RECORD
        assert REFUSAL in results[-1]["message"]
    assert data(await old.send(LIST_ONE))["memories"][0]["payload"] == RECORD
