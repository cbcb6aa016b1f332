"""Finds the rows inside a JSON object: a list of objects, parallel lists, or an object keyed by date."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, cast

from ....client.importing.names import is_date
from ....client.importing.paths import items, last_step, members, walk
from ....client.importing.rows import FileError, Hints, column_name, is_blank, name_key

Keys = tuple[str, ...]  # The way from the top of a document to one of its values.
Record = Mapping[str, Any]

_SAMPLED_ROWS = 50
_WRAPPER_MEMBERS = 200  # A larger object is a collection, and its members say nothing about each other.
_HEADER_NAMES = ("columns", "fields", "column_names")


@dataclass
class ObjectList:
    """Stands in for a list of objects, which may be too long to hold."""

    count: int = 0
    names: set[str] = field(default_factory=set[str])
    sample: list[Record] = field(default_factory=list[Record])

    def add(self, item: object, wanted: frozenset[str]) -> None:
        self.count += 1
        self.names.update(wanted.intersection(map(name_key, members(item))))
        if len(self.sample) < 3:
            self.sample.append(_without_texts(item))


@dataclass(frozen=True)
class Found:
    """A part of a document that could be its rows."""

    keys: Keys
    count: int
    columns: set[str]
    names: set[str]  # All the ways to name those, as `name_key` gives them.
    records: Callable[[], Iterator[Record]] | None  # None for a list of objects, which is streamed.
    has_text_column: bool = False

    @property
    def path(self) -> str:
        return ".".join(map(column_name, self.keys))


def choose_tables(document: Record, hints: Hints) -> list[Found]:
    """Several lists of objects, or one table of another shape. None if the document is itself a row."""
    tables = list(tables_in(document, hints))
    if hints.rows:
        named = [table for table in tables if name_key(table.path) == name_key(hints.rows)]
        named = named or [table for table in tables if last_step(table.path) == name_key(hints.rows)]
        if not named:
            paths = ", ".join(table.path for table in tables[:40] if table.path) or "none"
            raise FileError(f"--rows: there are no rows at {hints.rows!r}. The places with rows are {paths}.")
        return [table for table in named if not table.records] or named[:1]

    def score(table: Found) -> int:
        """How many of a template's columns the rows have, or can take from their wrapper."""
        if not (own := table.names & hints.text_names) or not hints.is_text_stated:
            return bool(own)
        around = [path for path, value in walk(wrapper_of(document, table.keys)) if _is_filled_scalar(value)]
        return len(own | {*map(name_key, around), *map(last_step, around)} & hints.text_names)

    best = max(map(score, tables), default=0)
    tables = [table for table in tables if score(table) == best]
    if lists := [table for table in tables if table.has_text_column]:
        return lists
    own = {name_key(name) for name, value in document.items() if _is_filled_scalar(value)} & hints.text_names
    if not tables or (own and len(own) >= best):
        return []
    first = max(tables, key=lambda table: (len(table.names & hints.other_names) * best, table.count))
    alike = [table for table in tables if table.columns == first.columns]
    if not first.records:
        return [table for table in (tables if best else alike) if not table.records]
    if alike[1:]:
        paths = ", ".join(table.path for table in alike[:40])
        raise FileError(f"It has rows in several places: {paths}. Choose one with --rows.")
    return [first]


def tables_in(value: object, hints: Hints, keys: Keys = ()) -> Iterator[Found]:
    if isinstance(value, ObjectList):
        names = value.names | _names(value.sample, keys)
        yield Found(
            keys, value.count, _columns(value.sample), names, None, bool(value.names & hints.text_names)
        )
        return
    inner = members(value)
    if shape := _matrix(inner) or _parallel(inner) or _keyed(inner):
        count, records = shape
        sample = list(islice(records(), _SAMPLED_ROWS))
        yield Found(keys, count, _columns(sample), _names(sample, keys), records)
    for key, item in inner.items():
        yield from tables_in(item, hints, (*keys, key))


def wrapper_of(document: Record, keys: Keys) -> dict[str, Any]:
    """What the objects around a table say of all its rows, such as their company's name."""
    wrapper: dict[str, Any] = {}
    around = document
    for key in (*keys, None):
        if len(around) <= _WRAPPER_MEMBERS:
            beside = {name: value for name, value in around.items() if name != key}
            wrapper |= {
                column_name(name): value
                for name, value in beside.items()
                if (_is_filled_scalar(value) if key is None else not _holds_rows(value))
            }
        around = members(around.get(key or ""))
    return wrapper


