"""What the sources of revised figures share."""

from collections.abc import Iterable, Iterator

from ..rows import FileRow, Layout


def changes(vintages: Iterable[FileRow], layout: Layout) -> Iterator[FileRow]:
    """Of one figure's vintages, oldest first, those that change its value. `layout` counts the others."""
    in_force = None
    for row in vintages:
        if row.cells["value"] == in_force:
            layout.repeats += 1
        else:
            in_force = row.cells["value"]
            yield row


def figure_text(value: float) -> str:
    return f"{value:,}"
