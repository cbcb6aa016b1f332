"""Which column, constant or template fills each field of a memory."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import msgspec

from ...schema.fields import Kind, Visibility
from ...schema.memories import Memory, NewMemory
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

    @property
    def column(self) -> str | None:
        return self.pieces[1] if self.pieces[::2] == ("", "") else None

    def value(self, cells: Mapping[str, Any]) -> Any:
        if column := self.column:
            return cells.get(column)
        pieces = list(self.pieces)
        for position in range(1, len(pieces), 2):
            if is_blank(cell := cells.get(pieces[position])):
                raise BadRow(f"The column {pieces[position]} is empty.")
            pieces[position] = tidy(as_text(cell))
        return "".join(pieces)

    def __str__(self) -> str:
        if len(self.pieces) == 1:
            return CONSTANT + self.pieces[0]
        return self.column or "".join(
            f"{{{text}}}" if at % 2 else text for at, text in enumerate(self.pieces)
        )


class ColumnMap:
    def __init__(self, columns: Sequence[str], stated: Mapping[str, str], ignored: Sequence[str]) -> None:
        """Raises `FileError` for a column that does not exist, or a choice that is not obvious."""
        self._columns = columns
        self.is_export = set(columns) >= _EXPORT_COLUMNS
        left_out = {self._column(name, "--ignore") for name in ignored} | set(REJECT_COLUMNS)
        if self.is_export:
            left_out |= _SERVICE_FIELDS | set(FIELDS) & set(stated)
        sources = {field: self._source(field, text) for field, text in stated.items()}
        for field in FIELDS:
            taken = left_out | {source.column for source in sources.values()}
            if field not in sources and (column := self._column_by_name(field, taken)):
                sources[field] = Source(("", column, ""))
        if "text" not in sources or not any(sources["text"].pieces):
            raise FileError(f"Name the column that holds the text with --text. {self._column_list()}")
        # An empty constant (`value:`) leaves its field unset.
        self.sources = {
            name: sources[name] for name in FIELDS if name in sources and any(sources[name].pieces)
        }
        taken = left_out | {source.column for source in sources.values()}
        self.payload_columns = [column for column in columns if column not in taken]

    def _source(self, field: str, text: str) -> Source:
        if text.startswith(CONSTANT):
            return Source((text.removeprefix(CONSTANT),))
        if text in _CHOICES.get(field, ()):
            if text in self._columns:
                raise FileError(
                    f"{option(field)} {text} could be the value or the column. "
                    f"Write {CONSTANT}{text} for the value, or '{{{text}}}' for the column."
                )
            return Source((text,))
        if column_name(text) in self._columns or not _PLACEHOLDER.search(text):
            words = f"one of {', '.join(_CHOICES[field])}" if field in _CHOICES else CONSTANT + text
            advice = f" To give every row the same value, write {words}."
            return Source(("", self._column(text, option(field), advice), ""))
        pieces = _PLACEHOLDER.split(text)
        pieces[1::2] = [self._column(name, option(field)) for name in pieces[1::2]]
        return Source(tuple(pieces))

    def _column(self, name: str, flag: str, advice: str = "") -> str:
        if column_name(name) in self._columns:
            return column_name(name)
        alike = [column for column in self._columns if name_key(column) == name_key(name)]
        if len(alike) == 1:
            return alike[0]
        close = difflib.get_close_matches(column_name(name), self._columns, n=1)
        hint = f"Did you mean {close[0]}?" if close else self._column_list()
        raise FileError(f"{flag}: there is no column {name!r}. {hint}{advice}")

    def _column_by_name(self, field: str, taken: set[str | None]) -> str | None:
        free = [column for column in self._columns if column not in taken]
        if self.is_export:
            return field if field in free else None
        if field in (*OWNER, "review"):  # acting for another agent is never inferred
            return None
        found = [column for name in _KNOWN_NAMES[field] for column in free if name_key(column) == name]
        if field == "known_at" and found and name_key(found[0]) != "knownat":
            others = [column for column in free if _could_be_known_at(column, found[0])]
            if others:
                raise FileError(
                    f"Either {found[0]} or {others[0]} could say when a row became known. "
                    "Choose with --known-at."
                )
        return found[0] if found else None

    def _column_list(self) -> str:
        return f"The columns are {', '.join(column[:40] for column in self._columns[:40])}."


def _could_be_known_at(column: str, chosen: str) -> bool:
    """Whether `column` could be `known_at` too, as `filed` beside `date`. `time` is only a time of day."""
    name = name_key(column)
    says_when = name in _KNOWN_NAMES["known_at"] or re.match(
        r"(fil(ed|ing)|accepted|released?|reported|announce(d|ment))(at|on|date|$)", name
    )
    return bool(says_when or column == f"{chosen}_2") and column != chosen and name != "time"


def option(field: str) -> str:
    return "--" + field.replace("_", "-")


def expected_names(stated: Mapping[str, str]) -> tuple[frozenset[str], frozenset[str]]:
    """The names that mark a header: those of the text column, and all others."""

    def named(text: str) -> list[str]:
        return [name_key(name) for name in _PLACEHOLDER.findall(text) or [text]]

    texts = named(stated["text"]) if "text" in stated else _KNOWN_NAMES["text"]
    others = [name for names in (*_KNOWN_NAMES.values(), *map(named, stated.values())) for name in names]
    return frozenset(texts) - {""}, frozenset(others) - {""}
