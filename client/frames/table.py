"""A pandas, Polars or Arrow frame as a table of plain Python values, which the importer can read."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, cast

from ...schema.errors import InvalidInput
from ..importing.rows import FileRow, Layout, column_names, is_blank, name_key

_ROWS_AT_ONCE = 1_000
# What pandas' `read_csv` makes of a blank header.
_UNNAMED = re.compile(r"Unnamed: \d+(?:_level_\d+)?")


class _Column(NamedTuple):
    label: Hashable  # What the frame calls it.
    header: str
    values: Callable[[slice], list[Any]]


class FrameTable:
    """Its rows are numbered from 0. As in a workbook, a text that is plainly a number is read as one."""

    def __init__(self, frame: Any) -> None:
        self.length, self._columns = _columns_of(frame)
        names = column_names(_as_saved([column.header for column in self._columns]))
        self.layout = Layout(position="row", tabular=True, columns=names)
        self._names = {
            column.label: name for column, name in reversed([*zip(self._columns, names, strict=True)])
        }
        self._dated = [self._holds_dates(column) for column in self._columns]

    def name_of(self, label: object) -> str | None:
        """The importer's name for the column that the frame calls `label`, such as 0 or ("Close", "AAPL")."""
        try:
            return None if isinstance(label, bool | float) else self._names.get(label)
        except TypeError:
            return None

    def rows(self) -> Iterator[FileRow]:
        for part in self._parts():
            columns = [
                [cell and cell.date() for cell in _cells(column, part)] if dated else _cells(column, part)
                for column, dated in zip(self._columns, self._dated, strict=True)
            ]
            for number, cells in enumerate(zip(*columns, strict=True), part.start):
                if not all(map(is_blank, cells)):
                    yield FileRow(number, dict(zip(self.layout.columns, cells, strict=True)))

    def _parts(self) -> Iterator[slice]:
        for start in range(0, self.length, _ROWS_AT_ONCE):
            yield slice(start, min(start + _ROWS_AT_ONCE, self.length))

    def _holds_dates(self, column: _Column) -> bool:
        """pandas keeps plain dates as midnights without a zone."""
        cells = (cell for part in self._parts() for cell in _cells(column, part) if cell is not None)
        return all(
            isinstance(cell, datetime) and not cell.tzinfo and cell.time() == time.min for cell in cells
        )


def _as_saved(headers: Sequence[str]) -> Iterator[str]:
    """The headers as they stood in the file that the frame was read from."""
    copies: Counter[str] = Counter()
    renamed: dict[str, str] = {}  # What pandas and Polars would call each header's next copy.
    for header in headers:
        saved = renamed.get(header, header)
        copies[saved] += 1
        renamed |= {f"{saved}.{copies[saved]}": saved, f"{saved}_duplicated_{copies[saved] - 1}": saved}
        yield "" if _UNNAMED.fullmatch(saved) else saved


def _columns_of(frame: Any) -> tuple[int, list[_Column]]:
    # A library that made this frame is loaded already.
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas and isinstance(frame, pandas.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if polars and isinstance(frame, polars.LazyFrame):
        frame = frame.collect()
    if pandas and isinstance(frame, pandas.DataFrame):
        return len(frame), [*_pandas_index(frame), *_pandas_columns(frame)]
    if polars and isinstance(frame, polars.DataFrame):
        return len(frame), [
            _Column(one.name, one.name, partial(_polars_values, polars, one)) for one in frame
        ]
    if arrow and isinstance(frame, arrow.Table | arrow.RecordBatch):
        return len(frame), [
            _Column(name, name, partial(_arrow_values, arrow, column))
            for name, column in zip(frame.column_names, frame.columns, strict=True)
            if not (name.startswith("__index_level_") and arrow.types.is_integer(column.type))
        ]
    raise InvalidInput(
        f"Give a pandas or Polars DataFrame, or an Arrow table, not a {type(frame).__name__}.", field="frame"
    )


def _pandas_index(frame: Any) -> Iterator[_Column]:
    """Each level, named as `reset_index` would, unless it only numbers the rows or repeats a column."""
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if label is None and values.dtype.kind in "iu":
            continue
        alike = (frame.iloc[:, at] for at, other in enumerate(frame.columns) if other == label)
        if not any(values.array.equals(column.array) for column in alike):
            unnamed = f"level_{level}" if frame.index.nlevels > 1 else "index"
            label = unnamed if label is None else label
            yield _Column(label, _header(label), partial(_pandas_values, values.array))


def _pandas_columns(frame: Any) -> Iterator[_Column]:
    headers = frame.columns
    for label in frame.columns.names:
        # yfinance puts even a single ticker in a level of the header.
        if headers.nlevels > 1 and name_key(str(label)) in ("ticker", "symbol", "symbols"):
            tickers = [ticker for ticker in headers.unique(label) if not is_blank(ticker)]
            if len(tickers) == 1:
                headers = headers.droplevel(label)
                yield _Column(label, label, partial(_repeated, tickers[0]))
    for position, (label, header) in enumerate(zip(frame.columns, headers, strict=True)):
        yield _Column(label, _header(header), partial(_pandas_values, frame.iloc[:, position].array))


def _header(label: object) -> str:
    levels = map(str, cast("tuple[object, ...]", label) if isinstance(label, tuple) else [label])
    return "_".join(level for level in levels if level and not _UNNAMED.fullmatch(level))


def _repeated(value: object, part: slice) -> list[Any]:
    return [value] * (part.stop - part.start)


def _pandas_values(array: Any, part: slice) -> list[Any]:
    return list(array[part])


def _polars_values(polars: Any, series: Any, part: slice) -> list[Any]:
    values = series[part]
    if values.dtype == polars.Float32:
        values = values.cast(polars.String).cast(polars.Float64)
    return values.to_list()


def _arrow_values(arrow: Any, column: Any, part: slice) -> list[Any]:
    values = column[part]
    if arrow.types.is_float32(values.type):
        values = values.cast(arrow.string()).cast(arrow.float64())
    if arrow.types.is_timestamp(values.type):  # Python's times stop at microseconds.
        values = values.cast(arrow.timestamp("us", values.type.tz), safe=False)
    return values.to_pylist()


def _cells(column: _Column, part: slice) -> list[Any]:
    return list(map(_plain, column.values(part)))


def _plain(value: Any) -> Any:
    """A value of the standard library's types. Every kind of missing value is None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return None if value != value else float(value)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else _plain(float(value))
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "to_pydatetime"):
        # A year that Python cannot hold stays text, and so makes a bad row.
        return value.to_pydatetime(warn=False) if 1 <= value.year <= 9999 else str(value)
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in cast("Mapping[Any, Any]", value).items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, cast("set[Any]", value)), key=str)
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0):
        return list(map(_plain, cast("list[Any]", value)))
    return _from_numpy(value) if hasattr(value, "dtype") else value


def _from_numpy(scalar: Any) -> Any:
    if scalar.dtype.kind == "f":  # By way of text, or a float32's 0.1 would become 0.10000000149.
        return _plain(float(str(scalar)))
    if scalar.dtype.kind == "M":  # In nanoseconds, `item` would give an integer.
        return scalar.astype("datetime64[us]").item()
    return str(scalar) if scalar.dtype.kind == "m" else _plain(scalar.item())
