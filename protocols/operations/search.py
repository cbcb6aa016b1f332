"""Recall by meaning and keyword, and counts over what is visible."""

from ...schema.search import Context, GetContext, Search, SearchResults
from ...schema.statistics import GetStatistics, GetTimeline, GetTrending, Statistics, Timeline, Trending
from ...store.caller import Permission
from ...store.reader import Reader
from ..operation import operation


@operation(post="/v1/search", needs=Permission.READ, for_agents=True, raw_json=True, large_replies=True)
async def search_memories(request: Search, reader: Reader) -> SearchResults:
    """Find the memories that best answer a query, by keyword and by meaning."""
    return await reader.search(request)


@operation(post="/v1/context", needs=Permission.READ, toolset="core", raw_json=True)
async def get_context(request: GetContext, reader: Reader) -> Context:
    """Get the best memories for a question as one text within a token budget. Call it before you decide."""
    return await reader.context(request)


@operation(get="/v1/statistics", needs=Permission.READ, for_agents=True)
async def count_memories(request: GetStatistics, reader: Reader) -> Statistics:
    """Count the memories, agents and relationships that you can see."""
    return await reader.statistics(request)


@operation(get="/v1/trending", needs=Permission.READ, for_agents=True)
async def get_trending(request: GetTrending, reader: Reader) -> Trending:
    """List the words that recent memories use most."""
    return await reader.trending(request)


@operation(get="/v1/timeline", needs=Permission.READ, for_agents=True)
async def get_timeline(request: GetTimeline, reader: Reader) -> Timeline:
    """Count memories by when they became known, in buckets of equal length."""
    return await reader.timeline(request)
