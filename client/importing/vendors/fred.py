"""The vintages of an economic series, as FRED and ALFRED give them: a row for each, or a column for each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..names import names_text
from ..options import Options
from ..rows import BadRow, FileError, FileRow, Table, name_key
from ..values.cells import as_text, is_missing
from ..values.dates import DateColumn
from ..values.numbers import NumberColumn
from .vintages import changes, figure_text

_PERIOD = ("date", "observationdate", "periodstartdate")
_START = ("realtimestart", "realtimestartdate")
# The end of a vintage is never stored: it tells when the next revision came.
_UNUSED = re.compile(r"realtimeend(?:date)?|column\d+")
_SERIES = ("seriesid", "series")
_VINTAGE_COLUMN = re.compile(r"(?P<series>\w+)_(?P<day>(?:19|20)\d\d[01]\d[0-3]\d)")
_NOT_A_SERIES = re.compile(
    r"(?:al)?fred(?:graph)?|vintages?|obs(?:ervations?)?|series|data|download|response|output|file|all|\d+"
)


class _Shape(NamedTuple):
    period: str
    start: str | None  # None if each vintage is a column.
    values: Sequence[str]
    series: str | None


def as_vintages(table: Table, options: Options) -> Table:
    """The table's figures as versions of a fact, if it holds vintages. Otherwise the table itself."""
    if options.fields.keys() >= {"text", "known_at"} and not options.series:
        return table
    first = next((row for row in table.rows() if not row.problem), None)
    if shape := _shape(table.layout.columns or list(first.cells if first else ())):
        return _Vintages(table, shape, options, units=first and first.wrapper.get("units"))
    if options.series:
        raise FileError("--series is for FRED's vintages, which this file does not hold. Give --fact-key.")
    return table


def _shape(columns: Sequence[str]) -> _Shape | None:
    period, start, series = (
        next((column for column in columns if name_key(column) in names), None)
        for names in (_PERIOD, _START, _SERIES)
    )
    others = [name for name in columns if name not in (period, start, series)]
    values = [name for name in others if not _UNUSED.fullmatch(name_key(name))]
    fits = len(values) == 1 if start else values and all(map(_VINTAGE_COLUMN.fullmatch, values))
    return _Shape(period, start, values, series) if period and fits and not names_text(values[0]) else None


class _Vintages:
    def __init__(self, table: Table, shape: _Shape, options: Options, units: object) -> None:
        self.layout = replace(table.layout, tabular=False, untyped=False, columns=[], vintages=True)
        self._table = table
        self._shape = shape
        self._options = options
        self._units = "" if units in (None, "lin") else f"/{units}"  # `pch` is another series than the level.
        self._series = options.series or self._series_of_file()
        self._dates = {
            column: DateColumn(f"the column {column}", options.date_order, bare_is_end=column == shape.start)
            for column in (shape.period, shape.start)
            if column
        }
        self._numbers = NumberColumn(options.decimal)
        missing = 0
        for row in table.rows():
            for column, dates in self._dates.items():
                dates.observe(row.cells.get(column), f"{self.layout.position} {row.line}")
            for _, _, value in self._figures(row):
                missing += value == "." and shape.start is not None
                self._numbers.observe(str(value))
        for dates in self._dates.values():
            dates.choose_order()
        if self._numbers.doubtful:
            self._numbers.assumed = "point"  # FRED does not group thousands.
        if missing:
            self.layout.notes.append(f"Left out {missing:,} of the rows, whose value is missing.")

    def _series_of_file(self) -> str | None:
        shape, options = self._shape, self._options
        if shape.series or not shape.start:
            return None  # Each figure names its own.
        if shape.values[0] != "value":
            return shape.values[0].upper()
        words = re.findall(r"[a-z\d]+", (options.name or "").lower())
        if series := "_".join(word for word in words if not _NOT_A_SERIES.fullmatch(word)).upper():
            self.layout.notes.append(f"The series is {series}, by the file's name. If not, give --series.")
        elif "text" not in options.fields:
            columns = ", ".join(filter(None, (shape.period, shape.start, *shape.values)))
            raise FileError(
                "These are FRED's vintages, which do not name their series. Give --series, such as "
                f"--series GDPC1, or a --text. The columns are {columns}."
            )
        elif "fact_key" not in options.fields:
            self.layout.notes.append("To have each revision supersede the figure before it, give --series.")
        return series or None

    def rows(self) -> Iterator[FileRow]:
        self.layout.repeats = 0
        periods: dict[tuple[str | None, str], list[FileRow]] = defaultdict(list)
        for row in self._table.rows():
            try:
                versions = [] if row.problem else list(self._versions(row))
            except BadRow as error:
                versions, row = [], replace(row, problem=str(error))
            if row.problem:
                yield row
            for version in versions:
                periods[version.cells["series"], version.cells["date"]].append(version)
            if not self._shape.start:  # This row held all the vintages of its period.
                yield from self._changes(periods)
        yield from self._changes(periods)

    def _changes(self, periods: dict[tuple[str | None, str], list[FileRow]]) -> Iterator[FileRow]:
        for versions in periods.values():
            yield from changes(sorted(versions, key=lambda row: row.cells["known_at"]), self.layout)
        periods.clear()

    def _figures(self, row: FileRow) -> Iterator[tuple[str | None, str | None, Any]]:
        """Each value, after the series and the vintage's day if its column names them."""
        if self._shape.start:
            yield None, None, row.cells.get(self._shape.values[0])
            return
        for column, value in row.cells.items():
            if named := _VINTAGE_COLUMN.fullmatch(column):
                yield named["series"].upper(), named["day"], value

    def _versions(self, row: FileRow) -> Iterator[FileRow]:
        shape = self._shape
        dates = {column: reader.iso_text(row.cells.get(column)) for column, reader in self._dates.items()}
        period = dates[shape.period][:10]
        for named, day, cell in self._figures(row):
            if is_missing(cell) or cell == ".":
                continue
            value = self._numbers.value(cell) if isinstance(cell, str) else cell
            if not isinstance(value, int | float):
                raise BadRow(f"{str(cell)[:40]!r} is not clearly a number. Fix it, or give --decimal.")
            series = self._series or named or (shape.series and as_text(row.cells.get(shape.series) or ""))
            name = f"{series}{self._units}" if series else None
            cells = {
                "text": f"{name or 'The value'} for {period}: {figure_text(value)}",
                "kind": "observation",
                "fact_key": name and f"FRED/{name}",
                "known_at": f"{day[:4]}-{day[4:6]}-{day[6:]}" if day else dates[shape.start or ""],
                "valid_from": period,
                "source": "FRED",
                "series": series,
                "date": period,
                "value": value,
            }
            yield FileRow(row.line, cells, wrapper=row.cells)
