"""Setting the decisions that used a thing, a memory or a source, against those that did not."""

from typing import Any, NamedTuple

import numpy as np

from ...schema.experiments import GetAttribution
from ..pacing import off_loop
from ..search.arrays import Ints
from .decisions import Outcomes
from .intervals import estimate


class Uses(NamedTuple):
    """Pairs of an occasion and a thing that was used on it. Several decisions may share one occasion."""

    occasion: Ints
    used: Ints
    outcomes: Outcomes  # Of all the decisions that are looked at.
    occasion_of: Ints  # For each of those.


async def rank(uses: Uses, tiebreak: Ints, request: GetAttribution) -> tuple[dict[int, dict[str, Any]], int]:
    """The first things in order, each with the fields of its `Contrast`, and how many were ranked."""
    ranked = await off_loop(_ranked, uses, tiebreak, request)
    chosen: list[int] = ranked[: request.limit].tolist()
    return {thing: await off_loop(_contrast, uses, thing) for thing in chosen}, len(ranked)


def _ranked(uses: Uses, tiebreak: Ints, request: GetAttribution) -> Ints:
    """By the difference of the means over its standard error, as if every outcome had the same variance.

    By the difference alone, a thing that one lucky decision used would always come first.
    """
    values, size = uses.outcomes.value, int(uses.occasion.max(initial=0)) + 1
    if not len(values) or not len(uses.used):
        return np.empty(0, np.int64)
    used, occasion = np.divmod(np.unique(uses.used * size + uses.occasion), size)
    counts = np.bincount(used, np.bincount(uses.occasion_of, minlength=size)[occasion])
    excess = np.bincount(used, np.bincount(uses.occasion_of, values - values.mean(), size)[occasion])
    things = np.flatnonzero(counts >= max(request.min_decisions, 1))
    counts, others = counts[things], len(values) - counts[things]
    score = np.where(others, excess[things] / np.sqrt(counts * np.maximum(others, 1)), 0)
    return things[np.lexsort((tiebreak[things], score if request.order == "worst" else -score))]


def _contrast(uses: Uses, thing: int) -> dict[str, Any]:
    has_it = np.isin(uses.occasion_of, uses.occasion[uses.used == thing])
    users, others = uses.outcomes.at(has_it), uses.outcomes.at(~has_it)
    with_it = estimate(users.value, users.decided_at, users.settled_at)
    fields = {"decisions": len(users.value), "mean": with_it.mean, "other_decisions": len(others.value)}
    if not len(others.value):
        unknown = dict.fromkeys(("other_mean", "difference", "low", "high"))
        return fields | unknown | {"reason": "Every decision used it, so there are none to compare with."}
    without = estimate(others.value, others.decided_at, others.settled_at)
    gap = with_it.minus(without)
    low, high = gap.interval()
    too_few = f"Too few decisions: one side has {gap.steps:,} of the {gap.steps_needed:,} steps needed."
    return fields | {
        "other_mean": without.mean,
        "difference": gap.mean,
        "low": low,
        "high": high,
        "reason": too_few if low is None else None,
    }
