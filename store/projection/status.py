"""Status and validity, computed from the events inside a basis. Neither is ever stored."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ...schema.fields import SERVED_STATUSES, SERVED_VALIDITIES, WITHDRAWN_STATUSES, Status, Validity
from ..format import events
from ..search.arrays import Bools, Ints
from ..search.columns import NO_ROWS, Spliced

Codes = NDArray[np.int8]


class StatusCode(IntEnum):
    """Served statuses come between PENDING and CORRECTED, and withdrawn ones last: masks test ranges."""

    PENDING = 0
    ACTIVE = 1
    VERIFIED = 2
    DISPUTED = 3
    CORRECTED = 4
    RETRACTED = 5
    REJECTED = 6


class ValidityCode(IntEnum):
    """Served validities come first."""

    UPCOMING = 0
    CURRENT = 1
    SUPERSEDED = 2
    EXPIRED = 3


STATUSES: dict[int, Status] = {code.value: cast(Status, code.name.lower()) for code in StatusCode}
VALIDITIES: dict[int, Validity] = {code.value: cast(Validity, code.name.lower()) for code in ValidityCode}
# Plain integers, for use with arrays. Given an enum member, NumPy would widen an array to 64 bits.
CODE: dict[Status | Validity, int] = {
    name: code for names in (STATUSES, VALIDITIES) for code, name in names.items()
}

EXPIRY = -1  # The code of a change that ends validity and leaves the status alone.
CHANGE_CODES: dict[type[events.EventData], int] = {
    events.Held: CODE["pending"],
    events.Verified: CODE["verified"],
    events.Disputed: CODE["disputed"],
    events.Corrected: CODE["corrected"],
    events.Retracted: CODE["retracted"],
    events.Rejected: CODE["rejected"],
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
    """The status and the validity of many memories, as columns."""

    status: Codes
    validity: Codes
    vouched: Bools  # A person verified it, or wrote it as a correction. A later dispute does not undo that.
    valid_to: Spliced
    expired: Ints  # The position of the memory that each expiry concerns.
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

    def with_status(self, status: Status) -> Bools:
        return self.status == CODE[status]

    def with_validity(self, validity: Validity) -> Bools:
        return self.validity == CODE[validity]

    @property
    def has_served_status(self) -> Bools:
        return (self.status > CODE["pending"]) & (self.status < CODE["corrected"])

    @property
    def has_served_validity(self) -> Bools:
        return self.validity <= CODE["current"]

    @property
    def served(self) -> Bools:
        return self.has_served_status & self.has_served_validity


class State(NamedTuple):
    """The status and the validity of one memory."""

    status: Status
    validity: Validity
    ends: int  # `valid_to`, or the time of an earlier expiry.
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
    status = (~memories.pending).view(np.int8)  # PENDING is 0 and ACTIVE is 1.
    vouched = np.zeros(len(status), np.bool_)
    validity = memories.begun.astype(np.int8)  # UPCOMING is 0 and CURRENT is 1.
    validity[memories.lapsed] = CODE["expired"]
    expired = expired_at = NO_ROWS
    if changes is not None:
        in_order = np.lexsort((changes.order, changes.known_at))
        target, known_at, _, code = (column[in_order] for column in changes)
        _apply_changes(status, vouched, target, code)
        expired, expired_at = target[code == EXPIRY], known_at[code == EXPIRY]
        validity[expired[expired_at <= valid_at]] = CODE["expired"]

    vouched |= memories.corrected_by_person & (status != CODE["pending"])
    statuses = Statuses(status, validity, vouched, memories.valid_to, expired, expired_at)
    if (fact := memories.fact) is not None:
        is_version = fact.where(lambda facts: facts != 0) & memories.known & memories.begun
        versions = np.flatnonzero(is_version & statuses.has_served_status)
        outranked = all_but_greatest(versions, memories.precedence(versions), [fact[versions]])
        validity[outranked] = CODE["superseded"]
    return statuses


def all_but_greatest(positions: Ints, ranks: list[Ints], groups: list[Ints]) -> Ints:
    """The positions that another of their group outranks. The last of `ranks` counts most."""
    ranked = np.lexsort([*ranks, *groups])
    outranked = np.ones(max(len(ranked) - 1, 0), np.bool_)
    for group in (column[ranked] for column in groups):
        outranked &= group[:-1] == group[1:]
    return positions[ranked[:-1][outranked]]


def status_after(pending: bool, codes: list[int]) -> Status:
    """The status of one memory after changes with these codes, in order."""
    status = np.array([CODE["pending"] if pending else CODE["active"]], np.int8)
    _apply_changes(status, np.zeros(1, np.bool_), np.zeros(len(codes), np.int64), np.array(codes, np.int64))
    return STATUSES[status.item()]


def _apply_changes(status: Codes, vouched: Bools, target: Ints, code: Ints) -> None:
    """Update `status` and `vouched` in place, from changes in the order that they take effect.

    A dispute does not end a wait for review. Between verifying and disputing, the latest change wins.
    The first withdrawal is final. (Where an index repeats in an assignment, NumPy keeps the last value.)
    """
    vouched[target[code == CODE["verified"]]] = True
    status[target[code == CODE["pending"]]] = CODE["pending"]
    is_judgement = (code == CODE["verified"]) | (code == CODE["disputed"])
    opinion = is_judgement & ((status[target] != CODE["pending"]) | vouched[target])
    status[target[opinion]] = code[opinion]
    withdrawal = np.flatnonzero(code >= CODE["corrected"])[::-1]
    status[target[withdrawal]] = code[withdrawal]
