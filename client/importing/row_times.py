"""A row's `known_at`, `valid_from` and `valid_to`, and the checks that keep it from being known too early."""

import calendar
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, tzinfo
from itertools import filterfalse
from typing import Any

from .date_choice import unclear
from .mapping import ColumnMap, Latest, Source
from .paths import items, last_step
from .rows import BadRow, FileError, is_blank
from .values.cells import is_missing
from .values.dates import DateColumn, instant, read

TIMES = ("known_at", "valid_from", "valid_to")

Cells = Mapping[str, Any]

_BAR_NAMES = ({"open", "high", "low", "close"}, {"o", "h", "l", "c"})
_PERIODS_SHOWING_A_SERIES = 3


class RowTimes:
    """Call `observe` for every row, then `settle`, then `iso_text`."""

    def __init__(self, column_map: ColumnMap, order: str | None, zone: tzinfo | None) -> None:
        def reader(source: Source, *, bare_is_end: bool) -> tuple[Source, DateColumn]:
            name = f"the column {source}" if source.column else str(source)
            return source, DateColumn(name, order, zone, bare_is_end=bare_is_end)

        self._map = column_map
        self._choice = column_map.dates
        self._fields = {
            name: [reader(part, bare_is_end=name == "known_at") for part in source.parts]
            for name, source in column_map.sources.items()
            if name in TIMES
        }
        self._rivals = [reader(Source.of(path), bare_is_end=False) for path in self._choice.rivals]
        self._all = [*(one for readers in self._fields.values() for one in readers), *self._rivals]
        self._month_edges = _MonthEdges()

    def observe(self, cells: Cells, place: str) -> None:
        for source, dates in self._all:
            with suppress(BadRow):
                for value in filterfalse(is_blank, items(source.value(cells))):
                    dates.observe(value, place)
        if self._choice.is_plain and self._month_edges.is_possible:
            self._month_edges.observe(self._fields["known_at"][0][0].value(cells))

    def settle(self, rows: Iterable[tuple[str, Cells]]) -> None:
        """Raises `FileError` if a date is unclear. `rows`, each with its place, are read only if needed."""
        for _, dates in self._all:
            dates.choose_order()
        choice = self._choice
        if self._rivals:
            self._compare_with_rivals(rows)
        if not choice.is_plain or len(choice.known) > 1:
            return
        examples = self._map.columns.examples
        is_the_period = choice.about and examples[choice.about] == examples[choice.known[0]]
        are_figures = self._map.sources["text"].column is None
        if is_the_period or (are_figures and self._month_edges.edge == "first"):
            cause = f"the same as {choice.about}" if is_the_period else "the first day of a month"
            raise FileError(
                f"Each date in {choice.known[0]} is {cause}, so it may be the period that a row is about, "
                "which is before the row was known. Name the date of publication with --known-at, or give "
                f"--valid-from {choice.known[0]} to store the rows as known now."
            )

    def iso_text(self, field: str, cells: Cells) -> str | None:
        """Raises `BadRow`."""
        source = self._map.sources[field]
        texts: list[str] = []
        for part, dates in self._fields[field]:
            value = part.value(cells)
            is_optional = field == "valid_to" or isinstance(source, Latest)
            if not (is_missing(value) if is_optional else is_blank(value) or value != value):
                texts.append(dates.iso_text(value))
        if not texts and field == "known_at":
            raise BadRow("It is empty.")
        return max(texts, key=instant) if len(texts) > 1 else next(iter(texts), None)

    def warnings(self) -> Iterator[str]:
        choice = self._choice
        unused = ", ".join(choice.unused[:5])
        if "known_at" not in self._fields:
            if unused:
                yield (
                    f"Every row is known as of now, though there are dates in {unused}. If that is when a "
                    f"row became known, and not just what it is about, give --known-at {choice.unused[0]}."
                )
            else:
                yield "With no date column, every row is known as of now. Name one with --known-at."
            return
        if self._map.is_export:
            return
        readers = [dates for _, dates in self._fields["known_at"]]
        yield from dict.fromkeys(warning for dates in readers for warning in dates.warnings())
        if unused and choice.known:
            yield f"There are dates in {unused} too. If rows became known only then, give --known-at."
        if choice.is_plain and (edge := self._month_edges.edge):
            yield (
                f"Each date in {choice.known[0]} is the {edge} day of a month. If these are periods, a "
                "backtest sees the rows before they were published: name that date with --known-at."
            )
        names = set(map(last_step, self._map.columns.names))
        if any(names >= bar for bar in _BAR_NAMES) and not all(dates.has_dates_only for dates in readers):
            yield (
                "These look like price bars, which most vendors stamp with their start. A backtest would "
                "then see each close early. For daily bars, give the market's --timezone."
            )

    def _compare_with_rivals(self, rows: Iterable[tuple[str, Cells]]) -> None:
        for place, cells in rows:
            for rival, dates in self._rivals:
                if any(self._is_later(dates, value, cells) for value in items(rival.value(cells))):
                    raise unclear(str(rival), self._choice.known[0], f": in {place}, {rival} is later")

    def _is_later(self, dates: DateColumn, value: object, cells: Cells) -> bool:
        """Whether this date comes after the row's `known_at`."""
        try:
            known = instant(self.iso_text("known_at", cells) or "")
            return instant(dates.iso_text(value), bare_is_end=False) > known
        except BadRow:
            return False


class _MonthEdges:
    """Notices a column whose dates all begin a month, or all end one, as the periods of a series do."""

    def __init__(self) -> None:
        self._edges = {"first", "last"}
        self._days: set[date] = set()

    @property
    def is_possible(self) -> bool:
        return bool(self._edges)

    @property
    def edge(self) -> str | None:
        return min(self._edges, default=None) if len(self._days) >= _PERIODS_SHOWING_A_SERIES else None

    def observe(self, value: object) -> None:
        with suppress(BadRow):
            reading = read(value)
            days = list(reading.days.values()) if reading.is_midnight else []
            if not any(day.day == 1 for day in days):
                self._edges.discard("first")
            if not any(day.day == calendar.monthrange(day.year, day.month)[1] for day in days):
                self._edges.discard("last")
            if len(self._days) < _PERIODS_SHOWING_A_SERIES:
                self._days.update(days[:1])
