"""Finds the header in a grid of cells (CSV or a spreadsheet), and names the cells of the rows below."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ....client.importing.rows import FileError, FileRow, Hints, column_names, is_blank, name_key

_SEARCHED_LINES = 60
_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum):?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Line:
    number: int
    cells: Sequence[Any]
    problem: str | None = None

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if not is_blank(cell)]

    @property
    def names(self) -> set[str]:
        return {name_key(cell) for cell in self.cells if isinstance(cell, str) and len(cell) < 200}


def first_lines(lines: Iterable[Line], hints: Hints) -> list[Line]:
    """The first non-blank lines, in which the header is looked for."""
    first = hints.header_line or 1
    return list(islice((line for line in lines if line.filled and line.number >= first), _SEARCHED_LINES))


def header_score(line: Line, hints: Hints) -> tuple[bool, int]:
    """Whether a line names the text column, and how many expected names it has."""
    return bool(line.names & hints.text_names), len(line.names & (hints.text_names | hints.other_names))


def find_header(lines: list[Line], hints: Hints) -> Line:
    """The line that names the columns. Titles and export details may stand above it."""
    if not lines:
        raise FileError("The file has no rows.")
    if hints.header_line:
        return lines[0]
    widths = sorted(len(line.filled) for line in lines)
    wide = [line for line in lines if 2 * len(line.filled) > widths[len(widths) // 2]]
    best = max(wide, key=lambda line: header_score(line, hints))
    return best if header_score(best, hints)[0] else wide[0]


def header_names(header: Line) -> list[str]:
    return column_names("" if cell is None else str(cell) for cell in header.cells)


def rows_under(header: Line, lines: Iterable[Line], *, ragged: bool) -> Iterator[FileRow]:
    """With `ragged`, a cell beyond the header's last is an unnamed column instead of an error."""
    names = header_names(header)
    previous: FileRow | None = None
    for line in lines:
        if line.number <= header.number or not (line.filled or line.problem):
            continue
        if line.cells[:1] == header.cells[:1] and line.filled == header.filled:
            continue  # files that were joined end to end repeat their header
        if previous:
            yield previous
        previous = _row(line, names, ragged)
    if previous:
        yield _reject_if_totals(previous)


def _row(line: Line, names: list[str], ragged: bool) -> FileRow:
    cells = dict(zip(names, line.cells, strict=False))
    beyond = enumerate(line.cells[len(names) :], len(names) + 1)
    surplus = {f"column_{position}": cell for position, cell in beyond if not is_blank(cell)}
    problem = line.problem
    if surplus and not ragged:
        problem = (
            f"It has {len(line.cells)} cells under a header of {len(names)}. "
            "Put quotes around a text that holds the separator."
        )
    return FileRow(line.number, cells | surplus, problem)


def _reject_if_totals(last: FileRow) -> FileRow:
    words = [cell for cell in last.cells.values() if isinstance(cell, str) and re.search(r"[^\W\d]", cell)]
    if len(words) == 1 and _TOTAL.fullmatch(words[0]):
        return replace(last, problem="It is a row of totals. Delete it.")
    return last
