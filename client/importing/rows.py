"""The rows, errors and column names that the readers of all formats share."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol


class FileError(Exception):
    """The file as a whole cannot be read as asked. The message says what to do."""


class BadRow(Exception):
    """One row cannot become a memory."""


@dataclass(frozen=True)
class FileRow:
    line: int
    cells: dict[str, Any]
    problem: str | None = None
    # What the file says of a whole group of rows. Options may name it, and it stays out of the payload.
    wrapper: dict[str, Any] = field(default_factory=dict[str, Any])


@dataclass(frozen=True)
class Hints:
    """What is known of a file before it is opened. Names are in the form that `name_key` gives."""

    text_names: frozenset[str]
    other_names: frozenset[str]
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    rows: str | None = None  # The path of the rows in a JSON object.
    is_text_stated: bool = False  # So all of `text_names` are needed, and not just one.
    is_mapped: bool = False  # The user names the text and the date, so no vendor's rules apply.


@dataclass
class Layout:
    """What a reader found out about its file."""

    position: str = "line"  # What messages call a row's number: "line" or "row".
    tabular: bool = False  # A grid under a header (CSV, xlsx), where a number may be stored as text.
    untyped: bool = False  # Every cell is a string (CSV).
    comma_separated: bool = False
    rows_path: str = ""  # Where the rows are in a JSON object.
    vintages: bool = False  # Rows are versions of figures, with a `value` and columns named after fields.
    repeats: int = 0  # How many vintages the last pass left out, because they changed nothing.
    columns: list[str] = field(default_factory=list[str])
    notes: list[str] = field(default_factory=list[str])


class Table(Protocol):
    layout: Layout

    def rows(self) -> Iterator[FileRow]:
        """Stream the rows from the start. Raises `FileError`."""
        ...


def tidy(text: str) -> str:
    """Normalise line ends, spaces and accents, which saving and pasting change without showing it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text).strip().strip("\x00\ufeff\u200b").strip()


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


@lru_cache(maxsize=4_096)
def name_key(name: str) -> str:
    """A name without its case and punctuation: `Known At`, `known_at` and `knownAt` are equal."""
    return "".join(filter(str.isalnum, tidy(name).casefold()))


@lru_cache(maxsize=4_096)
def column_name(header: str) -> str:
    return "_".join(tidy(header).lower().split())


def column_names(headers: Iterable[str]) -> list[str]:
    """Lower-case names, all different, so that two columns with one header both keep their cells."""
    names: dict[str, None] = {}
    for position, header in enumerate(headers, 1):
        name = stem = column_name(header) or f"column_{position}"
        copies = 1
        while name in names:
            copies += 1
            name = f"{stem}_{copies}"
        names[name] = None
    return list(names)
