"""Confidence intervals for the mean of outcomes that overlap in time.

The variance is the equal-weighted cosine estimator, which is robust to autocorrelation and has Student's t
for its critical values in small samples (Lazarus, Lewis, Stock and Watson, "HAR Inference", 2018).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..search.arrays import Floats, Ints

CONFIDENCE = 0.95

_FEWEST_STEPS = 8
_FEWEST_COSINES = 2
_USUAL_COSINES = 6  # The rule of thumb gives fewer below 60 steps, which would only widen the interval.


class Estimate(NamedTuple):
    mean: float
    variance: float  # Of the mean.
    freedom: int  # Its degrees of freedom. With too few steps it is 0, and the variance means nothing.
    steps: int
    overlap: int

    @property
    def steps_needed(self) -> int:
        return _steps_needed(self.overlap)

    def interval(self, confidence: float = CONFIDENCE) -> tuple[float, float] | tuple[None, None]:
        if not self.freedom:
            return None, None
        margin = t_critical(confidence, self.freedom) * math.sqrt(self.variance)
        return self.mean - margin, self.mean + margin

    def minus(self, other: "Estimate") -> "Estimate":
        """For two separate groups. The counts are those of the group that says less."""
        weaker = min(self, other, key=lambda group: group.freedom)
        return weaker._replace(mean=self.mean - other.mean, variance=self.variance + other.variance)


def estimate(values: Floats, decided_at: Ints, settled_at: Ints) -> Estimate:
    """The mean of one or more values. Those decided at one time are one step, and may be correlated."""
    step_times, step = np.unique(decided_at, return_inverse=True)
    steps, mean = len(step_times), float(values.mean())
    ends = step_times.copy()
    np.maximum.at(ends, step, settled_at)
    overlap = math.ceil(np.maximum(step_times.searchsorted(ends) - np.arange(steps), 1).mean())
    if steps < _steps_needed(overlap):
        return Estimate(mean, 0.0, 0, steps, overlap)

    # Only waves much longer than an outcome's span measure the variance of a long sum.
    count = min(steps // (2 * overlap), max(_USUAL_COSINES, int(0.4 * steps ** (2 / 3))))
    half_angles: Floats = np.arange(1, count + 1, dtype=np.float64) * (math.pi / (2 * steps))
    spectrum = np.fft.rfft(np.bincount(step, values - mean), 2 * steps)[1 : count + 1]
    cosines = math.sqrt(2 / steps) * (spectrum * np.exp(-1j * half_angles)).real
    # Summing over `overlap` steps damps each wave by this known factor.
    damping = np.sin(overlap * half_angles) / (overlap * np.sin(half_angles))
    undamped: Floats = cosines / damping
    variance = float(np.square(undamped).mean()) * steps / len(values) ** 2
    return Estimate(mean, variance, count, steps, overlap)


def _steps_needed(overlap: int) -> int:
    return max(_FEWEST_STEPS, 2 * overlap * _FEWEST_COSINES)


@lru_cache(maxsize=1_024)
def t_critical(confidence: float, freedom: int) -> float:
    """The value that |t| stays below with this probability."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _t_within(middle, freedom) < confidence else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def _t_within(angle: float, freedom: int) -> float:
    """P(|t| < sqrt(freedom) * tan(angle)). For whole degrees of freedom it is a finite series."""
    cosine, is_odd = math.cos(angle), freedom % 2
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if is_odd else total
