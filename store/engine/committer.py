"""Group commit: the writes waiting for one ledger are planned in order, and written in one transaction.

Requests are planned against the caches and committed by a compare-and-set on the head. If that fails, the
caches catch up and they are planned again. A write is acknowledged only once its batch is durable, and
refused only once the database has confirmed the head that it was planned on.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...schema.errors import Conflict, DiskFull, IdempotencyConflict, Overloaded, Unavailable
from ..caller import Caller
from ..concurrency import detach
from ..format.events import Record, encode
from ..format.names import GOVERNING_SHELVES
from ..graph import ledgers
from ..graph.append import IdempotencyRecord, append
from ..graph.connection import Transaction
from ..graph.errors import AlreadyExists, Disconnected, OutOfMemory
from ..graph.head import lock_head
from ..ledger.ledger import Ledger, Stale
from ..ledger.tenant import Tenant
from ..pacing import paced
from .draft import Batch, Draft
from .preparation import Preparation
from .resources import Resources
from .scope import LedgerKind, Loaded, Scope, bind, clock_of

_QUEUE_LIMIT = 2_000
_BATCH_EVENTS = 2_000
_BATCH_BYTES = 8_000_000
_LOCK_AFTER = 2
_ATTEMPTS = 50
_OUTCOME_UNKNOWN = "This write may or may not be stored. Send it again with the same Idempotency-Key."


class CommitResult(NamedTuple):
    result: Any
    scope: Scope  # Cut just after the request's last event.
    records: list[Record]
    is_replay: bool = False  # Then `result` is still JSON.
    loaded: Loaded | None = None  # What the plan read, with its own events. The reply is built from it.


@dataclass(eq=False)
class Submission:
    """One write in a committer's queue."""

    caller: Caller
    run_id: str | None
    ledger_kind: LedgerKind
    plan: Callable[[Draft], Awaitable[Any]]
    prepared: Preparation
    key: str | None = None  # For idempotency, as is the request's digest.
    digest: str = ""
    earlier: IdempotencyRecord | None = None  # The recorded result of an earlier attempt with this key.
    alone: bool = False  # It was in a batch that failed, so it now gets a batch to itself.
    answer: asyncio.Future[CommitResult] = field(default_factory=asyncio.Future[CommitResult])


_Answers = dict[Submission, CommitResult | Exception]


