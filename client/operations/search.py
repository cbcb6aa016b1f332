"""Recall by meaning and keyword, and counts over what is visible."""

from typing import Unpack

from ...schema.search import Context, SearchResults
from ...schema.statistics import Statistics, Timeline, Trending
from ..arguments import FilteredRead, Ranking
from ..calls import Call, operation


class SearchOperations:
    @operation
    def search(self, query: str, *, explain: bool = False, **options: Unpack[Ranking]) -> Call[SearchResults]:
        """Find the memories that best answer a query, by keyword and by meaning."""
        fields = {"query": query, "explain": explain, **options}
        return Call("POST", "/v1/search", SearchResults, fields)

    @operation
    def context(
        self, query: str, *, max_tokens: int | None = None, **options: Unpack[Ranking]
    ) -> Call[Context]:
        """Get the best memories as one text for a prompt, within a token budget."""
        fields = {"query": query, "max_tokens": max_tokens, **options}
        return Call("POST", "/v1/context", Context, fields)

    @operation
    def statistics(self, **query: Unpack[FilteredRead]) -> Call[Statistics]:
        """Count the memories, agents and relationships that this key can see."""
        return Call("GET", "/v1/statistics", Statistics, query)

    @operation
    def trending(
        self, *, days_back: float | None = None, top_k: int | None = None, **query: Unpack[FilteredRead]
    ) -> Call[Trending]:
        """List the words that recent memories use most."""
        return Call("GET", "/v1/trending", Trending, {"days_back": days_back, "top_k": top_k, **query})

    @operation
    def timeline(self, *, buckets: int | None = None, **query: Unpack[FilteredRead]) -> Call[Timeline]:
        """Count memories by when they became known, in buckets of equal length."""
        return Call("GET", "/v1/timeline", Timeline, {"buckets": buckets, **query})
