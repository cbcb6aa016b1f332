"""A real Neo4j for tests: one that all share, and private ones that a test may break."""

import asyncio
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from finagent_memory.app.database.process import ManagedNeo4j
from finagent_memory.app.settings import Settings


@dataclass(frozen=True)
class Neo4jAddress:
    uri: str
    user: str
    password: str = field(repr=False)
    database: str


def download_settings() -> dict:
    """Where this machine keeps and gets its downloads, and none of its other settings."""
    names = ("MEMORY_CACHE_DIR", "MEMORY_MAVEN_URL")
    settings = Settings.from_environment({name: os.environ.get(name, "") for name in names})
    return {"cache_dir": settings.cache_dir, "maven_url": settings.maven_url}


class PrivateNeo4j(ManagedNeo4j):
    """Use with `async with`. After `kill()` or `stop()`, `start()` brings it back at the same address."""

    def __init__(self, folder: Path):
        super().__init__(Settings(data_dir=folder, **download_settings()))

    async def restart(self):
        await self.stop()
        await self.start()

    async def empty(self):
        """Begin again with no data, constraints or indexes."""
        await self.kill()
        for kind in ("databases", "transactions"):
            shutil.rmtree(self.home / "data" / kind / self.database)
        await self.start()


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    """The shared server: the one that MEMORY_TEST_NEO4J_URI names, or else one started for this run."""
    if uri := os.environ.get("MEMORY_TEST_NEO4J_URI"):
        yield Neo4jAddress(uri, "neo4j", os.environ["MEMORY_TEST_NEO4J_PASSWORD"], "neo4j")
        return
    server = PrivateNeo4j(tmp_path_factory.mktemp("neo4j"))
    # With a loop factory, the runner leaves the tests' own event loop alone.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(server.download())
        runner.run(server.start())
        yield Neo4jAddress(server.uri, server.user, server.password, server.database)
        runner.run(server.kill())


@pytest.fixture
async def private_neo4j(tmp_path):
    """A server for this test alone. Each start costs about ten seconds."""
    async with PrivateNeo4j(tmp_path / "private-neo4j") as server:
        yield server
