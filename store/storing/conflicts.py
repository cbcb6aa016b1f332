"""Noticing that one memory contradicts another. The two are linked, and both stay as they are."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...schema.fields import SERVED_VALIDITIES
from ...schema.memories import Contradiction
from ..format.events import Content
from ..projection.analysis import TextAnalysis
from ..projection.columns import Column, Flag
from ..projection.memory_index import MemoryIndex
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..search.arrays import Ints, among

_MOST_SERVED = 3
_MOST_WAITING = 100
# More texts than this in one wording, such as daily closing prices, are a series and not a disagreement.
_SERIES_FROM = 8


class Claim(NamedTuple):
    """What a memory asserts, as far as conflicts depend on it."""

    text: TextAnalysis
    fact: str | None
    valid_from: int
    is_dated: bool  # Its `valid_from` was stated, and is not just the time at which it was first written.
    symbols: list[str]
    is_comparable: bool  # By its wording. Decisions and passages repeat theirs with new figures all the time.
    own_id: int = 0  # Its `Column.ID`, if it is already stored.

    @classmethod
    def of(cls, row: MemoryRow, content: Content, text: TextAnalysis) -> "Claim":
        own_id = row.cell(Column.ID)
        return cls(
            text, row.fact, row.valid_from, is_dated(row), content.symbols, _is_comparable(row), own_id
        )


class Rival(NamedTuple):
    """A stored memory that contradicts a claim."""

    row: MemoryRow
    shown: Contradiction
    is_waiting: bool  # For review.


def is_dated(row: MemoryRow) -> bool:
    return row.has(Flag.HAS_VALID_FROM) and not (row.lineage and row.lineage.undated)


def rivals(view: View, spaces: tuple[str, ...], claim: Claim, *, served: bool, waiting: bool) -> list[Rival]:
    """The memories that contradict a claim: those that are `served`, those `waiting` for review, or both."""
    found: list[Rival] = []
    for space in spaces if claim.fact else ():
        for row, waits in _same_period(view, space, claim):
            found.append(Rival(row, Contradiction(row.memory_id, "same_fact_and_period"), waits))
    if claim.text.wording and claim.is_comparable:
        for row, waits in _same_wording(view, spaces, claim):
            found.append(Rival(row, Contradiction(row.memory_id, "same_wording_other_figures"), waits))
    return [rival for rival in found if (waiting if rival.is_waiting else served)]


def same_claims(
    view: View, spaces: tuple[str, ...], claims: Collection[int], wording: int, *, after: int
) -> list[MemoryRow]:
    """The memories known after a time that have one of these claims, and this wording unless it is 0.

    Equal texts have equal claims, but so have different texts with the same figures.
    """
    wanted = np.array(sorted(claims), np.int64)

    def alike(memories: MemoryIndex) -> Ints:
        return memories.with_wording(wording) if wording else among(memories.column(Column.CLAIM), wanted)

    found = view.sample(spaces, alike)
    same = found.present & np.isin(found[Column.CLAIM], wanted) & (found[Column.KNOWN_AT] > after)
    return found.rows(np.flatnonzero(same))


def _same_period(view: View, space: str, claim: Claim) -> list[tuple[MemoryRow, bool]]:
    """The versions of a fact with another value for the same period: the winning one, and pending ones.

    Each comes with whether it is pending.
    """
    versions = view.versions((space,), claim.fact or "")
    if not len(versions):
        return []
    same = versions.present & (versions[Column.VALID_FROM] == claim.valid_from)
    if not same.any():
        return []
    statuses = versions.statuses
    same &= (versions[Column.ID] != claim.own_id) & (statuses.ends == versions[Column.VALID_TO])
    differs = versions[Column.CLAIM] != claim.text.claim
    served = np.flatnonzero(same & statuses.has_served_status)
    winner = served[np.lexsort(versions.precedence(served))[-1:]]
    waiting = np.flatnonzero(same & differs & statuses.with_status("pending"))[-_MOST_WAITING:]
    winning = [(row, False) for row in versions.rows(winner[differs[winner]])]
    return winning + [(row, True) for row in versions.rows(waiting)]


def _same_wording(view: View, spaces: tuple[str, ...], claim: Claim) -> list[tuple[MemoryRow, bool]]:
    alike = view.sample(spaces, lambda memories: memories.with_wording(claim.text.wording))
    if not len(alike):
        return []
    others = alike.present & (alike[Column.ID] != claim.own_id)
    if np.count_nonzero(others) > _SERIES_FROM:
        return []
    others &= alike[Column.CLAIM] != claim.text.claim
    if claim.fact:  # Two facts, or two versions of one, are compared by key and period instead.
        others &= alike[Column.FACT] == 0
    rows = [
        row
        for row in sorted(alike.rows(np.flatnonzero(others)), key=lambda row: row.when, reverse=True)
        if _is_comparable(row)
        and not _about_other_symbols(row, claim.symbols)
        and not (claim.is_dated and is_dated(row) and row.valid_from != claim.valid_from)
    ]
    in_force = [
        (row, state)
        for row, state in zip(rows, view.states(rows), strict=True)
        if state.validity in SERVED_VALIDITIES
    ]
    served = [(row, False) for row, state in in_force if state.has_served_status]
    return served[:_MOST_SERVED] + [(row, True) for row, state in in_force if state.status == "pending"]


def _is_comparable(row: MemoryRow) -> bool:
    return row.kind != "decision" and not row.has(Flag.PASSAGE)


def _about_other_symbols(row: MemoryRow, symbols: list[str]) -> bool:
    if not symbols or not row.has(Flag.HAS_SYMBOLS):
        return False
    labelled = row.part.projection.memories.with_labels("symbols", symbols)
    return not any(row.number in rows for rows in labelled)
