"""Finding commands and the server, and failing in one line."""

import socket
import subprocess
import sys

import click
import pytest

from finagent_memory.app.cli import main
from finagent_memory.app.cli.support import credentials
from finagent_memory.app.datadir import DataDir
from finagent_memory.schema.errors import StartupError
from tests.command_line import invoke

LOCAL, OTHER = "http://127.0.0.1:1", "http://127.0.0.1:2"


def test_every_listed_command_exists_and_says_what_it_does():
    context = click.Context(main)
    names = main.list_commands(context)

    assert {"demo", "store", "review", "audit", "keys"} <= set(names)
    for name in names:
        command = main.get_command(context, name)
        assert command.name == name
        assert command.help


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from finagent_memory.app.cli import main;"
        "main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()

    assert "finagent_memory.app.cli.memories" in words
    assert not {"numpy", "neo4j", "onnxruntime", "starlette", "mcp.server"} & set(words)


@pytest.fixture
def local_folder(tmp_path, monkeypatch):
    for name in ("MEMORY_URL", "MEMORY_API_KEY", "MEMORY_ADMIN_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MEMORY_DATA_DIR", str(tmp_path))
    folder = DataDir(tmp_path)
    with folder.claim():
        folder.admin_key.write_text("local-admin-key\n")
        folder.announce(LOCAL, ready=True)
        yield folder


@pytest.mark.parametrize(
    ("url", "key", "expected"),
    [
        ("", "", (LOCAL, "local-admin-key")),
        (f"{LOCAL}/", "", (LOCAL, "local-admin-key")),
        ("", "mine", (LOCAL, "mine")),
        (OTHER, "mine", (OTHER, "mine")),
    ],
)
def test_the_environment_wins_over_the_local_server(local_folder, monkeypatch, url, key, expected):
    monkeypatch.setenv("MEMORY_URL", url)
    monkeypatch.setenv("MEMORY_API_KEY", key)

    assert credentials() == expected


def test_the_local_admin_key_is_never_sent_to_another_url(local_folder, monkeypatch):
    monkeypatch.setenv("MEMORY_URL", OTHER)

    with pytest.raises(StartupError, match="MEMORY_API_KEY"):
        credentials()


@pytest.mark.parametrize(
    ("env", "advice"),
    [
        ({}, "finagent-memory start"),
        ({"MEMORY_SERVER_PORT": "eighty"}, "MEMORY_SERVER_PORT"),
        ({"MEMORY_URL": "127.0.0.1", "MEMORY_API_KEY": "k"}, "MEMORY_URL"),
        ({"MEMORY_URL": "http://127.0.0.1:{port}", "MEMORY_API_KEY": "k"}, "No reply from"),
    ],
)
async def test_a_failure_is_one_line_that_says_what_to_do(tmp_path, env, advice):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        env = {name: value.format(port=not_listening.getsockname()[1]) for name, value in env.items()}
        result = await invoke(
            "list", env={"MEMORY_DATA_DIR": str(tmp_path), "MEMORY_URL": None, "MEMORY_API_KEY": None, **env}
        )

    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (1, "")
    assert advice in line
