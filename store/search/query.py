"""What a search asks of the ranker, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from .periods import named_periods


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
    periods: list[tuple[int, int]] = field(init=False)  # those that the text names

    def __post_init__(self) -> None:
        self.periods = named_periods(self.text, self.as_of, self.timezone)


@dataclass
class Hit:
    position: int
    score: float
    similarity: float | None
    parts: dict[str, float]  # they add up to the score
