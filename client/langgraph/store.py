"""LangGraph's operations, as calls to the service."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import quote

from langgraph.store import base

from ...schema import limits
from ...schema.access import Me
from ...schema.errors import Forbidden, Tombstoned
from ...schema.fields import Visibility
from ...schema.memories import Memory
from ..arguments import Filters, MemoryFields
from ..clients import MemoryClient
from ..spaces import in_space
from . import items
from .filters import ItemFilter

T = TypeVar("T")

_PUTS_PER_REQUEST = 500
_QUERY_STRING_CHARS = 6_000  # Proxies commonly refuse a URL of over 8 KB.


class MemoryStore(base.BaseStore):
    """Pass it as `store=` when you compile a graph. Calls raise the client's `ServiceError`s."""

    supports_ttl = True

    def __init__(
        self,
        client: MemoryClient | None = None,
        *,
        visibility: Visibility = "private",
        fields: Sequence[str] | None = None,
        ttl: base.TTLConfig | None = None,
    ) -> None:
        """`fields` are the paths in a value that queries search, unless a put names its own. Default: all."""
        self.client = client or MemoryClient()
        self.ttl_config = ttl
        self._visibility: Visibility = visibility
        self._fields = fields

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """As in LangGraph's own stores, reads come before the batch's puts, and a key's last put wins."""
        ops = list(ops)
        results = [None if isinstance(op, base.PutOp) else self._read(op) for op in ops]
        puts = {items.fact_key_of(op.namespace, op.key): op for op in ops if isinstance(op, base.PutOp)}
        if puts:
            self._write(puts)
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    @cached_property
    def _me(self) -> Me:
        return self.client.me()

    def _now(self) -> datetime:
        """The server's time, or the run's clock. Every read reports it, even one that finds nothing."""
        return self.client.list_memories(limit=1, **self._where(memory_id=["none"])).basis.as_of

    def _where(self, **filters: Any) -> Filters:
        types = [items.INDEXED, items.UNINDEXED]
        every: Any = {**in_space(self._me, self._visibility), "event_type": types, **filters}
        return every

    def _current(self, fact_keys: Sequence[str]) -> dict[str | None, Memory]:
        longest = max(len(f"&fact_key={quote(key, safe='')}") for key in fact_keys)
        at_once = min(max(_QUERY_STRING_CHARS // longest, 1), limits.LABELS_PER_FIELD)
        return {
            memory.fact_key: memory
            for keys in _batches(fact_keys, at_once)
            for memory in self.client.iter_memories(limit=len(keys), **self._where(fact_key=keys))
        }

    def _read(self, op: base.GetOp | base.SearchOp | base.ListNamespacesOp) -> base.Result:
        if isinstance(op, base.ListNamespacesOp):
            return self._namespaces(op)
        if isinstance(op, base.SearchOp):
            found = self._search(op)
            if op.refresh_ttl:
                self._refresh([memory for memory, _ in found])
            return [base.SearchItem(**items.item_fields(memory), score=score) for memory, score in found]
        fact_key = items.fact_key_of(op.namespace, op.key)
        memory = self._current([fact_key]).get(fact_key)
        if memory and op.refresh_ttl:
            self._refresh([memory])
        return base.Item(**items.item_fields(memory)) if memory else None

    def _search(self, op: base.SearchOp) -> list[tuple[Memory, float | None]]:
        wanted, end = ItemFilter(op.filter), op.offset + op.limit
        if op.limit <= 0:
            return []
        where = self._where(
            fact_key_prefix=items.prefix_of(op.namespace_prefix), payload=wanted.for_service or None
        )
        if op.query and op.query.strip():
            ranked = self._ranked(op.query, {**where, "event_type": [items.INDEXED]}, wanted, end)
            return [*ranked[op.offset : end]]
        return [(memory, None) for memory in islice(self._matching(where, wanted, end), op.offset, end)]

    def _matching(self, where: Filters, wanted: ItemFilter, expected: int) -> Iterator[Memory]:
        test = wanted.for_client
        page_size = limits.PAGE_SIZE if test else min(expected, limits.PAGE_SIZE)
        memories = self.client.iter_memories(limit=page_size, **where)
        return (memory for memory in memories if test is None or test(memory.payload))

    def _ranked(
        self, query: str, where: Filters, wanted: ItemFilter, count: int
    ) -> list[tuple[Memory, float]]:
        groups: list[Filters] = [where]
        if wanted.for_client:
            # Filter before ranking, or a rare match would be lost below the best results.
            ids = [memory.memory_id for memory in self._matching(where, wanted, count)]
            groups = [self._where(memory_id=some) for some in _batches(ids, limits.IDS_PER_FIELD)]
        limit = min(count, limits.PAGE_SIZE)
        hits = [hit for group in groups for hit in self.client.search(query, limit=limit, **group).results]
        return [(hit.memory, hit.score) for hit in sorted(hits, key=lambda hit: -hit.score)]

    def _namespaces(self, op: base.ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        start = next((tuple(one.path) for one in conditions if one.match_type == "prefix"), ())
        where = self._where(fact_key_prefix=items.prefix_of(start[: (*start, "*").index("*")]))
        memories = self.client.iter_memories(limit=limits.PAGE_SIZE, **where)
        used = {items.address_of(memory)[0] for memory in memories}
        matching = {path[: op.max_depth] for path in used if all(_meets(path, one) for one in conditions)}
        return sorted(matching)[op.offset : op.offset + op.limit]

    def _refresh(self, memories: Sequence[Memory]) -> None:
        if not any(memory.valid_to for memory in memories):
            return
        now = self._now()
        versions = [(version, memory) for memory in memories if (version := items.refreshed(memory, now))]
        # A key that may not write, or an item withdrawn meanwhile, must not fail the read.
        with suppress(Forbidden, Tombstoned):
            self._store(versions)

    def _write(self, puts: dict[str, base.PutOp]) -> None:
        current = self._current(list(puts))
        now = self._now() if any(op.ttl is not None for op in puts.values()) else None
        versions: list[tuple[MemoryFields, Memory | None]] = []
        for fact_key, op in puts.items():
            if op.value is not None:
                previous = current.get(fact_key)
                version = items.new_version(op, self._fields, previous, now)
                same = previous if previous and items.has_content(previous, version) else None
                # Putting the same value again must not shed a dispute or a verdict.
                if same is None or same.status == "active":
                    versions.append((version, same))
        self._store(versions)
        for fact_key, op in puts.items():
            if op.value is None and fact_key in current:
                self._delete(current[fact_key])

    def _store(self, versions: Sequence[tuple[MemoryFields, Memory | None]]) -> None:
        """Each version comes with the one whose content it repeats, if any."""
        for some in _batches(versions, _PUTS_PER_REQUEST):
            memories = [{**version, "visibility": self._visibility} for version, _ in some]
            self.client.store_batch(memories, on_duplicate="keep")
            # Otherwise retracting the new version would bring the same content back.
            if repeated := [same.memory_id for _, same in some if same]:
                self.client.expire_matching(memory_id=repeated, validity=["superseded"])

    def _delete(self, memory: Memory) -> None:
        # Only its author may expire a memory, but anyone who shares the space may supersede it.
        # One with a TTL is superseded too, so that a refresh under way cannot bring it back.
        if memory.valid_to or (memory.pool_id, memory.agent_id) != (self._me.pool_id, self._me.agent_id):
            last = {**items.repeated(memory), "visibility": self._visibility}
            (memory,) = self.client.store_batch([last], on_duplicate="keep")
        self.client.expire(memory.memory_id)


def _batches(values: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(values[start : start + size]) for start in range(0, len(values), size))


def _meets(namespace: tuple[str, ...], condition: base.MatchCondition) -> bool:
    spare = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(
        want in ("*", label) for want, label in zip(condition.path, labels, strict=False)
    )
