"""From the cells of an HTML or Word table to blocks."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from .. import shapes
from ..blocks import Block

_OPENS_FIGURE = re.compile(r"[$€£¥(]{1,2}")
_CLOSES_FIGURE = re.compile(r"[)%]{1,2}|\) %")
_MARKER = re.compile(r"[^\w\s$€£¥]|o|\(\w{1,4}\)|\w\w?[.)]|(?i:item|note) [\w.]{1,5}[.:]?")
_LONGEST_CELL = 1_000
_HEADER_ROWS = 6

Cell = list[Block]


class Table(Struct):
    rows: list[list[Cell]] = []
    has_spans: bool = False  # Then a cell's place in its row does not tell its column.


def table_blocks(table: Table) -> Iterator[Block]:
    rows = [row for row in table.rows if any(row)]
    if _is_layout(rows):
        yield from (block for row in rows for cell in row for block in cell)
        return
    grid = [[" ".join(block.text for block in cell) for cell in row] for row in rows]
    texts = [_joined(row) for row in grid]
    # In a plain grid an empty cell tells which column the next one is in.
    is_plain = all(len(cells) == sum(map(bool, row)) for cells, row in zip(texts, grid, strict=True))
    if is_plain and not table.has_spans and len({len(row) for row in grid}) == 1:
        used = [column for column in range(len(grid[0])) if any(row[column] for row in grid)]
        lines = [" | ".join(row[column] for column in used).strip() for row in grid]
    else:
        lines = [" | ".join(cells) for cells in texts]

    start = next((index for index, cells in enumerate(texts) if len(cells) > 1), len(rows))
    for row, cells in zip(rows[:start], texts, strict=False):  # A caption, a heading or an item of a list.
        filled = [cell for cell in row if cell]
        yield from (
            filled[0] if len(filled) == 1 else [Block(cells[0], filled[0][0].page, style=filled[-1][0].style)]
        )
    body = _first_row_of_body(texts[start:])
    for index, (row, line) in enumerate(zip(rows[start:], lines[start:], strict=True)):
        page = next(cell for cell in row if cell)[0].page
        yield Block(line, page, "header" if index < body else "row")


def _is_layout(rows: Sequence[Sequence[Cell]]) -> bool:
    """Whether the table only places other tables or long texts on the page."""
    cells = [cell for row in rows for cell in row]
    has_table = any(block.kind == "row" or block.level for cell in cells for block in cell)
    return has_table or any(sum(len(block.text) for block in cell) > _LONGEST_CELL for cell in cells)


def _joined(row: Sequence[str]) -> list[str]:
    """The filled cells, with signs and brackets joined to their figures, and a bullet to its text."""
    cells: list[str] = []
    for text in filter(None, row):
        if cells and (
            _OPENS_FIGURE.fullmatch(cells[-1]) or (_CLOSES_FIGURE.fullmatch(text) and _is_figure(cells[-1]))
        ):
            cells[-1] += text
        else:
            cells.append(text)
    is_marked = len(cells) == 2 and _MARKER.fullmatch(cells[0]) and not _is_figure(cells[1])
    return [" ".join(cells)] if is_marked else cells


def _is_figure(text: str) -> bool:
    return len(text) < 30 and any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def _first_row_of_body(rows: Sequence[Sequence[str]]) -> int:
    for index, cells in enumerate(rows[: _HEADER_ROWS + 1]):
        if any(_is_figure(cell) and not shapes.is_period(cell) for cell in cells[1:]):
            while index and len(rows[index - 1]) == 1 and not is_caption(rows[index - 1][0]):
                index -= 1
            return index
    return 1 if len(rows) > 1 else 0


def is_caption(text: str) -> bool:
    return (shapes.is_units(text) or shapes.is_period(text)) and not shapes.is_prose(text)
