"""Receipts record what each search showed. They are written later, in batches, and never affect ranking."""

import asyncio
import secrets
import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import structlog

from ...schema.basis import Basis
from ...schema.errors import Overloaded
from .. import times
from ..caller import Caller
from ..format.events import encode
from ..format.names import is_main_ledger
from ..graph import ledgers, receipt_erasure, receipts
from ..graph.connection import Database
from ..graph.receipts import Lookups
from ..ledger.tenant import Tenant, Tenants
from ..pacing import paced
from ..projection.rows import MemoryRow
from .paging import fetch_size
from .scope import Scope

_FLUSH_SECONDS = 0.5
_WRITTEN_AT_ONCE = 500
_BATCH_BYTES = 8_000_000  # Of requests, and of memories shown: Neo4j may load those to count a lookup.
_BATCH_IDS = 5_000
_QUEUE_LIMIT = 20_000
_QUEUE_BYTES = 64 * 2**20
_ID_BYTES = 120  # What the queue holds for each memory shown.
_SWEEP_MICROSECONDS = 3_600_000_000

log = structlog.get_logger()


class _Queued(NamedTuple):
    receipt_id: str
    caller: Caller
    operation: str
    request: str
    shown_at: int
    after_seq: int
    basis: Basis
    shown: list[tuple[str, int, str]]  # Ledger, seq and id.
    shown_bytes: int

    @property
    def size(self) -> int:
        return len(self.request) + _ID_BYTES * len(self.shown)

    def properties(self) -> dict[str, Any]:
        caller = self.caller
        return {
            "receipt_id": self.receipt_id,
            "tenant_id": caller.tenant_id,
            "run_id": caller.run_id or "",
            "pool_id": caller.pool_id,
            "agent_id": caller.agent_id,
            "key_id": caller.key_id,
            "operation": self.operation,
            "shown_at": self.shown_at,
            "after_seq": self.after_seq,
            "request": self.request,
            "basis": encode(self.basis),
            "memory_ids": [memory_id for _, _, memory_id in self.shown],
        }


def _ordered_id(micros: int) -> str:
    """A version 7 UUID, which sorts by time. It orders the receipts that share one time on a run's clock."""
    millis, fraction = divmod(micros, 1_000)
    return str(uuid.UUID(int=millis << 80 | 7 << 76 | fraction << 64 | 2 << 62 | secrets.randbits(62)))


class ReceiptLog:
    def __init__(self, database: Database, tenants: Tenants, retention_days: int) -> None:
        self.waiting: list[_Queued] = []
        self.fault: str | None = None
        self._database = database
        self._tenants = tenants
        self._waiting_bytes = 0
        self._retention_days = retention_days
        self._flushing = asyncio.Lock()
        self._erasing = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._unconfirmed = 0  # The length of a batch that failed. It must be sent again unchanged.
        self._swept_at = 0
        self._added_at = 0

    def add(self, scope: Scope, operation: str, request: object, basis: Basis, rows: list[MemoryRow]) -> None:
        if len(self.waiting) >= _QUEUE_LIMIT or self._waiting_bytes >= _QUEUE_BYTES:
            self._database.require_room(0)
            raise Overloaded("Receipts are not being written fast enough. Try again shortly.")
        caller, now = scope.caller, times.now()
        self._added_at = max(now, self._added_at + 1)
        receipt = _Queued(
            receipt_id=_ordered_id(self._added_at),
            caller=caller,
            operation=operation,
            request=encode(request),
            shown_at=scope.clock if caller.run_id and scope.clock is not None else now,
            # The head, because a request can set its basis to any earlier seq.
            after_seq=(scope.top.ledger if caller.run_id else scope.tenant.main).head.seq,
            basis=basis,
            shown=[(row.ledger, row.seq, row.memory_id) for row in rows],
            shown_bytes=sum(map(fetch_size, rows)),
        )
        self.waiting.append(receipt)
        self._waiting_bytes += receipt.size

    async def flush(self) -> None:
        async with self._flushing:
            remaining = len(self.waiting)
            while remaining > 0:
                self._unconfirmed = self._unconfirmed or self._next_batch_length()
                batch = self.waiting[: self._unconfirmed]
                await self._write(batch)
                del self.waiting[: self._unconfirmed]
                self._waiting_bytes -= sum(receipt.size for receipt in batch)
                remaining, self._unconfirmed = remaining - self._unconfirmed, 0
                await self._drop_those_of_deleted_runs(batch)

    def _next_batch_length(self) -> int:
        count = size = ids = 0
        for receipt in self.waiting[:_WRITTEN_AT_ONCE]:
            if size >= _BATCH_BYTES or ids >= _BATCH_IDS:
                break
            count += 1
            size += len(receipt.request) + receipt.shown_bytes
            ids += len(receipt.shown)
        return count

    async def keep_flushing(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), _FLUSH_SECONDS)
            try:
                if not stopping.is_set():
                    self._database.require_room(0)  # Receipts wait rather than use up the disk's reserve.
                await self.flush()
                if not stopping.is_set() and times.now() > self._swept_at + _SWEEP_MICROSECONDS:
                    await self.sweep()
                self.fault = None
            except Exception as error:
                if self.fault is None:
                    log.warning("receipts are waiting", error=type(error).__name__)
                self.fault = "not being written"

    async def sweep(self) -> None:
        """Drop live receipts that are past their retention. A run's receipts are kept until it is deleted."""
        before = times.now() - self._retention_days * times.DAY
        for name in await ledgers.ledger_names(self._database):
            if is_main_ledger(name):
                await receipts.drop_older(self._database, name, before)
        self._swept_at = times.now()

    async def finish_erasures(self, tenant_id: str) -> None:
        """Erase the requests that showed forgotten memories. Forgets that wait together share one search."""
        async with self._erasing[tenant_id]:
            await receipt_erasure.finish(self._database, tenant_id)

    async def _drop_those_of_deleted_runs(self, written: list[_Queued]) -> None:
        """A run may have been deleted, with all its other receipts, while these were waiting."""

        async def drop(run_ids: set[str], tenant: Tenant, is_retry: bool) -> None:
            await tenant.sync()
            for run_id in run_ids - tenant.access.runs.keys():
                await receipts.drop_run(self._database, tenant.tenant_id, run_id)

        runs: dict[str, set[str]] = {}
        for receipt in written:
            if run_id := receipt.caller.run_id:
                runs.setdefault(receipt.caller.tenant_id, set()).add(run_id)
        for tenant_id, run_ids in runs.items():
            await self._tenants.attempt(tenant_id, partial(drop, run_ids))

    async def _write(self, queued: list[_Queued]) -> None:
        self._database.require_room(sum(receipt.size for receipt in queued), urgent=True)
        counts: Counter[tuple[str, int, str]] = Counter()
        for receipt in queued:
            for shown in receipt.shown:
                counts[shown] += receipt.basis.run_id is None  # A run changes nothing that live reads show.
        kept = [receipt.properties() for receipt in queued] if self._retention_days else []
        # In a fixed order, so that two replicas do not deadlock.
        lookups = [Lookups(*shown, counts[shown]) for shown in sorted(counts)]
        async for ledger, seq, count in paced(await receipts.write(self._database, kept, lookups)):
            # Only a tenant's own ledger has counts, and it has the tenant's name.
            if tenant := self._tenants.cached(ledger):
                tenant.main.content.set_lookup_count(seq, count)
