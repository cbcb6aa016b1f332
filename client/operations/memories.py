"""Storing memories, and reading them back by id, filter or fact."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from ...schema import memories as schema
from ...schema.fields import Visibility
from ...schema.outcomes import Outcome
from ...schema.relationships import Related, Relationship
from ..arguments import AtBasis, Dated, Idempotent, Listing, MemoryFields, OneOrMany, Storing
from ..calls import Call, Pages, listing, operation, write
from ..frames.operations import FrameOperations
from ..wire import segment

_BATCH = "/v1/memories/batch"


def memory_path(memory_id: str, action: str = "") -> str:
    return f"/v1/memories/{segment(memory_id)}/{action}".removesuffix("/")


class MemoryOperations(FrameOperations):
    @write
    def store(self, text: str, **fields: Unpack[Storing]) -> Call[schema.StoredMemory]:
        """Store one memory. Storing the same one again returns the first, with `duplicate` set."""
        return Call("POST", "/v1/memories", schema.StoredMemory, {"text": text, **fields})

    @write
    def store_batch(
        self,
        memories: Iterable[MemoryFields | schema.NewMemory | Mapping[str, Any]],
        *,
        on_duplicate: schema.OnDuplicate | None = None,
        **options: Unpack[Idempotent],
    ) -> Call[list[schema.StoredMemory]]:
        """Store up to 5,000 memories, all or none. Returns one memory per input, in order."""
        fields = {"memories": list(memories), "on_duplicate": on_duplicate, **options}
        return Call("POST", _BATCH, schema.StoredBatch, fields).then(lambda batch: batch.memories)

    @operation
    def check_batch(
        self,
        memories: Iterable[MemoryFields | schema.NewMemory | Mapping[str, Any]],
        *,
        on_duplicate: schema.OnDuplicate | None = None,
    ) -> Call[list[schema.Refusal]]:
        """Store nothing, and list every input that `store_batch` would refuse."""
        fields = {"memories": list(memories), "on_duplicate": on_duplicate, "dry_run": True}
        return Call("POST", _BATCH, schema.StoredBatch, fields).then(lambda batch: batch.refusals or [])

    @operation
    def get(self, memory_id: str, **basis: Unpack[AtBasis]) -> Call[schema.MemoryAtBasis]:
        """Get one memory, whatever its status. Raises `NotFound`."""
        return Call("GET", memory_path(memory_id), schema.MemoryAtBasis, basis)

    @operation
    def list_memories(self, **query: Unpack[Listing]) -> Call[schema.MemoryPage]:
        """Get one page of the memories that match, newest first, with their total."""
        return Call("GET", "/v1/memories", schema.MemoryPage, query)

    @listing
    def iter_memories(self, **query: Unpack[Listing]) -> Pages[schema.Memory]:
        """Iterate over all the memories that match. `limit` is the size of a page."""
        return Pages(Call("GET", "/v1/memories", schema.MemoryPage, query), lambda page: page.memories)

    @operation
    def facts(
        self, fact_key: str, *, series: bool = False, **basis: Unpack[AtBasis]
    ) -> Call[schema.Memories]:
        """Get a fact's current version in each space; with `series`, its value in each period."""
        fields = {"fact_key": fact_key, "series": series, **basis}
        return Call("GET", "/v1/facts", schema.Memories, fields, joined="memories")

    @write
    def link(
        self,
        source_memory_id: str,
        target_memory_id: str,
        relationship_type: str | None = None,
        *,
        visibility: Visibility | None = None,
        **options: Unpack[Dated],
    ) -> Call[Relationship]:
        """Join two memories by a typed edge, RELATED_TO by default."""
        ends = {"source_memory_id": source_memory_id, "target_memory_id": target_memory_id}
        fields = {**ends, "relationship_type": relationship_type, "visibility": visibility}
        return Call("POST", "/v1/relationships", Relationship, {**fields, **options})

    @operation
    def related(
        self,
        memory_id: str,
        *,
        relationship_type: OneOrMany[str] | None = None,
        limit: int | None = None,
        **basis: Unpack[AtBasis],
    ) -> Call[Related]:
        """List a memory's neighbours: those linked to it, then the most similar."""
        fields = {"relationship_type": relationship_type, "limit": limit, **basis}
        return Call("GET", memory_path(memory_id, "related"), Related, fields, joined="related")

    @write
    def record_outcome(
        self,
        memory_id: str,
        value: float,
        *,
        horizon: str | None = None,
        metrics: Mapping[str, Any] | None = None,
        lesson: str | None = None,
        run_id: str | None = None,
        **options: Unpack[Dated],
    ) -> Call[Outcome]:
        """Record how a decision turned out. It stays hidden until its `known_at`."""
        fields = {"value": value, "horizon": horizon, "metrics": metrics, "lesson": lesson, "run_id": run_id}
        return Call("POST", memory_path(memory_id, "outcomes"), Outcome, {**fields, **options})
