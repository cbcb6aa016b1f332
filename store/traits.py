"""What memories are compared by. Each is a hash of content alone, so it is the same in any store."""

from hashlib import blake2b
from typing import NamedTuple

import msgspec

from ..schema.fields import Agent, Kind
from .events import Content
from .search.figures import wording_and_figures

_canonical = msgspec.json.Encoder(order="deterministic").encode


class Traits(NamedTuple):
    fingerprint: int  # Equal for duplicates. It also breaks ties in every ordering.
    wording: int  # Equal for texts that differ in their figures alone; 0 for a text without figures.
    claim: int  # Equal for texts that state the same value.


def stable_hash(data: bytes) -> int:
    """Never 0, which stands for "none", and safe to negate."""
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1 or 1


def traits_of(space: str, author: Agent, kind: Kind, content: Content) -> Traits:
    return Traits(stable_hash(_canonical((space, author, kind, content))), *wording_and_claim(content.text))


def wording_and_claim(text: str) -> tuple[int, int]:
    """These never order anything, so Python's faster, per-process hash will do."""
    if parted := wording_and_figures(text):
        return hash(parted[0]) or 1, hash(parted[1])
    return 0, hash(text.casefold())
