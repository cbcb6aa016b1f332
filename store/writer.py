"""Every write of memories, bound to one caller."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import cast

from ..schema.errors import NotFound, ServiceError, Unauthenticated
from ..schema.filters import Filters
from ..schema.memories import Memory, NewMemory, OnDuplicate, Refusal, StoredMemory
from ..schema.outcomes import Outcome, RecordOutcome
from ..schema.relationships import Link, Relationship
from ..schema.trust import (
    Change,
    Correct,
    Expired,
    LiftTombstone,
    ReasonedChange,
    RejectMemory,
    ShareMemory,
    Tombstone,
    VerifyMemory,
    Withdraw,
)
from . import amendments, annotations, copies
from .bulk_filters import require_constraint
from .draft import Draft
from .events import Content, Result
from .gate import Admitted, admit
from .intake import candidate_of, check_size, content_of, spaces_for, stored, unchecked_content, written_row
from .pacing import paced
from .rendering import outcome_of, render
from .scope import bind
from .snapshot import Snapshot
from .tenant import Tenant
from .times import NEVER, to_datetime
from .tombstones import Marker, find_marker
from .writing import Plan, WriteHandle


class Writer(WriteHandle):
    _spaces: set[str] | None = None  # What the next plan reads, if it is less than all that the caller may.

    async def store(self, memory: NewMemory, on_duplicate: OnDuplicate = "merge") -> StoredMemory:
        content = content_of(self.caller, memory)
        spaces = self._spaces = spaces_for(self.caller, [memory])
        (vector,) = await self._embed_and_analyse([content])

        async def plan(draft: Draft) -> Admitted:
            await draft.load(spaces)
            is_live = memory.known_at is None and not draft.scope.run
            return admit(
                draft, candidate_of(draft, memory, content, vector), on_duplicate, link_similar=is_live
            )

        return await self._write_memory(plan, spaces)

    async def store_batch(
        self, memories: Sequence[NewMemory], on_duplicate: OnDuplicate = "merge"
    ) -> list[StoredMemory]:
        contents: list[Content] = []
        async for index, memory in paced(enumerate(memories)):
            try:
                contents.append(content_of(self.caller, memory))
            except ServiceError as error:
                raise error.within(f"memories[{index}]") from None
        spaces = self._spaces = spaces_for(self.caller, memories)
        vectors = await self._embed_and_analyse(contents)

        async def plan(draft: Draft) -> list[Admitted]:
            await draft.load(spaces)
            admitted: list[Admitted] = []
            async for index, inputs in paced(enumerate(zip(memories, contents, vectors, strict=True))):
                try:
                    admitted.append(admit(draft, candidate_of(draft, *inputs), on_duplicate))
                except ServiceError as error:
                    raise error.within(f"memories[{index}]") from None
            return admitted

        admitted, done = await self._commit(plan, list[Admitted])
        return await self._answer(done, lambda snapshot: stored(snapshot, admitted, spaces))

    async def try_batch(self, memories: Sequence[NewMemory], on_duplicate: OnDuplicate) -> list[Refusal]:
        """Every input that `store_batch` would refuse. Nothing is embedded or written."""
        await self._prepared.analyse(map(unchecked_content, memories))

        async def plan(draft: Draft) -> list[Refusal]:
            await draft.load()
            start = len(draft.batch.records)
            refusals: list[Refusal] = []
            async for index, memory in paced(enumerate(memories)):
                try:
                    admit(
                        draft,
                        candidate_of(draft, memory, content_of(self.caller, memory), None),
                        on_duplicate,
                    )
                except ServiceError as error:
                    refusals.append(Refusal(index, error.problem()))
            draft.batch.keep(start)
            return refusals

        return (await self._commit(plan, list[Refusal], repeatable=True))[0]

    async def link(self, request: Link) -> Relationship:
        (known_at, duplicate), _ = await self._commit(
            partial(annotations.link, request=request), tuple[int, bool]
        )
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
        plan = partial(annotations.settle, request=request, result=result)
        known_at, _ = await self._commit(plan, int, run_id=request.run_id)
        return outcome_of(request.memory_id, known_at, result)

    async def correct(self, request: Correct) -> StoredMemory:
        check_size(request.payload, "payload")
        return await self._write_memory(partial(copies.correct, request=request))

    async def share(self, request: ShareMemory) -> StoredMemory:
        return await self._write_memory(partial(copies.share, request=request))

    async def retract(self, request: Withdraw) -> Memory:
        return await self._change(partial(amendments.retract, request=request), request.memory_id)

    async def expire(self, request: Change) -> Memory:
        return await self._change(partial(amendments.expire, request=request), request.memory_id)

    async def dispute(self, request: ReasonedChange) -> Memory:
        return await self._change(partial(amendments.dispute, request=request), request.memory_id)

    async def verify(self, request: VerifyMemory) -> Memory:
        return await self._change(partial(amendments.verify, request=request), request.memory_id)

    async def reject(self, request: RejectMemory) -> Memory:
        return await self._change(partial(amendments.reject, request=request), request.memory_id)

    async def expire_matching(self, filters: Filters, reason: str | None) -> Expired:
        require_constraint(filters)
        plan = partial(amendments.expire_matching, filters=filters, reason=reason)
        total = 0
        while True:
            commit, _ = await self._commit(plan, amendments.ExpiredInCommit)
            total += commit.expired
            # A retried request may be answered from format 1, which recorded no `is_full`.
            if not commit.is_full and commit.expired < amendments.EXPIRED_AT_ONCE:
                return Expired(total, commit.held)

    async def lift(self, request: LiftTombstone) -> Tombstone:
        plan = partial(amendments.lift, tombstone_id=request.tombstone_id, reason=request.reason)
        _, done = await self._commit(plan, type(None))

        async def reply(snapshot: Snapshot) -> Tombstone:
            return cast(Marker, await find_marker(await snapshot.view(), request.tombstone_id)).shown()

        return await self._answer(done, reply)

    async def _prepare(self, tenant: Tenant, run_id: str | None) -> None:
        with suppress(Unauthenticated, NotFound):  # The committer refuses, at a confirmed head.
            await (await bind(tenant, self.caller, run_id)).load(
                self._store.embedder.dimensions, self._spaces
            )

    async def _write_memory(self, plan: Plan[Admitted], spaces: set[str] | None = None) -> StoredMemory:
        admitted, done = await self._commit(plan, Admitted)
        (memory,) = await self._answer(done, lambda snapshot: stored(snapshot, [admitted], spaces))
        return memory

    async def _change(self, plan: Plan[None], memory_id: str) -> Memory:
        _, done = await self._commit(plan, type(None))

        async def reply(snapshot: Snapshot) -> Memory:
            view = await snapshot.view()
            return (await render(snapshot, view, [written_row(view, memory_id)], as_of=NEVER))[0]

        return await self._answer(done, reply)
