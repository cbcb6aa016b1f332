"""Progress of slow start-up work, on standard error."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(title: str) -> Generator[Callable[[int, int], None]]:
    """Yield `show(done, total)`: a bar on a terminal, and a line for each quarter anywhere else."""
    console = Console(stderr=True)
    if console.is_terminal:
        with Progress(console=console) as progress:
            bar = progress.add_task(title)
            yield lambda done, total: progress.update(bar, completed=done, total=total)
        return
    print(title, file=sys.stderr, flush=True)
    quarters = 0

    def show(done: int, total: int) -> None:
        nonlocal quarters
        if (reached := 4 * done // max(total, 1)) > quarters:
            quarters = reached
            print(f"  {25 * quarters}%", file=sys.stderr, flush=True)

    yield show
