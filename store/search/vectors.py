"""Int8 vectors. Their dot products are whole numbers, so no order of summing can change a score."""

from typing import Any, cast

import numpy as np
import simsimd
from numpy.typing import ArrayLike

from .arrays import Floats32, Vectors

_simd = cast(Any, simsimd)


def quantise(vector: ArrayLike) -> bytes:
    """Scale one vector to fill the int8 range. A cosine does not depend on the scale."""
    values = np.asarray(vector, np.float32)
    largest = float(np.abs(values).max())
    return np.rint(values * (127 / largest if largest else 0)).astype(np.int8).tobytes()


def dot_products(vectors: Vectors, probe: Vectors) -> Floats32:
    """The dot product of each row of `vectors` with the single row of `probe`."""
    if len(vectors) < 2:  # simsimd answers one pair with a bare number
        return (vectors.astype(np.int64) @ probe[0].astype(np.int64)).astype(np.float32)
    # Never pass `out`: simsimd 6.5 then drops a reference to None, and Python 3.11 aborts in time.
    return np.asarray(_simd.cdist(vectors, probe, metric="dot", out_dtype="float32")).reshape(-1)


def inverse_norms(vectors: Vectors) -> Floats32:
    if not vectors.size:
        return np.zeros(len(vectors), np.float32)
    squares = np.asarray(_simd.dot(vectors, vectors), np.float64).reshape(-1)
    return (1 / np.sqrt(np.maximum(squares, 1))).astype(np.float32)
