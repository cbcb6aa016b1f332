"""Pairing the decisions of two runs, so that the market's noise cancels in their difference."""

from typing import Any, NamedTuple, cast

import numpy as np

from ...schema.experiments import Difference, Divergence, Setting
from ...schema.runs import Run
from ..format.events import canonical_json
from ..projection.columns import stable_hash
from ..search.arrays import Floats, Ints, run_starts
from .decisions import Decisions
from .intervals import Estimate, estimate

_SETTINGS = ("hide", "no_lessons", "blind")


class _Positions(NamedTuple):
    """A run's outcomes, averaged over each time, agent and set of symbols."""

    key: Ints
    decided_at: Ints
    settled_at: Ints
    value: Floats
    decisions: Ints
    identity: Ints  # Equal in two runs only if they hold the very same decisions.


class Pairing(NamedTuple):
    estimate: Estimate | None
    pairs: int
    inherited: int
    unpaired: int
    baseline_unpaired: int


def pair(baseline: Decisions, other: Decisions, horizon: str | None) -> Pairing:
    ours, theirs = _positions(baseline, horizon), _positions(other, horizon)
    _, left, right = np.intersect1d(ours.key, theirs.key, assume_unique=True, return_indices=True)
    differences = theirs.value[right] - ours.value[left]
    settled_at = np.maximum(ours.settled_at[left], theirs.settled_at[right])
    return Pairing(
        estimate=estimate(differences, ours.decided_at[left], settled_at) if len(left) else None,
        pairs=len(left),
        inherited=int(np.count_nonzero(ours.identity[left] == theirs.identity[right])),
        unpaired=int(theirs.decisions.sum() - theirs.decisions[right].sum()),
        baseline_unpaired=int(ours.decisions.sum() - ours.decisions[left].sum()),
    )


def difference(
    baseline: Run, run: Run, pairing: Pairing, confidence: float, divergence: Divergence | None
) -> Difference:
    found = pairing.estimate
    low, high = found.interval(confidence) if found else (None, None)
    return Difference(
        run_id=run.run_id,
        name=run.name,
        mean=found.mean if found else None,
        low=low,
        high=high,
        reason=_reason(pairing) if low is None else None,
        pairs=pairing.pairs,
        inherited_pairs=pairing.inherited,
        steps=found.steps if found else 0,
        overlap=found.overlap if found else 0,
        unpaired=pairing.unpaired,
        baseline_unpaired=pairing.baseline_unpaired,
        settings=_settings(baseline, run),
        first_divergence=divergence,
    )


def _positions(decisions: Decisions, horizon: str | None) -> _Positions:
    outcomes, symbols = decisions.outcomes(horizon), decisions.symbols
    # The key is the time plus 63-bit hashes, so it is the same in any run, for any order of the symbols.
    instrument = np.zeros(len(decisions), np.int64)
    np.add.at(instrument, symbols.owner, _digests(symbols.names)[symbols.label])
    agent = _digests(decisions.agents)[decisions.agent]
    keys = (instrument + agent + decisions.decided_at)[outcomes.decision]
    order = keys.argsort(kind="stable")
    outcomes, starts = outcomes.at(order), run_starts(keys[order])
    counts = np.diff(starts, append=len(order))
    return _Positions(
        key=keys[order][starts],
        decided_at=outcomes.decided_at[starts],
        settled_at=np.maximum.reduceat(outcomes.settled_at, starts),
        value=np.add.reduceat(outcomes.value, starts) / counts,
        decisions=counts,
        identity=np.add.reduceat(decisions.identity[outcomes.decision], starts),
    )


def _digests(values: list[Any]) -> Ints:
    return np.array([stable_hash(canonical_json(value)) for value in values], np.int64)


def _reason(pairing: Pairing) -> str:
    if (found := pairing.estimate) is None:
        return (
            "Too few pairs: there are none. A pair is a settled decision in each run with the same time,"
            " agent, symbols and horizon. Finish both runs, so that all their outcomes are known."
        )
    spanning = f", since an outcome spans {found.overlap:,} of them" if found.overlap > 1 else ""
    return (
        f"Too few pairs for an interval: {pairing.pairs:,}, over {found.steps:,} steps."
        f" It takes at least {found.steps_needed:,} steps{spanning}."
    )


def _settings(baseline: Run, run: Run) -> list[Setting]:
    found = _differing("params", baseline.params, run.params)
    for name in _SETTINGS:
        found += _differing(name, getattr(baseline, name), getattr(run, name))
    return found


def _differing(name: str, ours: Any, theirs: Any) -> list[Setting]:
    """Objects are compared member by member. A missing member is the same as a null one."""
    sides: list[Any] = [{} if side is None else side for side in (ours, theirs)]
    if (ours or theirs) and all(isinstance(side, dict) for side in sides):
        left, right = cast(list[dict[str, Any]], sides)
        members = sorted({*left, *right})
        return [
            each for key in members for each in _differing(f"{name}.{key}", left.get(key), right.get(key))
        ]
    is_equal = ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)
    return [] if is_equal else [Setting(name, ours, theirs)]
