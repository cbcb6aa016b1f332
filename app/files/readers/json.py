"""JSON and JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from ....client.importing.rows import FileError, FileRow, Hints, Layout, column_names
from ....client.importing.vendors.companyfacts import CompanyFacts, is_company_facts
from ....schema import limits
from .encodings import find_encoding
from .json_scanner import COMMENT_STARTS, DECODER, Scanner
from .json_tables import UNEVEN, Found, Keys, ObjectList, choose_tables, is_date_key, tables_in, wrapper_of


class JsonFile:
    """One object per line, a list of objects, or rows inside an object, as in an API's reply.

    An object is read twice: in outline, to find its rows, and then for the rows themselves.
    """

    def __init__(self, path: Path, hints: Hints, *, by_line: bool) -> None:
        self.layout = Layout()
        self._path = path
        self._hints = hints
        self._first_outline: dict[str, Any] | None = None
        self._encoding = find_encoding(path, hints.encoding, self.layout)
        with path.open(encoding=self._encoding) as file:
            starts = filter(_has_json, iter(lambda: file.readline(limits.PAYLOAD_BYTES), ""))
            first = next(starts, "").strip()
            spans_lines = first == "{" or first.startswith("[")
            second = "" if spans_lines else next(starts, "")
        self._by_line = not spans_lines and (
            by_line or bool(second and _parse_line(1, first).problem is None)
        )

    def rows(self) -> Iterator[FileRow]:
        self.layout.repeats = 0
        with self._path.open(encoding=self._encoding) as file:
            if self._by_line:
                lines = enumerate(file, 1)
                yield from (_parse_line(number, text) for number, text in lines if _has_json(text))
                return
            scanner = Scanner(file)
            try:
                yield from self._documents(scanner)
            except RecursionError:
                raise FileError(f"Line {scanner.line} is nested too deeply.") from None

    def _documents(self, scanner: Scanner) -> Iterator[FileRow]:
        is_first = True
        while start := scanner.peek():
            if start == "[":
                yield from (_row(*item) for item in scanner.items())
            else:
                outline = (is_first and self._first_outline) or self._outline(scanner)
                self._first_outline = outline if is_first else self._first_outline
                yield from self._rows_inside(scanner, outline)
            is_first = False

    def _outline(self, scanner: Scanner) -> dict[str, Any]:
        go_back = scanner.mark()
        outline = self._object(scanner, whole=False)
        go_back()
        return outline

    def _object(self, scanner: Scanner, *, whole: bool) -> dict[str, Any]:
        """Unless `whole`, an `ObjectList` stands in for each list that holds objects."""
        found: dict[str, Any] = {}
        for key in scanner.keys():  # noqa: SIM118
            if scanner.peek() == "{":
                found[key] = self._object(scanner, whole=whole)
            elif scanner.peek() == "[":
                values: list[Any] = []
                objects = ObjectList()
                for _, item in scanner.items():
                    if isinstance(item, dict) and not whole:
                        objects.add(cast("object", item), self._hints.text_names)
                    else:
                        values.append(item)
                found[key] = objects if objects.count else values
            else:
                found[key] = scanner.value()
        return found

    def _rows_inside(self, scanner: Scanner, outline: dict[str, Any]) -> Iterator[FileRow]:
        line = scanner.line
        if is_company_facts(outline) and not (self._hints.is_mapped or self._hints.rows):
            company = CompanyFacts(outline, self.layout)
            for keys in _lists(scanner):
                figures = scanner.items()
                yield from company.rows(keys, figures)
                _skip(figures)
        elif not (tables := choose_tables(outline, self._hints)):
            yield _row(line, self._object(scanner, whole=True))
        elif tables[0].records:
            yield from self._held_rows(self._object(scanner, whole=True), outline, tables[0])
        else:
            yield from self._streamed_rows(scanner, outline, tables)

    def _streamed_rows(
        self, scanner: Scanner, outline: dict[str, Any], tables: list[Found]
    ) -> Iterator[FileRow]:
        if len(tables) == 1:
            self.layout.rows_path = tables[0].path
        elif not any("--rows" in note for note in self.layout.notes):
            paths = ", ".join(table.path for table in tables[:5]) + (" and more" if tables[5:] else "")
            self.layout.notes.append(f"Read the rows in {paths}. For only one of these, give --rows.")
        chosen = {table.keys for table in tables}
        for keys in _lists(scanner):
            if keys not in chosen:
                _skip(scanner.items())
                continue
            wrapper = wrapper_of(outline, keys)
            dated = {"date": keys[-1]} if is_date_key(keys[-1]) else {}
            for line, item in scanner.items():
                row = _row(line, item, wrapper)
                row.cells.update(dated | row.cells)
                yield row

    def _held_rows(
        self, document: dict[str, Any], outline: dict[str, Any], table: Found
    ) -> Iterator[FileRow]:
        """Rows whose cells are spread over the file, so that they have no line of their own."""
        self.layout.position, self.layout.rows_path = "row", table.path
        wrapper = wrapper_of(outline, table.keys)
        whole = next((one for one in tables_in(document, self._hints) if one.keys == table.keys), table)
        assert whole.records
        for number, record in enumerate(whole.records(), 1):
            if lengths := record.get(UNEVEN):
                raise FileError(f"Its lists differ in length, so they do not make rows: {lengths}.")
            yield _row(number, record, wrapper)


def _lists(scanner: Scanner, keys: Keys = ()) -> Iterator[Keys]:
    """Yield before each list in an object, at any depth, for the caller to read it."""
    for key in scanner.keys():  # noqa: SIM118
        if scanner.peek() == "{":
            yield from _lists(scanner, (*keys, key))
        elif scanner.peek() == "[":
            yield (*keys, key)
        else:
            scanner.value()


def _skip(values: Iterator[object]) -> None:
    for _ in values:
        pass


def _has_json(line: str) -> bool:
    return line.lstrip()[:1] not in ("", *COMMENT_STARTS)


def _parse_line(number: int, text: str) -> FileRow:
    try:
        return _row(number, DECODER.decode(text.strip().removeprefix("\ufeff").removesuffix(",")))
    except (ValueError, RecursionError) as error:
        cause = f": {error.msg} (column {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
        return FileRow(number, {"unreadable": text.strip()}, f"It is not valid JSON{cause}.")


def _row(line: int, value: object, wrapper: dict[str, Any] | None = None) -> FileRow:
    if not isinstance(value, dict):
        return FileRow(line, {"unreadable": value}, 'It is not a JSON object, such as {"text": "..."}.')
    record = cast("dict[str, Any]", value)
    return FileRow(line, dict(zip(column_names(record), record.values(), strict=True)), wrapper=wrapper or {})
