"""How far a subscriber has come. On the wire this is an event's id."""

import re
from typing import NamedTuple, Self

from ...schema.errors import InvalidInput
from ..times import NEVER

_HASH_CHARS = 16
_ID = re.compile(r"([0-9]{1,15})_([0-9a-f]{16})_(-?[0-9]{1,18})(?:_([0-9]{1,18}))?")


class Horizon(NamedTuple):
    """A place in the order in which events become known. `order` parts those known at one instant."""

    known_at: int
    order: int = NEVER


class Position(NamedTuple):
    """Every event has been dealt with that is both up to `seq` in the ledger and within the horizon."""

    seq: int
    hash: str
    horizon: Horizon

    def __str__(self) -> str:
        known_at, order = self.horizon
        return f"{self.seq}_{self.hash[:_HASH_CHARS]}_{known_at}" + ("" if order == NEVER else f"_{order}")

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _ID.fullmatch(text)
        if found is None:
            raise InvalidInput("after, or Last-Event-ID, must be the id of a streamed event.", field="after")
        return cls(int(found[1]), found[2], Horizon(int(found[3]), int(found[4] or NEVER)))
