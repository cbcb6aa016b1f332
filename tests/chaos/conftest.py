"""Tests here empty, kill and replace Neo4j, so they share one of their own."""

from contextlib import asynccontextmanager

import pytest

from finagent_memory.store.graph.connection import Connection, Database
from tests.neo4j_server import PrivateNeo4j


@pytest.fixture(scope="package")
async def own_neo4j(tmp_path_factory):
    async with PrivateNeo4j(tmp_path_factory.mktemp("own-neo4j")) as server:
        yield server


@pytest.fixture
async def database(own_neo4j):
    """The private Neo4j, with no data in it."""
    database = Database(Connection(own_neo4j.uri, own_neo4j.user, own_neo4j.password))
    await database.run("MATCH (n) DETACH DELETE n", {}, seconds=120)
    yield database
    await database.close()


@pytest.fixture
def own_server(other_server, own_neo4j, database):
    """`async with own_server(**settings) as server`."""

    @asynccontextmanager
    async def start(**overrides):
        address = {"neo4j_uri": own_neo4j.uri, "neo4j_password": own_neo4j.password}
        async with other_server(**address | overrides) as server:
            yield server

    return start


@pytest.fixture
def environment(own_neo4j, tmp_path):
    """For commands that talk to the private Neo4j."""
    return {
        "NEO4J_URI": own_neo4j.uri,
        "NEO4J_PASSWORD": own_neo4j.password,
        "MEMORY_DATA_DIR": str(tmp_path / "data"),
    }
