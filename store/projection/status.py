"""Status and validity, computed from the events inside a basis. Neither is ever stored."""

from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from ...schema.fields import SERVED_STATUSES, SERVED_VALIDITIES, WITHDRAWN_STATUSES, Status, Validity
from ..format import events
from ..search.arrays import Bools, Ints
from ..search.columns import NO_ROWS, Spliced

Codes = NDArray[np.int8]

STATUSES: tuple[Status, ...] = get_args(Status)
VALIDITIES: tuple[Validity, ...] = get_args(Validity)
PENDING, ACTIVE, VERIFIED, DISPUTED, CORRECTED, RETRACTED, REJECTED = range(7)
UPCOMING, CURRENT, SUPERSEDED, EXPIRED = range(4)
EXPIRY = -1  # A change that ends validity and leaves the status alone.

CHANGE_CODES: dict[type[events.EventData], int] = {
    events.Held: PENDING,
    events.Verified: VERIFIED,
    events.Disputed: DISPUTED,
    events.Corrected: CORRECTED,
    events.Retracted: RETRACTED,
    events.Rejected: REJECTED,
    events.Expired: EXPIRY,
}


class MemoryColumns(NamedTuple):
    """Columns over some memories. If one has a fact, all that fact's versions must be among them."""

    known: Bools
    begun: Bools
    lapsed: Bools  # Its stated period is over.
    pending: Bools
    corrected_by_person: Bools  # It is a correction that a reviewer or an admin wrote.
    valid_to: Spliced
    fact: Spliced | None
    precedence: Callable[[Ints], list[Ints]]  # Sort keys for versions of a fact. The last counts most.


class ChangeColumns(NamedTuple):
    """Columns over the status changes inside the basis."""

    target: Ints
    known_at: Ints
    order: Ints
    code: Ints


class Statuses(NamedTuple):
    status: Codes
    validity: Codes
    vouched: Bools  # A person verified it, or wrote it as a correction. A later dispute does not undo that.
    valid_to: Spliced
    expired: Ints
    expired_at: Ints

    @property
    def ends(self) -> Ints:
        """`valid_to`, or the time of an earlier expiry."""
        ends = self.valid_to.whole().copy()
        np.minimum.at(ends, self.expired, self.expired_at)
        return ends

    def of(self, position: int) -> "State":
        ends = self.valid_to.item(position)
        if len(self.expired):
            ends = int(self.expired_at[self.expired == position].min(initial=ends))
        status, validity = STATUSES[self.status.item(position)], VALIDITIES[self.validity.item(position)]
        return State(status, validity, ends, self.vouched.item(position))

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
        return self.status in WITHDRAWN_STATUSES

    @property
    def has_served_status(self) -> bool:
        return self.status in SERVED_STATUSES

    @property
    def is_served(self) -> bool:
        return self.has_served_status and self.validity in SERVED_VALIDITIES


def compute_statuses(memories: MemoryColumns, changes: ChangeColumns | None, valid_at: int) -> Statuses:
    status = (~memories.pending).view(np.int8)
    vouched = np.zeros(len(status), np.bool_)
    validity = memories.begun.astype(np.int8)
    validity[memories.lapsed] = EXPIRED
    expired = expired_at = NO_ROWS
    if changes is not None:
        in_order = np.lexsort((changes.order, changes.known_at))
        target, known_at, _, code = (column[in_order] for column in changes)
        _fold(status, vouched, target, code)
        expired, expired_at = target[code == EXPIRY], known_at[code == EXPIRY]
        validity[expired[expired_at <= valid_at]] = EXPIRED

    vouched |= memories.corrected_by_person & (status != PENDING)
    statuses = Statuses(status, validity, vouched, memories.valid_to, expired, expired_at)
    if (fact := memories.fact) is not None:
        is_rival = fact.where(lambda facts: facts != 0) & memories.known & memories.begun
        rivals = np.flatnonzero(is_rival & statuses.has_served_status)
        validity[all_but_greatest(rivals, memories.precedence(rivals), [fact[rivals]])] = SUPERSEDED
    return statuses


def all_but_greatest(positions: Ints, ranks: list[Ints], groups: list[Ints]) -> Ints:
    """The positions that another of their group outranks. The last of `ranks` counts most."""
    ranked = np.lexsort([*ranks, *groups])
    outranked = np.ones(max(len(ranked) - 1, 0), np.bool_)
    for group in (column[ranked] for column in groups):
        outranked &= group[:-1] == group[1:]
    return positions[ranked[:-1][outranked]]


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
