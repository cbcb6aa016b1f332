"""A write that does not fit in Neo4j's heap."""

import asyncio

import pytest

from finagent_memory.store.engine.committer import Committer
from tests.neo4j_server import ShortLivedNeo4j
from tests.refusals import refusal

pytestmark = pytest.mark.slow


class CrampedNeo4j(ShortLivedNeo4j):
    def _configuration(self):
        return super()._configuration() + "dbms.memory.transaction.total.max=30m\n"


def group_the_next_two_writes(monkeypatch):
    """Gives the sizes of the groups whose commit failed."""
    submit, drain, commit = Committer.submit, Committer._drain, Committer._commit
    both_wait, failed = asyncio.Event(), []

    async def noting_submit(self, submission):
        if self.waiting:
            both_wait.set()
        return await submit(self, submission)

    async def late_drain(self, on_idle):
        await both_wait.wait()
        await drain(self, on_idle)

    async def noting_commit(self, group):
        try:
            return await commit(self, group)
        except Exception:
            failed.append(len(group))
            raise

    monkeypatch.setattr(Committer, "submit", noting_submit)
    monkeypatch.setattr(Committer, "_drain", late_drain)
    monkeypatch.setattr(Committer, "_commit", noting_commit)
    return failed


async def test_it_fails_alone_and_its_refusal_names_the_heap(other_server, tmp_path, monkeypatch):
    async with (
        CrampedNeo4j(tmp_path) as neo4j,
        other_server(neo4j_uri=neo4j.uri, neo4j_password=neo4j.password) as server,
    ):
        root, memories = server.root, [{"text": "Tick", "payload": number} for number in range(3_000)]
        await root.store("Before")
        failed = group_the_next_two_writes(monkeypatch)

        _, refused = await asyncio.gather(
            root.store("Beside it"), refusal(root.call("create_memories", memories=memories))
        )

        assert failed == [2, 1]
        assert (refused.status, "MEMORY_NEO4J_HEAP" in refused.detail) == (503, True)
        assert await root.texts() == ["Beside it", "Before"]
        assert (await root.call("verify_ledger"))["ok"]
