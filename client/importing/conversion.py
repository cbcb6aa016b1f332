"""Converts the rows of a file to memories. No server is involved."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, cast

import msgspec

from ...schema import limits
from ...schema.fields import WITHDRAWN_STATUSES
from ...schema.memories import NewMemory
from .mapping import REJECT_COLUMNS, ColumnMap, expected_names
from .rows import BadRow, FileError, FileRow, Hints, Table, is_blank, tidy
from .values.cells import NumberColumn, as_fraction, as_json, as_list, as_text, whole_if_possible
from .values.dates import DateColumn
from .values.formulas import unguard

TIMES = ("known_at", "valid_from", "valid_to")
_LISTS = ("keywords", "symbols", "derived_from")
_MAX_COLUMNS = 20_000
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NO_VALUE = {"", "n/a", "#n/a", "nan", "nat", "null", "none", "-"}


@dataclass(frozen=True)
class Options:
    fields: Mapping[str, str] = field(default_factory=dict[str, str])
    ignore: Sequence[str] = ()
    timezone: tzinfo | None = None
    date_order: str | None = None
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_line: int | None = None


class Conversion:
    def __init__(
        self,
        open_table: Callable[[Hints], Table],
        options: Options,
        on_row: Callable[[], None] = lambda: None,
    ) -> None:
        """Scans the file, since date and number formats depend on whole columns. Raises `FileError`."""
        texts, others = expected_names(options.fields)
        hints = Hints(texts, others, options.encoding, options.delimiter, options.sheet, options.header_line)
        self.table = open_table(hints)
        self.layout = self.table.layout
        self.map = ColumnMap(self._columns(), options.fields, options.ignore)
        self._dates = {
            name: DateColumn(
                f"the column {source}" if source.column else str(source),
                options.date_order,
                options.timezone,
                bare_is_end=name == "known_at",
            )
            for name, source in self.map.sources.items()
            if name in TIMES
        }
        self._numbers = (
            {column: NumberColumn() for column in self.map.payload_columns} if self.layout.tabular else {}
        )
        self.row_count = self._scan(on_row)
        if "known_at" in self._dates and not self.map.is_export:
            self.layout.notes += self._dates["known_at"].warnings()

    def memory(self, row: FileRow) -> dict[str, Any]:
        """Raises `BadRow`."""
        if row.problem:
            raise BadRow(row.problem)
        cells = self._cells(row)
        if self.map.is_export and cells.get("status") in WITHDRAWN_STATUSES:
            raise BadRow(f"It was {cells['status']}, and importing it would serve it again.")
        memory: dict[str, Any] = {}
        for name, source in self.map.sources.items():
            try:
                memory[name] = self._field(name, source.value(cells))
            except BadRow as error:
                raise BadRow(f"{source if source.column else name}: {error}") from None
        memory["payload"] = self._payload(memory.get("payload"), cells)
        if self.map.is_export and cells.get("status") == "pending":
            memory["review"] = True
        return _validated({name: value for name, value in memory.items() if value is not None})

    def _columns(self) -> list[str]:
        columns = dict.fromkeys(self.layout.columns)
        if self.layout.columns and (self.layout.untyped or not self.layout.tabular):
            return list(columns)
        first_problem = None
        for row in self.table.rows():
            if row.problem:
                first_problem = first_problem or f"Line {row.line}: {row.problem}"
            else:
                columns.update(dict.fromkeys(row.cells))
            if len(columns) > _MAX_COLUMNS:
                raise FileError(f"It has over {_MAX_COLUMNS:,} columns. Give each row the same names.")
        if not columns:
            raise FileError(first_problem or "The file has no rows.")
        return list(columns)

    def _scan(self, on_row: Callable[[], None]) -> int:
        """Learn each column's format, drop the empty columns, and return the number of rows."""
        count = 0
        filled: set[str] = set()
        for row in self.table.rows():
            count += 1
            on_row()
            if row.problem:
                continue
            cells = self._cells(row)
            filled.update(column for column, cell in cells.items() if not is_blank(cell))
            for column, numbers in self._numbers.items():
                if isinstance(cell := cells.get(column), str):
                    numbers.observe(cell)
            for name, dates in self._dates.items():
                try:
                    value = self.map.sources[name].value(cells)
                except BadRow:
                    continue
                dates.observe(value, f"{self.layout.position} {row.line}")
        if not count:
            raise FileError("The file has a header and no rows.")
        for dates in self._dates.values():
            dates.choose_order()
        self.map.payload_columns = [column for column in self.map.payload_columns if column in filled]
        return count

    def _cells(self, row: FileRow) -> dict[str, Any]:
        if self.layout.untyped and (self.map.is_export or REJECT_COLUMNS[0] in row.cells):
            return {name: unguard(cell) for name, cell in row.cells.items()}
        return row.cells

    def _field(self, name: str, value: Any) -> Any:
        if name == "payload":
            return self._stated_payload(value)
        if isinstance(value, float):
            value = as_json(value)
        if is_blank(value):
            if name in ("text", "known_at"):
                raise BadRow("It is empty.")
            return None
        if name in TIMES:
            if name == "valid_to" and str(value).strip().lower() in _NO_VALUE:
                return None
            return self._dates[name].iso_text(value)
        if name in _LISTS:
            return as_list(value) or None
        if name == "confidence":
            return None if str(value).strip().lower() in _NO_VALUE else as_fraction(value)
        text = as_text(value) if self.map.is_export else tidy(as_text(value))
        if name == "review":
            return _BOOLEANS.get(text.lower(), text) or None
        return text.lower() if name in ("kind", "visibility") else text

    def _stated_payload(self, value: Any) -> Any:
        is_typed = not self.layout.tabular and self.map.sources["payload"].column
        if is_typed or not isinstance(value, str):
            return as_json(value)
        try:
            return as_json(json.loads(value)) if value.strip() else None
        except (ValueError, RecursionError):
            raise BadRow('It is not JSON, such as {"pe": 20}.') from None

    def _payload(self, stated: Any, cells: Mapping[str, Any]) -> Any:
        values = {
            name: self._payload_cell(name, cells[name]) for name in self.map.payload_columns if name in cells
        }
        rest = {name: value for name, value in values.items() if not is_blank(value)}
        if not rest or stated is None:
            return rest or stated
        if isinstance(stated, dict) and not rest.keys() & cast("dict[str, Any]", stated).keys():
            return cast("dict[str, Any]", stated) | rest
        return rest | {"payload": cast("Any", stated)}

    def _payload_cell(self, column: str, cell: Any) -> Any:
        if self.layout.tabular and isinstance(cell, str):
            return self._numbers[column].value(tidy(cell))
        try:
            value = as_json(cell)
        except RecursionError:
            raise BadRow(f"{column}: It is nested too deeply.") from None
        if isinstance(value, str):
            return tidy(value)
        return whole_if_possible(value) if isinstance(value, float) else value


def _validated(memory: dict[str, Any]) -> dict[str, Any]:
    try:
        msgspec.convert(memory, NewMemory)
        msgspec.json.encode(memory)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        name = place.rstrip("`")
        cause = "It is empty" if "regex" in cause and name == "text" else cause.replace("`", "")
        raise BadRow(f"{name}: {cause.replace('Invalid enum value', f'There is no {name}')}.") from None
    except UnicodeEncodeError:
        raise BadRow("It holds half of a Unicode character, as when a text is cut short.") from None
    if len(msgspec.json.encode(memory.get("payload"))) > limits.PAYLOAD_BYTES:
        raise BadRow(f"Its payload is over {limits.PAYLOAD_BYTES:,} bytes. Leave columns out with --ignore.")
    return memory
