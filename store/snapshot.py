"""Reading at the database's head.

A read is first answered from the caches. The statement that fetches its content also returns the heads;
if they have moved, the caches catch up and the read is done again. So an up-to-date read takes one round
trip, and a stale one is never sent.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from ..schema.errors import ServiceError
from .basis import Moment, resolve, stated_basis
from .caller import Caller
from .chain import Head
from .events import SPACE_SHELF, Record
from .graph import ledgers
from .graph.ledgers import Fetched, Wanted
from .handles import Call, Handle
from .ledger import Ledger, Stale
from .parts import Row
from .scope import Book, Scope, bind, own_ledger
from .tenant import Tenant
from .view import View

if TYPE_CHECKING:
    from .store import Store

T = TypeVar("T")

Place = tuple[str, int]  # A ledger and a seq.

_FETCHED_AT_ONCE = 1_000


class Freshness:
    """The cached heads that a read relies on, until the database has confirmed them."""

    def __init__(self, tenant: Tenant, unconfirmed: Iterable[Ledger] = ()) -> None:
        self._tenant = tenant
        self._assumed = {ledger: ledger.head for ledger in unconfirmed}

    @property
    def unconfirmed(self) -> list[str]:
        return [ledger.name for ledger in self._assumed]

    async def confirm(self, found: Mapping[str, Head] | None = None) -> None:
        if not self._assumed:
            return
        found = found or await ledgers.heads(self._tenant.database, self.unconfirmed)
        if any(found[ledger.name] != head for ledger, head in self._assumed.items()):
            await self._tenant.catch_up(self._assumed, found)
            raise Stale
        self._assumed = {}


class Snapshot:
    """A caller's scope at one basis, and the only way from there to stored content."""

    def __init__(
        self,
        store: "Store",
        moment: Moment,
        freshness: Freshness | None = None,
        at_hand: Iterable[Record] = (),
        raw_json: bool = False,
    ) -> None:
        self.raw_json = raw_json
        self.store = store
        self.scope = moment.scope
        self.as_of = moment.as_of
        self.valid_at = moment.valid_at
        self.basis = moment.basis
        self.is_present = moment.is_present
        self.once_confirmed: list[Callable[[], None]] = []
        self._freshness = freshness or Freshness(self.scope.tenant)
        self._at_hand = {
            (record.header.ledger, record.header.seq): Fetched(
                record.header, record.content, record.vector, 0
            )
            for record in at_hand
        }
        self._view: View | None = None

    async def view(self, spaces: Iterable[str] | None = None) -> View:
        """All that the caller reads, or only some spaces of that."""
        if self._view is not None and spaces is None:
            return self._view
        view = View(await self.scope.load(self.store.embedder.dimensions, spaces), self.as_of, self.valid_at)
        if spaces is None:
            self._view = view
        return view

    async def events(
        self, places: Iterable[tuple[str, str, int]], *, vectors: bool = False, as_of: int | None = None
    ) -> dict[Place, Fetched]:
        """Fetch by (ledger, shelf, seq). What is forgotten, or outside scope or basis, is left out."""
        found: dict[Place, Fetched] = {}
        missing: list[tuple[str, str, int]] = []
        for ledger, shelf, seq in places:
            if event := self._at_hand.get((ledger, seq)):
                found[ledger, seq] = event
            else:
                missing.append((ledger, shelf, seq))
        for start in range(0, len(missing), _FETCHED_AT_ONCE):
            events, heads = await ledgers.fetch(
                self.scope.tenant.database,
                _wanted(self.scope, missing[start : start + _FETCHED_AT_ONCE]),
                self.as_of if as_of is None else as_of,
                self._freshness.unconfirmed,
                vectors=vectors,
            )
            await self._freshness.confirm(heads)
            found.update(((event.header.ledger, event.header.seq), event) for event in events)
        return found

    async def memories(
        self, rows: Sequence[Row], *, vectors: bool = False, as_of: int | None = None
    ) -> list[Fetched]:
        places = [(row.ledger, SPACE_SHELF + row.space, row.seq) for row in rows]
        found = await self.events(places, vectors=vectors, as_of=as_of)
        events = [found.get((ledger, seq)) for ledger, _, seq in places]
        gone = [
            row
            for row, event in zip(rows, events, strict=True)
            if event is None or event.header.subject != row.memory_id
        ]
        if gone:
            # Neo4j holds the truth: it was forgotten a moment ago, or removed there by hand.
            await self.scope.tenant.sync(layer.ledger for layer in self.scope.layers)
            for row in gone:
                row.part.projection.erase(row.seq)
            raise Stale
        return [event for event in events if event is not None]


def _wanted(scope: Scope, places: Sequence[tuple[str, str, int]]) -> list[Wanted]:
    """Shelves are named `kind:space`, perhaps with `:topic`. Each is checked against the scope once more."""
    wanted: list[Wanted] = []
    for layer in scope.layers:
        name = layer.ledger.name
        if seqs := [seq for ledger, _, seq in places if ledger == name]:
            shelves = {shelf for ledger, shelf, _ in places if ledger == name}
            readable = [shelf for shelf in shelves if layer.covers(shelf.split(":")[1])]
            wanted.append(Wanted(name, layer.cut, readable, seqs))
    return wanted


class ReadHandle(Handle):
    writes = False
    book: ClassVar[Book] = "memories"

    def __init__(self, snapshot: Snapshot, call: Call) -> None:
        self._snapshot = snapshot
        self._call = call
        self.caller: Caller = call.caller
        self.basis = snapshot.basis

    @classmethod
    def book_for(cls, call: Call) -> Book:
        return cls.book

    @classmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        store, caller, stated, book = call.store, call.caller, stated_basis(call.request), cls.book_for(call)
        run_id = stated.run_id or caller.run_id

        async def attempt(tenant: Tenant, is_retry: bool) -> T:
            relied_on = {tenant.main: None, await own_ledger(tenant, run_id, book): None}
            if is_retry or any(ledger.committing or ledger.shared for ledger in relied_on):
                # The head is likely to move during the read, so ask for it first.
                await tenant.sync(relied_on)
                own = await own_ledger(tenant, run_id, book)
                relied_on = {} if own in relied_on else {own: None}
            freshness = Freshness(tenant, relied_on)
            try:
                scope = await bind(tenant, caller, run_id, book)
                snapshot = Snapshot(
                    store,
                    await resolve(scope, stated, store.timezone, store.ranker),
                    freshness,
                    raw_json=call.raw_json,
                )
                result = await work(cls(snapshot, call))
            except ServiceError as error:
                if error.status < 500:
                    await freshness.confirm()
                raise
            await freshness.confirm()
            while snapshot.once_confirmed:
                snapshot.once_confirmed.pop(0)()
            return result

        return await store.attempt(caller.tenant_id, attempt)