Shape = tuple[int, Callable[[], Iterator[Record]]] | None


def _matrix(value: Record) -> Shape:
    """`{"columns": [...], "data": [[...], ...]}`"""
    header = next((items(value[name]) for name in _HEADER_NAMES if isinstance(value.get(name), list)), None)
    for rows in map(items, value.values()) if header else ():
        if rows and all(
            isinstance(row, list) and len(items(cast("Any", row))) == len(header or ()) for row in rows
        ):
            return len(rows), partial(_zipped, list(map(str, header or ())), rows)
    return None


def _parallel(value: Record) -> Shape:
    """`{"form": ["10-K", "8-K"], "filed": [..., ...]}`"""
    lists = {
        name: items(cast("Any", item)) for name, item in value.items() if isinstance(item, list) and item
    }
    if len(lists) < 2:
        return None
    length = Counter(map(len, lists.values())).most_common(1)[0][0]

    def records() -> Iterator[Record]:
        return _zipped(list(lists), zip(*lists.values(), strict=False))

    def uneven() -> Iterator[Record]:
        yield {name: cells[0] for name, cells in lists.items()} | {UNEVEN: _lengths(lists)}

    return length, records if all(len(cells) == length for cells in lists.values()) else uneven


# Marks the one record of parallel lists that differ in length, whose cells cannot be paired safely.
UNEVEN = "\0"


def _lengths(lists: Mapping[str, list[Any]]) -> str:
    by_length = {len(cells): name for name, cells in lists.items()}
    return " and ".join(f"{name} has {length:,}" for length, name in by_length.items())


def _keyed(value: Record) -> Shape:
    """`{"2024-03-04": {...}, ...}`, or a column of that kind under each name, as pandas writes a frame."""
    if not value or any(isinstance(item, ObjectList) for item in value.values()):
        return None
    if index := _index_name(value):
        return len(value), lambda: (
            _with_index(index, key, members(item) or {"value": item}) for key, item in value.items()
        )
    first = members(next(iter(value.values())))
    if len(value) < 2 or not first or any(members(item).keys() != first.keys() for item in value.values()):
        return None
    if index := _index_name(first):
        return len(first), lambda: (
            _with_index(index, key, {name: cells[key] for name, cells in value.items()}) for key in first
        )
    return len(value), lambda: (_with_index("key", key, item) for key, item in value.items())


def _index_name(value: Record) -> str | None:
    if all(map(is_date_key, value)):
        return "date"
    return "index" if all(map(str.isdecimal, value)) else None


def is_date_key(key: str) -> bool:
    """Digits count only as `20240304` or as epoch time since 2001. Other numbers are more likely ids."""
    is_plausible = not key.isdecimal() or (len(key) in (8, 10, 13) and key.startswith(("1", "20")))
    return is_plausible and is_date(key)


def _with_index(name: str, key: str, record: Record) -> Record:
    if name == "index":  # Row numbers change when the rows do, and would make each row look new.
        return record
    return {"key" if name in record else name: key, **record}


def _zipped(names: list[str], rows: Iterable[Iterable[Any]]) -> Iterator[Record]:
    return (dict(zip(names, row, strict=True)) for row in rows)


def _columns(records: Iterable[Record]) -> set[str]:
    return {name for record in records for name in record}


def _names(records: Iterable[Record], keys: Keys = ()) -> set[str]:
    """Every way in which an option may name a column of these records."""
    paths = {path for record in records for path, _ in walk(record)}
    return {
        name for path in paths for name in (name_key(path), last_step(path), name_key("".join(keys) + path))
    }


def _without_texts(value: Any, depth: int = 0) -> Any:
    if isinstance(value, list):
        return [_without_texts(item, depth + 1) for item in cast("list[Any]", value)[:3] if depth < 16]
    return {key: _without_texts(item, depth + 1) for key, item in members(value).items() if depth < 16}


def _is_filled_scalar(value: object) -> bool:
    return not isinstance(value, dict | list | ObjectList) and not is_blank(value)


def _holds_rows(value: object) -> bool:
    return isinstance(value, ObjectList) or any(map(_holds_rows, members(value).values()))
