"""One step along the ledger for one subscriber, as an ordinary read: its key is checked at every step.

An event is sent once it is both written and known. So a step first lets time pass over what the position
has already gone by, and then takes the next events of the ledger. Time is taken from those events, not from
the wall, so that ids and order do not depend on when a subscriber reads.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple, Self, TypeVar, cast

from ...schema.basis import Read
from ...schema.errors import HistoryDiverged, InvalidInput
from ...schema.feed import EventBatch, FeedEvent, Watch
from ..engine.scope import clock_of
from ..format.events import ClockMoved, Header, decode_header
from ..graph import feed, ledgers
from ..handles import Call, ReadHandle
from ..ledger.ledger import Ledger
from ..times import NEVER
from .cursor import Horizon, Position
from .delayed import falling_due
from .messages import count_fitting, tell

T = TypeVar("T")

_EVENTS_PER_STEP = 100
_STEPS_PER_BATCH = 50  # A narrow filter then gives an empty batch and a position, not a long wait.


class Step(NamedTuple):
    batch: EventBatch
    position: Position
    due: int  # No event that the position has gone by becomes known before this.
    ledger: Ledger
    governed_at: int


class FeedReader(ReadHandle):
    @classmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        present = Read(run_id=cast(Watch, call.request).run_id)
        return await super().perform(replace(call, request=present), work)

    async def next_batch(self, request: Watch) -> EventBatch:
        """The next events that are there already."""
        step = await self.start(request)
        for _ in range(_STEPS_PER_BATCH):
            step = await self.advance(request, step)
            if step.batch.events or not step.batch.more:
                break
        return step.batch

    async def start(self, request: Watch) -> Step:
        scope = self._snapshot.scope
        ledger, cut, now = scope.top.ledger, scope.top.cut, Horizon(self._snapshot.as_of)
        if request.after is not None:
            if request.after_seq is not None:
                raise InvalidInput("Give after or after_seq, not both.", field="after_seq")
            position = Position.parse(request.after)
            await self._check(position)
            # An id is the caller's word, and must not open the future.
            position = position._replace(horizon=min(position.horizon, now))
            return self._step([], position, str(position))
        seq = cut if request.after_seq is None else request.after_seq
        if seq > cut:
            raise InvalidInput(f"after_seq is beyond {cut}, where the ledger ends.", field="after_seq")
        mark = await ledger.mark(seq)
        if request.after_seq is None:
            horizon = now
        elif scope.run:
            horizon = Horizon((await clock_of(ledger)).at(seq, scope.run.data.clock))
        else:
            horizon = Horizon(mark.recorded_at)
        position = Position(seq, mark.hash, horizon)
        return self._step([], position, str(position))

    async def advance(self, request: Watch, last: Step) -> Step:
        scope, position, due = self._snapshot.scope, last.position, last.due
        await self._check(position)
        written = await self._written_after(position.seq)
        now = self._time_of(written[0][0]) if written else self._snapshot.as_of
        now = max(now, position.horizon.known_at)

        reached: list[tuple[Header, Position]] = []
        if due <= now:
            reached, following = await self._released(position, now)
            fitting = await count_fitting(self._snapshot, request, [header for header, _ in reached])
            is_full, reached = fitting < len(reached) or fitting == _EVENTS_PER_STEP, reached[:fitting]
            position = reached[-1][1] if reached else position
            if is_full:
                events = await tell(self._snapshot, request, reached)
                # The position may tell the time of an event that is hidden, so it is not given out.
                return self._step(events, position, events[-1].id if events else last.batch.resume_after)
            due = following

        headers = [header for header, _ in (*reached, *written)]
        fitting = await count_fitting(self._snapshot, request, headers) - len(reached)
        for header, hash_ in written[:fitting]:
            if due <= self._time_of(header):
                break
            now = max(now, self._time_of(header))
            position = Position(header.seq, hash_, Horizon(now))
            if header.known_at <= now:
                reached.append((header, position))
            else:
                due = min(due, header.known_at)
        events = await tell(self._snapshot, request, reached)
        more = position.seq < scope.top.cut or due <= self._snapshot.as_of
        return self._step(events, position, str(position._replace(horizon=Horizon(now))), due, more=more)

    def _time_of(self, header: Header) -> int:
        """The time that a subscriber has reached once it has gone by this event."""
        if self._snapshot.scope.run is None:
            return header.recorded_at
        return header.data.to if isinstance(header.data, ClockMoved) else -NEVER

    async def _written_after(self, seq: int) -> list[tuple[Header, str]]:
        scope = self._snapshot.scope
        upto = min(scope.top.cut, seq + _EVENTS_PER_STEP)
        if upto == seq:
            return []
        rows, following = await ledgers.header_page(scope.tenant.database, scope.top.ledger.name, seq, upto)
        if len(rows) != (upto if following is None else following - 1) - seq:
            raise _diverged()
        return [(decode_header(sealed), hash_) for sealed, hash_ in rows]

    async def _released(self, position: Position, now: int) -> tuple[list[tuple[Header, Position]], int]:
        """The first events behind a position to become known by `now`, and when the next one does."""
        scope = self._snapshot.scope
        database = scope.tenant.database
        cuts = [(layer.ledger, layer.cut) for layer in scope.cut_at(top=position.seq).layers]
        found, following = await falling_due(database, cuts, position.horizon, now, _EVENTS_PER_STEP)
        places = [(event.ledger, event.seq) for event in found]
        headers = await feed.headers_at(database, places) if places else {}
        if len(headers) != len(places):
            raise _diverged()
        return [(headers[e.ledger, e.seq], position._replace(horizon=e.horizon)) for e in found], following

    async def _check(self, position: Position) -> None:
        top = self._snapshot.scope.top
        if position.seq > top.cut or not (await top.ledger.mark(position.seq)).hash.startswith(position.hash):
            raise _diverged()

    def _step(
        self,
        events: list[FeedEvent],
        position: Position,
        resume_after: str,
        due: int = -NEVER,
        *,
        more: bool = True,
    ) -> Step:
        scope, batch = self._snapshot.scope, EventBatch(events=events, resume_after=resume_after, more=more)
        return Step(batch, position, due, scope.top.ledger, scope.tenant.main.head.governed_at)


def _diverged() -> HistoryDiverged:
    return HistoryDiverged(
        "The ledger no longer has the history that this stream had reached, as after a restored dump."
        " Read what you need again, and start a new stream."
    )
