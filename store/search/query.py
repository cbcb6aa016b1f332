"""The ranker's input and output."""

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
    periods: list[tuple[int, int]] = field(init=False)  # the calendar periods that the text mentions

    def __post_init__(self) -> None:
        self.periods = named_periods(self.text, self.as_of, self.timezone)


@dataclass
class Hit:
    position: int
    score: float
    similarity: float | None
    parts: dict[str, float]  # the components of the score, which add up to it
