"""A ranked row."""

from dataclasses import dataclass


@dataclass
class Hit:
    position: int
    score: float
    similarity: float | None
    parts: dict[str, float]  # the components of the score, which add up to it
