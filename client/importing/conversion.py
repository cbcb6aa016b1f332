"""Converts the rows of a file to memories. No server is involved."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import tzinfo
from typing import Any, cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from ...schema import limits
from ...schema.fields import WITHDRAWN_STATUSES
from ...schema.memories import NewMemory
from .columns import Columns
from .exploded import Exploded
from .mapping import REJECT_COLUMNS, ColumnMap, expected_names
from .options import Options
from .paths import REMOVED, last_step, members, replaced
from .row_times import TIMES, RowTimes
from .rows import BadRow, FileError, FileRow, Hints, Table, is_blank, tidy
from .values.cells import as_fraction, as_json, as_list, as_text, is_missing, whole_if_possible
from .values.formulas import unguard
from .values.numbers import NumberColumn, OpenMarks, settle_marks
from .vendors.fred import as_vintages

__all__ = ["Conversion", "Options"]

_LISTS = ("keywords", "symbols", "derived_from")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Conversion:
    def __init__(
        self,
        open_table: Callable[[Hints], Table],
        options: Options,
        on_row: Callable[[], None] = lambda: None,
    ) -> None:
        """Scans the file, since date and number formats depend on whole columns. Raises `FileError`."""
        self.table = as_vintages(open_table(_hints(options)), options)
        self.layout = self.table.layout
        self.map = self._map(options)
        self.map.choose_dates()
        self._wrapper_names = set(self.map.columns.in_wrapper)
        self._times = RowTimes(self.map, options.date_order, options.timezone or self._zone_of_file())
        texts = self.map.payload_columns if self.layout.tabular else ()
        self._numbers = {column: NumberColumn(options.decimal) for column in texts}
        self.row_count = self._scan(on_row)
        self.layout.notes += self._times.warnings()
        self.layout.notes += settle_marks(self._numbers, comma_separated=self.layout.comma_separated)
        self.open_marks = OpenMarks(self._numbers)
        if isinstance(self.table, Exploded) and (count := self.table.without_items):
            self.layout.notes.append(f"Left out {count:,} of the rows, with nothing in {self.table.path}.")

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
                is_time = name in TIMES
                memory[name] = (
                    self._times.iso_text(name, cells) if is_time else self._field(name, source.value(cells))
                )
            except BadRow as error:
                if name not in self.map.inferred or source.column not in self.map.payload_columns:
                    raise BadRow(f"{source if source.column else name}: {error}") from None
        memory["payload"] = self._payload(memory.get("payload"), cells)
        if place := self.passage_place(row):
            citation = {name: place.get(name) for name in ("title", "page", "section", "position")}
            memory["payload"] = memory["payload"] or {"document": citation}
        if self.map.is_export and cells.get("status") == "pending":
            memory["review"] = True
        return _validated({name: value for name, value in memory.items() if value is not None})

    def passage_place(self, row: FileRow) -> Mapping[str, Any]:
        """The `document` of an exported passage. Empty for any other row."""
        place = row.cells.get("document") if self.map.is_export else None
        with suppress(ValueError, RecursionError):
            place = json.loads(place) if isinstance(place, str) else place
        return members(place)

    def _map(self, options: Options) -> ColumnMap:
        """If the text is in a list, each item first becomes a row. A list inside that one is next."""
        inside = ""
        while True:
            columns = Columns(self.table)
            column_map = ColumnMap(columns, options.fields, options.ignore, vintages=self.layout.vintages)
            paths = [path for path in column_map.sources["text"].columns if path not in columns.in_wrapper]
            lists = [found for found in map(columns.first_list, paths) if found and found.startswith(inside)]
            if not lists:
                return column_map
            self.table, inside = Exploded(self.table, lists[0]), f"{lists[0]}."

    def _zone_of_file(self) -> tzinfo | None:
        """The zone that a reply states beside its rows."""
        columns = self.map.columns
        for path in columns.in_wrapper:
            if last_step(path) == "timezone" and columns.examples[path]:
                with suppress(ZoneInfoNotFoundError, ValueError, OSError):
                    zone = ZoneInfo(str(columns.examples[path][0]))
                    self.layout.notes.append(f"The file gives its time zone as {zone}.")
                    return zone
        return None

    def _placed_cells(self) -> Iterator[tuple[str, dict[str, Any]]]:
        rows = (row for row in self.table.rows() if not row.problem)
        yield from ((f"{self.layout.position} {row.line}", self._cells(row)) for row in rows)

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
            self._times.observe(cells, f"{self.layout.position} {row.line}")
        if not count:
            raise FileError("The file has a header and no rows.")
        self._times.settle(self._placed_cells())
        self.map.payload_columns = [column for column in self.map.payload_columns if column in filled]
        return count

    def _cells(self, row: FileRow) -> dict[str, Any]:
        if self.layout.untyped and (self.map.is_export or REJECT_COLUMNS[0] in row.cells):
            return {name: unguard(cell) for name, cell in row.cells.items()}
        if self._wrapper_names:
            return {
                name: cell for name, cell in row.wrapper.items() if name in self._wrapper_names
            } | row.cells
        return row.cells

    def _field(self, name: str, value: Any) -> Any:
        if name == "payload":
            return self._stated_payload(value)
        if isinstance(value, float):
            value = as_json(value)
        if is_blank(value):
            if name == "text":
                raise BadRow("It is empty.")
            return None
        if name in _LISTS:
            return as_list(value) or None
        if name == "confidence":
            return None if is_missing(value) else as_fraction(value)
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
        for path in self.map.ignored:
            if path not in cells and "." in path:
                cells = replaced(cells, path, REMOVED)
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


def _hints(options: Options) -> Hints:
    return Hints(
        *expected_names(options.fields),
        encoding=options.encoding,
        delimiter=options.delimiter,
        sheet=options.sheet,
        header_line=options.header_line,
        rows=options.rows,
        is_text_stated="text" in options.fields,
        is_mapped=options.fields.keys() >= {"text", "known_at"},
    )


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
