import asyncio
import json
import os
import shlex
import subprocess
import sys

import pytest
from filelock import FileLock
from mcp import Client, StdioServerParameters

from finagent_memory.app.datadir import DataDir
from finagent_memory.app.service.daemon import stop_running
from finagent_memory.app.settings import Settings
from tests.conftest import ADMIN_KEY
from tests.neo4j_server import download_settings
from tests.protocols.mcp.compact_client import ref_in

pytestmark = pytest.mark.slow

COMMAND = ["-m", "finagent_memory.app", "mcp"]


def editor(variables, *options, mode="legacy"):
    environment = os.environ | {"MEMORY_URL": "", "MEMORY_API_KEY": ""} | variables
    parameters = StdioServerParameters(command=sys.executable, args=[*COMMAND, *options], env=environment)
    return Client(parameters, mode=mode)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.content[0].text


@pytest.fixture
async def settings(tmp_path, neo4j):
    settings = Settings(
        data_dir=tmp_path / "data",
        port=0,
        admin_key=ADMIN_KEY,
        neo4j_uri=neo4j.uri,
        neo4j_password=neo4j.password,
        **download_settings(),
    )
    yield settings
    await asyncio.to_thread(stop_running, settings)


async def test_editors_start_and_share_one_server_and_are_answered_before_it_is_up(settings):
    folder, variables = DataDir(settings.data_dir), settings.to_environment()
    agent = ("--agent", f"analyst-{os.urandom(4).hex()}")
    folder.create()
    slow_start = FileLock(folder.start_lock)
    slow_start.acquire()

    async with editor(variables, *agent) as first, editor(variables, *agent, mode="auto") as second:
        early = await first.list_tools()
        assert folder.server() is None
        slow_start.release()

        await call(first, "store_memory", query="Trim NVDA before earnings")
        server = folder.server()
        assert "Trim NVDA" in await call(second, "retrieve_memory", search_query="NVDA")
        assert json.loads(await call(second, "who_am_i"))["role"] == "agent"
        assert (await first.list_tools()).tools == early.tools
        assert folder.server() == server

        await asyncio.to_thread(stop_running, settings)
        assert "Trim NVDA" in await call(first, "get_context", query="NVDA")

    assert folder.server().ready


async def test_it_reaches_a_remote_server_with_its_resources_and_errors(desk):
    stored = await desk.alpha.store("Trim NVDA before earnings", payload={"id": 2**60 + 1})
    variables = {"MEMORY_URL": desk.server.url, "MEMORY_API_KEY": desk.alpha.secret}

    async with editor(variables, mode="auto") as client:
        (resource,) = (await client.list_resources()).resources
        (content,) = (await client.read_resource(resource.uri)).contents
        assert json.loads(content.text)["payload"] == stored["payload"]
        assert (await client.list_resource_templates()).resource_templates
        assert (await client.call_tool("get_memory", {"memory_id": "none"})).is_error

        await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
        refused = await client.call_tool("list_memories", {})
        assert json.loads(refused.content[0].text)["code"] == "unauthenticated"


async def test_the_compact_tools_are_served_with_their_instructions(desk):
    variables = {"MEMORY_URL": desk.server.url, "MEMORY_API_KEY": desk.alpha.secret}

    async with editor(variables, "--compact") as client:
        assert "Call recall before" in client.instructions
        assert len((await client.list_tools()).tools) == 7
        ref = ref_in(await call(client, "remember", text="Trim NVDA before earnings"))
        assert (await call(client, "recall", query="NVDA")).startswith(f"[{ref}] ")

        await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
        assert len((await client.list_tools()).tools) == 7  # Declared by the command itself.
        refused = await client.call_tool("recall", {"query": "NVDA"})
        assert refused.is_error
        assert not refused.content[0].text.startswith("{")


async def test_a_server_that_cannot_start_is_explained_in_the_tools_reply(tmp_path):
    (tmp_path / "file").touch()

    async with editor({"MEMORY_DATA_DIR": str(tmp_path / "file" / "data")}) as client:
        result = await client.call_tool("list_memories", {})

    assert result.is_error
    assert "MEMORY_DATA_DIR" in result.content[0].text


def test_the_printed_config_works_from_any_folder_and_holds_no_secret(tmp_path):
    def config(name):
        variables = {"MEMORY_DATA_DIR": "my data", "MEMORY_ADMIN_KEY": ADMIN_KEY}
        command = [sys.executable, *COMMAND, "--agent", "ann", "--print-config", name]
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True).stdout

    entry = json.loads(config("claude-desktop"))["mcpServers"]["finagent-memory"]
    command = [entry["command"], *entry["args"]]

    assert "--compact" in entry["args"]
    assert entry["env"] == {
        "MEMORY_DATA_DIR": str(tmp_path / "my data"),
        "MEMORY_ADMIN_KEY": "<MEMORY_ADMIN_KEY>",
    }
    assert json.loads(config("vscode"))["servers"]["finagent-memory"] == {"type": "stdio", **entry}
    assert shlex.split(config("claude-code"))[-len(command) :] == command
    assert subprocess.run([*command, "--help"], env={}, cwd="/", capture_output=True).returncode == 0
