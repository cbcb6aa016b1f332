"""Taking steps for as long as a subscriber listens, and waiting between them."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from ...schema.basis import Read
from ...schema.errors import InvalidInput, Unauthenticated
from ...schema.feed import FeedEvent, Watch
from .. import times
from ..caller import Caller, Permission
from ..handles import Call
from ..ledger import Ledger, Stale
from .reader import FeedReader, Step
from .schedule import Schedule

if TYPE_CHECKING:
    from ..store import Store

HEARTBEAT_SECONDS = 15.0
_POLL_SECONDS = 0.25
_GATHER_SECONDS = 0.02  # Under a flood of writes, a subscriber takes them in groups.


class Delivery(NamedTuple):
    """Some events; or none, as a sign of life at the start and after a silence."""

    events: list[FeedEvent]
    resume_after: str


class Feed:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._schedule = Schedule(store.database)
        self._polled_at: WeakKeyDictionary[Ledger, float] = WeakKeyDictionary()

    async def follow(
        self, caller: Caller, request: Watch, expires_at: int = times.NEVER
    ) -> AsyncGenerator[Delivery]:
        """Ends only by raising. `expires_at` is for a credential that the store does not hold."""
        caller.require(Permission.READ)
        if request.after is not None and request.after_seq is not None:
            raise InvalidInput("Give after or after_seq, not both.", field="after_seq")
        call = Call(self._store, caller, "watch", Read(run_id=request.run_id))
        step = await FeedReader.perform(call, partial(FeedReader.start, request=request))
        resume_after, quiet_until = str(step.position), 0.0
        while True:
            if times.now() >= expires_at:
                raise Unauthenticated("This token has expired. Resume the stream with a new one.")
            # Midway through a release, the position would tell the time of an event that may be hidden.
            if step.position.horizon.order == times.NEVER:
                resume_after = str(step.position)
            elif step.events:
                resume_after = step.events[-1].id
            if step.events or time.monotonic() >= quiet_until:
                yield Delivery(step.events, resume_after)
                quiet_until = time.monotonic() + HEARTBEAT_SECONDS
            if not step.more:
                due = times.NEVER if step.ledger.name != caller.tenant_id else step.due
                await self._wait(caller.tenant_id, step, min(due, expires_at), quiet_until)
            advance = partial(FeedReader.advance, request=request, last=step, schedule=self._schedule)
            step = await FeedReader.perform(call, advance)

    async def _wait(self, tenant_id: str, step: Step, due: int, quiet_until: float) -> None:
        """Until there may be something to send, or the key may have been revoked."""
        ledger, tenant = step.ledger, await self._store.tenant(tenant_id)
        await asyncio.sleep(_GATHER_SECONDS)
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
                    await asyncio.wait_for(ledger.advanced.wait(), _POLL_SECONDS)
