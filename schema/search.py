"""Search, and the context that is built from it."""

from typing import Annotated

from msgspec import Meta, Struct

from . import limits
from .basis import Basis
from .fields import NOT_BLANK, Limit, Share
from .filters import FilteredRead
from .memories import Memory

QueryText = Annotated[
    str,
    Meta(pattern=NOT_BLANK, max_length=limits.QUERY_CHARS, description="A question, or words to look for."),
]
MinSimilarity = Annotated[float, Meta(ge=-1, le=1, description="Minimum cosine similarity to the query.")]
_HalfLife = Annotated[float, Meta(ge=1e-6, le=1e6, description="Halve a score per this many days of age.")]


class Ranking(FilteredRead, kw_only=True):
    """The filters and ranking options that searches and contexts share."""

    similarity_threshold: MinSimilarity | None = None
    half_life_days: _HalfLife | None = None
    outcome_weight: Annotated[Share, Meta(description="How much track records move the ranking.")] = 0.0
    expand: Annotated[bool, Meta(description="Add the hits' neighbours, one hop away.")] = False
    rerank: Annotated[bool, Meta(description="Reorder with the cross-encoder: better and slower.")] = False
    relevant_only: Annotated[bool, Meta(description="Leave out hits that are merely the nearest.")] = False


class Search(Ranking, kw_only=True):
    query: QueryText
    limit: Limit = 10
    explain: Annotated[bool, Meta(description="Show the parts of each score.")] = False


class SearchResult(Struct, kw_only=True, omit_defaults=True):
    memory: Memory
    score: float
    similarity: Annotated[float | None, Meta(description="Cosine with the query, if embedded.")] = None
    explain: dict[str, float] | None = None
    related_to: Annotated[str | None, Meta(description="The hit that `expand` reached it from.")] = None


class SearchResults(Struct, omit_defaults=True):
    results: list[SearchResult]
    basis: Basis
    truncated: Annotated[bool, Meta(description="True if worse hits did not fit in the reply.")] = False


class GetContext(Ranking, kw_only=True):
    query: QueryText
    max_tokens: Annotated[int, Meta(ge=1, le=limits.CONTEXT_TOKENS)] = 2_000
    limit: Limit = 20


class Context(Struct):
    text: str
    memory_ids: Annotated[list[str], Meta(description="The memories labelled [1], [2], ... in `text`.")]
    tokens: int
    basis: Basis
