"""The figures of one run. docs/experiments.md states each formula, and what it assumes."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...schema.basis import Basis
from ...schema.experiments import (
    GROUPS,
    AgentFigures,
    GetSummary,
    HorizonFigures,
    InstrumentFigures,
    Point,
    Summary,
)
from ...schema.runs import Run
from .. import times
from ..pacing import off_loop, paced
from ..projection.columns import ELSEWHERE
from ..search.arrays import Floats, Ints
from .decisions import Decisions, Outcomes, groups_of

_YEAR = 365.25 * times.DAY


class _Curve(NamedTuple):
    """At each outcome, the values once all the decisions of its time are counted."""

    total: Floats
    drawdown: Floats

    @classmethod
    def of(cls, outcomes: Outcomes) -> "_Curve":
        total = outcomes.value.cumsum()[outcomes.decided_at.searchsorted(outcomes.decided_at, "right") - 1]
        return cls(total, np.maximum.accumulate(np.maximum(total, 0)) - total)


async def summarise(decisions: Decisions, request: GetSummary, run: Run, basis: Basis) -> Summary:
    horizon = decisions.choose_horizon(request.horizon)
    outcomes = decisions.outcomes(horizon)
    by_agent, agents = await off_loop(_by_agent, decisions, outcomes)
    by_instrument, instruments = await off_loop(_by_instrument, decisions, outcomes)
    curve = await off_loop(_Curve.of, outcomes)
    chosen = _points(curve, request)
    return Summary(
        run=run,
        decisions=len(decisions),
        settled=decisions.settled,
        horizon=horizon,
        **await off_loop(figures, outcomes),
        by_horizon=await off_loop(_by_horizon, decisions),
        by_agent=by_agent,
        by_instrument=by_instrument,
        groups_truncated=max(agents, instruments, len(decisions.by_horizon)) > GROUPS,
        series=[_point(decisions, outcomes, curve, index) async for index in paced(chosen)],
        series_thinned=request.start is None and len(chosen) < len(outcomes.value),
        basis=basis,
    )


def figures(outcomes: Outcomes) -> dict[str, Any]:
    """The fields of `Figures`."""
    values = outcomes.value
    if not len(values):
        return {"outcomes": 0}
    mean, curve = float(values.mean()), _Curve.of(outcomes)
    # Shifted, so that equal values give exactly 0, and no Sharpe ratio is made of rounding errors.
    volatility = float((values - values[0]).std(ddof=1)) if len(values) > 1 else None
    sharpe = mean / volatility if volatility else None
    wait = float((outcomes.settled_at - outcomes.decided_at).mean())
    return {
        "outcomes": len(values),
        "hit_rate": float((values > 0).mean()),
        "mean": mean,
        "volatility": volatility,
        "sharpe": sharpe,
        "annualised_sharpe": sharpe * math.sqrt(_YEAR / wait) if sharpe is not None and wait > 0 else None,
        "total": curve.total.item(-1),
        "max_drawdown": float(curve.drawdown.max()),
    }


def _by_horizon(decisions: Decisions) -> list[HorizonFigures]:
    listed = list(decisions.by_horizon.items())[:GROUPS]
    return [HorizonFigures(horizon=horizon, **figures(outcomes)) for horizon, outcomes in listed]


def _by_agent(decisions: Decisions, outcomes: Outcomes) -> tuple[list[AgentFigures], int]:
    """The groups with the most decisions, and how many groups there are."""
    groups = [(decisions.agents[agent], members) for agent, members in groups_of(decisions.agent).items()]
    groups.sort(key=lambda group: (-len(group[1]), group[0].pool_id, group[0].agent_id))
    return [
        AgentFigures(pool_id=agent.pool_id, agent_id=agent.agent_id, **_group_figures(members, outcomes))
        for agent, members in groups[:GROUPS]
    ], len(groups)


def _by_instrument(decisions: Decisions, outcomes: Outcomes) -> tuple[list[InstrumentFigures], int]:
    """A decision counts under each of its symbols."""
    symbols = decisions.symbols
    without = np.flatnonzero(np.bincount(symbols.owner, minlength=len(decisions)) == 0)
    owners = np.concatenate([symbols.owner, without])
    labels = np.concatenate([symbols.label, np.full_like(without, ELSEWHERE)])
    groups = [
        (None if label == ELSEWHERE else symbols.names[label], owners[chosen])
        for label, chosen in groups_of(labels).items()
    ]
    groups.sort(key=lambda group: (-len(group[1]), group[0] or ""))
    return [
        InstrumentFigures(symbol=symbol, **_group_figures(members, outcomes))
        for symbol, members in groups[:GROUPS]
    ], len(groups)


def _group_figures(members: Ints, outcomes: Outcomes) -> dict[str, Any]:
    places = outcomes.decision.searchsorted(members)
    is_settled = outcomes.decision.searchsorted(members, "right") > places
    return {"decisions": len(members), **figures(outcomes.at(places[is_settled]))}


def _points(curve: _Curve, request: GetSummary) -> list[int]:
    """The indexes of the outcomes to show. A thinned series keeps its ends and its largest drawdown."""
    length = len(curve.total)
    if request.start is not None or length <= request.points:
        return list(range(length)[request.start :][: request.points])
    trough = int(curve.drawdown.argmax())
    landmarks = [length - 1, 0, trough, int(curve.total[: trough + 1].argmax())][: request.points]
    evenly: list[int] = np.linspace(0, length - 1, request.points - len(landmarks), dtype=np.int64).tolist()
    return sorted({*landmarks, *evenly})


def _point(decisions: Decisions, outcomes: Outcomes, curve: _Curve, index: int) -> Point:
    decision = outcomes.decision.item(index)
    agent = decisions.agents[decisions.agent.item(decision)]
    return Point(
        memory_id=decisions.scan.row(outcomes.posted_on.item(index)).memory_id,
        pool_id=agent.pool_id,
        agent_id=agent.agent_id,
        symbols=decisions.symbols_of(decision),
        decided_at=times.to_datetime(outcomes.decided_at.item(index)),
        settled_at=times.to_datetime(outcomes.settled_at.item(index)),
        value=outcomes.value.item(index),
        total=curve.total.item(index),
        drawdown=curve.drawdown.item(index),
    )
