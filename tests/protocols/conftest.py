import pytest


@pytest.fixture(params=["rest", "mcp", "a2a"])
async def extended_desk(extended, request):
    return await extended.desk(request.param)
