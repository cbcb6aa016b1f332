"""The service as a process of its own, which can be killed and started again at the same address."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import suppress

import httpx

from finagent_memory.app.database.process import free_port
from finagent_memory.app.datadir import DataDir
from finagent_memory.app.settings import Settings
from tests.neo4j_server import download_settings

START_SECONDS = 180


class Replica:
    def __init__(self, folder, **settings):
        self.settings = Settings(data_dir=folder, port=free_port(), **download_settings(), **settings)
        self.url = f"http://127.0.0.1:{self.settings.port}"
        self.log = folder.with_suffix(".log")
        self.cache = DataDir(folder).projections
        self._process = None

    async def __aenter__(self):
        return self

    async def __aexit__(self, *raised):
        await self.kill()

    async def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.chaos.eager_to_save", "serve"],
                env=os.environ | self.settings.to_environment(),
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
        await self.until_ready()

    async def until_ready(self):
        async with asyncio.timeout(START_SECONDS), httpx.AsyncClient(trust_env=False, verify=False) as http:
            while True:
                assert self._process.poll() is None, f"The replica stopped:\n{self.log.read_text()[-2000:]}"
                with suppress(httpx.TransportError):
                    if (await http.get(f"{self.url}/health/ready")).is_success:
                        return
                await asyncio.sleep(0.1)

    def cache_files(self, suffix):
        return list(self.cache.glob(f"*.{suffix}"))

    async def kill_in_mid_save(self):
        """Kill it as soon as it has begun a file of its cache on disk."""

        def watch():
            deadline = time.monotonic() + START_SECONDS
            while not self.cache_files("tmp"):
                assert time.monotonic() < deadline, "The replica saved no projection."
                time.sleep(0.001)
            self._process.kill()

        await asyncio.to_thread(watch)
        await self.kill()

    async def kill(self):
        if self._process:
            self._process.kill()
            await asyncio.to_thread(self._process.wait)
