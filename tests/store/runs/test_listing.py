from finagent_memory.client import AsyncMemoryClient
from finagent_memory.schema import limits


async def test_runs_with_large_params_are_listed_in_pages_and_the_client_joins_them(desk, monkeypatch):
    for name in "abc":
        await desk.admin.call("create_run", name=name, clock="2024-01-01", params={"prompt": "x" * 20_000})
    monkeypatch.setattr(limits, "PAGE_BYTES", 50_000)

    first = await desk.admin.call("list_runs")

    assert [run["name"] for run in first["runs"]] == ["c", "b"] and first["next_cursor"]
    async with AsyncMemoryClient(desk.server.url, desk.admin.secret) as client:
        assert [run.name for run in await client.list_runs()] == ["c", "b", "a"]
