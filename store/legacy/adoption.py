"""Adopting a graph of the FinAgent memory service. Each step skips what is done, so a rerun is safe."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from msgspec import Struct

from ...schema.errors import StartupError
from ...schema.fields import Request
from ..caller import Caller
from ..graph import adoption as graph
from ..graph.adoption import OldEdge, OldNode, Triple
from ..graph.connection import Database
from ..handles import Call
from ..store import Store
from .adoption_writer import AdoptionWriter
from .old_nodes import ConvertedMemory, Placement, Unreadable, id_of, read, time_of

T = TypeVar("T")

PAGE = 500
_LINK_TYPE = re.compile(r"(?!CREATED_BY$)[A-Z][A-Z0-9_]{0,63}", re.ASCII | re.IGNORECASE)


class UnreadNode(Struct):
    element_id: str
    memory_id: str | None
    reason: str


class UnlinkedEdge(Struct):
    source_memory_id: str
    target_memory_id: str
    relationship_type: str


class Report(Struct, kw_only=True):
    """What was done, or with `dry_run` what would be."""

    tenant_id: str
    dry_run: bool
    adopted: int = 0
    already_adopted: int = 0
    times_without_zone: int = 0
    pools: dict[str, int] = {}
    linked: int = 0
    other_nodes_copied: int = 0
    dropped: list[str] = []
    unread: list[UnreadNode] = []
    unlinked: list[UnlinkedEdge] = []


async def check_graphs(source: Database, target: Database, *, dry_run: bool) -> bool:
    """Whether source and target are the same database. Raises `StartupError` if adoption cannot begin."""
    in_place = await graph.identity(source) == await graph.identity(target)
    if not in_place and await graph.has_memories_in_a_ledger(source):
        raise StartupError("That graph is already a store of finagent-memory. Use backup and restore.")
    if in_place and not dry_run and (memory_id := await graph.repeated_id(source)) is not None:
        raise StartupError(
            f"Several :Memory nodes have the memory_id {memory_id!r}. Make each unique; --dry-run lists them."
        )
    return in_place


class Adoption:
    def __init__(
        self, source: Database, target: Database, store: Store | None, placement: Placement, *, in_place: bool
    ) -> None:
        """`store` is open on `target`. Without one, this is a dry run."""
        self._source, self._target = source, target
        self._placement = placement
        self._in_place = in_place
        caller = Caller(placement.tenant_id, "finagent-memory", "adopt", "admin")
        self._writer = store and AdoptionWriter(Call(store, caller, "adopt", Request()))
        self._report = Report(tenant_id=placement.tenant_id, dry_run=store is None)
        self._seen: set[str] = set()
        self._memory_ids: dict[str, str] = {}  # From element id to memory id, for the adopted memories.

    async def run(self, show_progress: Callable[[int, int], None]) -> Report:
        pools = {**await graph.pools_of_agents(self._source), **self._placement.pools}
        self._placement = replace(self._placement, pools=pools)
        await self._drop_old_schema()
        memories = await graph.old_memories(self._source)
        done = 0
        for page in _pages(memories):
            async for nodes in graph.nodes(self._source, page):
                await self._adopt(nodes)
            show_progress(done := done + len(page), 2 * len(memories))
        if not self._in_place:
            await self._copy_the_rest(memories)
        for page in _pages(memories):
            await self._link(await graph.edges_from(self._source, page))
            show_progress(done := done + len(page), 2 * len(memories))
        return self._report

    async def _drop_old_schema(self) -> None:
        for kind, find, drop in (
            ("constraint", graph.agent_constraints, graph.drop_agent_constraints),
            ("index", graph.harmful_indexes, graph.drop_harmful_indexes),
        ):
            names = await (drop if self._writer else find)(self._target)
            self._report.dropped += (f"{kind} {name}" for name in sorted(names))

    async def _adopt(self, nodes: list[OldNode]) -> None:
        ids = [memory_id for node in nodes if (memory_id := id_of(node.properties))]
        tenant_by_id = await graph.tenants_holding(self._target, ids)
        fresh: list[tuple[OldNode, ConvertedMemory]] = []
        for node in nodes:
            try:
                if converted := self._read(node, tenant_by_id):
                    fresh.append((node, converted))
            except Unreadable as problem:
                self._report_unread(node, str(problem))

        refused: dict[str, str] = {}
        if self._writer and fresh:
            if not self._in_place:
                await graph.copy_memories(self._target, [node for node, _ in fresh])
            refused = await self._writer.adopt([converted for _, converted in fresh])
        report = self._report
        for node, (memory_id, memory, had_no_zone) in fresh:
            if memory_id in refused:
                self._report_unread(node, refused[memory_id])
                continue
            self._memory_ids[node.element_id] = memory_id
            report.adopted += 1
            report.times_without_zone += had_no_zone
            pool_id = memory.pool_id or ""
            report.pools[pool_id] = report.pools.get(pool_id, 0) + 1

    def _read(self, node: OldNode, tenant_by_id: dict[str, str]) -> ConvertedMemory | None:
        """None for a memory that is already adopted."""
        if memory_id := id_of(node.properties):
            if memory_id in self._seen:
                raise Unreadable("Another node has the same memory_id.")
            self._seen.add(memory_id)
            if (holder := tenant_by_id.get(memory_id)) is not None:
                if holder != self._placement.tenant_id:
                    raise Unreadable(f"The tenant {holder} already has a memory with this id.")
                self._memory_ids[node.element_id] = memory_id
                self._report.already_adopted += 1
                return None
        return read(node.properties, self._placement)

    def _report_unread(self, node: OldNode, reason: str) -> None:
        self._report.unread.append(UnreadNode(node.element_id, id_of(node.properties), reason))

    async def _copy_the_rest(self, memories: list[str]) -> None:
        others = await graph.other_nodes(self._source)
        self._report.other_nodes_copied = len(others)
        if self._writer is None:
            return
        await graph.prepare_for_copies(self._target)
        for page in _pages(others):
            async for nodes in graph.nodes(self._source, page):
                await graph.copy_others(self._target, nodes)
        for page in _pages([*memories, *others]):
            for edges in _pages(await graph.edges_from(self._source, page)):
                await graph.copy_edges(self._target, edges, self._memory_ids)

    async def _link(self, edges: list[OldEdge]) -> None:
        created: dict[Triple, int | None] = {}
        for edge in edges:
            source, target = self._memory_ids.get(edge.start), self._memory_ids.get(edge.end)
            if source and target:
                triple = (source, target, edge.type)
                created_at = time_of(edge.properties.get("created_at"), self._placement.timezone)
                stated = (created.get(triple), created_at)
                created[triple] = min((time for time in stated if time is not None), default=None)

        for page in _pages(list(created)):
            existing = await graph.edges_in_a_ledger(self._target, page)
            fresh = [triple for triple in page if triple not in existing]
            links = {triple: created[triple] for triple in fresh if _can_link(triple)}
            if self._writer:
                for triple in await self._writer.link(links) if links else ():
                    del links[triple]
                await graph.merge_duplicate_edges(self._target, page)
            self._report.linked += len(links)
            self._report.unlinked += (UnlinkedEdge(*triple) for triple in fresh if triple not in links)


def _can_link(triple: Triple) -> bool:
    source, target, kind = triple
    return source != target and _LINK_TYPE.fullmatch(kind) is not None


def _pages(items: Sequence[T]) -> Iterator[list[T]]:
    return (list(items[start : start + PAGE]) for start in range(0, len(items), PAGE))
