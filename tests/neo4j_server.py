"""A real Neo4j for tests: one that all share, and one more for the tests that empty or break it."""

import asyncio
import os
import tempfile
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from finagent_memory.app.database import config
from finagent_memory.app.database.process import ManagedNeo4j
from finagent_memory.app.settings import Settings
from finagent_memory.store.graph.connection import Connection, Database
from tests.certificates import write_certificate

_WORKERS_NEO4J = pytest.StashKey[ManagedNeo4j]()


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


class ShortLivedNeo4j(PrivateNeo4j):
    """Tuned to use little CPU in its first minutes. Not for measurements."""

    def _launch(self, command):
        # No optimising compiler. That also shrinks the default cache of compiled code, so restore its size.
        options = ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m", "-XX:+UseSerialGC"]
        super()._launch([command[0], *options, *command[1:]])

    def _configuration(self):
        # As the tests fill an empty database, Neo4j would otherwise plan each query again every ten seconds.
        return super()._configuration() + "dbms.cypher.min_replan_interval=90s\n"

    async def admin(self, *arguments):
        """Run `neo4j-admin` on the stopped server."""
        self._launch([*config.java(self._jars), config.ADMIN_CLASS, *arguments])
        assert await self._exit() == 0, self._output.read_text()


class Neo4jWithTls(ShortLivedNeo4j):
    """Takes both plain and TLS connections. Its certificate is for 127.0.0.1, and signs itself."""

    def __init__(self, folder: Path):
        super().__init__(folder)
        self.certificate = write_certificate(self.home / "certificates" / "bolt")

    def _configuration(self):
        return super()._configuration() + (
            "server.bolt.tls_level=OPTIONAL\n"
            "dbms.ssl.policy.bolt.enabled=true\n"
            "dbms.ssl.policy.bolt.client_auth=NONE\n"
        )


@contextmanager
def _running(server):
    # With a loop factory, the runner leaves the tests' own event loop alone.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(server.download())
        runner.run(server.start())
        try:
            yield
        finally:
            runner.run(server.kill())


@pytest.hookimpl(wrapper=True)
def pytest_sessionstart(session):
    """With several workers, the main process starts one Neo4j for them all, while they collect the tests."""
    if not session.config.pluginmanager.has_plugin("dsession") or os.environ.get("MEMORY_TEST_NEO4J_URI"):
        return (yield)
    cleanup = ExitStack()
    session.config.add_cleanup(cleanup.close)
    server = ShortLivedNeo4j(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="test-neo4j-"))))
    session.config.stash[_WORKERS_NEO4J] = server
    result = yield  # The workers start here. They get no test until this hook has returned.
    cleanup.enter_context(_running(server))
    return result


def pytest_configure_node(node):
    if server := node.config.stash.get(_WORKERS_NEO4J, None):
        node.workerinput["neo4j"] = (server.uri, server.user, server.password, server.database)


def pytest_itemcollected(item):
    if "own_neo4j" in item.fixturenames:
        item.add_marker("slow")


@pytest.fixture(scope="session")
def neo4j(pytestconfig, tmp_path_factory):
    """The shared server: the one that MEMORY_TEST_NEO4J_URI names, or else one started for this run."""
    if uri := os.environ.get("MEMORY_TEST_NEO4J_URI"):
        yield Neo4jAddress(uri, "neo4j", os.environ["MEMORY_TEST_NEO4J_PASSWORD"], "neo4j")
    elif hasattr(pytestconfig, "workerinput"):
        yield Neo4jAddress(*pytestconfig.workerinput["neo4j"])
    else:
        server = ShortLivedNeo4j(tmp_path_factory.mktemp("neo4j"))
        with _running(server):
            yield Neo4jAddress(server.uri, server.user, server.password, server.database)


@pytest.fixture(scope="session")
async def own_neo4j(tmp_path_factory):
    """A server that a test may empty, stop or kill, if it leaves it running. Its tests count as slow."""
    server = Neo4jWithTls(tmp_path_factory.mktemp("own-neo4j"))
    await server.download()
    await server.start()
    yield server
    await server.kill()


@pytest.fixture
async def own_database(own_neo4j):
    """That server, with no data in it."""
    if own_neo4j.pid is None:
        await own_neo4j.start()
    database = Database(Connection(own_neo4j.uri, own_neo4j.user, own_neo4j.password))
    await database.run("MATCH (n) DETACH DELETE n", {}, seconds=120)
    yield database
    await database.close()


@pytest.fixture
def own_server(other_server, own_neo4j, own_database):
    """`async with own_server(**settings) as server`: the service on that database."""

    @asynccontextmanager
    async def start(**overrides):
        address = {"neo4j_uri": own_neo4j.uri, "neo4j_password": own_neo4j.password}
        async with other_server(**address | overrides) as server:
            yield server

    return start
