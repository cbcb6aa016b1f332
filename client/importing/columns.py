"""The columns of a table, the paths inside them, and a few values of each."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from .names import date_role, is_date, names_publication_time
from .paths import items, last_step, walk
from .rows import FileError, Table, column_name, is_blank, name_key

_MAX_COLUMNS = 20_000
_MAX_PATHS = 2_000
_SURVEYED_ROWS = 500
_EXAMPLES = 20
_EXAMPLE_CHARS = 200
_LISTED = 60
_LIST_INDEX = re.compile(r"\.\d+(?=\.[^_]|$)")


class Columns:
    def __init__(self, table: Table) -> None:
        """Reads as many rows as it takes to know every column. Raises `FileError`."""
        self.examples: dict[str, list[Any]] = defaultdict(list)
        self.lists: set[str] = set()
        self._objects: set[str] = set()
        self._dated: set[str] = set()
        self._layout = layout = table.layout
        names = dict.fromkeys(layout.columns)
        paths: dict[str, None] = {}
        wrapper: dict[str, Any] = {}
        are_declared = layout.columns and (layout.untyped or not layout.tabular)
        dates = [name for name in names if date_role(name) in ("published", "revised")]
        first_problem = None
        for count, row in enumerate(table.rows()):
            if are_declared and count >= _SURVEYED_ROWS and not any(map(self._awaits_date, dates)):
                break
            if row.problem:
                first_problem = first_problem or f"{layout.position.capitalize()} {row.line}: {row.problem}"
                continue
            names.update(dict.fromkeys(row.cells))
            if len(names) > _MAX_COLUMNS:
                raise FileError(f"It has over {_MAX_COLUMNS:,} columns. Give each row the same names.")
            wrapper = wrapper or row.wrapper
            for path, value in walk(row.cells):
                if path in names or path in paths or len(paths) < _MAX_PATHS:
                    paths[path] = None
                    self._observe(path, value)
        if not names:
            raise FileError(first_problem or "The file has no rows.")
        self.names = list(names)
        self.nested = [path for path in paths if path not in names]
        around = list(walk({name: value for name, value in wrapper.items() if name not in names}))
        for path, value in around:
            self._observe(path, value)
        self.in_wrapper = list(dict(around))

    def _observe(self, path: str, value: object) -> None:
        if isinstance(value, list):
            self.lists.add(path)
        examples = self.examples[path]
        for item in items(cast("object", value))[:_EXAMPLES] if len(examples) < _EXAMPLES else ():
            if isinstance(item, dict):
                self._objects.add(path)
            elif not is_blank(item):
                examples.append(item[:_EXAMPLE_CHARS] if isinstance(item, str) else item)
        if names_publication_time(path) and path not in self._dated and is_date(cast("object", value)):
            self._dated.add(path)
            examples.append(value)

    def _awaits_date(self, name: str) -> bool:
        """The first dates of publication may come far down, after empty cells or `TBD`."""
        return name not in self._dated if names_publication_time(name) else not self.examples[name]

    def holds_objects(self, path: str) -> bool:
        return path in self._objects and not self.examples[path]

    def first_list(self, path: str) -> str | None:
        """The start of the path, up to the first list that it meets without taking one item by number."""
        met = [start for start in self.lists if f"{path}.".startswith(f"{start}.")]
        whole = [start for start in met if not _LIST_INDEX.match(path, len(start))]
        return min(whole, key=len, default=None)

    def find(self, name: str, flag: str, advice: str = "") -> str:
        """The column or path that a user means. Raises `FileError`."""
        wanted = column_name(name)
        spellings = (wanted, wanted.removeprefix(f"{self._layout.rows_path}."))
        for paths in (self.names, self.nested, self.in_wrapper):
            for spelling in spellings:
                if spelling in paths or _LIST_INDEX.sub("", spelling) in paths:
                    return spelling
                if len(alike := [path for path in paths if name_key(path) == name_key(spelling)]) == 1:
                    return alike[0]
        for paths in (self.names + self.nested, self.in_wrapper):
            if len(alike := [path for path in paths if last_step(path) == name_key(name)]) == 1:
                return alike[0]
        close = difflib.get_close_matches(wanted, self.names + self.nested, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise FileError(f"{flag}: there is no column {name!r}. {hint}{self.listed()}{advice}")

    def listed(self) -> str:
        paths = [path for path in self.names + self.nested if not self.holds_objects(path)]
        place = f" in {self._layout.rows_path}" if self._layout.rows_path else ""
        return f"The columns{place} are {_joined(paths or self.names)}."


def _joined(paths: Sequence[str]) -> str:
    return ", ".join(path[:60] for path in paths[:_LISTED]) + (" and more" if paths[_LISTED:] else "")
