"""Reading at the database's head.

A read is first answered from the caches. The statement that fetches its content also returns the heads;
if they have moved, the caches catch up and the read is done again. So an up-to-date read takes one round
trip, and a stale one is never sent.

A search does not wait even for that one. It asks for the heads while its query is embedded, and takes its
hits from the cache of content.
"""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from typing import Self

from ...schema.basis import StatedBasis
from ..format.chain import Head
from ..format.events import Record
from ..format.names import SPACE_SHELF, space_of_shelf
from ..graph import ledgers
from ..graph.ledgers import Fetched, Wanted
from ..ledger.heads import Answer
from ..ledger.ledger import Ledger, Stale
from ..ledger.tenant import Tenant
from ..projection.rows import MemoryRow
from ..projection.scan import Spaces
from ..projection.view import View
from ..search.prompt import ContextItem
from .basis import ResolvedBasis, resolve
from .paging import fetch_size
from .resources import Resources
from .scope import Layer, Loaded, Scope

Place = tuple[str, int]  # A ledger and a seq.
Hide = Callable[["Snapshot"], Awaitable[Spaces]]  # Gives the spaces of its view, with some rows hidden.
EmbedQuery = Callable[[str], Coroutine[None, None, bytes]]
MaskItem = Callable[[ContextItem], Awaitable[ContextItem]]

_LARGE_FETCH_BYTES = 2 * 2**20
_FETCHED_AT_ONCE = 1_000


class Freshness:
    """The cached heads that a read relies on, until the database has confirmed them."""

    def __init__(self, tenant: Tenant, unconfirmed: Iterable[Ledger] = ()) -> None:
        self._tenant = tenant
        self._assumed = {ledger: ledger.head for ledger in unconfirmed}
        self._asked: Answer | None = None

    @property
    def unasked(self) -> list[str]:
        return [] if self._asked else [ledger.name for ledger in self._assumed]

    def ask(self) -> None:
        """Send the question now, so that `confirm` need not wait for it."""
        if names := self.unasked:
            self._asked = self._tenant.heads.ask(names)

    async def confirm(self, found: Mapping[str, Head] | None = None) -> None:
        if not self._assumed:
            return
        found = found or await (self._asked or self._tenant.heads.ask(self.unasked))
        if any(found[ledger.name] != head for ledger, head in self._assumed.items()):
            await self._tenant.catch_up(self._assumed, found)
            raise Stale
        self._assumed = {}


