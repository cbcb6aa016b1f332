"""Progress bars, shown only on a terminal."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .output import one_line

if TYPE_CHECKING:
    from rich.progress import Progress

_LABEL_CHARS = 40


@contextmanager
def bars() -> Generator["Progress"]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    _, *columns = Progress.get_default_columns()
    label = TextColumn("{task.description}", markup=False)
    progress = Progress(
        label,
        *columns,
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    if not sys.stderr.isatty():
        yield progress
        return
    with progress:
        yield progress


def label_of(name: str) -> str:
    return one_line(name, _LABEL_CHARS)


@contextmanager
def counting(label: str, total: int | None) -> Generator[Callable[[int], None]]:
    """One bar, and the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with bars() as progress:
        task = progress.add_task(label, total=total)
        yield lambda rows: progress.advance(task, rows)
