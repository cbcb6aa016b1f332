"""Stores a frame's rows, by the rules and with the code that import a file."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from ...schema.errors import InvalidInput, ServiceError
from ...schema.memories import Memory
from ..calls import Call
from ..clients import MemoryClient
from ..importing.conversion import Conversion
from ..importing.importer import Importer
from ..importing.rows import FileError, FileRow, Table
from ..importing.spool import Spool
from .arguments import FrameReport
from .keywords import import_options, reworded
from .methods import Send
from .table import FrameTable

T = TypeVar("T")

_SHOWN_PROBLEMS = 10
_SHOWN_ROWS = 5


class FrameImport:
    def __init__(self, frame: Any, keywords: Mapping[str, Any]) -> None:
        """Chooses the columns and settles their formats. Makes no request."""
        self._table = table = FrameTable(frame)
        self._keywords = keywords
        options = import_options(table, keywords)
        readable: Table = _ReadBack(table) if _ReadBack.fits(table) else table
        with self._worded_for_keywords():
            self._conversion = Conversion(lambda _: readable, options) if any(table.rows()) else None

    def warnings(self) -> list[str]:
        """The notes about when rows become known. `known_at="value:"` says that now is what is meant."""
        notes = self._conversion.layout.notes if self._conversion else []
        is_meant = self._keywords.get("known_at") is not None
        chosen = (
            note for note in notes if "backtest" in note or ("known as of now" in note and not is_meant)
        )
        return list(map(self._reworded, chosen))

    def run(self, send: Send) -> FrameReport:
        if self._conversion is None:
            return FrameReport(memory_ids=[None] * self._table.length)
        with closing(Spool()) as spool, self._worded_for_keywords():
            importer = Importer(self._conversion, spool, _Relay(send))
            importer.read(_unwatched)
            importer.check(_unwatched)
            bad = {line: self._reworded(problem) for _, line, problem in spool.problems()}
            if not self._keywords.get("dry_run"):
                if bad and not self._keywords.get("skip_bad"):
                    raise _refusal(bad)
                self._store(importer, spool)
            return self._report(self._conversion, importer, spool, bad)

    def _store(self, importer: Importer, spool: Spool) -> None:
        try:
            with self._worded_for_keywords():
                importer.store(_unwatched)
        except ServiceError as error:
            error.add_note(
                f"Stopped after storing at least {spool.count('stored'):,}. Call again to continue."
            )
            raise

    def _report(
        self, conversion: Conversion, importer: Importer, spool: Spool, bad: dict[int, str]
    ) -> FrameReport:
        ids = spool.memory_ids()
        shown = islice(spool.new_rows(), _SHOWN_ROWS)
        return FrameReport(
            rows=conversion.row_count + conversion.layout.repeats,
            stored=spool.count("stored"),
            pending=importer.pending,
            already_stored=spool.count("existing"),
            repeated=spool.count("repeat") + conversion.layout.repeats,
            bad=bad,
            fields={name: str(source) for name, source in conversion.map.sources.items()},
            payload_columns=conversion.map.payload_columns,
            notes=list(map(self._reworded, importer.notes)),
            memory_ids=list(map(ids.get, range(self._table.length))),
            first_rows=[row.memory for row in shown],
        )

    def _reworded(self, message: str) -> str:
        return reworded(message, self._table.layout.columns)

    @contextmanager
    def _worded_for_keywords(self) -> Generator[None]:
        try:
            yield
        except FileError as error:
            raise InvalidInput(self._reworded(str(error))) from None


def _unwatched(_rows: int) -> None:
    pass


def _refusal(bad: Mapping[int, str]) -> InvalidInput:
    lines = [f"Row {row}: {problem}" for row, problem in islice(bad.items(), _SHOWN_PROBLEMS)]
    if len(bad) > len(lines):
        lines.append(f"... and {len(bad) - len(lines):,} more.")
    advice = "Nothing was stored. Fix the bad rows, or give `skip_bad=True`. Rows are counted from 0."
    return InvalidInput("\n".join([advice, *lines]), context={"bad": bad})


class _Relay(MemoryClient):
    """The blocking client that the importer needs. Its calls go through another client, sync or async."""

    def __init__(self, send: Send) -> None:
        self._relay = send

    def send(self, call: Call[T]) -> T:
        return self._relay(call)


class _ReadBack:
    """A frame of memories, such as `client.pandas.memories()` gives, in the form of an export."""

    @staticmethod
    def fits(table: FrameTable) -> bool:
        return {"memory_id", "recorded_at", "seq", "validity", "track_record.wins"} <= {*table.layout.columns}

    def __init__(self, table: FrameTable) -> None:
        self._table = table
        names, fields = table.layout.columns, Memory.__struct_fields__
        self._own = [name for name in names if name in fields]
        self._place = [name for name in names if name.startswith("document.")]
        self.layout = replace(table.layout, columns=[*self._own, "document"])
        # Scores, outcomes and the payload's columns would otherwise make each memory a new one.
        if others := [name for name in names if name.partition(".")[0] not in fields]:
            self.layout.notes.append(f"These rows are memories. Left out the columns {', '.join(others)}.")

    def rows(self) -> Iterator[FileRow]:
        for row in self._table.rows():
            place = {name.removeprefix("document."): row.cells[name] for name in self._place}
            cells = {name: row.cells[name] for name in self._own}
            yield FileRow(row.line, cells | {"document": place if place.get("document_id") else None})
