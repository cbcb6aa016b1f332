"""Events that are planned but not yet committed."""

import uuid
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec.structs import asdict

from ...schema.errors import Forbidden
from .. import times
from ..caller import Permission
from ..format import chain
from ..format.chain import Head
from ..format.events import Actor, AnyEventData, Header, Note, Record, encode
from ..format.names import SPACE_SHELF, space_of_shelf
from ..projection.analysis import AnalysedRecord, Analysis
from ..projection.projection import Projection
from ..projection.rows import ProjectionSlice
from ..projection.view import View
from .preparation import Preparation
from .resources import Resources
from .scope import Loaded, Scope
from .snapshot import Hide, Snapshot


def new_id() -> str:
    return str(uuid.uuid4())


class Batch:
    """The events of one group commit. Plans see them as overlays, and the caches are left unchanged."""

    def __init__(self, ledger: str, base: Head) -> None:
        self.ledger = ledger
        self.base = self.head = base
        self.records: list[Record] = []
        self.overlays: dict[str, Projection] = {}

    def add(self, record: Record) -> None:
        self.records.append(record)
        self.head = self.head.after(record)
        if (shelf := record.header.shelf).startswith(SPACE_SHELF):
            space = space_of_shelf(shelf)
            if space not in self.overlays:
                self.overlays[space] = Projection(self.ledger, space, dimensions=None)
            self.overlays[space].apply(record)

    def keep(self, count: int) -> None:
        """Drop all but the first `count` events, as when a request is refused."""
        if count < len(self.records):
            kept, self.records, self.overlays, self.head = self.records[:count], [], {}, self.base
            for record in kept:
                self.add(record)


class Draft:
    """One request's access to a batch. It sees what is committed and what earlier requests appended."""

    def __init__(
        self,
        resources: Resources,
        scope: Scope,
        batch: Batch,
        prepared: Preparation,
        *,
        in_committer: bool = True,
    ) -> None:
        self.resources = resources
        self.scope = scope
        self.batch = batch
        self.prepared = prepared
        self.caller = scope.caller
        self.access = scope.tenant.access
        self.actor = Actor.of(scope.caller)
        self.memo: dict[
            Hashable, Any
        ] = {}  # For what a plan would otherwise work out for each of many inputs.
        self.hide: Hide | None = None  # Set in a run that hides memories.
        self._started_at = times.now()
        self._committed: dict[str, list[ProjectionSlice]] = {}
        self._spaces: dict[str, list[ProjectionSlice]] = {}
        self._overlaid: set[str] = set()
        self._wanted: frozenset[str] | None = frozenset()
        self._in_committer = in_committer

    @property
    def now(self) -> int:
        """When the next event becomes known, unless it says otherwise."""
        return self._recorded_at if self.scope.clock is None else self.scope.clock

    def known_at(self, stated: str | None) -> int:
        """Parse a request's `known_at`, and check that this caller may use it."""
        asked = times.parse_optional(stated, "known_at", self.resources.timezone, late=True)
        if asked is None or self.scope.run:
            return self.now if asked is None else max(self.now, asked)
        if asked < self.now and not self.caller.may(Permission.BACKDATE):
            raise Forbidden(
                f"known_at {times.show(asked)} is in the past, and this key may not backdate."
                " Leave it out, or use an ingester's key.",
                field="known_at",
            )
        return asked

    def time(self, stated: str | None, field: str) -> int | None:
        return times.parse_optional(stated, field, self.resources.timezone)

    async def load(self, spaces: Iterable[str] | None = None) -> None:
        """Make these spaces available to `at`; by default all that the caller reads."""
        wanted = self._wanted = None if spaces is None else frozenset(spaces)
        load = partial(self.scope.load, self.resources.embedder.dimensions, wanted)
        if not await self.scope.has_loaded(wanted):
            self.load_outside_committer(wanted, load)
        self._committed = await load()
        if self.hide:
            hide = partial(self.hide, await self.snapshot(self.searchable()))
            if self.scope.run and any(filters.payload for filters in self.scope.run.settings.hide):
                self.load_outside_committer(("payloads", wanted), hide)
            self._committed = await hide()
        self._spaces = {space: list(parts) for space, parts in self._committed.items()}
        self._overlaid = set()
        for space in self.batch.overlays:
            if wanted is None or space in wanted:
                self._add_overlay(space)

    def load_outside_committer(self, what: Hashable, load: Callable[[], Awaitable[object]]) -> None:
        """Interrupt the plan until a cache is filled, so that other writes do not wait for it."""
        if self._in_committer:
            self.prepared.result(("load", what), load)

    def loaded(self) -> Loaded:
        """The spaces that the plan loaded, up to its last event."""
        last = self.batch.head.seq
        spaces = {
            space: [replace(part, cut=last) if part.cut == times.NEVER else part for part in parts]
            for space, parts in self._spaces.items()
        }
        return Loaded(spaces, self._wanted)

    def at(self, known_at: int) -> View:
        """The view that a write known at this time is checked against. In a run, it is at the run's clock."""
        horizon = known_at if self.scope.clock is None else self.scope.clock
        return View(self._spaces, horizon, horizon)

    def searchable(self) -> View:
        """The present without this batch, whose events are not indexed."""
        return View(self._committed, self.now, self.now)

    async def snapshot(self, view: View | None = None) -> Snapshot:
        """For fetching the content of anything in the draft's views, or for filtering one of them."""
        snapshot = await Snapshot.of(self.resources, self.scope, records=self.batch.records)
        snapshot.as_of = times.NEVER
        if view is not None:
            snapshot.view = view
        return snapshot

    def append(
        self,
        data: AnyEventData,
        subject: str,
        shelf: str,
        *,
        known_at: int | None = None,
        content: object = None,
        vector: bytes | None = None,
        analysis: Analysis | None = None,
    ) -> Header:
        head, known_at = self.batch.head, self.now if known_at is None else known_at
        header = Header(
            self.batch.ledger, head.seq + 1, self._recorded_at, known_at, shelf, subject, self.actor, data
        )
        record = chain.seal(head, header, None if content is None else encode(content), vector)
        self.batch.add(AnalysedRecord(**asdict(record), analysis=analysis) if analysis else record)
        if shelf.startswith(SPACE_SHELF):
            self._add_overlay(space_of_shelf(shelf))
        return header

    def note(
        self, data: AnyEventData, subject: str, space: str, known_at: int, reason: str | None = None
    ) -> None:
        """Append an event about something in a space."""
        self.append(data, subject, SPACE_SHELF + space, known_at=known_at, content=reason and Note(reason))

    @property
    def _recorded_at(self) -> int:
        return max(self._started_at, self.batch.head.recorded_at + 1)

    def _add_overlay(self, space: str) -> None:
        if space not in self._overlaid and self.scope.top.covers(space):
            self._overlaid.add(space)
            overlay = ProjectionSlice(self.batch.overlays[space], times.NEVER, len(self.scope.layers) - 1)
            self._spaces.setdefault(space, []).append(overlay)
