"""Makes a pandas or a Polars frame from typed columns."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import import_module
from typing import Any, Literal, NamedTuple

Library = Literal["pandas", "polars"]
Type = Literal["text", "texts", "float", "integer", "boolean", "time"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_PANDAS_TYPES = {
    "text": "string",
    "texts": object,
    "float": "float64",
    "integer": "Int64",
    "boolean": "boolean",
}


class Column(NamedTuple):
    type: Type
    values: Sequence[Any]


Columns = Mapping[str, Column]


def frame_maker(library: Library) -> Callable[[Columns], Any]:
    """Raises `ModuleNotFoundError`, so call it before any request."""
    try:
        module = import_module(library)
    except ModuleNotFoundError as error:
        if error.name != library:
            raise
        advice = f"These frames need {library}. Install it with: pip install {library}"
        raise ModuleNotFoundError(advice, name=library) from None
    return partial(_pandas_frame if library == "pandas" else _polars_frame, module)


def _pandas_frame(pandas: Any, columns: Columns) -> Any:
    def series(column: Column) -> Any:
        if column.type != "time":
            return pandas.Series(column.values, dtype=_PANDAS_TYPES[column.type])
        # pandas 2 converts datetimes by way of nanoseconds, which end in 2262.
        times = import_module("numpy").array(_microseconds(column.values), dtype="datetime64[us]")
        return pandas.Series(times).dt.tz_localize("UTC")

    return pandas.DataFrame({name: series(column) for name, column in columns.items()})


def _polars_frame(polars: Any, columns: Columns) -> Any:
    types = {
        "text": polars.String,
        "texts": polars.List(polars.String),
        "float": polars.Float64,
        "integer": polars.Int64,
        "boolean": polars.Boolean,
        "time": polars.Datetime("us", "UTC"),
    }
    values = {
        name: _microseconds(cells) if kind == "time" else cells for name, (kind, cells) in columns.items()
    }
    return polars.DataFrame(values, schema={name: types[column.type] for name, column in columns.items()})


def _microseconds(times: Sequence[datetime | None]) -> list[int | None]:
    return [None if time is None else (time - _EPOCH) // _MICROSECOND for time in times]
