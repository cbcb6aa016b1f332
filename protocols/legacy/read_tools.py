"""The tools of the FinAgent memory service's port 8000 that read, under their own names."""

from collections.abc import AsyncGenerator

from msgspec.structs import asdict

from ...schema import legacy, limits, original
from ...schema.basis import Read
from ...schema.memories import ListMemories
from ...schema.search import Search
from ...schema.statistics import GetStatistics, GetTrending
from ...store.caller import Permission
from ...store.pacing import paced
from ...store.reader import Reader
from ..operation import operation
from ..operations import agent_tools as tools
from ..wire.arguments import decode_incrementally
from ..wire.incremental import run_paced
from .arguments import filters_of
from .replies import bounded_list
from .write_tools import STREAM


@operation(needs=Permission.READ, toolset="legacy", raw_json=True, large_replies=True)
async def retrieve_graph_memory(request: original.RetrieveArguments, reader: Reader) -> legacy.RetrieveReply:
    """The older name of retrieve_memory."""
    reply = await tools.retrieve_memory.handler(request, reader)
    return legacy.RetrieveReply(**asdict(reply), enhanced_features=legacy.Features())


@operation(needs=Permission.READ, toolset="legacy", raw_json=True, large_replies=True)
async def semantic_search_memories(
    request: original.SemanticArguments, reader: Reader
) -> legacy.SemanticReply:
    """The older name of semantic_search."""
    return legacy.SemanticReply(**asdict(await tools.semantic_search.handler(request, reader)))


@operation(needs=Permission.READ, toolset="legacy")
async def get_graph_memory_statistics(request: GetStatistics, reader: Reader) -> legacy.StatisticsReply:
    """The older name of get_statistics."""
    reply = await tools.get_statistics.handler(request, reader)
    figures = legacy.Figures(**asdict(reply.statistics), enhanced_features=legacy.Features())
    return legacy.StatisticsReply(statistics=figures, basis=reply.basis)


@operation(needs=Permission.READ, toolset="legacy", raw_json=True, large_replies=True)
async def filter_graph_memories(request: legacy.FilterArguments, reader: Reader) -> legacy.FilterReply:
    """List memories by agent, type, session or time, newest first."""
    listing = await run_paced(decode_incrementally(ListMemories, filters_of(request.filters)))
    rows = await bounded_list(_rows(reader, listing, request.offset, request.offset + request.limit))
    return legacy.FilterReply(
        message=f"Found {len(rows)} memories.",
        filtered_memories=rows,
        filter_criteria=request.filters,
        basis=reader.basis,
    )


async def _rows(reader: Reader, listing: ListMemories, start: int, stop: int) -> AsyncGenerator[original.Row]:
    """A slice of a listing, which may span several pages."""
    seen = 0
    while seen < stop:
        listing.limit = min(stop - seen, limits.PAGE_SIZE)
        page = await reader.page(listing)
        async for memory in paced(page.memories[max(start - seen, 0) :]):
            yield tools.row_of(memory)
        if page.next_cursor is None:
            return
        seen, listing.cursor = seen + len(page.memories), page.next_cursor


@operation(needs=Permission.READ, toolset="legacy", raw_json=True, large_replies=True)
async def retrieve_memory_with_expansion(
    request: legacy.ExpansionArguments, reader: Reader
) -> legacy.ExpansionReply:
    """Find memories, and then their neighbours, which have `is_related` and `related_to`."""
    found = await reader.search(Search(**asdict(request)))
    rows = [
        legacy.ExpandedHit(**asdict(tools.hit_of(result)), is_related=result.related_to is not None)
        for result in found.results
    ]
    return legacy.ExpansionReply(retrieved_memories=rows, expansion_enabled=request.expand, basis=found.basis)


@operation(needs=Permission.READ, toolset="legacy")
async def get_trending_keywords(request: GetTrending, reader: Reader) -> legacy.TrendingReply:
    """List the words that recent memories use most."""
    found = await reader.trending(request)
    return legacy.TrendingReply(
        keywords=found.keywords,
        days_analyzed=found.days_analyzed,
        total_memories=found.total_memories,
        basis=found.basis,
    )


@operation(needs=Permission.READ, toolset="legacy")
async def get_stream_statistics(request: Read, reader: Reader) -> legacy.StreamReply:
    """Count the events of publish_memory_event that you can see."""
    counts = await reader.statistics(GetStatistics(source=[STREAM]))
    figures = legacy.StreamFigures(
        total_events=counts.total_memories,
        events_by_type=counts.event_types,
        events_by_agent=counts.agent_activity,
    )
    return legacy.StreamReply(statistics=figures, timestamp=counts.basis.as_of, basis=counts.basis)
