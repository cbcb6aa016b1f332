"""Excel workbooks. Needs the `xlsx` extra."""

import warnings
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl

from ....client.importing.rows import FileError, FileRow, Hints, Layout
from .grid import Line, find_header, first_lines, header_names, header_score, rows_under

_DAMAGED_FILE_ERRORS = (
    BadZipFile,
    EOFError,
    KeyError,
    OSError,
    SyntaxError,
    TypeError,
    ValueError,
    zlib.error,
)


class Workbook:
    def __init__(self, path: Path, hints: Hints) -> None:
        self.layout = Layout(position="row", tabular=True)
        self._path = path
        with self._open() as workbook:
            sheets = [sheet for sheet in workbook.worksheets if _is_wanted(sheet, hints.sheet)]
            if not sheets:
                raise FileError(
                    f"There is no sheet {hints.sheet!r}. It has {', '.join(workbook.sheetnames)}."
                )
            starts = {sheet.title: first_lines(_lines(sheet), hints) for sheet in sheets}
        headers = {title: find_header(lines, hints) for title, lines in starts.items() if lines}
        if not headers:
            raise FileError("The file has no rows.")
        titles = [title for title, header in headers.items() if header_score(header, hints)[0]]
        if len(titles) > 1:
            raise FileError(f"Several sheets hold rows: {', '.join(titles)}. Choose one with --sheet.")
        self._title = next(iter(titles or headers))
        self._header = headers[self._title]
        self.layout.columns = header_names(self._header)
        if len(headers) > 1:
            self.layout.notes.append(f"Read the sheet {self._title}. For another, give --sheet.")

    def rows(self) -> Iterator[FileRow]:
        with self._open() as workbook:
            yield from rows_under(self._header, _lines(workbook[self._title]), ragged=True)

    @contextmanager
    def _open(self) -> Generator[Any]:
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other parts we do not read
        with self._path.open("rb") as file:
            try:
                yield openpyxl.load_workbook(file, read_only=True, data_only=True)
            except _DAMAGED_FILE_ERRORS:
                raise FileError("It is damaged, or not an xlsx workbook. Save it again as xlsx.") from None


def _is_wanted(sheet: Any, title: str | None) -> bool:
    return sheet.title.casefold() == title.casefold() if title else sheet.sheet_state == "visible"


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state too small a size, which would cut rows off
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        yield Line(number, [_value(cell) for cell in cells])


def _value(cell: object) -> object:
    """A spreadsheet has no type for a date alone: it stores that day's midnight."""
    return cell.date() if isinstance(cell, datetime) and cell.time() == time.min else cell
