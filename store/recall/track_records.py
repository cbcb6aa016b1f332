"""How the decisions that cited a memory turned out.

A withdrawn decision still counts, or an agent could clean its record by retracting its losses.
All of this works on columns, so that a lesson with thousands of citations costs little more than a new one.
"""

import numpy as np

from ...schema.outcomes import TrackRecord
from ..projection.scan import Scan
from ..projection.view import View
from ..search.arrays import Floats
from ..search.columns import NO_ROWS

_PRIOR_DECISIONS = 5  # The signal of a record with this many decisions is halved.


def track_record(view: View, memory_id: str) -> TrackRecord:
    if not any(part.projection.memories.citing(memory_id) for part in view.parts):
        return TrackRecord()
    values = np.sort(_credited(view.scan, memory_id))  # So that the order of writing cannot change the sum.
    if not len(values):
        return TrackRecord()
    wins, losses = int(np.count_nonzero(values > 0)), int(np.count_nonzero(values < 0))
    return TrackRecord(len(values), wins, losses, values.cumsum().item(-1) / len(values))


def track_signal(scan: Scan, position: int) -> float:
    """From -1 to 1: wins against losses, a decision's own among them, shrunk towards 0 when they are few."""
    values, outcomes = _credited(scan, scan.row(position).memory_id), scan.outcomes
    balance = np.sign(outcomes.value.item(position)) + (np.sign(values).sum() if len(values) else 0)
    return float(balance) / (len(values) + outcomes.is_settled.item(position) + _PRIOR_DECISIONS)


def _credited(scan: Scan, memory_id: str) -> Floats:
    """The latest outcome of each trade that cited the memory."""
    citing = scan.citing([memory_id])
    if not len(citing):
        return NO_ROWS.view(np.float64)
    outcomes = scan.outcomes
    settled = citing[outcomes.is_settled[citing] & scan.present[citing]]
    if (trades := scan.originals) is not None:
        # A decision, its copies and its corrections are one trade.
        settled = settled[np.lexsort((outcomes.order[settled], outcomes.known_at[settled], trades[settled]))]
        settled = settled[np.diff(trades[settled], append=-1) != 0]
    return outcomes.value[settled]
