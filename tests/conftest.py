"""One real server for all tests, and a fresh tenant for each.

The service is imported inside the fixtures: that takes seconds, which tests without a server are spared.
"""

import logging
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import pytest
import structlog

import finagent_memory.protocols.a2a  # noqa: F401  It sets up the A2A SDK, before a test imports that.

pytest_plugins = ["tests.mock_server", "tests.neo4j_server"]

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
    from finagent_memory.store import times
    from finagent_memory.store.embedding import onnx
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
    load_model_once = cache(onnx.OnnxModel)  # Each server still has its own threads and cache of vectors.

    @asynccontextmanager
    async def start(**overrides):
        settings = replace(usual, **{"data_dir": tmp_path_factory.mktemp("data"), **overrides})
        async with AsyncExitStack() as stack:
            with patch.object(onnx, "OnnxModel", load_model_once):
                service = await stack.enter_async_context(serving(settings))
            # Postpone the hourly sweep of old receipts, which would visit every earlier test's tenant.
            service.store.receipts._swept_at = times.now()
            yield await stack.enter_async_context(Server(service))

    return start


@pytest.fixture(scope="session")
async def server(other_server):
    async with other_server() as running:
        yield running


@pytest.fixture(scope="session")
async def extended(other_server):
    """A server with extensions, behind a proxy's name."""
    async with other_server(
        extensions=("tests.protocols.custom_analysis", "tests.protocols.probes"),
        mcp_toolsets=("workspace",),
        public_url="https://memory.desk.example",
        allowed_hosts=("memory", "*.svc.example"),
        allowed_origins=("https://app.desk.example",),
    ) as server:
        yield server


@pytest.fixture
async def desk(server):
    return await server.desk()


@pytest.fixture(params=["rest", "mcp", "a2a"])
async def any_desk(server, request):
    """A desk on each protocol. Use `desk` where the protocol cannot matter: test_table_walk.py covers all."""
    return await server.desk(request.param)
