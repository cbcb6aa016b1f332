"""The reader of what runs found."""

from typing import NamedTuple

from ...schema.errors import Forbidden, InvalidInput
from ...schema.experiments import (
    GROUPS,
    Attribution,
    Compare,
    ComparedRun,
    Comparison,
    Difference,
    GetAttribution,
    GetSummary,
    Summary,
)
from ...schema.runs import Run
from ..engine.scope import Scope, bind, clock_of, visible_run
from ..handles import ReadHandle
from ..pacing import off_loop
from ..projection.view import View
from ..runs.lifecycle import run_reply
from .attribution import attribute
from .comparison import difference, pair
from .decisions import Decisions, decisions_in
from .intervals import CONFIDENCE
from .shown import first_divergence
from .summary import figures, summarise


class _Opened(NamedTuple):
    run: Run
    scope: Scope
    view: View
    decisions: Decisions

    async def compared(self, horizon: str | None) -> ComparedRun:
        decisions = self.decisions
        fields = await off_loop(figures, decisions.outcomes(horizon))
        return ComparedRun(run=self.run, decisions=len(decisions), settled=decisions.settled, **fields)


class ExperimentReader(ReadHandle):
    async def summary(self, request: GetSummary) -> Summary:
        self._refuse_run_keys()
        opened = await self._open(request.run_id, self._snapshot.scope, self._snapshot.as_of)
        return await summarise(opened.decisions, request, opened.run, self.basis)

    async def comparison(self, request: Compare) -> Comparison:
        self._refuse_run_keys()
        if len(set(request.run_id)) < len(request.run_id):
            raise InvalidInput("run_id names a run twice. Name each once.", field="run_id")
        for run_id in request.run_id:
            visible_run(self._snapshot.scope.tenant, self.caller, run_id)
        await self._call.store.receipts.flush()
        first, *later = request.run_id
        baseline = await self._open_at_clock(first)
        horizon = baseline.decisions.choose_horizon(request.horizon)
        confidence = 1 - (1 - CONFIDENCE) / len(later)  # Bonferroni's correction.
        runs = [await baseline.compared(horizon)]
        differences: list[Difference] = []
        for run_id in later:
            other = await self._open_at_clock(run_id)
            pairing = await off_loop(pair, baseline.decisions, other.decisions, horizon)
            divergence = await first_divergence((baseline.scope, baseline.view), (other.scope, other.view))
            differences.append(
                await off_loop(difference, baseline.run, other.run, pairing, confidence, divergence)
            )
            runs.append(await other.compared(horizon))
        horizons = list(baseline.decisions.by_horizon)[:GROUPS]
        return Comparison(
            runs=runs, differences=differences, horizon=horizon, horizons=horizons, confidence=CONFIDENCE
        )

    async def attribution(self, request: GetAttribution) -> Attribution:
        self._refuse_run_keys()
        await self._call.store.receipts.flush()
        snapshot = self._snapshot
        view = await self._view(snapshot.scope, snapshot.as_of)
        return await attribute(snapshot, view, request)

    def _refuse_run_keys(self) -> None:
        if self.caller.run_id:
            raise Forbidden("A run's key may not do this. Use its owner's key, a reviewer's or an admin's.")

    async def _open_at_clock(self, run_id: str) -> _Opened:
        tenant = self._snapshot.scope.tenant
        await tenant.sync([await tenant.run_ledger(run_id)])
        scope = await bind(tenant, self.caller, run_id)
        return await self._open(run_id, scope, scope.now())

    async def _open(self, run_id: str, scope: Scope, as_of: int) -> _Opened:
        state = visible_run(scope.tenant, self.caller, run_id)
        run = run_reply(state, scope.now(), (await clock_of(scope.top.ledger)).finish)
        view = await self._view(scope, as_of)
        return _Opened(run, scope, view, await decisions_in(view, of_run=True))

    async def _view(self, scope: Scope, as_of: int) -> View:
        """It ignores `hide`, because a run's decisions count even if the run could not read them."""
        return View(await scope.load(self._snapshot.resources.embedder.dimensions), as_of, as_of)
