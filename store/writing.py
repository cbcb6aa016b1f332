"""What every handle that writes has in common: plan under the committer, then answer from the result."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ClassVar, Self, TypeVar, cast

import msgspec
from msgspec import Struct

from ..schema.basis import StatedBasis
from .basis import resolve
from .caller import Caller
from .chain import sha256
from .committer import Done, Misrouted, Submission
from .draft import Draft
from .events import Content, encode
from .handles import Call, Handle
from .ledger import Stale
from .pacing import off_loop, paced
from .preparation import Preparation, Unprepared
from .scope import Book, bind, own_ledger
from .snapshot import Snapshot
from .tasks import started
from .tenant import Tenant

R = TypeVar("R")
T = TypeVar("T")

Plan = Callable[[Draft], Awaitable[R]]

_canonical = msgspec.json.Encoder(order="deterministic").encode
_HASHED_PER_CHARACTER = 500  # Hashing this many bytes takes as long as analysing one character.


class WriteHandle(Handle):
    """A plan may run several times before it commits, so it must change nothing but its draft.

    Its result is kept for retries under the same idempotency key, so it holds ids and no content.
    """

    writes = True
    book: ClassVar[Book] = "memories"

    def __init__(self, call: Call) -> None:
        self._call = call
        self._store = call.store
        self._commits = 0
        self._prepared = Preparation(call.store.embedder)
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
    ) -> tuple[R, Done]:
        """A `repeatable` plan, such as a dry run, is answered afresh whatever the idempotency key."""
        caller = as_caller or self.caller
        run_id = run_id or caller.run_id
        key, digest = (None, "") if repeatable else await self._idempotency()

        async def submit(tenant: Tenant, is_retry: bool) -> Done:
            await self._prepare(tenant, run_id)
            ledger = await own_ledger(tenant, run_id, self.book)
            try:
                return await self._store.committer(tenant, ledger).submit(
                    Submission(caller, run_id, self.book, plan, self._prepared, key, digest)
                )
            except Misrouted:
                raise Stale from None

        while True:
            try:
                done = await self._store.attempt(caller.tenant_id, submit)
                break
            except Unprepared as needed:
                work = needed.work
            await work()
        result: Any = msgspec.json.decode(done.result, type=shape) if done.is_replay else done.result
        return result, done

    async def _embed_and_analyse(self, contents: Sequence[Content]) -> list[bytes]:
        """Do the slow work that the gate needs for these new memories, and return their vectors."""
        texts = [content.searchable async for content in paced(contents)]
        async with started(self._store.embedder.embed_documents(texts)) as embedding:
            await self._prepared.analyse(contents)
            return await embedding

    async def _prepare(self, tenant: Tenant, run_id: str | None) -> None:
        """Load what the plan will need. While a plan waits for a load, so do the ledger's other writes."""

    async def _answer(self, done: Done, reply: Callable[[Snapshot], Awaitable[T]]) -> T:
        """Read the store as it stood just after a write. What the write stored needs no fetching."""

        async def attempt(tenant: Tenant, is_retry: bool) -> T:
            scope = done.scope
            if is_retry:
                scope = await bind(tenant, scope.caller, scope.run and scope.run.run_id, self.book)
            moment = await resolve(scope, StatedBasis(), self._store.timezone, self._store.ranker)
            return await reply(
                Snapshot(self._store, moment, at_hand=done.records, raw_json=self._call.raw_json)
            )

        return await self._store.attempt(done.scope.caller.tenant_id, attempt)

    async def _idempotency(self) -> tuple[str | None, str]:
        """A write that states no key needs none stored: its events' hashes settle an unknown outcome."""
        call, caller = self._call, self.caller
        self._commits += 1
        if call.idempotency_key is None:
            return None, ""
        owner = (caller.tenant_id, caller.pool_id, caller.agent_id, caller.role, caller.run_id)
        key = encode((*owner, call.operation, self._commits, call.idempotency_key))
        request = await _with_sorted_payloads(call.request) if call.raw_json else call.request
        canonical = _canonical(request)
        digest = hashlib.sha256(key.encode())
        await off_loop(digest.update, canonical, characters=len(canonical) // _HASHED_PER_CHARACTER)
        return sha256(key), digest.hexdigest()


async def _with_sorted_payloads(request: Struct) -> Struct:
    """The request with its raw JSON in canonical form, so that its digest is that of a decoded one."""
    changes: dict[str, object] = {}
    for name, value in msgspec.structs.asdict(request).items():
        if isinstance(value, msgspec.Raw):
            changes[name] = msgspec.Raw(_canonical(msgspec.json.decode(value)))
        elif isinstance(value, list) and value and isinstance(value[0], Struct):
            changes[name] = [
                await _with_sorted_payloads(item) async for item in paced(cast(list[Struct], value))
            ]
    return msgspec.structs.replace(request, **changes)
