"""From a caller to the ledgers and spaces that it reads."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ...schema.errors import NotFound
from .. import times
from ..caller import Caller
from ..format.names import CLOCK_SHELF, SPACE_SHELF, entries_ledger
from ..ledger.access import RunState
from ..ledger.ledger import Ledger
from ..ledger.run_clock import Clock
from ..ledger.tenant import Tenant
from ..projection.projection import Projection
from ..projection.rows import ProjectionSlice
from ..spaces import EVERYWHERE, SpaceSet

# Which of a tenant's two ledgers holds the real data. A run's ledger holds both sorts.
LedgerKind = Literal["memories", "entries"]

_LOADS_AT_ONCE = 8


class Loaded(NamedTuple):
    spaces: dict[str, list[ProjectionSlice]]
    wanted: frozenset[str] | None  # The spaces that were asked for; None for all that the caller reads.

    def covers(self, wanted: frozenset[str] | None) -> bool:
        return self.wanted is None or (wanted is not None and wanted <= self.wanted)


@dataclass(frozen=True, slots=True)
class Layer:
    """A ledger, read up to the seq `cut`, in the spaces that are in all of `space_sets`."""

    ledger: Ledger
    cut: int
    space_sets: tuple[SpaceSet, ...]

    def covers(self, space: str) -> bool:
        return all(space in allowed for allowed in self.space_sets)

    async def spaces(self, wanted: Iterable[str] | None) -> list[str]:
        existing = await self.ledger.spaces()
        if wanted is None:
            wanted = next((one.named for one in self.space_sets if one.prefix is None), existing)
        return sorted(space for space in wanted if space in existing and self.covers(space))


@dataclass(frozen=True, slots=True)
class Scope:
    """All that one caller may read."""

    tenant: Tenant
    caller: Caller
    layers: tuple[Layer, ...]  # The real data, then any runs. The last one takes this caller's writes.
    run: RunState | None = None
    clock: int | None = None

    @property
    def top(self) -> Layer:
        return self.layers[-1]

    def now(self) -> int:
        """A run's clock; otherwise the present, but never earlier than the last acknowledged write."""
        return max(times.now(), self.top.ledger.head.recorded_at) if self.clock is None else self.clock

    def cut_at(self, *, real: int | None = None, top: int | None = None) -> "Scope":
        layers = list(self.layers)
        for index, cut in ((0, real), (-1, top)):
            if cut is not None:
                layers[index] = replace(layers[index], cut=cut)
        return replace(self, layers=tuple(layers))

    async def has_loaded(self, wanted: Iterable[str] | None) -> bool:
        """Whether `load` would find everything in the caches."""
        for layer in self.layers:
            if not layer.ledger.has_listed_spaces:
                return False
            if not all(layer.ledger.loaded(SPACE_SHELF + space) for space in await layer.spaces(wanted)):
                return False
        return True

    async def load(
        self, dimensions: int, wanted: Iterable[str] | None = None
    ) -> dict[str, list[ProjectionSlice]]:
        """The parts of every space that the caller reads, or of the wanted ones among those."""
        needed = [
            (depth, layer, space)
            for depth, layer in enumerate(self.layers)
            for space in await layer.spaces(wanted)
        ]
        spaces: dict[str, list[ProjectionSlice]] = {}
        for start in range(0, len(needed), _LOADS_AT_ONCE):
            group = needed[start : start + _LOADS_AT_ONCE]
            projections = await _projections([(layer.ledger, space) for _, layer, space in group], dimensions)
            for (depth, layer, space), projection in zip(group, projections, strict=True):
                spaces.setdefault(space, []).append(ProjectionSlice(projection, layer.cut, depth))
        self.tenant.make_room(part.projection for parts in spaces.values() for part in parts)
        return spaces


async def _projections(places: list[tuple[Ledger, str]], dimensions: int) -> list[Projection]:
    loads = [Projection.of(ledger, space, dimensions) for ledger, space in places]
    if all(ledger.loaded(SPACE_SHELF + space) for ledger, space in places):
        return [await load for load in loads]
    return await asyncio.gather(*loads)


def visible_run(tenant: Tenant, caller: Caller, run_id: str, field: str = "run_id") -> RunState:
    run = tenant.access.runs.get(run_id)
    if run is not None and (
        run_id == caller.run_id if caller.run_id else caller.is_person or owns(caller, run)
    ):
        return run
    raise NotFound("No such run.", field=field)


def owns(caller: Caller, run: RunState) -> bool:
    return caller.agent == run.owner and caller.role in (run.owner_role, "admin") and caller.run_id is None


async def own_ledger(tenant: Tenant, run_id: str | None, ledger_kind: LedgerKind) -> Ledger:
    """The ledger that a call writes to, and whose head it must be answered at."""
    if run_id is not None and run_id in tenant.access.runs:
        return await tenant.run_ledger(run_id)
    if run_id is None and ledger_kind == "entries":
        return await tenant.ledger(entries_ledger(tenant.tenant_id))
    return tenant.main


async def clock_of(ledger: Ledger) -> Clock:
    return await ledger.shelf(CLOCK_SHELF, Clock)


async def bind(
    tenant: Tenant, caller: Caller, run_id: str | None, ledger_kind: LedgerKind = "memories"
) -> Scope:
    """Check the caller's key, and build its scope at the cached heads."""
    access = tenant.access
    access.check(caller)
    readable = access.readable_spaces(caller.agent, caller.role)
    real = await own_ledger(tenant, None, ledger_kind)
    if run_id is None:
        return Scope(tenant, caller, (Layer(real, real.head.seq, (readable,)),))

    run = visible_run(tenant, caller, run_id)
    pinned = run.data.as_of_seq if ledger_kind == "memories" else run.data.entry_seq
    within = (readable if caller.run_id else EVERYWHERE,)
    layers = [Layer(real, pinned, (readable, access.readable_spaces(run.owner, run.owner_role)))]
    layers += [Layer(await tenant.run_ledger(parent), cut, within) for parent, cut in run.data.inherits]
    if behind := [layer.ledger for layer in layers if layer.ledger.head.seq < layer.cut]:
        await tenant.sync(behind)
    own = await tenant.run_ledger(run_id)
    layers.append(Layer(own, own.head.seq, within))
    clock = (await clock_of(own)).at(layers[-1].cut, run.data.clock)
    return Scope(tenant, caller, tuple(layers), run, clock)
