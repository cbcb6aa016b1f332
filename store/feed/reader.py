"""Polling the ledger for one subscriber. Each poll is an ordinary read, so it checks the subscriber's key.

An event is sent once it is both written and known. So a poll first sends the delayed events: those behind the
cursor that have become known since. Then it reads the next events of the ledger. The watermark advances by
the times of those events, not by the wall clock, so ids and order do not depend on when a subscriber reads.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple, Self, TypeVar, cast

from ...schema.basis import Read
from ...schema.errors import HistoryDiverged, InvalidInput
from ...schema.feed import EventBatch, FeedEvent, Watch
from ..engine.scope import clock_of
from ..format.events import ClockMoved, Header, decode_header
from ..graph import ledgers
from ..handles import Call, ReadHandle
from ..ledger.ledger import Ledger
from ..recall.about import companies_named, known_master
from ..times import NEVER
from .cursor import FeedCursor, Watermark
from .delayed import becoming_known
from .messages import count_fitting, to_feed_events

T = TypeVar("T")

_EVENTS_PER_POLL = 100
_POLLS_PER_BATCH = 50  # With a narrow filter, return an empty batch and a cursor rather than search on.


class PollResult(NamedTuple):
    batch: EventBatch
    cursor: FeedCursor
    next_due: int  # No delayed event behind the cursor becomes known before this time.
    ledger: Ledger
    governed_at: int  # Of the tenant's head. It changes when, for example, a key is revoked.


class FeedReader(ReadHandle):
    @classmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        present = Read(run_id=cast(Watch, call.request).run_id)
        return await super().perform(replace(call, request=present), work)

    async def next_batch(self, request: Watch) -> EventBatch:
        """The next events, without waiting for new ones."""
        poll = await self.start(request)
        for _ in range(_POLLS_PER_BATCH):
            poll = await self.advance(request, poll)
            if poll.batch.events or not poll.batch.more:
                break
        return poll.batch

    async def start(self, request: Watch) -> PollResult:
        scope = self._snapshot.scope
        ledger, cut, now = scope.top.ledger, scope.top.cut, Watermark(self._snapshot.as_of)
        if request.about:  # Refuses an ambiguous name.
            await companies_named(await known_master(self._snapshot), request.about, self._snapshot.valid_at)
        if request.after is not None:
            if request.after_seq is not None:
                raise InvalidInput("Give after or after_seq, not both.", field="after_seq")
            cursor = FeedCursor.parse(request.after)
            await self._check_history(cursor)
            # The caller supplies this event id, so clamp its time to the clock.
            cursor = cursor._replace(watermark=min(cursor.watermark, now))
            return self._result([], cursor, str(cursor))
        seq = cut if request.after_seq is None else request.after_seq
        if seq > cut:
            raise InvalidInput(f"after_seq is beyond {cut}, where the ledger ends.", field="after_seq")
        mark = await ledger.mark(seq)
        if request.after_seq is None:
            watermark = now
        elif scope.run:
            watermark = Watermark((await clock_of(ledger)).at(seq, scope.run.data.clock))
        else:
            watermark = Watermark(mark.recorded_at)
        cursor = FeedCursor(seq, mark.hash, watermark)
        return self._result([], cursor, str(cursor))

    async def advance(self, request: Watch, last: PollResult) -> PollResult:
        scope, cursor, next_due = self._snapshot.scope, last.cursor, last.next_due
        await self._check_history(cursor)
        written = await self._written_after(cursor.seq)
        now = self._clock_after(written[0][0]) if written else self._snapshot.as_of
        now = max(now, cursor.watermark.known_at)

        ready: list[tuple[Header, FeedCursor]] = []
        if next_due <= now:
            ready, due_after_now = await self._delayed_events(cursor, now)
            fitting = await count_fitting(self._snapshot, request, [header for header, _ in ready])
            is_full, ready = fitting < len(ready) or fitting == _EVENTS_PER_POLL, ready[:fitting]
            cursor = ready[-1][1] if ready else cursor
            if is_full:
                events = await to_feed_events(self._snapshot, request, ready)
                # The cursor could reveal the time of a hidden event, so resume from the last event sent.
                return self._result(events, cursor, events[-1].id if events else last.batch.resume_after)
            next_due = due_after_now

        headers = [header for header, _ in (*ready, *written)]
        fitting = await count_fitting(self._snapshot, request, headers) - len(ready)
        for header, hash_ in written[:fitting]:
            if next_due <= self._clock_after(header):
                break
            now = max(now, self._clock_after(header))
            cursor = FeedCursor(header.seq, hash_, Watermark(now))
            if header.known_at <= now:
                ready.append((header, cursor))
            else:
                next_due = min(next_due, header.known_at)
        events = await to_feed_events(self._snapshot, request, ready)
        more = cursor.seq < scope.top.cut or next_due <= self._snapshot.as_of
        resume_after = str(cursor._replace(watermark=Watermark(now)))
        return self._result(events, cursor, resume_after, next_due, more=more)

    def _clock_after(self, header: Header) -> int:
        """The subscriber's time after this event. In a run, only a move of the clock advances it."""
        if self._snapshot.scope.run is None:
            return header.recorded_at
        return header.data.to if isinstance(header.data, ClockMoved) else -NEVER

    async def _written_after(self, seq: int) -> list[tuple[Header, str]]:
        scope = self._snapshot.scope
        upto = min(scope.top.cut, seq + _EVENTS_PER_POLL)
        if upto == seq:
            return []
        rows, next_seq = await ledgers.header_page(scope.tenant.database, scope.top.ledger.name, seq, upto)
        if len(rows) != (upto if next_seq is None else next_seq - 1) - seq:
            raise _diverged()
        return [(decode_header(header), hash_) for header, hash_ in rows]

    async def _delayed_events(
        self, cursor: FeedCursor, now: int
    ) -> tuple[list[tuple[Header, FeedCursor]], int]:
        """The first events behind the cursor that are known by `now`, and the next `known_at` after that."""
        scope = self._snapshot.scope
        database = scope.tenant.database
        cuts = [(layer.ledger, layer.cut) for layer in scope.cut_at(top=cursor.seq).layers]
        found, next_due = await becoming_known(database, cuts, cursor.watermark, now, _EVENTS_PER_POLL)
        keys = [(event.ledger, event.seq) for event in found]
        headers = await ledgers.headers_at(database, keys) if keys else {}
        if len(headers) != len(keys):
            raise _diverged()
        return [(headers[e.ledger, e.seq], cursor._replace(watermark=e.watermark)) for e in found], next_due

    async def _check_history(self, cursor: FeedCursor) -> None:
        top = self._snapshot.scope.top
        if cursor.seq > top.cut or not (await top.ledger.mark(cursor.seq)).hash.startswith(cursor.hash):
            raise _diverged()

    def _result(
        self,
        events: list[FeedEvent],
        cursor: FeedCursor,
        resume_after: str,
        next_due: int = -NEVER,
        *,
        more: bool = True,
    ) -> PollResult:
        scope, batch = self._snapshot.scope, EventBatch(events=events, resume_after=resume_after, more=more)
        return PollResult(batch, cursor, next_due, scope.top.ledger, scope.tenant.main.head.governed_at)


def _diverged() -> HistoryDiverged:
    return HistoryDiverged(
        "The ledger no longer has the history that this stream had reached, as after a restored dump."
        " Read what you need again, and start a new stream."
    )
