"""One step along the ledger for one subscriber, as an ordinary read: its key is checked at every step.

An event is sent once it is both written and known. So a step first lets time pass over what the position
has already gone by, and then takes the next events of the ledger.
"""

from typing import NamedTuple

from ...schema.errors import HistoryDiverged, InvalidInput
from ...schema.feed import FeedEvent, Watch
from ..events import ClockMoved, Header, decode_header
from ..graph import feed, ledgers
from ..ledger import Ledger
from ..scope import clock_of
from ..snapshot import ReadHandle
from ..times import NEVER
from .position import HASH_CHARS, Horizon, Position
from .schedule import Schedule
from .telling import tell

_EVENTS_PER_STEP = 100


class Step(NamedTuple):
    events: list[FeedEvent]
    position: Position
    due: int  # No event that the position has gone by becomes known before this.
    more: bool
    ledger: Ledger
    governed_at: int


class FeedReader(ReadHandle):
    async def start(self, request: Watch) -> Step:
        scope = self._snapshot.scope
        ledger, cut, now = scope.top.ledger, scope.top.cut, Horizon(self._snapshot.as_of)
        if request.after is not None:
            position = Position.parse(request.after)
            await self._check(position)
            # An id is the caller's word, and must not open the future.
            return self._step([], position._replace(horizon=min(position.horizon, now)))
        seq = cut if request.after_seq is None else request.after_seq
        if seq > cut:
            raise InvalidInput(f"after_seq is beyond {cut}, where the ledger ends.", field="after_seq")
        mark = await ledger.mark(seq)
        if request.after_seq is None:
            horizon = now
        elif scope.run:
            horizon = Horizon((await clock_of(ledger)).at(seq, scope.run.facts.clock))
        else:
            horizon = Horizon(mark.recorded_at)
        return self._step([], Position(seq, mark.hash, horizon))

    async def advance(self, request: Watch, last: Step, schedule: Schedule) -> Step:
        scope, position, due = self._snapshot.scope, last.position, last.due
        database, top = scope.tenant.database, scope.top
        await self._check(position)
        upto = min(top.cut, position.seq + _EVENTS_PER_STEP)
        rows = await ledgers.sealed_headers(database, top.ledger.name, position.seq, upto)
        written = [(decode_header(sealed), hash_) for sealed, hash_ in rows]
        moves = [i for i, (header, _) in enumerate(written) if i and isinstance(header.facts, ClockMoved)]
        del written[min(moves, default=len(written)) :]  # A move of the clock begins a step.

        until = position.horizon.known_at if scope.run else self._snapshot.as_of
        if written and isinstance(facts := written[0][0].facts, ClockMoved):
            until = facts.to
        until = max(until, position.horizon.known_at)

        reached: list[tuple[Header, Position]] = []
        if due <= until:
            cuts = [(layer.ledger, layer.cut) for layer in scope.layers[:-1]] + [(top.ledger, position.seq)]
            released, following = await schedule.between(cuts, position.horizon, until, _EVENTS_PER_STEP)
            places = [(event.ledger, event.seq) for event in released]
            headers = await feed.headers_at(database, places) if places else {}
            for event, place in zip(released, places, strict=True):
                position = position._replace(horizon=event.horizon)
                reached += [(headers[place], position)] if place in headers else []
            if len(released) == _EVENTS_PER_STEP:
                return self._step(await tell(self._snapshot, request, reached), position)
            due = following

        position = position._replace(horizon=Horizon(until))
        for header, hash_ in written:
            position = Position(header.seq, hash_, position.horizon)
            if header.known_at <= until:
                reached.append((header, position))
            else:
                due = min(due, header.known_at)
        events = await tell(self._snapshot, request, reached)
        return self._step(events, position, due, more=bool(written) and position.seq < top.cut)

    async def _check(self, position: Position) -> None:
        top = self._snapshot.scope.top
        if position.seq > top.cut or not (await top.ledger.mark(position.seq)).hash.startswith(
            position.hash[:HASH_CHARS]
        ):
            raise HistoryDiverged(
                "The ledger no longer has the history that this stream had reached, as after a restored"
                " dump. Read what you need again, and start a new stream."
            )

    def _step(
        self, events: list[FeedEvent], position: Position, due: int = -NEVER, *, more: bool = True
    ) -> Step:
        scope = self._snapshot.scope
        return Step(events, position, due, more, scope.top.ledger, scope.tenant.main.head.governed_at)
