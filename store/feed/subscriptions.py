"""Long-lived subscriptions, which poll the ledger whenever there may be something new to send."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from ...schema.errors import Unauthenticated
from ...schema.feed import EventBatch, Watch
from .. import times
from ..caller import Caller
from ..handles import Call
from ..ledger.ledger import Ledger, Stale
from ..store import Store
from .reader import FeedReader, PollResult

HEARTBEAT_SECONDS = 15.0
_SYNC_SECONDS = 0.25
# Subscribers that have caught up share this many polls a second, so that they cannot slow the writers.
_POLLS_PER_SECOND = 200
_LONGEST_PAUSE_SECONDS = 2.0


class Feed:
    def __init__(self, store: Store) -> None:
        self.subscribers = 0
        self.resources = store.resources
        self._store = store
        self._synced_at: WeakKeyDictionary[Ledger, float] = WeakKeyDictionary()

    async def follow(
        self, caller: Caller, request: Watch, expires_at: int, *, raw_json: bool = False
    ) -> AsyncGenerator[EventBatch]:
        """Yield batches until an error ends the stream. The first batch is empty, and so are heartbeats.

        `expires_at` is the expiry of a credential that the store does not check, such as an OIDC token.
        """
        call = Call(self._store, caller, "watch", request, raw_json=raw_json)
        poll = await FeedReader.perform(call, partial(FeedReader.start, request=request))
        heartbeat_at = 0.0
        self.subscribers += 1
        try:
            while times.now() < expires_at:
                if poll.batch.events or time.monotonic() >= heartbeat_at:
                    yield poll.batch
                    heartbeat_at = time.monotonic() + HEARTBEAT_SECONDS
                if not poll.batch.more:
                    await self._wait(caller.tenant_id, poll, expires_at, heartbeat_at)
                poll = await FeedReader.perform(call, partial(FeedReader.advance, request=request, last=poll))
        finally:
            self.subscribers -= 1
        raise Unauthenticated("This token has expired. Resume the stream with a new one.")

    async def _wait(self, tenant_id: str, poll: PollResult, expires_at: int, heartbeat_at: float) -> None:
        """Wait until there may be something to send, or the key may have been revoked."""
        ledger, tenant = poll.ledger, await self._store.tenants.get(tenant_id)
        # A run's clock moves only by an event, so its delayed events need no timer.
        due = min(poll.next_due, expires_at) if ledger is tenant.main else expires_at
        await asyncio.sleep(min(self.subscribers / _POLLS_PER_SECOND, _LONGEST_PAUSE_SECONDS))
        while (
            ledger.head.seq == poll.cursor.seq
            and tenant.main.head.governed_at == poll.governed_at
            and not (ledger.dropped or tenant.main.dropped)
            and times.now() < due
            and time.monotonic() < heartbeat_at
        ):
            # Only Neo4j knows what other replicas wrote. One subscriber per ledger asks, for all of them.
            if time.monotonic() >= self._synced_at.get(ledger, 0) + _SYNC_SECONDS:
                self._synced_at[ledger] = time.monotonic()
                with suppress(Stale):
                    await tenant.sync([ledger])
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_SYNC_SECONDS):
                        await ledger.advanced.wait()
