"""The commands that run a server, tried as real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from finagent_memory.app.database.process import find_servers
from finagent_memory.app.datadir import DataDir, read_secret
from finagent_memory.app.service.daemon import ensure_running, stop_running
from finagent_memory.app.settings import Settings
from tests.neo4j_server import download_settings

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "finagent_memory.app"]


class Machine:
    """A user's shell, with a data folder of its own."""

    def __init__(self, data_dir):
        self.settings = Settings(data_dir=data_dir, port=0, embedding_model="none", **download_settings())
        self.folder = DataDir(data_dir)
        self.env = os.environ | self.settings.to_environment() | {"MEMORY_URL": "", "MEMORY_API_KEY": ""}

    def run(self, *arguments, **variables):
        return subprocess.run(
            [*COMMAND, *arguments], env=self.env | variables, capture_output=True, text=True
        )

    def memories(self):
        headers = {"Authorization": f"Bearer {read_secret(self.folder.agent_key)}"}
        return httpx.get(f"{self.folder.server().url}/v1/memories", headers=headers, timeout=60)

    def texts(self):
        return [memory["text"] for memory in self.memories().json()["memories"]]


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "a desk's data")
    yield machine
    stop_running(machine.settings)


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def the_error(result):
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    return line


def test_a_memory_outlives_the_death_of_neo4j_and_of_the_server(machine):
    """One story, because each of its three starts of Neo4j is slow."""
    with ThreadPoolExecutor() as editors:
        [url] = set(editors.map(ensure_running, [machine.settings] * 3))
    welcome = machine.run("start").stdout
    assert url in welcome and read_secret(machine.folder.admin_key) not in welcome
    [curl] = [line for line in welcome.splitlines() if line.lstrip().startswith("curl ")]
    subprocess.run(curl, shell=True, check=True, capture_output=True)
    assert machine.texts() == ["Trim NVDA before earnings"]
    assert "Another server" in the_error(machine.run("serve"))
    backup = str(machine.folder.root / "desk.zip")
    assert machine.run("backup", backup).stdout.startswith(f"Wrote {backup}: 4 events of 1 tenant")

    [first] = find_servers(machine.folder.neo4j)
    assert read_secret(machine.folder.neo4j / "password") not in " ".join(first.cmdline())
    first.kill()
    until(lambda: "Neo4j is back" in machine.folder.log.read_text())
    until(lambda: machine.memories().is_success)
    assert machine.texts() == ["Trim NVDA before earnings"]

    [orphan] = find_servers(machine.folder.neo4j)
    psutil.Process(json.loads(machine.run("status", "--json").stdout)["pid"]).kill()
    assert machine.run("status").returncode == 3
    assert find_servers(machine.folder.neo4j) == [orphan]

    with subprocess.Popen(
        [*COMMAND, "serve"], env=machine.env, stdout=subprocess.PIPE, process_group=0
    ) as server:
        try:
            assert any(b"is running at" in line for line in server.stdout)
            [successor] = find_servers(machine.folder.neo4j)
            assert successor != orphan
            assert machine.texts() == ["Trim NVDA before earnings"]
        finally:
            os.killpg(server.pid, signal.SIGINT)
    assert server.returncode == 0
    assert find_servers(machine.folder.neo4j) == []
    log = machine.run("logs").stdout
    assert log.endswith("Stopped\n") and "NVDA" not in log


def test_start_and_doctor_explain_a_taken_port(machine, tmp_path):
    (tmp_path / "mirror" / "set-aside-1").mkdir(parents=True)
    others = {"MEMORY_TIME_ZONE": "UTC", "MEMORY_MIRROR_DIR": str(tmp_path / "mirror")}
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = str(other.getsockname()[1])
        started = machine.run("start", MEMORY_SERVER_PORT=port)
        examined = machine.run("doctor", MEMORY_SERVER_PORT=port, **others)

    advice = f"Port {port} is already in use. Set MEMORY_SERVER_PORT to another.\n"
    assert started.returncode == examined.returncode == 1
    assert started.stderr.endswith(advice) and advice in examined.stdout
    assert "Did you mean MEMORY_TIMEZONE?" in examined.stdout
    assert "set-aside-1 was set aside" in examined.stdout
    assert not machine.folder.neo4j.exists()


def test_a_wrong_neo4j_password_gets_one_line(machine, neo4j):
    # An unknown user, because Neo4j locks out a real one after a few failures.
    result = machine.run("serve", NEO4J_URI=neo4j.uri, NEO4J_USER="nobody", NEO4J_PASSWORD="not-the-password")

    assert "NEO4J_PASSWORD" in the_error(result)
    assert "not-the-password" not in result.stderr
