"""Listings as JSON Lines or CSV."""

import csv
import json
import os
import tempfile
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ...client.importing.values.formulas import guard

# Some readers take these three characters for the end of a line.
_LINE_BREAK_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


@contextmanager
def replacing(path: Path, encoding: str) -> Generator[TextIO]:
    """A temporary file that replaces `path` once it is complete. Only its owner can read it."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        with path.open("w", encoding=encoding, newline="") as file:
            yield file
        return
    path = path.resolve()
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding=encoding, newline="") as file:
            yield file
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def write_json_lines(file: TextIO, records: Iterable[Mapping[str, Any]]) -> int:
    count = 0
    for record in records:
        file.write(_json(record).translate(_LINE_BREAK_ESCAPES) + "\n")
        count += 1
    return count


def write_csv(file: TextIO, columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> int:
    # Quoted, a text stays one cell even in a spreadsheet that splits on semicolons.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    count = 0
    for record in records:
        writer.writerow(_cell(column, record.get(column)) for column in columns)
        count += 1
    return count


def _cell(column: str, value: Any) -> str | float:
    if value is None:
        return ""
    if isinstance(value, str) and column != "payload":  # a payload is always JSON, so "1" and 1 stay apart
        return guard(value)
    return value if type(value) in (int, float) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
