import pytest

from finagent_memory.store.recall import search as searching
from tests.command_line import invoke, run


@pytest.fixture
def environment(legacy_server):
    settings = legacy_server.settings
    ports = {"MCP_SERVER_PORT": settings.mcp_server_port, "A2A_SERVER_PORT": settings.a2a_server_port}
    return {"MEMORY_URL": legacy_server.url, **{name: str(port) for name, port in ports.items()}}


async def test_check_passes_and_leaves_only_expired_probes(desk):
    await desk.alpha.store("No probe")

    result = await run(desk.alpha, "check")

    assert [line.split()[0] for line in result.stdout.splitlines()] == ["ok"] * 8
    assert await desk.alpha.texts() == ["No probe"]
    assert len(await desk.alpha.texts(validity=["expired"])) == 3


async def test_check_tries_the_old_ports_without_a_key(old, environment):
    result = await invoke("check --keyless", env=environment)

    assert (result.exit_code, result.stdout.count("ok ")) == (0, 8), result.output
    assert await old.rows() == []


async def test_check_fails_when_a_stored_memory_is_not_found(desk, monkeypatch):
    search = searching.search

    async def find_nothing(snapshot, request):
        _, found = await search(snapshot, request)
        found.results.clear()
        return [], found

    monkeypatch.setattr(searching, "search", find_nothing)

    result = await run(desk.alpha, "check", exit_code=1)

    assert result.stdout.count("It did not find what was stored over REST and MCP and A2A.") == 3


async def test_check_names_what_a_key_or_a_server_lacks(desk, server, environment):
    reviewer = await run(desk.reviewer, "check", exit_code=1)
    keyless = await invoke("check --keyless", env=environment | {"MEMORY_URL": server.url})

    assert "fail  REST store: The role reviewer may not" in reviewer.stdout
    assert (keyless.exit_code, "fail  REST store: Send an API key" in keyless.stdout) == (1, True)
