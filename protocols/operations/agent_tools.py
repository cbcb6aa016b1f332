"""The six core MCP tools. They keep the names, arguments and reply keys of the FinAgent memory service."""

from collections import Counter

from msgspec.structs import asdict

from ...schema import original
from ...schema.fields import Request
from ...schema.memories import Memory, NewMemory
from ...schema.relationships import Link
from ...schema.search import Search, SearchResult
from ...schema.statistics import GetStatistics
from ...store.caller import Permission
from ...store.reader import Reader
from ...store.writer import Writer
from ..operation import operation

_UNTYPED = "general"


@operation(needs=Permission.WRITE, toolset="core")
async def store_memory(request: original.StoreArguments, writer: Writer) -> original.StoreReply:
    """Remember one thing: an observation, conclusion, decision or lesson. Put its text in `query`.

    Name its tickers in `symbols`, and the memories that it rests on in `derived_from`. Give a value that
    changes over time a `fact_key`, so that each version replaces the last. It is private unless you set
    `visibility`. If the stored memory's status is `pending`, it is served once a person has verified it.
    """
    fields = asdict(request)
    on_duplicate = fields.pop("on_duplicate")
    stored = await writer.store(NewMemory(**fields), on_duplicate)
    return original.StoreReply(
        message="This memory was already stored." if stored.duplicate else "Memory stored.",
        stored_memory=original.StoredRow(
            **asdict(row_of(stored)),
            duplicate=stored.duplicate,
            linked_memories=stored.linked_memories,
            conflicts=stored.conflicts,
            restates=stored.restates,
        ),
    )


@operation(needs=Permission.READ, toolset="core", raw_json=True, large_replies=True)
async def retrieve_memory(request: original.RetrieveArguments, reader: Reader) -> original.RetrieveReply:
    """Find memories by keyword and meaning, best first. The usual search; it gives ids to cite or correct.

    Weigh each row's `status`, `known_at` and `track_record`. Set `as_of` to see only what was known then.
    """
    found = await reader.search(Search(**asdict(request)))
    rows = [hit_of(result) for result in found.results]
    return original.RetrieveReply(retrieved_memories=rows, count=len(rows), basis=found.basis)


@operation(needs=Permission.READ, toolset="core", raw_json=True, large_replies=True)
async def semantic_search(request: original.SemanticArguments, reader: Reader) -> original.SemanticReply:
    """Like retrieve_memory, but only memories close in meaning: it finds nothing rather than weak matches."""
    found = await reader.search(Search(**asdict(request)))
    return original.SemanticReply(
        results=[hit_of(result) for result in found.results],
        query=request.query,
        similarity_threshold=request.similarity_threshold,
        basis=found.basis,
    )


@operation(needs=Permission.READ, toolset="core")
async def get_statistics(request: GetStatistics, reader: Reader) -> original.StatisticsReply:
    """Count the memories, agents and relationships that you can see."""
    counts = await reader.statistics(request)
    types = Counter({_UNTYPED: counts.total_memories - sum(counts.event_types.values())})
    for event_type, count in counts.event_types.items():
        types[event_type.lower()] += count
    figures = original.Figures(
        total_memories=counts.total_memories,
        total_agents=counts.total_agents,
        total_relationships=counts.total_relationships,
        memory_types=dict(+types),
        kinds=counts.memory_types,
        statuses=counts.statuses,
        agent_activity=counts.agent_activity,
        operation_count=counts.total_memories + counts.total_relationships,
    )
    return original.StatisticsReply(statistics=figures, basis=counts.basis)


@operation(needs=Permission.READ, toolset="core")
async def health_check(request: Request, reader: Reader) -> original.HealthReply:
    """Say whether the memory service and its database are working."""
    health = await reader.health()
    return original.HealthReply(
        status="healthy" if health.healthy else "unhealthy",
        database_health={"status": "healthy" if health.database else "unhealthy"},
        interface_health=health.components,
        timestamp=reader.basis.as_of,  # a run must not learn the real date
    )


@operation(needs=Permission.WRITE, toolset="core")
async def create_relationship(request: Link, writer: Writer) -> original.RelationshipReply:
    """Link two memories by id, for example to say that one SUPPORTS or CONTRADICTS the other."""
    link = await writer.link(request)
    return original.RelationshipReply(
        message="This relationship already exists." if link.duplicate else "Relationship created.",
        relationship_type=link.relationship_type,
        source_id=link.source_memory_id,
        target_id=link.target_memory_id,
    )


def row_of(memory: Memory) -> original.Row:
    shared = {name: getattr(memory, name) for name in original.Row.__struct_fields__ if hasattr(memory, name)}
    content = original.Content(
        query=memory.text,
        summary=memory.summary,
        keywords=memory.keywords,
        event_type=memory.event_type,
        log_level=memory.log_level,
        session_id=memory.session_id,
        correlation_id=memory.correlation_id,
    )
    memory_type = (memory.event_type or _UNTYPED).lower()
    return original.Row(**shared, memory_type=memory_type, content=content, timestamp=memory.known_at)


def hit_of(result: SearchResult) -> original.Hit:
    return original.Hit(
        **asdict(row_of(result.memory)),
        score=result.score,
        similarity_score=result.similarity,
        related_to=result.related_to,
    )
