"""Noticing that a new memory contradicts a served one. It is reported and linked, and nothing is retired."""

import numpy as np

from .analysis import TextAnalysis
from .parts import Row
from .scan import Sample
from .search.arrays import Ints
from .search.projection import DATED, Column, Projection
from .view import View

_REPORTED = 3
# More texts than this in one wording, such as daily closing prices, are a series and not a disagreement.
_SERIES_FROM = 8


def same_period(
    view: View, spaces: tuple[str, ...], fact: str, valid_from: int, traits: TextAnalysis
) -> list[Row]:
    """The versions of a fact that give another value for the same period: in each space, the latest."""
    versions = view.versions(spaces, fact)
    rivals = versions.present & (versions[Column.VALID_FROM] == valid_from)
    if not rivals.any():
        return []
    standing = versions.standing
    rivals &= standing.has_served_status & (standing.ends == versions[Column.VALID_TO])
    in_order = sorted(versions.rows(np.flatnonzero(rivals)), key=view.place)
    latest = {row.space: row for row in in_order}
    return [row for row in latest.values() if row.cell(Column.CLAIM) != traits.claim]


def same_wording(
    view: View,
    spaces: tuple[str, ...],
    traits: TextAnalysis,
    *,
    valid_from: int | None,
    has_fact: bool,
    symbols: list[str],
) -> list[Row]:
    alike = view.sample(spaces, lambda projection: projection.wordings.rows(traits.wording))
    if not len(alike) or np.count_nonzero(alike.present) > _SERIES_FROM:
        return []
    rivals = [
        row
        for row in _other_claims(alike, traits, valid_from, has_fact)
        if row.kind != "decision" and not _about_other_symbols(row, symbols)
    ]
    served = [row for row, state in zip(rivals, view.states(rivals), strict=True) if state.is_served]
    return sorted(served, key=lambda row: row.when, reverse=True)[:_REPORTED]


def same_text(view: View, spaces: tuple[str, ...], traits: TextAnalysis, *, after: int) -> list[Row]:
    """The memories known after a time that may have this text, in any case of letters."""
    wording, claim = traits.wording, traits.claim

    def alike(projection: Projection) -> Ints:
        if wording:
            return projection.wordings.rows(wording)
        return np.flatnonzero(projection.table.column(Column.CLAIM) == claim)

    found = view.sample(spaces, alike)
    return found.rows(
        np.flatnonzero(found.present & (found[Column.CLAIM] == claim) & (found[Column.KNOWN_AT] > after))
    )


def _other_claims(alike: Sample, traits: TextAnalysis, valid_from: int | None, has_fact: bool) -> list[Row]:
    rivals = alike.present & (alike[Column.CLAIM] != traits.claim)
    if has_fact:  # Two facts, or two versions of one, are compared by key and period instead.
        rivals &= alike[Column.FACT] == 0
    if valid_from is not None:
        rivals &= (alike[Column.FLAGS] & DATED == 0) | (alike[Column.VALID_FROM] == valid_from)
    return alike.rows(np.flatnonzero(rivals))


def _about_other_symbols(row: Row, symbols: list[str]) -> bool:
    if not symbols:
        return False
    postings = row.part.projection.labels.get("symbols", {})
    return row.has_symbols and not any(row.number in postings.get(symbol, ()) for symbol in symbols)
