"""A table with one row for each item of a list."""

from collections.abc import Iterator
from dataclasses import replace

from .paths import items, lookup, replaced
from .rows import FileRow, Table, is_blank


class Exploded:
    """Each item takes the list's place, beside the other cells of its row."""

    def __init__(self, table: Table, path: str) -> None:
        self.layout = table.layout
        self.path = path
        self.without_items = 0  # How many rows gave none, in the last pass.
        self._table = table

    def rows(self) -> Iterator[FileRow]:
        self.without_items = 0
        for row in self._table.rows():
            if row.problem:
                yield row
                continue
            found = [item for item in items(lookup(row.cells, self.path)) if not is_blank(item)]
            self.without_items += not found
            yield from (replace(row, cells=replaced(row.cells, self.path, item)) for item in found)
