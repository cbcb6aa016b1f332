"""Taking steps for as long as a subscriber listens, and waiting between them."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ...schema.errors import Unauthenticated
from ...schema.feed import EventBatch, Watch
from .. import times
from ..caller import Caller
from ..handles import Call
from ..ledger.ledger import Ledger, Stale
from .reader import FeedReader, Step

if TYPE_CHECKING:
    from ..store import Store

HEARTBEAT_SECONDS = 15.0
_POLL_SECONDS = 0.25
# Subscribers that have caught up share this many steps a second, so that they cannot crowd out the writers.
_STEPS_PER_SECOND = 200
_LONGEST_REST_SECONDS = 2.0


class Feed:
    def __init__(self, store: "Store") -> None:
        self.subscribers = 0
        self._store = store
        self._polled_at: WeakKeyDictionary[Ledger, float] = WeakKeyDictionary()

    async def follow(
        self, caller: Caller, request: Watch, expires_at: int, *, raw_json: bool = False
    ) -> AsyncGenerator[EventBatch]:
        """Ends only by raising. The first batch is empty, as is one after a silence.

        `expires_at` is for a credential that the store does not hold.
        """
        call = Call(self._store, caller, "watch", request, raw_json=raw_json)
        step = await FeedReader.perform(call, partial(FeedReader.start, request=request))
        quiet_until = 0.0
        self.subscribers += 1
        try:
            while times.now() < expires_at:
                if step.batch.events or time.monotonic() >= quiet_until:
                    yield step.batch
                    quiet_until = time.monotonic() + HEARTBEAT_SECONDS
                if not step.batch.more:
                    await self._wait(caller.tenant_id, step, expires_at, quiet_until)
                step = await FeedReader.perform(call, partial(FeedReader.advance, request=request, last=step))
        finally:
            self.subscribers -= 1
        raise Unauthenticated("This token has expired. Resume the stream with a new one.")

    async def _wait(self, tenant_id: str, step: Step, expires_at: int, quiet_until: float) -> None:
        """Until there may be something to send, or the key may have been revoked."""
        ledger, tenant = step.ledger, await self._store.tenants.get(tenant_id)
        # In a run, time passes only by an event.
        due = min(step.due, expires_at) if ledger is tenant.main else expires_at
        await asyncio.sleep(min(self.subscribers / _STEPS_PER_SECOND, _LONGEST_REST_SECONDS))
        while (
            ledger.head.seq == step.position.seq
            and tenant.main.head.governed_at == step.governed_at
            and not (ledger.dropped or tenant.main.dropped)
            and times.now() < due
            and time.monotonic() < quiet_until
        ):
            # Only Neo4j knows what other replicas wrote. One subscriber asks it for all on this ledger.
            if time.monotonic() >= self._polled_at.get(ledger, 0) + _POLL_SECONDS:
                self._polled_at[ledger] = time.monotonic()
                with suppress(Stale):
                    await tenant.sync([ledger])
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await ledger.advanced.wait()
