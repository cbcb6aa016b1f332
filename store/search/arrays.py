"""Array types, and the few array operations that numpy lacks or does slowly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Codes = NDArray[np.uint32]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Vectors = NDArray[np.int8]

_FILTER_SIZE = 1 << 14


def run_starts(values: NDArray[Any]) -> Ints:
    """Where each run of equal values begins."""
    begins = np.empty(len(values), np.bool_)
    begins[:1] = True
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins.nonzero()[0]


def run_lengths(starts: Ints, total: int) -> Ints:
    lengths = np.empty_like(starts)
    lengths[:-1] = starts[1:]
    lengths[-1:] = total
    lengths -= starts
    return lengths


def greatest_in_run(values: NDArray[Any], keys: NDArray[Any]) -> NDArray[Any]:
    """For each value, the greatest in its run of equal keys."""
    starts = run_starts(keys)
    return np.maximum.reduceat(values, starts).repeat(run_lengths(starts, len(keys)), axis=0)


def among(hashes: NDArray[Any], wanted: NDArray[Any]) -> Ints:
    """The indexes at which `hashes` has a value in `wanted`, which must be sorted and not empty.

    A table of the values' low bits rules out most hashes before the binary search.
    """
    low_bits = np.zeros(_FILTER_SIZE, np.bool_)
    low_bits[wanted & (_FILTER_SIZE - 1)] = True
    likely = low_bits.take(hashes & (_FILTER_SIZE - 1)).nonzero()[0]
    values = hashes[likely]
    return likely[wanted.take(wanted.searchsorted(values), mode="clip") == values]


def nth_largest(values: NDArray[Any], n: int) -> float:
    """The nth largest value, counting from 1, or the smallest when there are fewer."""
    place = max(len(values) - n, 0)
    return float(np.partition(values, place)[place])
