"""Read the end of a rotating log file."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO


def tail(path: Path, count: int, *, follow: bool) -> Iterator[str]:
    """The last lines, and with `follow` all that is added, across rotations."""
    first = True
    while True:
        with path.open(encoding="utf-8", errors="replace") as file:
            yield from deque(file, maxlen=count) if first else file
            if not follow:
                return
            while not _was_rotated(file, path):
                time.sleep(0.2)
                yield from file
            yield from file
        first = False


def _was_rotated(file: TextIO, path: Path) -> bool:
    with suppress(FileNotFoundError):  # the next file appears with its first line
        return not os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False
