"""Every write of memories, bound to one caller."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from ..schema import trust
from ..schema.errors import ServiceError, errors_within
from ..schema.filters import Filters
from ..schema.memories import Memory, NewMemory, OnDuplicate, Refusal, StoredMemory
from ..schema.outcomes import Outcome, RecordOutcome
from ..schema.relationships import Link, Relationship
from .concurrency import started
from .engine.draft import Draft
from .engine.snapshot import Snapshot
from .format.events import Content, Result
from .handles import Plan, WriteHandle
from .pacing import paced
from .recall.replies import outcome_of, render
from .storing import links, outcomes
from .storing.candidates import candidate_of, check_size, content_of, spaces_for, unchecked_content
from .storing.gate import Admitted, admit
from .storing.replies import stored_memories, written_row
from .storing.restatements.detection import load_for_gate
from .storing.restatements.screening import screen_while_embedding
from .storing.similar import NeighbourSearch
from .storing.tombstones import VisibleTombstone, find_tombstone
from .times import NEVER, to_datetime
from .trust import corrections, sharing, status_changes
from .trust.bulk_filters import require_constraint


class Writer(WriteHandle):
    book = "memories"  # Kept because a release made it public. Nothing in the service uses it.

    async def store(self, memory: NewMemory, on_duplicate: OnDuplicate = "merge") -> StoredMemory:
        content = content_of(self.caller, memory)
        spaces = spaces_for(self.caller, [memory])
        screen_while_embedding(self._prepared, self.caller)
        async with started(self._resources.embedder.embed_documents([content.embedded])) as embedding:
            await self._prepared.analyse([content])
            search = NeighbourSearch(self._resources, self.caller, spaces, embedding)
            if memory.known_at is None and self.caller.run_id is None:
                await search.run()
            (vector,) = await embedding

        async def plan(draft: Draft) -> Admitted:
            await load_for_gate(draft, spaces)
            candidate = candidate_of(draft, memory, content, vector)
            return admit(draft, candidate, on_duplicate, neighbours=search.still_served(draft))

        return await self._write_memory(plan, spaces)

    async def store_batch(
        self, memories: Sequence[NewMemory], on_duplicate: OnDuplicate = "merge"
    ) -> list[StoredMemory]:
        contents: list[Content] = []
        async for index, memory in paced(enumerate(memories)):
            with errors_within(f"memories[{index}]"):
                contents.append(content_of(self.caller, memory))
        spaces = spaces_for(self.caller, memories)
        vectors = await self._embed_and_analyse(contents)

        async def plan(draft: Draft) -> list[Admitted]:
            await load_for_gate(draft, spaces)
            admitted: list[Admitted] = []
            async for index, inputs in paced(enumerate(zip(memories, contents, vectors, strict=True))):
                with errors_within(f"memories[{index}]"):
                    admitted.append(admit(draft, candidate_of(draft, *inputs), on_duplicate))
            return admitted

        admitted, commit = await self._commit(plan, list[Admitted])
        return await self._answer(commit, lambda snapshot: stored_memories(snapshot, admitted, spaces))

    async def try_batch(self, memories: Sequence[NewMemory], on_duplicate: OnDuplicate) -> list[Refusal]:
        """Every input that `store_batch` would refuse. Nothing is embedded or written."""
        await self._prepared.analyse(map(unchecked_content, memories))

        async def plan(draft: Draft) -> list[Refusal]:
            await load_for_gate(draft)
            start = len(draft.batch.records)
            refusals: list[Refusal] = []
            async for index, memory in paced(enumerate(memories)):
                try:
                    content = content_of(self.caller, memory)
                    admit(draft, candidate_of(draft, memory, content, None), on_duplicate)
                except ServiceError as error:
                    refusals.append(Refusal(index, error.problem()))
            draft.batch.keep(start)
            return refusals

        return (await self._commit(plan, list[Refusal], repeatable=True))[0]

    async def link(self, request: Link) -> Relationship:
        (known_at, duplicate), _ = await self._commit(partial(links.link, request=request), tuple[int, bool])
        return Relationship(
            source_memory_id=request.source_memory_id,
            target_memory_id=request.target_memory_id,
            relationship_type=request.relationship_type.upper(),
            known_at=to_datetime(known_at),
            duplicate=duplicate,
        )

    async def record_outcome(self, request: RecordOutcome) -> Outcome:
        check_size(request.metrics, "metrics")
        result = Result(request.value, request.horizon, request.metrics, request.lesson)
        plan = partial(outcomes.settle, request=request, result=result)
        known_at, _ = await self._commit(plan, int, run_id=request.run_id)
        return outcome_of(request.memory_id, known_at, result)

    async def correct(self, request: trust.Correct) -> StoredMemory:
        check_size(request.payload, "payload")
        return await self._write_memory(partial(corrections.correct, request=request))

    async def share(self, request: trust.ShareMemory) -> StoredMemory:
        return await self._write_memory(partial(sharing.share, request=request))

    async def retract(self, request: trust.Withdraw) -> Memory:
        return await self._change(partial(status_changes.retract, request=request), request.memory_id)

    async def expire(self, request: trust.Change) -> Memory:
        return await self._change(partial(status_changes.expire, request=request), request.memory_id)

    async def dispute(self, request: trust.ReasonedChange) -> Memory:
        return await self._change(partial(status_changes.dispute, request=request), request.memory_id)

    async def verify(self, request: trust.VerifyMemory) -> Memory:
        return await self._change(partial(status_changes.verify, request=request), request.memory_id)

    async def reject(self, request: trust.RejectMemory) -> Memory:
        return await self._change(partial(status_changes.reject, request=request), request.memory_id)

    async def expire_matching(self, filters: Filters, reason: str | None) -> trust.Expired:
        require_constraint(filters)
        plan = partial(status_changes.expire_matching, filters=filters, reason=reason)
        total = 0
        while True:
            commit, _ = await self._commit(plan, status_changes.ExpiredInCommit)
            total += commit.expired
            # A retried request may be answered from format 1, which recorded no `is_full`.
            if not commit.is_full and commit.expired < status_changes.EXPIRED_AT_ONCE:
                return trust.Expired(total, commit.held)

    async def lift(self, request: trust.LiftTombstone) -> trust.Tombstone:
        plan = partial(status_changes.lift, tombstone_id=request.tombstone_id, reason=request.reason)
        _, commit = await self._commit(plan, type(None))

        async def reply(snapshot: Snapshot) -> trust.Tombstone:
            lifted = await find_tombstone(await snapshot.load(), request.tombstone_id)
            return cast(VisibleTombstone, lifted).shown()

        return await self._answer(commit, reply)

    async def _write_memory(self, plan: Plan[Admitted], spaces: set[str] | None = None) -> StoredMemory:
        admitted, commit = await self._commit(plan, Admitted)
        (memory,) = await self._answer(commit, lambda snapshot: stored_memories(snapshot, [admitted], spaces))
        return memory

    async def _change(self, plan: Plan[None], memory_id: str) -> Memory:
        _, commit = await self._commit(plan, type(None))

        async def reply(snapshot: Snapshot) -> Memory:
            return (await render(snapshot, [written_row(await snapshot.load(), memory_id)], as_of=NEVER))[0]

        return await self._answer(commit, reply)
