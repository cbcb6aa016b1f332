"""The real service in a process of its own, on a Neo4j of its own."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import neo4j
import psutil

from finagent_memory.app.database.process import ManagedNeo4j
from finagent_memory.app.datadir import DataDir, read_secret
from finagent_memory.app.settings import Settings
from tests.bench.client import Client
from tests.neo4j_server import download_settings

CHECKOUT = Path(__file__).parents[2]

_COMMAND = "finagent_memory.app"
_START_SECONDS = 300
_POLL_SECONDS = 0.05


class ProcessFailed(Exception):
    pass


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_bytes: int


class Service:
    """Use with `with`. `stand_in` spares the model the documents; `settings` are fields of `Settings`.

    `installed_in` is a folder that holds another version of the service, to run in place of this one.
    """

    def __init__(self, folder, *, stand_in=False, installed_in=None, **settings):
        self._installed_in = installed_in
        self._usual = Settings(data_dir=folder, port=0, **download_settings(), **settings)
        self._module = "tests.bench.stand_in" if stand_in else _COMMAND
        self._folder = DataDir(folder)
        self._folder.create()
        self.settings = self._usual
        self.neo4j = ManagedNeo4j(self._usual)

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(running(self.neo4j))
            self._start()
            stack.callback(self._stop)
            self._ending = stack.pop_all()
        return self

    def __exit__(self, *raised):
        self._ending.close()

    def restart(self, **settings):
        """Begin again with empty caches, at another address. Neo4j stays up."""
        self._stop()
        self._start(**settings)

    def client(self, secret):
        return Client(self.url, secret)

    def new_tenant(self):
        """Its admin's client."""
        return self.client(self.admin.post("/v1/tenants", tenant_id=f"bench-{uuid4().hex}")["secret"])

    @property
    def resident_bytes(self):
        return self.process.memory_info().rss

    def gauge(self, name):
        lines = self.admin.request("GET", "/metrics").decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"finagent_memory_{name} "))

    def command(self, *arguments, key=None):
        """Run `finagent-memory` against this service, to its end."""
        target = {"MEMORY_URL": self.url, "MEMORY_API_KEY": key or self.admin.secret}
        return self._finish(arguments, target)

    def restore(self, backup):
        """Fill the empty store from a backup. Call it before `with`."""
        return self.offline("restore", backup)

    def offline(self, *arguments):
        """Run a command that needs no server."""
        return self._finish(arguments, {})

    def _finish(self, arguments, variables):
        peak, began = 0, time.perf_counter()
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            process = self._launch(_COMMAND, arguments, variables, output, errors)
            try:
                # Sampled, because the peak that the system keeps starts from this process's own.
                while process.poll() is None:
                    with suppress(psutil.NoSuchProcess):
                        peak = max(peak, process.memory_info().rss)
                    time.sleep(_POLL_SECONDS)
            finally:
                _end(process)
            seconds = time.perf_counter() - began
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise ProcessFailed(f"finagent-memory {arguments[0]} failed:\n{errors.read()[-2000:]}")
            return Finished(output.read(), seconds, peak)

    def import_headlines(self, path, admin, visibility="tenant"):
        """Import with the real command. Gives how it ended, and how many memories it stored."""
        fields = (
            "--text",
            "Title",
            "--known-at",
            "Date",
            "--kind",
            "observation",
            "--visibility",
            visibility,
        )
        finished = self.command("import", path, *fields, "--json", key=admin.secret)
        return finished, json.loads(finished.output)["stored"]

    def _start(self, **settings):
        self.settings = replace(
            self._usual, neo4j_uri=self.neo4j.uri, neo4j_password=self.neo4j.password, **settings
        )
        with self._folder.log.open("wb") as log:
            self.process = self._launch(self._module, ["serve"], {}, log, log)
        deadline = time.monotonic() + _START_SECONDS
        try:
            while not ((server := self._folder.server()) and server.ready):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise ProcessFailed(f"The service did not start:\n{self._folder.log.read_text()[-2000:]}")
                time.sleep(_POLL_SECONDS)
        except BaseException:
            self._stop()
            raise
        self.url = server.url
        self.admin = self.client(read_secret(self._folder.admin_key))

    def _stop(self):
        _end(self.process)

    def _launch(self, module, arguments, variables, output, errors):
        if self._installed_in:
            variables = variables | {"PYTHONPATH": str(self._installed_in)}
        return psutil.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=self._installed_in or CHECKOUT,
            env=os.environ | self.settings.to_environment() | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )


@contextmanager
def running(server):
    """A `ManagedNeo4j`, once it has answered its first query, which is slow."""
    asyncio.run(server.download())
    asyncio.run(server.start())
    try:
        with neo4j.GraphDatabase.driver(server.uri, **driver_options(server)) as driver:
            driver.execute_query("MATCH (n) RETURN count(n)", database_=server.database)
        yield server
    finally:
        asyncio.run(server.stop())


def driver_options(server):
    return {
        "auth": (server.user, server.password),
        "notifications_min_severity": "OFF",
        "telemetry_disabled": True,
    }


def _end(process):
    if process.poll() is None:
        process.terminate()
        process.wait()
