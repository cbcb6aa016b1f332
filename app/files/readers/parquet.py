"""Parquet. Needs the `parquet` extra."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from ....client.importing.rows import FileError, FileRow, Layout, column_names

# pyarrow has no type annotations.
arrow: Any = import_module("pyarrow")
parquet: Any = import_module("pyarrow.parquet")

_BATCH_ROWS = 1_000
_BUFFER_BYTES = 1 << 20


class ParquetFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            self._stored = [name for name in file.schema_arrow.names if not _is_row_number(file, name)]
        self.layout = Layout(position="row", columns=column_names(self._stored))

    def rows(self) -> Iterator[FileRow]:
        number = 0
        with self._open() as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=self._stored, use_threads=False):
                for cells in zip(*map(_values, batch.columns), strict=True):
                    number += 1
                    yield FileRow(number, dict(zip(self.layout.columns, cells, strict=True)))

    @contextmanager
    def _open(self) -> Generator[Any]:
        with self._path.open("rb") as file:
            try:
                yield parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            except (arrow.ArrowException, OSError, OverflowError, ValueError) as error:
                raise FileError(f"It cannot be read as Parquet: {error}") from None


def _is_row_number(file: Any, name: str) -> bool:
    """pandas saves its unnamed index as a column."""
    return name.startswith("__index_level_") and arrow.types.is_integer(file.schema_arrow.field(name).type)


def _values(column: Any) -> list[Any]:
    if arrow.types.is_timestamp(column.type):  # Python's times stop at microseconds
        column = column.cast(arrow.timestamp("us", column.type.tz), safe=False)
    return column.to_pylist()
