"""A table that is small enough to hold, such as a manifest or a security master."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ...client.importing.columns import Columns
from ...client.importing.mapping import CONSTANT, Latest, Source
from ...client.importing.names import date_role, holds_dates, may_be_publication, may_hold_dates
from ...client.importing.options import Options
from ...client.importing.paths import last_step
from ...client.importing.rows import BadRow, FileError, FileRow, Hints, is_blank, name_key, tidy
from ...client.importing.values.cells import as_text, is_missing
from ...client.importing.values.dates import DateColumn, instant
from .readers.formats import open_table

T = TypeVar("T")
DateReader = Callable[[FileRow], str | None]

NO_SYMBOL = ("-", "--", "N/A", "#N/A", "n/a", "nan", "NaN", "None", "null")  # NA and NAN are tickers.

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class BadRows(FileError):
    """Every row that cannot be used, each as `Line 3: why`."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems[0])
        self.problems = problems


def hints_for(key_names: Iterable[str], other_names: Iterable[str], options: Options) -> Hints:
    """The header is the line that has one of `key_names`."""
    return Hints(
        frozenset(map(name_key, key_names)),
        frozenset(map(name_key, [*other_names, *options.fields.values()])) - {""},
        encoding=options.encoding,
        delimiter=options.delimiter,
        sheet=options.sheet,
        header_line=options.header_line,
        rows=options.rows,
        is_mapped=True,
    )


def cell_text(value: Any) -> str | None:
    """None for an empty cell. Raises `BadRow`."""
    return None if is_blank(value) or value != value else tidy(as_text(value)) or None


class Records:
    def __init__(self, path: Path, hints: Hints, options: Options) -> None:
        """Raises `FileError`."""
        table = open_table(path, hints, options.format)
        self.columns = Columns(table)
        self.rows = list(table.rows())
        if not self.rows:
            raise FileError("The file has a header and no rows.")
        self.notes = table.layout.notes
        self._position = table.layout.position
        self._options = options
        ignored = {self.columns.find(name, "--ignore") for name in options.ignore}
        paths = (*self.columns.names, *self.columns.nested)
        self.paths = [path for path in paths if path not in ignored and not self.columns.holds_objects(path)]

    def place(self, row: FileRow) -> str:
        return f"{self._position} {row.line}"

    def named(self, names: Iterable[str]) -> str | None:
        """The column with the first of these names that the table has."""
        return next(
            (path for name in names for path in self.paths if last_step(path) == name_key(name)), None
        )

    def source(self, text: str, flag: str) -> Source:
        """An option's column, `value:` or template. Raises `FileError`."""
        if text.startswith(CONSTANT):
            return Source((text.removeprefix(CONSTANT),))
        pieces = _PLACEHOLDER.split(text) if _PLACEHOLDER.search(text) else ["", text, ""]
        advice = f" To give every row the same value, write {CONSTANT}{text}." if pieces[1] == text else ""
        pieces[1::2] = [self.columns.find(name, flag, advice) for name in pieces[1::2]]
        return Source(tuple(pieces))

    def dated(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if holds_dates(path, self.columns.examples[path])]

    def known_at(self, free: Sequence[str]) -> Source | None:
        """The columns that say when a row came out. A period is never one. Raises `FileError`."""
        examples = self.columns.examples
        free = [path for path in free if may_hold_dates(path, examples[path])]
        if published := [path for path in free if date_role(path) in ("published", "revised")]:
            return Latest.among(published)
        plain = [path for path in free if date_role(path) == "plain" and name_key(path) != "time"]
        if len(plain) > 1:
            raise FileError(f"Either {plain[0]} or {plain[1]} could be the date. Choose with --known-at.")
        for period in (path for path in free if plain and date_role(path) == "period"):
            if examples[period] == examples[plain[0]]:
                raise FileError(
                    f"Each date in {plain[0]} is the same as {period}, so it may be a period, which ends "
                    f"before it is reported. Give --known-at {plain[0]} if it is not, or --ignore {plain[0]}."
                )
        if not plain:
            return None
        for rival in filter(may_be_publication, self.dated(path for path in free if path != plain[0])):
            self._refuse_if_later(rival, plain[0])
        return Source.of(plain[0])

    def _refuse_if_later(self, rival: str, chosen: str) -> None:
        read_rival, read_chosen = (self.dates(Source.of(path), bare_is_end=False) for path in (rival, chosen))
        for row in self.rows:
            with suppress(BadRow):
                if row.problem or not (other := read_rival(row)) or not (known := read_chosen(row)):
                    continue
                if instant(other, bare_is_end=False) > instant(known):
                    raise FileError(
                        f"Either {chosen} or {rival} could say when a row became known: "
                        f"in {self.place(row)}, {rival} is later. Choose with --known-at."
                    )

    def dates(self, source: Source, *, bare_is_end: bool) -> DateReader:
        """Gives a row's latest date in ISO 8601. Raises `FileError` if day and month are ambiguous."""
        readers: list[tuple[Source, DateColumn]] = []
        for part in source.parts:
            name = f"the column {part}" if part.column else str(part)
            column = DateColumn(
                name, self._options.date_order, self._options.timezone, bare_is_end=bare_is_end
            )
            for row in self.rows:
                with suppress(BadRow):
                    if not row.problem and not is_missing(value := part.value(row.cells)):
                        column.observe(value, self.place(row))
            column.choose_order()
            self.notes += [note for note in column.warnings() if bare_is_end and note not in self.notes]
            readers.append((part, column))

        def read(row: FileRow) -> str | None:
            try:
                values = [(column, part.value(row.cells)) for part, column in readers]
                texts = [column.iso_text(value) for column, value in values if not is_missing(value)]
            except BadRow as error:
                raise BadRow(f"{source}: {error}") from None
            return max(texts, key=instant, default=None)

        return read

    def convert(self, convert: Callable[[FileRow], T]) -> list[T]:
        """Every row converted. Raises `BadRows` if any cannot be."""
        results: list[T] = []
        problems: list[str] = []
        for row in self.rows:
            try:
                if row.problem:
                    raise BadRow(row.problem)
                results.append(convert(row))
            except BadRow as error:
                problems.append(f"{self.place(row).capitalize()}: {error}")
        if problems:
            raise BadRows(problems)
        return results