class Committer:
    """Commits one ledger's writes. It exists only while some are waiting."""

    def __init__(
        self, resources: Resources, tenant: Tenant, ledger: Ledger, on_idle: Callable[[], object]
    ) -> None:
        self._resources = resources
        self._tenant = tenant
        self._ledger = ledger
        self._database = tenant.database
        self.waiting: deque[Submission] = deque()
        self.task = detach(self._drain(on_idle))

    async def submit(self, submission: Submission) -> CommitResult:
        if len(self.waiting) >= _QUEUE_LIMIT:
            raise Overloaded("Too many writes are waiting. Try again shortly.")
        self.waiting.append(submission)
        return await submission.answer

    async def _drain(self, on_idle: Callable[[], object]) -> None:
        while self.waiting:
            group = self._next_group()
            try:
                answers = await self._commit(group)
            except Exception as error:
                is_outage = isinstance(error, Unavailable | Stale) and not isinstance(error, OutOfMemory)
                # Otherwise nothing was written. Try them one by one, so that the one at fault fails alone.
                answers: _Answers = dict.fromkeys(group, error) if is_outage or len(group) == 1 else {}
                for submission in group:
                    submission.alone |= not is_outage
            self.waiting.extendleft(submission for submission in reversed(group) if submission not in answers)
            for submission, answer in answers.items():
                if submission.answer.done():
                    continue
                if isinstance(answer, Exception):
                    submission.answer.set_exception(answer)
                else:
                    submission.answer.set_result(answer)
        on_idle()

    def _next_group(self) -> list[Submission]:
        """A request and its own retry never share a batch: the second must find the first committed."""
        group = [self.waiting.popleft()]
        keys = {group[0].key}
        while self.waiting and not group[0].alone and not ((key := self.waiting[0].key) and key in keys):
            group.append(self.waiting.popleft())
            keys.add(key)
        return group

    async def _commit(self, group: list[Submission]) -> _Answers:
        for attempt in range(_ATTEMPTS):
            if self._ledger.dropped or self._tenant.main.dropped:
                raise Stale
            try:
                if attempt < _LOCK_AFTER:
                    return await self._plan_and_write(group, None)
                # A long batch could lose to another replica's short ones for ever, so lock them out.
                async with self._database.transaction() as transaction:
                    await lock_head(transaction, self._ledger.name)
                    await self._tenant.sync([self._ledger])
                    return await self._plan_and_write(group, transaction)
            except Stale:
                await self._tenant.sync([self._ledger])
            except AlreadyExists:
                head = self._ledger.head
                await self._tenant.sync([self._ledger])
                if not await self._find_earlier_attempts(group) and self._ledger.head == head:
                    if len(group) > 1:
                        raise
                    return {group[0]: Conflict("A memory with that id is already in the ledger.")}
        raise Unavailable("Other servers keep changing this ledger. Try again shortly.")

    async def _plan_and_write(self, group: list[Submission], transaction: Transaction | None) -> _Answers:
        ledger, main = self._ledger, self._tenant.main
        governed_at = None if ledger is main else main.head.governed_at
        batch = Batch(ledger.name, ledger.head)
        answers = await self._plan(group, batch)
        # A retry may be refused because of its own first attempt, so look for one before refusing.
        refused = [submission for submission, answer in answers.items() if isinstance(answer, Exception)]
        if await self._find_earlier_attempts(refused):
            return await self._plan_and_write(group, transaction)

        requests = [
            IdempotencyRecord(submission.key, submission.digest, commit.scope.top.cut, encode(commit.result))
            for submission, commit in answers.items()
            if submission.key and isinstance(commit, CommitResult) and not commit.is_replay
        ]
        if not batch.records and not requests:
            await self._tenant.sync([ledger])
            if ledger.head != batch.base or governed_at not in (None, main.head.governed_at):
                raise Stale
            return answers

        committing = ledger.committing = asyncio.Event()
        try:
            if not await self._write(batch, requests, governed_at, transaction):
                raise Stale
            with suppress(Stale):
                await ledger.advance(batch.records)
        finally:
            ledger.committing = None
            committing.set()
        return answers

    async def _plan(self, group: list[Submission], batch: Batch) -> _Answers:
        answers: _Answers = {}
        size = 0
        async for submission in paced(group):
            start = len(batch.records)
            try:
                answers[submission] = await self._plan_one(submission, batch)
            except (Stale, Disconnected):
                raise
            except Exception as error:
                batch.keep(start)
                answers[submission] = error
            added = batch.records[start:]
            size += sum(len(record.content or "") for record in added)
            governs = any(record.header.shelf in GOVERNING_SHELVES for record in added)
            if governs or len(batch.records) >= _BATCH_EVENTS or size >= _BATCH_BYTES:
                break
        return answers

    async def _plan_one(self, submission: Submission, batch: Batch) -> CommitResult:
        scope = await bind(self._tenant, submission.caller, submission.run_id, submission.ledger_kind)
        if scope.top.ledger is not self._ledger:
            raise Misrouted
        if earlier := submission.earlier:
            if earlier.digest != submission.digest:
                raise IdempotencyConflict("This idempotency key was used for another request. Use a new one.")
            return CommitResult(earlier.result, scope.cut_at(top=earlier.seq), [], is_replay=True)
        if submission.caller.run_id and (await clock_of(self._ledger)).finish:
            raise Conflict("This run is finished, so its keys can only read. Its owner can fork it to go on.")
        start = len(batch.records)
        draft = Draft(self._resources, scope.cut_at(top=batch.base.seq), batch, submission.prepared)
        result = await submission.plan(draft)
        written = batch.records[start:]
        return CommitResult(result, scope.cut_at(top=batch.head.seq), written, loaded=draft.loaded())

    async def _find_earlier_attempts(self, submissions: list[Submission]) -> bool:
        """Look up idempotency keys. Returns whether any turns out to have a recorded result."""
        unknown = {s.key: s for s in submissions if s.key and s.earlier is None}
        found = await ledgers.idempotency_records(self._database, self._ledger.name, list(unknown))
        for key, record in found.items():
            unknown[key].earlier = record
        return bool(found)

    async def _write(
        self,
        batch: Batch,
        requests: list[IdempotencyRecord],
        governed_at: int | None,
        transaction: Transaction | None,
    ) -> bool:
        arguments = (batch.ledger, batch.base, batch.records, requests)
        try:
            written = await append(transaction or self._database, *arguments, governed_at=governed_at)
            if transaction and written:
                await transaction.commit()
            return written
        except OutOfMemory:  # Neo4j has ended this attempt, and another would fare no better.
            with _outcome_in_doubt():
                if await self._is_stored(batch):
                    return True
            raise
        except Disconnected:
            # Sending the same events again is safe: only one attempt can match the head.
            with _outcome_in_doubt():
                written = await append(self._database, *arguments, governed_at=governed_at)
                return written or await self._is_stored(batch)

    async def _is_stored(self, batch: Batch) -> bool:
        mark = await ledgers.mark(self._database, batch.ledger, batch.head.seq)
        return bool(batch.records) and mark is not None and mark.hash == batch.head.hash


@contextmanager
def _outcome_in_doubt() -> Generator[None]:
    """A failure to learn whether a batch was stored is an outage: planning it again could store it twice."""
    try:
        yield
    except AlreadyExists:
        raise
    except DiskFull as error:
        raise DiskFull(f"{error.detail} {_OUTCOME_UNKNOWN}") from None
    except Exception:
        raise Unavailable(f"The database is not answering. {_OUTCOME_UNKNOWN}") from None


class Misrouted(Exception):
    """The request names a run that this process had not heard of when it chose a ledger."""
