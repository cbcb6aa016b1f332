"""The base classes of readers and writers, which give an operation access to the store as its caller."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

import msgspec
from msgspec import Struct

from ..schema.errors import ServiceError
from .caller import Caller
from .concurrency import started
from .engine.basis import stated_basis
from .engine.committer import CommitResult, Misrouted, Submission
from .engine.draft import Draft
from .engine.idempotency import request_digest
from .engine.preparation import Preparation, Unprepared
from .engine.scope import LedgerKind, Scope, bind, own_ledger
from .engine.snapshot import Freshness, Hide, MaskItem, Snapshot
from .format.chain import sha256
from .format.events import Content, encode
from .ledger.ledger import Stale
from .ledger.tenant import Tenant
from .pacing import paced
from .recall.ablation import without_hidden
from .store import Store

R = TypeVar("R")
T = TypeVar("T")

Plan = Callable[[Draft], Awaitable[R]]


@dataclass(frozen=True, slots=True)
class Call:
    store: Store
    caller: Caller
    operation: str
    request: Struct
    idempotency_key: str | None = None
    # The operation only passes payloads on, so they may stay JSON text (`msgspec.Raw`) in both directions.
    raw_json: bool = False
    # Waits until this call may build a large reply.
    large_reply_turn: Callable[[], Awaitable[None]] | None = None
    on_progress: Callable[[Struct], None] | None = None  # Set if the caller follows a slow operation.
    mask_item: MaskItem | None = None  # Set for a key of a blind run.
    # That key's request as it was sent. A retry may be translated differently, as after a ticker's change.
    as_sent: Struct | None = None


class Handle(ABC):
    writes: ClassVar[bool]

    @classmethod
    @abstractmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        """Bind a handle to the call, and run `work` with it."""


class ReadHandle(Handle):
    writes = False
    _ledger_kind: ClassVar[LedgerKind] = "memories"

    def __init__(self, snapshot: Snapshot, call: Call) -> None:
        self._snapshot = snapshot
        self._call = call
        self.caller: Caller = call.caller
        self.basis = snapshot.basis

    @classmethod
    def _ledger_kind_for(cls, call: Call) -> LedgerKind:
        return cls._ledger_kind

    @classmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        store, caller = call.store, call.caller
        stated, ledger_kind = stated_basis(call.request), cls._ledger_kind_for(call)
        run_id = stated.run_id or caller.run_id

        async def attempt(tenant: Tenant, is_retry: bool) -> T:
            relied_on = {tenant.main: None, await own_ledger(tenant, run_id, ledger_kind): None}
            if is_retry or any(ledger.committing or ledger.shared for ledger in relied_on):
                # The head is likely to move during the read, so ask for it first.
                await tenant.sync(relied_on)
                own = await own_ledger(tenant, run_id, ledger_kind)
                relied_on = {} if own in relied_on else {own: None}
            freshness = Freshness(tenant, relied_on)
            try:
                scope = await bind(tenant, caller, run_id, ledger_kind)
                snapshot = await Snapshot.of(
                    store.resources, scope, stated, freshness=freshness, raw_json=call.raw_json
                )
                snapshot.large_reply_turn = call.large_reply_turn
                snapshot.hide = hiding(scope, keep_own=caller.run_id is None)
                snapshot.mask_item = call.mask_item
                result = await work(cls(snapshot, call))
            except ServiceError as error:
                if error.status < 500:
                    await freshness.confirm()
                raise
            await freshness.confirm()
            while snapshot.once_confirmed:
                snapshot.once_confirmed.pop(0)()
            return result

        return await store.tenants.attempt(caller.tenant_id, attempt)


class WriteHandle(Handle):
    """A plan may run several times before it commits, so it must change nothing but its draft.

    Its result is kept for retries under the same idempotency key, so it holds ids and no content.
    """

    writes = True
    _ledger_kind: ClassVar[LedgerKind] = "memories"

    def __init__(self, call: Call) -> None:
        self._call = call
        self._store = call.store
        self._commits = 0
        self._resources = call.store.resources
        self._prepared = Preparation(self._resources.embedder)
        self.caller = call.caller

    @classmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        return await work(cls(call))

    async def _commit(
        self,
        plan: Plan[R],
        shape: type[R],
        *,
        run_id: str | None = None,
        as_caller: Caller | None = None,
        repeatable: bool = False,
    ) -> tuple[R, CommitResult]:
        """A `repeatable` plan, such as a dry run, is answered afresh whatever the idempotency key."""
        caller = as_caller or self.caller
        run_id = run_id or caller.run_id
        key, digest = (None, "") if repeatable else await self._idempotency()

        async def plan_in_scope(draft: Draft) -> R:
            draft.hide = hiding(draft.scope, keep_own=True)
            return await plan(draft)

        async def submit(tenant: Tenant, is_retry: bool) -> CommitResult:
            ledger = await own_ledger(tenant, run_id, self._ledger_kind)
            try:
                submission = Submission(
                    caller, run_id, self._ledger_kind, plan_in_scope, self._prepared, key, digest
                )
                return await self._store.committer(tenant, ledger).submit(submission)
            except Misrouted:
                raise Stale from None

        while True:
            try:
                commit = await self._store.tenants.attempt(caller.tenant_id, submit)
                break
            except Unprepared as needed:
                work = needed.work
                needed.__traceback__ = None  # Or a reference cycle would keep all that the plan had built.
            await work()
        result: Any = msgspec.json.decode(commit.result, type=shape) if commit.is_replay else commit.result
        return result, commit

    async def _embed_and_analyse(self, contents: Sequence[Content]) -> list[bytes]:
        """Do the slow work that the gate needs for these new memories, and return their vectors."""
        texts = [content.embedded async for content in paced(contents)]
        async with started(self._resources.embedder.embed_documents(texts)) as embedding:
            await self._prepared.analyse(contents)
            return await embedding

    async def _answer(self, commit: CommitResult, reply: Callable[[Snapshot], Awaitable[T]]) -> T:
        """Read the store as it was just after a write. What the write stored needs no fetching."""

        async def attempt(tenant: Tenant, is_retry: bool) -> T:
            scope, loaded = commit.scope, commit.loaded
            if is_retry:
                scope = await bind(tenant, scope.caller, scope.run and scope.run.run_id, self._ledger_kind)
                loaded = None
            snapshot = await Snapshot.of(
                self._resources, scope, records=commit.records, loaded=loaded, raw_json=self._call.raw_json
            )
            snapshot.hide = hiding(scope, keep_own=True)
            return await reply(snapshot)

        return await self._store.tenants.attempt(commit.scope.caller.tenant_id, attempt)

    async def _idempotency(self) -> tuple[str | None, str]:
        """The key and the request digest to record with the next commit.

        If the request has no key, none is needed: after a broken connection, the committer compares hashes.
        """
        call, caller = self._call, self.caller
        self._commits += 1
        if call.idempotency_key is None:
            return None, ""
        owner = (caller.tenant_id, caller.pool_id, caller.agent_id, caller.role, caller.run_id)
        key = encode((*owner, call.operation, self._commits, call.idempotency_key))
        request = call.as_sent or call.request
        return sha256(key), await request_digest(key, request, has_raw_json=call.raw_json)


def hiding(scope: Scope, *, keep_own: bool) -> Hide | None:
    return partial(without_hidden, keep_own=keep_own) if scope.run and scope.run.settings.hide else None
