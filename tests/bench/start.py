"""The time to Ready, the first store and search after it, and the demo. Nothing has to be downloaded."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from statistics import median

from finagent_memory.app.datadir import DataDir, read_secret
from finagent_memory.app.service.backends import download_all
from finagent_memory.app.service.daemon import stop_running
from finagent_memory.app.settings import Settings
from tests.bench.client import Client
from tests.bench.service import ProcessFailed
from tests.bench.timing import timed
from tests.neo4j_server import download_settings

_COMMAND = (sys.executable, "-m", "finagent_memory.app")
_GOAL = 10


def run(bench):
    settings = _new_settings(bench)
    asyncio.run(download_all(settings))
    for name in ("new folder", "restart"):
        with _serving(settings) as (seconds, folder):
            url = folder.server().url
            agent = Client(url, read_secret(folder.agent_key))
            first = _store_and_search(bench, agent)
            tenant = Client(url, read_secret(folder.admin_key)).post("/v1/tenants", tenant_id=name[:3])
            of_tenant = _store_and_search(bench, Client(url, tenant["secret"]))
            calls = [_store_and_search(bench, agent) for _ in range(bench.size(600, quick=60))]
        later = median(calls[len(calls) // 2 :])
        bench.figure(f"{name}: time to Ready", seconds, "s")
        bench.figure(f"{name}: first store and search", first, "ms")
        bench.figure(f"{name}: later store and search, median", later, "ms")
        bench.figure(f"{name}: first / later", first / later, "x", at_most=_GOAL)
        bench.figure(f"{name}: a new tenant's first / later", of_tenant / later, "x", at_most=_GOAL)

    settings = _new_settings(bench)
    try:
        bench.figure("demo, with a first start of the server", _demo(settings), "s")
        bench.figure("demo, on a running server", _demo(settings), "s")
    finally:
        stop_running(settings)


def _new_settings(bench):
    return Settings(data_dir=bench.new_folder(), port=0, **download_settings())


def _environment(settings):
    return os.environ | settings.to_environment() | {"MEMORY_URL": "", "MEMORY_API_KEY": ""}


@contextmanager
def _serving(settings):
    """Unlike the other parts' service, it starts its own Neo4j. Gives the seconds that both took."""
    folder, began = DataDir(settings.data_dir), time.perf_counter()
    with subprocess.Popen(
        [*_COMMAND, "serve"], env=_environment(settings), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            if not any(b"is running at" in line for line in server.stdout):
                raise ProcessFailed(f"The service did not start:\n{folder.log.read_text()[-2000:]}")
            yield time.perf_counter() - began, folder
        finally:
            server.terminate()


def _store_and_search(bench, client):
    text, query = bench.texts.memory(), bench.texts.query()
    return timed(lambda: (client.store(text), client.search(query)))


def _demo(settings):
    command, environment = [*_COMMAND, "demo"], _environment(settings)
    return timed(lambda: subprocess.run(command, env=environment, capture_output=True, check=True)) / 1000
