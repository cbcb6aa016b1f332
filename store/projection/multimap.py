"""Several values under each key, held so that the garbage collector has little to visit."""

from collections.abc import Sequence
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_LONGEST_TUPLE = 16


class Multimap(dict[K, Sequence[V]]):
    """A full collection stops every request while it visits each list, but it skips tuples of plain values.

    Most keys have a value or two, so theirs are in a tuple.
    """

    def add(self, key: K, value: V) -> None:
        held = self.get(key, ())
        if isinstance(held, list):
            held.append(value)
        else:
            self[key] = (*held, value) if len(held) < _LONGEST_TUPLE else [*held, value]
