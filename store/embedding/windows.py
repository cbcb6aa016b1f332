"""Cut a long text into windows that a model can read."""

import math

MAX_WINDOWS = 32


def window_starts(length: int, width: int) -> list[int]:
    """Evenly spaced offsets of windows. They cover the text, unless that needs over `MAX_WINDOWS` of them."""
    count = min(math.ceil(length / width), MAX_WINDOWS)
    if count <= 1:
        return [0]
    return [n * (length - width) // (count - 1) for n in range(count)]
