"""Which column, constant or template fills each field of a memory."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import msgspec

from ...schema.fields import Kind, Visibility
from ...schema.memories import Memory, NewMemory
from .columns import Columns
from .date_choice import DateChoice, choose_dates
from .names import holds_symbols, names_period, names_text
from .paths import last_step, lookup
from .rows import BadRow, FileError, column_name, is_blank, name_key, tidy
from .values.cells import as_text

CONSTANT = "value:"
REJECT_COLUMNS = ("rejected_at", "rejected_because")
FIELDS = tuple(field.name for field in msgspec.structs.fields(NewMemory))
OWNER = ("agent_id", "pool_id")

_CHOICES = {"kind": get_args(Kind), "visibility": get_args(Visibility)}
_SYNONYMS = {
    "text": "headline title content body message memory note comment description",
    "known_at": "date datetime timestamp published published_at published_date publish_date pub_date "
    "time_published release_date released_at created_at time",
    "symbols": "symbol tickers ticker",
    "keywords": "tags",
    "source": "url link",
}
_KNOWN_NAMES = {
    field: [name_key(name) for name in (field, *_SYNONYMS.get(field, "").split())] for field in FIELDS
}
_EXPORT_COLUMNS = {"memory_id", "recorded_at", "seq", "validity"}
_SERVICE_FIELDS = {field.name for field in msgspec.structs.fields(Memory)} - set(FIELDS)
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Source:
    """`pieces` alternates between fixed text and column names. One column alone is ("", name, "")."""

    pieces: tuple[str, ...]

    @classmethod
    def of(cls, column: str) -> "Source":
        return cls(("", column, ""))

    @property
    def columns(self) -> Sequence[str]:
        return self.pieces[1::2]

    @property
    def parts(self) -> Sequence["Source"]:
        return (self,)

    @property
    def column(self) -> str | None:
        return self.pieces[1] if self.pieces[::2] == ("", "") else None

    def value(self, cells: Mapping[str, Any]) -> Any:
        if column := self.column:
            return _cell(cells, column)
        pieces = list(self.pieces)
        for position in range(1, len(pieces), 2):
            if is_blank(cell := _cell(cells, pieces[position])):
                raise BadRow(f"The column {pieces[position]} is empty.")
            pieces[position] = tidy(as_text(cell))
        return "".join(pieces)

    def __str__(self) -> str:
        if len(self.pieces) == 1:
            return CONSTANT + self.pieces[0]
        return self.column or "".join(
            f"{{{text}}}" if at % 2 else text for at, text in enumerate(self.pieces)
        )


class Latest(Source):
    """Several columns of dates, of which each row takes its latest."""

    @classmethod
    def among(cls, columns: Sequence[str]) -> Source:
        pieces = ("", *(piece for column in columns for piece in (column, "")))
        return cls(pieces) if len(columns) > 1 else Source(pieces)

    @property
    def parts(self) -> Sequence[Source]:
        return [Source.of(column) for column in self.columns]

    def __str__(self) -> str:
        return f"the later of {' and '.join(self.columns)}"


def _cell(cells: Mapping[str, Any], path: str) -> Any:
    return lookup(cells, path) if "." in path else cells.get(path)


class ColumnMap:
    def __init__(
        self, columns: Columns, stated: Mapping[str, str], ignored: Sequence[str], *, vintages: bool = False
    ) -> None:
        """Raises `FileError` for a column that does not exist. Call `choose_dates` next."""
        self.columns = columns
        self.is_export = set(columns.names) >= _EXPORT_COLUMNS
        self.ignored = [columns.find(name, "--ignore") for name in ignored]
        self.dates = DateChoice()
        # The fields whose columns were recognised only by their words. Those stay in the payload too.
        self.inferred: set[str] = set()
        self._vintages = vintages
        self._left_out = {*self.ignored, *REJECT_COLUMNS}
        if self.is_export or vintages:
            self._left_out |= set(FIELDS) & set(stated) | (_SERVICE_FIELDS if self.is_export else set())
        self._sources = {field: self._source(field, text) for field, text in stated.items()}
        for field in FIELDS:
            if field not in self._sources and (column := self._column_by_name(field)):
                self._sources[field] = Source.of(column)
        self._used = {source.column for source in self._sources.values()}
        if not (self.is_export or vintages):
            self._infer_text_and_symbols()
        if "text" not in self._sources or not any(self._sources["text"].pieces):
            raise FileError(f"Name the column that holds the text with --text. {columns.listed()}")
        self._publish()

    def choose_dates(self) -> None:
        """Raises `FileError` if it is unclear which column says when a row became known."""
        if self.is_export or self._vintages:
            return
        free = self._free([*self.columns.names, *self.columns.nested, *self.columns.in_wrapper])
        text_path = next(iter(self._sources["text"].columns), "")
        if "known_at" not in self._sources:
            usual = self._named("known_at")
            self.dates = choose_dates(self.columns, free, usual, text_path)
            if self.dates.known:
                self._sources["known_at"] = Latest.among(self.dates.known)
            about = self.dates.about
            self._used |= {*self.dates.known, about} & set(usual)
        elif self.sources.keys() >= {"fact_key", "known_at"} and "valid_from" not in self._sources:
            # A dated fact cannot do without `valid_from`.
            choice = choose_dates(self.columns, free, (), text_path)
            about = choice.about or (choice.known[0] if choice.is_plain else None)
            about = about or next(filter(names_period, choice.unused), None)
        else:
            about = None
        if about and not self._sources.keys() & {"valid_from", "valid_to"}:
            self._infer("valid_from", about)
        self._publish()

    def _publish(self) -> None:
        # An empty constant (`value:`) leaves its field unset.
        found = self._sources
        self.sources = {name: found[name] for name in FIELDS if name in found and any(found[name].pieces)}
        taken = self._left_out | self._used
        self.payload_columns = [column for column in self.columns.names if column not in taken]

    def _source(self, field: str, text: str) -> Source:
        if text.startswith(CONSTANT):
            return Source((text.removeprefix(CONSTANT),))
        if text in _CHOICES.get(field, ()):
            if text in self.columns.names:
                raise FileError(
                    f"{option(field)} {text} could be the value or the column. "
                    f"Write {CONSTANT}{text} for the value, or '{{{text}}}' for the column."
                )
            return Source((text,))
        if column_name(text) in self.columns.names or not _PLACEHOLDER.search(text):
            words = f"one of {', '.join(_CHOICES[field])}" if field in _CHOICES else CONSTANT + text
            advice = f" To give every row the same value, write {words}."
            return Source.of(self._column(text, field, advice))
        pieces = _PLACEHOLDER.split(text)
        pieces[1::2] = [self._column(name, field) for name in pieces[1::2]]
        return Source(tuple(pieces))

    def _column(self, name: str, field: str, advice: str = "") -> str:
        path = self.columns.find(name, option(field), advice)
        if field != "payload" and self.columns.holds_objects(path):
            raise FileError(f"{option(field)}: {path} holds objects. Name a path. {self.columns.listed()}")
        return path

    def _free(self, paths: Sequence[str]) -> list[str]:
        """Those that hold values, and are not in a column that is left out or fills a field."""
        taken = self._left_out | {source.column for source in self._sources.values()}
        inside = tuple(f"{column}." for column in taken if column)
        free = [path for path in paths if path not in taken and not path.startswith(inside)]
        return [path for path in free if not self.columns.holds_objects(path)]

    def _named(self, field: str) -> list[str]:
        """The free columns that have one of the field's usual names, best first."""
        free = self._free(self.columns.names)
        return [column for name in _KNOWN_NAMES[field] for column in free if name_key(column) == name]

    def _column_by_name(self, field: str) -> str | None:
        if self.is_export or field in ("payload", "known_at"):
            taken = self._left_out | {source.column for source in self._sources.values()}
            free = (column for column in self.columns.names if column not in taken)
            return next((column for column in free if name_key(column) == name_key(field)), None)
        if field in (*OWNER, "review"):  # acting for another agent is never inferred
            return None
        return next(iter(self._named(field)), None)

    def _infer_text_and_symbols(self) -> None:
        columns = self.columns
        paths = self._free([*columns.names, *columns.nested])
        if "text" not in self._sources:
            usual = [path for name in _KNOWN_NAMES["text"] for path in paths if last_step(path) == name]
            found = sorted([*usual, *filter(names_text, paths)], key=lambda path: path.count("."))
            if found:
                self._sources["text"] = Source.of(found[0])
                self._used.add(found[0])
        if "symbols" not in self._sources:
            paths = self._free([*paths, *columns.in_wrapper])
            if found := [path for path in paths if holds_symbols(path, columns.examples[path])]:
                self._infer("symbols", found[0])

    def _infer(self, field: str, path: str) -> None:
        self._sources[field] = Source.of(path)
        self.inferred.add(field)


def option(field: str) -> str:
    return "--" + field.replace("_", "-")


def expected_names(stated: Mapping[str, str]) -> tuple[frozenset[str], frozenset[str]]:
    """The names that mark a header: those of the text column, and all others."""

    def named(text: str) -> list[str]:
        return [name_key(name) for name in _PLACEHOLDER.findall(text) or [text]]

    texts = named(stated["text"]) if "text" in stated else _KNOWN_NAMES["text"]
    others = [name for names in (*_KNOWN_NAMES.values(), *map(named, stated.values())) for name in names]
    return frozenset(texts) - {""}, frozenset(others) - {""}
