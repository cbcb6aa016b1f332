"""A subscriber's position in the feed. It is sent as the id of each event."""

import re
from typing import NamedTuple, Self

from ...schema.errors import InvalidInput
from ..times import NEVER

_HASH_CHARS = 16
_ID = re.compile(r"([0-9]{1,15})_([0-9a-f]{16})_(-?[0-9]{1,18})(?:_([0-9]{1,18}))?")


class Watermark(NamedTuple):
    """A position in the order in which events become known. `order` breaks ties on `known_at`."""

    known_at: int
    order: int = NEVER


class FeedCursor(NamedTuple):
    """The subscriber has passed each event that is both written by `seq` and known by `watermark`."""

    seq: int
    hash: str
    watermark: Watermark

    def __str__(self) -> str:
        known_at, order = self.watermark
        return f"{self.seq}_{self.hash[:_HASH_CHARS]}_{known_at}" + ("" if order == NEVER else f"_{order}")

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _ID.fullmatch(text)
        if found is None:
            raise InvalidInput("after, or Last-Event-ID, must be the id of a streamed event.", field="after")
        return cls(int(found[1]), found[2], Watermark(int(found[3]), int(found[4] or NEVER)))
