"""One real server for all tests, and a fresh tenant for each.

The service is imported inside the fixtures: that takes seconds, which tests without a server are spared.
"""

import logging
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
import structlog

import finagent_memory.protocols.a2a  # noqa: F401  It sets up the A2A SDK, before a test imports that.

pytest_plugins = ["tests.neo4j_server"]

# Fixed, so that several test runs can share one database.
ADMIN_KEY = "the-admin-key-of-the-test-suite-and-of-nothing-else"


def pytest_configure():
    # Unlike the service's own log, a failing test shows the traceback behind a 500.
    renderer = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    structlog.configure([renderer], wrapper_class=structlog.make_filtering_bound_logger(logging.INFO))


@pytest.fixture(scope="session")
def other_server(neo4j, tmp_path_factory):
    """`async with other_server(**settings) as server`: one more server on the shared Neo4j."""
    from finagent_memory.app.service.serve import serving
    from finagent_memory.app.settings import Settings
    from tests.desk import Server
    from tests.neo4j_server import download_settings

    usual = Settings(
        port=0,
        admin_key=ADMIN_KEY,
        neo4j_uri=neo4j.uri,
        neo4j_user=neo4j.user,
        neo4j_password=neo4j.password,
        neo4j_database=neo4j.database,
        **download_settings(),
    )

    @asynccontextmanager
    async def start(**overrides):
        settings = replace(usual, **{"data_dir": tmp_path_factory.mktemp("data"), **overrides})
        async with serving(settings) as service, Server(service) as server:
            yield server

    return start


@pytest.fixture(scope="session")
async def server(other_server):
    async with other_server() as running:
        yield running


@pytest.fixture
async def desk(server):
    return await server.desk()


@pytest.fixture(params=["rest", "mcp", "a2a"])
async def any_desk(server, request):
    return await server.desk(request.param)
