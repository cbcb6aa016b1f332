"""Counts over what a caller can see."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from .basis import Basis
from .fields import Limit
from .filters import FilteredRead


class GetStatistics(FilteredRead, kw_only=True):
    pass


class Statistics(Struct, kw_only=True):
    total_memories: int
    total_agents: int
    total_relationships: int
    memory_types: Annotated[dict[str, int], Meta(description="By `kind`.")]
    event_types: dict[str, int]
    statuses: dict[str, int]
    agent_activity: Annotated[dict[str, int], Meta(description="By `agent_id`.")]
    basis: Basis


class GetTrending(FilteredRead, kw_only=True):
    days_back: Annotated[float, Meta(gt=0, le=100_000, description="Counted back from `as_of`.")] = 7.0
    top_k: Limit = 20


class TrendingWord(Struct):
    keyword: str
    count: Annotated[int, Meta(description="How many memories use it.")]


class Trending(Struct, kw_only=True):
    keywords: list[TrendingWord]
    days_analyzed: float
    total_memories: int
    sampled_memories: Annotated[int, Meta(description="How many memories were read, newest first.")]
    basis: Basis


class GetTimeline(FilteredRead, kw_only=True):
    buckets: Limit = 60


class Bucket(Struct):
    start: datetime
    end: datetime
    count: int


class Timeline(Struct):
    buckets: list[Bucket]
    basis: Basis
