"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from ....client.importing.rows import FileError, FileRow, Hints, Layout
from ....schema import limits
from .encodings import find_encoding
from .grid import Line, find_header, first_lines, header_names, header_score, rows_under

_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BAD_QUOTE = 'A quote is out of place. Put the whole cell in quotes, and double ("") those inside it.'


class DelimitedFile:
    def __init__(self, path: Path, hints: Hints, default_delimiter: str) -> None:
        csv.field_size_limit(4 * limits.PAYLOAD_BYTES)
        self.layout = Layout(tabular=True, untyped=True)
        self._path = path
        self._hints = hints
        self._encoding = find_encoding(path, hints.encoding, self.layout)
        candidates = default_delimiter + ",;\t|"
        self._delimiter = hints.delimiter or self._declared() or max(candidates, key=self._score)
        self.layout.comma_separated = self._delimiter == ","
        # Many programs write TSV with no quoting at all, so there a stray quote is only a character.
        self._quoted = self._delimiter != "\t" or self._is_well_quoted()
        self._header = find_header(first_lines(self._lines(self._delimiter, self._quoted), hints), hints)
        self.layout.columns = header_names(self._header)

    def rows(self) -> Iterator[FileRow]:
        return rows_under(self._header, self._lines(self._delimiter, self._quoted), ragged=False)

    def _declared(self) -> str | None:
        """The delimiter in a first line such as `sep=;`, which Excel understands."""
        with self._path.open(encoding=self._encoding) as file:
            found = _EXCEL_SEPARATOR.fullmatch(file.readline(20))
        return found[1] if found else None

    def _score(self, delimiter: str) -> tuple[bool, int, bool, int]:
        """Higher if the header has known names, then if it has several cells, then if rows are as wide."""
        with self._path.open(encoding=self._encoding, newline="") as file:
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            try:
                lines = first_lines((Line(reader.line_num, cells) for cells in reader), self._hints)
            except csv.Error:
                lines = first_lines(self._lines(delimiter, quoted=False), self._hints)
        if not lines:
            return False, 0, False, 0
        header = find_header(lines, self._hints)
        regular = sum(len(line.cells) == len(header.cells) for line in lines)
        return *header_score(header, self._hints), len(header.cells) > 1, regular

    def _is_well_quoted(self) -> bool:
        try:
            return not any(line.problem for line in self._lines(self._delimiter, quoted=True))
        except FileError:
            return False

    def _lines(self, delimiter: str, quoted: bool) -> Iterator[Line]:
        last_line = ""

        def tracking_last(texts: Iterator[str]) -> Iterator[str]:
            nonlocal last_line
            for text in texts:
                last_line = text
                yield text

        with self._path.open(encoding=self._encoding, newline="") as file:
            quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
            reader = csv.reader(
                tracking_last(file), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
            )
            while True:
                number = reader.line_num + 1
                try:
                    cells = next(reader)
                except StopIteration:
                    return
                except csv.Error as error:
                    if reader.line_num > number:  # Skipping this row would also skip the lines after it.
                        raise FileError(f"Line {number} opens a quote that is not closed.") from None
                    problem = "A cell is too long." if "limit" in str(error) else _BAD_QUOTE
                    yield Line(number, last_line.rstrip("\r\n").split(delimiter), problem)
                    continue
                if not _is_markdown_rule(cells):
                    yield Line(number, cells)


def _is_markdown_rule(cells: list[str]) -> bool:
    """A code fence, or the dashes under the header of a table."""
    if len(cells) == 1:
        return re.fullmatch(r"```\w*", cells[0]) is not None
    return any(cells) and all(re.fullmatch(r"(?::?-{3,}:?)?", cell.strip()) for cell in cells)
