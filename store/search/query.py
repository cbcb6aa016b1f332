"""What a search asks of the ranker, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from zoneinfo import ZoneInfo


@dataclass
class Query:
    text: str
    vector: bytes
    limit: int
    as_of: int  # microseconds since the epoch
    timezone: ZoneInfo
    half_life_days: float | None = None
    similarity_threshold: float | None = None  # a cosine; ignored without a model
    outcome_weight: float = 0.0  # 0 to 1
    track_signal: Callable[[int], float] | None = None  # a position's track record, -1 to 1


@dataclass
class Hit:
    position: int
    score: float
    similarity: float | None
    parts: dict[str, float]  # they add up to the score
