"""Ranking memories and sources by the outcomes of the decisions that used them."""

from array import array
from collections.abc import Iterable
from contextlib import aclosing
from typing import Any, NamedTuple

import numpy as np

from ...schema.experiments import (
    GROUPS,
    Attribution,
    GetAttribution,
    MemoryContrast,
    Rankings,
    SourceContrast,
)
from ...schema.fields import Agent
from ..caller import Permission
from ..engine.paging import fetch_size, pages
from ..engine.snapshot import Snapshot
from ..format.events import skim_content
from ..pacing import off_loop, paced
from ..projection.columns import ELSEWHERE, Column
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..search.arrays import Bools, Ints, run_starts
from ..times import NEVER
from .contrasts import Uses, rank
from .decisions import Decisions, Labels, Outcomes, as_ints, decisions_in, groups_of, labels_in
from .shown import showings

NOTE = (
    "This is correlation, not cause: a memory may be recalled only in good markets, or only by a good agent."
    " The intervals are not corrected for the number ranked, so the first of many look better than they are."
    " To test a memory, run the backtest again with `hide`, and compare the two runs."
)

_EXCERPT_CHARS = 300


class _UseLog:
    """Collects uses. A shared copy counts as its original, and what the caller cannot see is left out."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._positions: dict[str, int] = {}
        self._occasions, self._memories = array("q"), array("q")

    def add(self, occasion: int, memory_ids: Iterable[str]) -> None:
        for memory_id in memory_ids:
            if (position := self._positions.get(memory_id)) is None:
                position = self._positions[memory_id] = self._position(memory_id)
            if position != ELSEWHERE:
                self._occasions.append(occasion)
                self._memories.append(position)

    def uses(self, outcomes: Outcomes, occasion_of: Ints) -> Uses:
        return Uses(as_ints(self._occasions), as_ints(self._memories), outcomes, occasion_of)

    def _position(self, memory_id: str) -> int:
        row = self._view.find(memory_id)
        while row and row.lineage and (original := self._view.find(row.lineage.copy_of)):
            row = original
        return self._view.scan.position(row) if row else ELSEWHERE


async def attribute(snapshot: Snapshot, view: View, request: GetAttribution) -> Attribution:
    decisions = await decisions_in(view, of_run=snapshot.scope.run is not None)
    horizon = decisions.choose_horizon(request.horizon)
    outcomes = decisions.outcomes(horizon)
    sources = await labels_in(view.scan, "source")
    cited = await _cited(view, decisions, outcomes)
    shown = await _shown(snapshot, view, decisions, outcomes)
    return Attribution(
        note=NOTE,
        horizon=horizon,
        horizons=list(decisions.by_horizon)[:GROUPS],
        cited=await _rankings(snapshot, view, cited, sources, request),
        shown=await _rankings(snapshot, view, shown, sources, request),
        basis=snapshot.basis,
    )


async def _cited(view: View, decisions: Decisions, outcomes: Outcomes) -> Uses:
    log = _UseLog(view)
    async for index in paced(range(len(outcomes.value))):
        if lineage := decisions.scan.row(outcomes.posted_on.item(index)).lineage:
            log.add(index, lineage.derived_from)
    return log.uses(outcomes, np.arange(len(outcomes.value)))


async def _shown(snapshot: Snapshot, view: View, decisions: Decisions, outcomes: Outcomes) -> Uses:
    """A receipt belongs to its agent's next decision, and to those of that time that follow with no search.

    On the live desk, a caller who may not audit learns only what was shown to the agents that it acts for.
    """
    scope, caller = snapshot.scope, snapshot.scope.caller
    sees_all = scope.run is not None or caller.may(Permission.AUDIT)
    is_open = np.array([sees_all or caller.acts_for(agent) for agent in decisions.agents], np.bool_)
    written = await off_loop(_in_order_of_writing, decisions)
    log, follows_search = _UseLog(view), np.zeros(len(decisions), np.bool_)
    if len(outcomes.value):
        async with aclosing(showings(scope, view.as_of if scope.run else NEVER)) as every:
            async for showing in every:
                if (own := written.get(showing.agent)) is None:
                    continue
                index = int(own.order.searchsorted(showing.after, "right"))
                if not showing.is_exact:
                    index = max(index, int(own.latest_time.searchsorted(showing.at)))
                if index < len(own.decision):
                    follows_search[own.decision[index]] = True
                    log.add(own.decision.item(index), showing.memory_ids)
    occasions = await off_loop(_occasions, decisions, list(written.values()), follows_search)
    outcomes = outcomes.at(is_open[decisions.agent[outcomes.decision]])
    return log.uses(outcomes, occasions[outcomes.decision])


class _Written(NamedTuple):
    """One agent's decisions, in the order of writing."""

    decision: Ints
    order: Ints
    latest_time: Ints


def _in_order_of_writing(decisions: Decisions) -> dict[Agent, _Written]:
    written: dict[Agent, _Written] = {}
    for agent, own in groups_of(decisions.agent).items():
        ordered = own[decisions.order[own].argsort()]
        latest_time = np.maximum.accumulate(decisions.decided_at[ordered])
        written[decisions.agents[agent]] = _Written(ordered, decisions.order[ordered], latest_time)
    return written


def _occasions(decisions: Decisions, written: list[_Written], follows_search: Bools) -> Ints:
    """For each decision, the one that its receipts were logged under."""
    occasions = np.arange(len(decisions))
    for own, _, _ in written:
        begins = follows_search[own]
        begins[run_starts(decisions.decided_at[own])] = True
        occasions[own] = own[np.flatnonzero(begins)][begins.cumsum() - 1]
    return occasions


async def _rankings(
    snapshot: Snapshot, view: View, uses: Uses, sources: Labels, request: GetAttribution
) -> Rankings:
    scan = view.scan
    best, memories_ranked = await rank(uses, scan[Column.FINGERPRINT], request)
    memories: list[MemoryContrast] = []
    contrasts = {scan.row(position): contrast for position, contrast in best.items()}
    for page in pages(list(contrasts), fetch_size):
        memories += await _described(snapshot, view, page, contrasts)

    def by_source() -> tuple[Uses, Ints]:
        source_of = np.full(len(scan), ELSEWHERE)
        source_of[sources.owner] = sources.label
        used = source_of[uses.used]
        alphabetical = np.argsort(sorted(range(len(sources.names)), key=sources.names.__getitem__))
        has_source = used != ELSEWHERE
        return uses._replace(occasion=uses.occasion[has_source], used=used[has_source]), alphabetical

    best, sources_ranked = await rank(*await off_loop(by_source), request)
    return Rankings(
        decisions=len(uses.outcomes.value),
        memories=memories,
        sources=[SourceContrast(source=sources.names[label], **contrast) for label, contrast in best.items()],
        memories_ranked=memories_ranked,
        sources_ranked=sources_ranked,
    )


async def _described(
    snapshot: Snapshot, view: View, rows: list[MemoryRow], contrasts: dict[MemoryRow, dict[str, Any]]
) -> list[MemoryContrast]:
    found = zip(rows, view.states(rows), await snapshot.memories(rows), strict=True)
    return [
        MemoryContrast(
            memory_id=row.memory_id,
            excerpt=skim_content(event.content or "").text[:_EXCERPT_CHARS],
            status=state.status,
            **contrasts[row],
        )
        async for row, state, event in paced(found)
    ]
