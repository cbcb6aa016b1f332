"""Storing memories, and reading them back by id, filter or fact."""

from ...schema import memories
from ...schema.outcomes import Outcome, RecordOutcome
from ...schema.relationships import GetRelated, Link, Related, Relationship
from ...store.caller import Permission
from ...store.reader import Reader
from ...store.writer import Writer
from ..operation import operation


@operation(post="/v1/memories", needs=Permission.WRITE, for_agents=True, creates=True, raw_json=True)
async def create_memory(request: memories.StoreMemory, writer: Writer) -> memories.StoredMemory:
    """Store one memory. Storing the same one again returns the first."""
    return await writer.store(request, request.on_duplicate)


@operation(post="/v1/memories/batch", needs=Permission.WRITE, for_agents=True, creates=True, raw_json=True)
async def create_memories(request: memories.StoreBatch, writer: Writer) -> memories.StoredBatch:
    """Store many memories, all or none. The reply has one memory per input, in order."""
    if request.dry_run:
        return memories.StoredBatch([], await writer.try_batch(request.memories, request.on_duplicate))
    return memories.StoredBatch(await writer.store_batch(request.memories, request.on_duplicate))


@operation(get="/v1/memories", needs=Permission.READ, toolset="core", raw_json=True, large_replies=True)
async def list_memories(request: memories.ListMemories, reader: Reader) -> memories.MemoryPage:
    """List memories by filter, newest first. Use it when you know the labels or dates, not the words."""
    return await reader.page(request)


@operation(get="/v1/memories/{memory_id}", needs=Permission.READ, toolset="core", raw_json=True)
async def get_memory(request: memories.GetMemory, reader: Reader) -> memories.MemoryAtBasis:
    """Get one memory by id, whatever its status. Check `status` and `validity` before you rely on it."""
    return await reader.get(request.memory_id)


@operation(get="/v1/facts", needs=Permission.READ, toolset="core", raw_json=True, large_replies=True)
async def get_facts(request: memories.GetFacts, reader: Reader) -> memories.Memories:
    """Get the version of a fact that holds, one per space; or with `series`, its value in each period."""
    return await reader.facts(request.fact_key, series=request.series, cursor=request.cursor)


@operation(post="/v1/relationships", needs=Permission.WRITE, for_agents=True, creates=True)
async def link_memories(request: Link, writer: Writer) -> Relationship:
    """Join two memories by a typed edge, seen by those who can see both."""
    return await writer.link(request)


@operation(
    get="/v1/memories/{memory_id}/related",
    needs=Permission.READ,
    for_agents=True,
    raw_json=True,
    large_replies=True,
)
async def get_related(request: GetRelated, reader: Reader) -> Related:
    """List a memory's neighbours: those linked to it, then the most similar."""
    return await reader.related(request)


@operation(post="/v1/memories/{memory_id}/outcomes", needs=Permission.WRITE, toolset="core", creates=True)
async def record_outcome(request: RecordOutcome, writer: Writer) -> Outcome:
    """Record how a decision of yours turned out. It credits the memories in the decision's `derived_from`."""
    return await writer.record_outcome(request)
