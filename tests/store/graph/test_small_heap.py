"""A write that does not fit in Neo4j's heap."""

import pytest

from tests.neo4j_server import ShortLivedNeo4j
from tests.refusals import refusal

pytestmark = pytest.mark.slow


class CrampedNeo4j(ShortLivedNeo4j):
    def _configuration(self):
        return super()._configuration() + "dbms.memory.transaction.total.max=30m\n"


async def test_the_refusal_names_the_heap_and_smaller_writes_go_on(other_server, tmp_path):
    async with (
        CrampedNeo4j(tmp_path) as neo4j,
        other_server(neo4j_uri=neo4j.uri, neo4j_password=neo4j.password) as server,
    ):
        memories = [{"text": "Tick", "payload": number} for number in range(3_000)]

        refused = await refusal(server.root.call("create_memories", memories=memories))

        assert (refused.status, "MEMORY_NEO4J_HEAP" in refused.detail) == (503, True)
        await server.root.store("A small one")
        assert await server.root.texts() == ["A small one"]
        assert (await server.root.call("verify_ledger"))["ok"]
