"""Status and validity, computed from the events inside a basis. Neither is ever stored."""

from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from ..schema.fields import Status, Validity
from . import events
from .search.columns import Ints

Bools = NDArray[np.bool_]
Codes = NDArray[np.int8]

STATUSES: tuple[Status, ...] = get_args(Status)
VALIDITIES: tuple[Validity, ...] = get_args(Validity)
PENDING, ACTIVE, VERIFIED, DISPUTED, CORRECTED, RETRACTED, REJECTED = range(7)
UPCOMING, CURRENT, SUPERSEDED, EXPIRED = range(4)
EXPIRY = -1  # A change that ends validity and leaves the status alone.

CHANGE_CODES: dict[type[events.Facts], int] = {
    events.Held: PENDING,
    events.Verified: VERIFIED,
    events.Disputed: DISPUTED,
    events.Corrected: CORRECTED,
    events.Retracted: RETRACTED,
    events.Rejected: REJECTED,
    events.Expired: EXPIRY,
}


class Memories(NamedTuple):
    """Columns over some memories. If one has a fact, all that fact's versions must be among them."""

    known: Bools
    known_at: Ints
    valid_from: Ints
    valid_to: Ints
    fact: Ints
    order: Ints
    pending: Ints


class Changes(NamedTuple):
    """Columns over the status changes inside the basis."""

    target: Ints
    known_at: Ints
    order: Ints
    code: Ints


class Standing(NamedTuple):
    status: Codes
    validity: Codes
    ends: Ints  # `valid_to`, or the time of an earlier expiry.
    vouched: Bools  # A person has verified it. A later dispute does not undo that.

    @property
    def has_served_status(self) -> Bools:
        return (self.status > PENDING) & (self.status < CORRECTED)

    @property
    def served(self) -> Bools:
        return self.has_served_status & (self.validity <= CURRENT)


class State(NamedTuple):
    """The standing of one memory."""

    status: Status
    validity: Validity
    ends: int
    vouched: bool

    @property
    def is_withdrawn(self) -> bool:
        return self.status in ("corrected", "retracted", "rejected")

    @property
    def has_served_status(self) -> bool:
        return self.status in ("active", "verified", "disputed")

    @property
    def is_served(self) -> bool:
        return self.has_served_status and self.validity in ("current", "upcoming")


def judge(memories: Memories, changes: Changes | None, valid_at: int) -> Standing:
    status = (memories.pending == 0).view(np.int8)
    ends = memories.valid_to
    vouched = np.zeros(len(status), np.bool_)
    if changes is not None:
        in_order = np.lexsort((changes.order, changes.known_at))
        target, known_at, _, code = (column[in_order] for column in changes)
        _fold(status, vouched, target, code)
        ends = ends.copy()
        np.minimum.at(ends, target[code == EXPIRY], known_at[code == EXPIRY])

    begun = memories.valid_from <= valid_at
    validity = begun.astype(np.int8)
    validity[ends <= valid_at] = EXPIRED
    standing = Standing(status, validity, ends, vouched)
    if memories.fact.any():
        rivals = np.flatnonzero((memories.fact != 0) & memories.known & begun & standing.has_served_status)
        ranks = (memories.order, memories.known_at, memories.valid_from)
        validity[all_but_greatest(rivals, ranks, (memories.fact,))] = SUPERSEDED
    return standing


def all_but_greatest(positions: Ints, ranks: tuple[Ints, ...], groups: tuple[Ints, ...]) -> Ints:
    """The positions that another of their group outranks. The last of `ranks` counts most."""
    ranked = positions[np.lexsort([column[positions] for column in (*ranks, *groups)])]
    outranked = np.ones(max(len(ranked) - 1, 0), np.bool_)
    for column in groups:
        outranked &= column[ranked[:-1]] == column[ranked[1:]]
    return ranked[:-1][outranked]


def status_after(pending: bool, codes: list[int]) -> Status:
    status = np.array([PENDING if pending else ACTIVE], np.int8)
    _fold(status, np.zeros(1, np.bool_), np.zeros(len(codes), np.int64), np.array(codes, np.int64))
    return STATUSES[status.item()]


def _fold(status: Codes, vouched: Bools, target: Ints, code: Ints) -> None:
    """Only a verdict ends a wait for review; the latest opinion stands; the first withdrawal is final.

    Where an index repeats in an assignment, numpy keeps the last value.
    """
    vouched[target[code == VERIFIED]] = True
    status[target[code == PENDING]] = PENDING
    opinion = ((code == VERIFIED) | (code == DISPUTED)) & ((status[target] != PENDING) | vouched[target])
    status[target[opinion]] = code[opinion]
    withdrawal = np.flatnonzero(code >= CORRECTED)[::-1]
    status[target[withdrawal]] = code[withdrawal]
