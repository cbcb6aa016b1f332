"""A manifest: a table with a row for each document, which gives its title, date and symbols."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from ....client.importing.mapping import CONSTANT, Source, option
from ....client.importing.names import holds_symbols, is_date, names_period
from ....client.importing.options import Options
from ....client.importing.paths import last_step
from ....client.importing.rows import BadRow, FileError, FileRow, Hints, name_key
from ....schema.fields import Kind
from ..readers.formats import open_table
from ..records import Records, cell_text, hints_for
from .fields import DocumentFile, field_value
from .folders import Finder
from .kinds import DOCUMENT_SUFFIXES, is_document

_FILE_NAMES = [
    f"{start}{noun}{end}"
    for noun in ("file", "path", "document", "doc", "pdf")
    for start in ("", "local", "relative", "source", "document", "pdf", "full")
    for end in ("", "name", "path", "location")
]
_NAMES = {
    "title": "title document_title doc_title report_title filing_title headline name document_name",
    "symbols": "symbols symbol tickers ticker",
    "keywords": "keywords tags",
    "visibility": "visibility",
    "kind": "kind",
    "source": "source source_url url link",
    "amends": "amends amendment_of amends_file amends_id supersedes replaces",
}
_TEXT_NAMES = {"text", "headline", "content", "body", "message", "memory"}
_ROWS_TRIED = 50
_LARGEST_RECOGNISED = 16 * 1024 * 1024
_ID = re.compile(r"[\w-]{16,}")


def is_manifest(path: Path, options: Options, finder: Finder, *, may_have_texts: bool) -> bool:
    """Whether a table has a column of files, and it names a document that exists."""
    with suppress(FileError, BadRow, OSError):
        if path.stat().st_size > _LARGEST_RECOGNISED:
            return False
        hints = _hints(options)
        for row in islice(open_table(path, hints, options.format).rows(), _ROWS_TRIED):
            if not may_have_texts and _TEXT_NAMES.intersection(map(name_key, row.cells)):
                return False
            for column, cell in row.cells.items():
                is_file = name_key(column) in hints.text_names and isinstance(cell, str)
                if is_file and (found := finder.find(cell.strip())) and _is_named_document(found):
                    return True
    return False


def _is_named_document(path: Path) -> bool:
    return path.suffix.lower() in DOCUMENT_SUFFIXES and is_document(path)


def _hints(options: Options) -> Hints:
    names = [options.fields["file"]] if "file" in options.fields else _FILE_NAMES
    return hints_for(names, " ".join([*_NAMES.values(), "date known_at"]).split(), options)


class Manifest:
    def __init__(self, path: Path, options: Options, finder: Finder) -> None:
        """Chooses the columns. Raises `FileError`."""
        self._records = records = Records(path, _hints(options), options)
        self._finder = finder
        self.notes = records.notes
        self.sources = {"file": self._file_source(options)}
        for name, text in options.fields.items():
            if name != "file" and (source := self._stated_source(name, text)):
                self.sources[name] = source
        self.named_by_options = set(self.sources)  # Those options give columns here, and not values.
        unset = {name for name, text in options.fields.items() if text == CONSTANT}
        for name in _NAMES:
            if name not in self.sources.keys() | unset and (column := self._column_of(name)):
                self.sources[name] = Source.of(column)
        if "known_at" not in self.sources.keys() | unset:
            self._choose_date(is_stated="known_at" in options.fields)
        dated = self.sources.get("known_at")
        self._known_at = dated and records.dates(dated, bare_is_end=True)

    def documents(self, *, all_must_exist: bool = True) -> list[DocumentFile]:
        """Raises `BadRows`."""
        seen: dict[Path, tuple[FileRow, DocumentFile]] = {}

        def convert(row: FileRow) -> None:
            if not (written := cell_text(self.sources["file"].value(row.cells))):
                raise BadRow(f"{self.sources['file']}: It is empty.")
            if (path := self._finder.find(written)) is None:
                if all_must_exist:
                    raise BadRow(
                        f"There is no file {written[:200]!r}. Paths start from the manifest's folder."
                    )
                return
            document = self._document(path, row)
            first, earlier = seen.setdefault(path.resolve(), (row, document))
            if (earlier.fields, earlier.original) != (document.fields, document.original):
                raise BadRow(f"{written} is also in {self._records.place(first)}, with other details.")

        self._records.convert(convert)
        return [document for _, document in seen.values()]

    def _document(self, path: Path, row: FileRow) -> DocumentFile:
        fields: dict[str, Any] = {"known_at": self._known_at and self._known_at(row)}
        for name in self.sources.keys() - {"file", "known_at"}:
            try:
                fields[name] = field_value(name, self.sources[name].value(row.cells))
            except BadRow as error:
                raise BadRow(f"{self.sources[name]}: {error}") from None
        original = None
        if amends := fields.get("amends"):
            if original := self._finder.find(amends):
                original = original.resolve()
                del fields["amends"]
            elif not _ID.fullmatch(amends):
                raise BadRow(f"It amends {amends!r}, which is neither a file nor a document's id.")
        stated = {name: value for name, value in fields.items() if value is not None}
        return DocumentFile(path, stated, original, is_dated_by_manifest="known_at" in stated)

    def _file_source(self, options: Options) -> Source:
        records = self._records
        if "file" in options.fields:
            return records.source(options.fields["file"], "--file-column")
        named = [path for name in _FILE_NAMES for path in records.paths if last_step(path) == name]
        others = [path for path in records.paths if not re.search("amend|supersed|replac", path)]
        for paths in (named, others):
            if paths and self._files_in(best := max(paths, key=self._files_in)):
                return Source.of(best)
        if not named:
            raise FileError(f"Name the column of files with --file-column. {records.columns.listed()}")
        return Source.of(named[0])

    def _files_in(self, column: str) -> int:
        count = 0
        for cell in self._records.columns.examples[column]:
            with suppress(BadRow):
                count += self._finder.find(cell_text(cell) or "") is not None
        return count

    def _stated_source(self, name: str, text: str) -> Source | None:
        """None if the option gives a value. A word that must be a column, and is not, is an error."""
        if text.startswith(CONSTANT):
            return None
        try:
            return self._records.source(text, option(name))
        except FileError:
            is_value = {"title": False, "known_at": is_date(text), "symbols": text == text.upper()}
            if is_value.get(name, "{" not in text):
                return None
            raise

    def _free(self) -> list[str]:
        taken = {source.column for source in self.sources.values()}
        return [path for path in self._records.paths if path not in taken]

    def _column_of(self, name: str) -> str | None:
        free, examples = self._free(), self._records.columns.examples
        found: Sequence[str] = [
            path for usual in _NAMES[name].split() for path in free if last_step(path) == name_key(usual)
        ]
        if name == "symbols":
            found = found or [path for path in free if holds_symbols(path, examples[path])]
        if name == "kind":  # In a list of filings, it may as well be the form.
            found = [
                path for path in found if {str(one).lower() for one in examples[path]} <= {*get_args(Kind)}
            ]
        return found[0] if found else None

    def _choose_date(self, *, is_stated: bool) -> None:
        # A file is made before it is public.
        free = [path for path in self._free() if "creation" not in path]
        if source := self._records.known_at(free):
            self.sources["known_at"] = source
        elif not is_stated and (unused := self._records.dated(self._free())):
            other = next((path for path in unused if not names_period(path)), "COLUMN")
            self.notes.append(
                f"The dates in {', '.join(unused[:5])} were not used, as no name says that a document was "
                f"public by then. If one does, give --known-at {other}."
            )
