"""What a cached answer about the security master is valid for."""

from typing import NamedTuple

from msgspec import Struct

from ..times import NEVER


class Edition(NamedTuple):
    """Names the versions inside a basis: of the first `written`, those that are known by `known_at`.

    Bases with the same edition know the same master, so nothing is cached without regard to it.
    """

    written: int
    known_at: int


class Stretch(Struct, frozen=True, gc=False):
    """A range of `known_at`, without its end, over which an answer stays the same."""

    start: int = -NEVER
    end: int = NEVER

    def covers(self, edition: Edition) -> bool:
        return self.start <= edition.known_at < self.end

    def within(self, other: "Stretch") -> "Stretch":
        return Stretch(max(self.start, other.start), min(self.end, other.end))