class Snapshot:
    """A caller's scope at one basis, and the only way from there to stored content."""

    view: View  # The caller's memories. It is set by `load`.

    def __init__(
        self,
        resources: Resources,
        resolved: ResolvedBasis,
        freshness: Freshness | None,
        records: Sequence[Record],
        loaded: Loaded | None,
        raw_json: bool,
    ) -> None:
        self.resources = resources
        self.scope = resolved.scope
        self.as_of = resolved.as_of
        self.valid_at = resolved.valid_at
        self.basis = resolved.basis
        self.is_present = resolved.is_present
        self.raw_json = raw_json
        self.large_reply_turn: Callable[[], Awaitable[None]] | None = None
        self.embed_query: EmbedQuery = resources.embedder.embed_query
        self.hide: Hide | None = None  # Set in a run that hides memories.
        self.mask_item: MaskItem | None = None  # Set for a key of a blind run.
        self.once_confirmed: list[Callable[[], None]] = []  # Called once the read is known to be up to date.
        self._freshness = freshness or Freshness(self.scope.tenant)
        self._records = records
        self._uses_content_cache = False
        self._loaded = loaded
        if loaded:
            self.view = View(loaded.spaces, self.as_of, self.valid_at)

    @classmethod
    async def of(
        cls,
        resources: Resources,
        scope: Scope,
        stated: StatedBasis | None = None,
        *,
        freshness: Freshness | None = None,
        records: Sequence[Record] = (),
        loaded: Loaded | None = None,
        raw_json: bool = False,
    ) -> Self:
        """By default, of the present. These `records` and the spaces already `loaded` are not fetched."""
        resolved = await resolve(scope, stated or StatedBasis(), resources.timezone, resources.ranker)
        return cls(resources, resolved, freshness, records, loaded, raw_json)

    def use_content_cache(self) -> None:
        """No fetch may then bring the heads, so this asks for them. It suits a read with other work to do.

        A cached `lookup_count` lacks what other replicas have added since this one last read or raised it.
        """
        self._freshness.ask()
        self._uses_content_cache = True

    async def load(self, spaces: Iterable[str] | None = None) -> View:
        """Make `view` hold at least these spaces; by default, all that the caller reads."""
        # A copy is hidden with its original, which may be in any space.
        wanted = None if spaces is None or self.hide else frozenset(spaces)
        if not (self._loaded and self._loaded.covers(wanted)):
            self._loaded = Loaded(await self.scope.load(self.resources.embedder.dimensions, wanted), wanted)
            self.view = View(self._loaded.spaces, self.as_of, self.valid_at)
            if self.hide:
                self._loaded = Loaded(await self.hide(self), wanted)
                self.view = View(self._loaded.spaces, self.as_of, self.valid_at)
        return self.view

    async def events(
        self, places: Iterable[tuple[str, str, int]], *, vectors: bool = False, as_of: int | None = None
    ) -> dict[Place, Fetched]:
        """Fetch by (ledger, shelf, seq). What is forgotten, or outside scope or basis, is left out."""
        found: dict[Place, Fetched] = {}
        missing: list[tuple[str, str, int]] = []
        as_of = self.as_of if as_of is None else as_of
        layers = {layer.ledger.name: layer for layer in self.scope.layers}
        with_cache = layers if self._uses_content_cache and not vectors else {}
        for ledger, shelf, seq in places:
            event = _just_written(self._records, ledger, seq)
            if event is None and ledger in with_cache:
                event = _cached_content(layers[ledger], seq, as_of)
            if event:
                found[ledger, seq] = event
            else:
                missing.append((ledger, shelf, seq))
        for start in range(0, len(missing), _FETCHED_AT_ONCE):
            erasures = {name: layer.ledger.content.erasures for name, layer in with_cache.items()}
            wanted = _wanted(self.scope, missing[start : start + _FETCHED_AT_ONCE])
            database, unasked = self.scope.tenant.database, self._freshness.unasked
            events, heads = await ledgers.fetch(database, wanted, as_of, unasked, vectors=vectors)
            await self._freshness.confirm(heads)
            for event in events:
                ledger = event.header.ledger
                found[ledger, event.header.seq] = event
                if ledger in erasures:
                    layers[ledger].ledger.content.keep_fetched(event, erasures[ledger])
        return found

    async def memories(
        self, rows: Sequence[MemoryRow], *, vectors: bool = False, as_of: int | None = None
    ) -> list[Fetched]:
        if self.large_reply_turn and sum(map(fetch_size, rows)) > _LARGE_FETCH_BYTES:
            await self.large_reply_turn()
        places = [(row.ledger, SPACE_SHELF + row.space, row.seq) for row in rows]
        found = await self.events(places, vectors=vectors, as_of=as_of)
        events = [found.get((ledger, seq)) for ledger, _, seq in places]
        gone = [
            row
            for row, event in zip(rows, events, strict=True)
            if event is None or event.header.subject != row.memory_id
        ]
        if gone:
            # These were forgotten a moment ago, or removed from Neo4j by hand. Make the caches agree.
            await self.scope.tenant.sync(layer.ledger for layer in self.scope.layers)
            for row in gone:
                row.part.projection.erase(row.seq)
            raise Stale
        return [event for event in events if event is not None]


def _just_written(records: Sequence[Record], ledger: str, seq: int) -> Fetched | None:
    """`records` are consecutive events of one ledger."""
    if not records or records[0].header.ledger != ledger:
        return None
    if not records[0].header.seq <= seq <= records[-1].header.seq:
        return None
    record = records[seq - records[0].header.seq]
    return Fetched(record.header, record.content, record.vector, 0)


def _cached_content(layer: Layer, seq: int, as_of: int) -> Fetched | None:
    """The event's own header is checked against the scope and the time once more, as a fetch would."""
    event = layer.ledger.content.get(seq)
    if event is None or seq > layer.cut or event.header.known_at > as_of:
        return None
    return event if layer.covers(space_of_shelf(event.header.shelf)) else None


def _wanted(scope: Scope, places: Sequence[tuple[str, str, int]]) -> list[Wanted]:
    """Shelves are named `kind:space`, perhaps with `:topic`. Each is checked against the scope once more."""
    wanted: list[Wanted] = []
    for layer in scope.layers:
        name = layer.ledger.name
        if seqs := [seq for ledger, _, seq in places if ledger == name]:
            shelves = {shelf for ledger, shelf, _ in places if ledger == name}
            readable = [shelf for shelf in shelves if layer.covers(space_of_shelf(shelf))]
            wanted.append(Wanted(name, layer.cut, readable, seqs))
    return wanted
