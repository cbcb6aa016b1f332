from uuid import uuid4

import pytest

from finagent_memory.app.service.legacy import admin_key_path
from finagent_memory.protocols.legacy import keyless
from tests.desk import Actor
from tests.protocols.legacy.callers import OldCaller


@pytest.fixture(scope="package")
async def legacy_server(other_server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keyless, "TENANT", f"legacy-{uuid4().hex}")  # Several test runs may share a database.
        starting = other_server(
            legacy=True, mcp_server_port=0, a2a_server_port=0, extensions=("tests.protocols.custom_analysis",)
        )
        async with starting as server:
            patch.undo()
            yield server


@pytest.fixture
async def admin(legacy_server):
    """The admin of the keyless callers' tenant, in which earlier tests' memories have expired."""
    admin = Actor(legacy_server, admin_key_path(legacy_server.settings).read_text().strip())
    await admin.call("expire_memories", known_after="2000-01-01")
    return admin


@pytest.fixture
def old(legacy_server, admin):
    return OldCaller(legacy_server)
