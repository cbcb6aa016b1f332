import pytest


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


@pytest.fixture(params=["rest", "mcp", "a2a"])
async def extended_desk(extended, request):
    return await extended.desk(request.param)
