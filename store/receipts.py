"""Receipts are queued as reads are answered, and written in batches behind them. They never rank."""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

import structlog

from ..schema.basis import Basis
from ..schema.errors import Overloaded
from . import times
from .draft import new_id
from .events import encode
from .graph import ledgers, receipts
from .graph.connection import Database
from .graph.receipts import Lookups
from .handles import Call
from .parts import Row
from .snapshot import Snapshot

_FLUSH_SECONDS = 0.5
_WRITTEN_AT_ONCE = 500
_QUEUE_LIMIT = 20_000
_SWEEP_EVERY = 3_600_000_000

log = structlog.get_logger()


class _Queued(NamedTuple):
    receipt_id: str
    call: Call
    shown_at: int
    basis: Basis
    shown: list[tuple[str, int, str]]  # Ledger, seq and id.

    def properties(self) -> dict[str, Any]:
        caller = self.call.caller
        return {
            "receipt_id": self.receipt_id,
            "tenant_id": caller.tenant_id,
            "run_id": caller.run_id or "",
            "pool_id": caller.pool_id,
            "agent_id": caller.agent_id,
            "key_id": caller.key_id,
            "operation": self.call.operation,
            "shown_at": self.shown_at,
            "request": encode(self.call.request),
            "basis": encode(self.basis),
            "memory_ids": [memory_id for _, _, memory_id in self.shown],
        }


class ReceiptLog:
    def __init__(self, database: Database, retention_days: int) -> None:
        self.waiting: list[_Queued] = []
        self.fault: str | None = None
        self._database = database
        self._retention_days = retention_days
        self._flushing = asyncio.Lock()
        self._in_doubt = 0  # How many at the front were sent before. They must be sent as the same batch.
        self._swept_at = 0

    def add(self, call: Call, snapshot: Snapshot, rows: list[Row]) -> None:
        if len(self.waiting) >= _QUEUE_LIMIT:
            raise Overloaded("Receipts are not being written fast enough. Try again shortly.")
        shown_at = snapshot.scope.now() if call.caller.run_id else times.now()
        shown = [(row.ledger, row.seq, row.memory_id) for row in rows]
        self.waiting.append(_Queued(new_id(), call, shown_at, snapshot.basis, shown))

    async def flush(self) -> None:
        async with self._flushing:
            remaining = len(self.waiting)
            while remaining > 0:
                self._in_doubt = self._in_doubt or min(remaining, _WRITTEN_AT_ONCE)
                await self._write(self.waiting[: self._in_doubt])
                del self.waiting[: self._in_doubt]
                remaining, self._in_doubt = remaining - self._in_doubt, 0

    async def keep_flushing(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), _FLUSH_SECONDS)
            try:
                await self.flush()
                if not stopping.is_set() and times.now() > self._swept_at + _SWEEP_EVERY:
                    await self.sweep()
                self.fault = None
            except Exception as error:
                if self.fault is None:
                    log.warning("receipts are waiting", error=type(error).__name__)
                self.fault = "not being written"

    async def sweep(self) -> None:
        """Drop live receipts that are past their retention. A run's last as long as the run."""
        before = times.now() - self._retention_days * times.DAY
        for name in await ledgers.ledger_names(self._database):
            if "/" not in name:
                await receipts.drop_older(self._database, name, before)
        self._swept_at = times.now()

    async def _write(self, queued: list[_Queued]) -> None:
        counts: Counter[tuple[str, int, str]] = Counter()
        for receipt in queued:
            for shown in receipt.shown:
                counts[shown] += receipt.basis.run_id is None  # A run changes nothing that live reads show.
        kept = [receipt.properties() for receipt in queued] if self._retention_days else []
        # In a fixed order, so that two replicas do not deadlock.
        await receipts.write(
            self._database, kept, [Lookups(*shown, counts[shown]) for shown in sorted(counts)]
        )
