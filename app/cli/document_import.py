"""The part of `import` that stores documents, one after another, and reports on each."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ...client.importing.rows import FileError, Layout
from ...schema.documents import StoredDocument
from ...schema.errors import Overloaded, ServiceError, Unauthenticated, Unavailable
from ..files.documents.fields import FIELDS, DocumentFile
from ..files.documents.selection import Selection
from ..files.readers.encodings import find_encoding
from .output import cell, echo, one_line, print_json
from .progress import bars, label_of
from .views import counted, extent

if TYPE_CHECKING:
    from ...client import MemoryClient

_SKIPPED_NAMED = 8
_WHY_KNOWN = {
    "caller": "as stated",
    "manifest": "from the manifest",
    "edgar_header": "from its EDGAR header",
    "now": "which is now, as no date was given",
}


@dataclass
class Result:
    file: DocumentFile
    stored: StoredDocument | None = None
    problem: str | None = None

    @property
    def dated_by(self) -> str:
        assert self.stored
        return "manifest" if self.file.is_dated_by_manifest else self.stored.dated_by


class DocumentImport:
    def __init__(
        self, client: "MemoryClient", selection: Selection, encoding: str | None, **choices: Any
    ) -> None:
        """`choices` go with every document: `format`, `allow_scanned` and `dry_run`."""
        self._client = client
        self._selection = selection
        self._encoding = encoding
        self._choices = choices
        self._dry_run = bool(choices["dry_run"])
        self._results: dict[Path, Result] = {}

    def run(self, *, as_json: bool) -> None:
        if not as_json:
            for note in (*self._selection.notes, *skipped_lines(self._selection)):
                echo(one_line(note, 1_000))
        try:
            for document in self._selection.documents:
                result = self._results[document.path.resolve()] = self._attempt(document)
                if result.problem:
                    echo(one_line(f"{document.path}: {result.problem}", 2_000), err=True)
                elif not as_json:
                    self._print(result)
        except (ServiceError, KeyboardInterrupt):
            done, total = len(self._results), len(self._selection.documents)
            echo(f"Stopped after {done:,} of {total:,}. Run the same command to continue.", err=True)
            raise
        counts = self._counts()
        if as_json:
            print_json(self._summary() | counts)
        else:
            self._print_totals(counts)
        if counts["failed"]:
            raise click.exceptions.Exit(1)

    def _attempt(self, document: DocumentFile) -> Result:
        try:
            return Result(document, self._store(document))
        except (Unavailable, Unauthenticated, Overloaded):  # The next file would fare no better.
            raise
        except ServiceError as error:
            problem = str(error).replace("allow_scanned", "--allow-scanned")
            flag = f"--{error.field}".replace("_", "-")
            return Result(document, problem=f"{problem} (See {flag}.)" if error.field in FIELDS else problem)
        except FileError as error:
            return Result(document, problem=str(error))
        except OSError as error:
            return Result(document, problem=f"{error.strerror}.")

    def _store(self, document: DocumentFile) -> StoredDocument:
        fields = document.fields | self._choices
        fields["file_name"] = click.format_filename(document.path.name)
        if document.original:
            if not (original := self._results[document.original].stored):
                raise FileError(f"It amends {document.original.name}, which could not be stored.")
            if original.duplicate or not self._dry_run:
                fields["amends"] = original.document_id
            else:
                document.notes.append(f"It would amend {document.original.name}.")
                fields.setdefault("visibility", original.visibility)
        total = len(self._selection.documents)
        with bars() as progress:
            progress.add_task("Documents", total=total, completed=len(self._results), visible=total > 1)
            bar = progress.add_task(label_of(document.path.name), total=None)
            return self._client.store_document(
                self._content(document.path),
                on_progress=lambda step: progress.update(bar, completed=step.done, total=step.total),
                **fields,
            )

    def _content(self, path: Path) -> Path | bytes:
        if not self._encoding or path.suffix.lower() in (".pdf", ".docx"):
            return path
        # The byte order mark overrules any encoding that a page declares.
        return path.read_text(find_encoding(path, self._encoding, Layout())).encode("utf-8-sig")

    def _print(self, result: Result) -> None:
        stored = result.stored
        assert stored
        fate = "already stored as" if stored.duplicate else "stored as"
        is_unstored = self._dry_run and not stored.duplicate
        why = _WHY_KNOWN[result.dated_by]
        if stored.duplicate and result.dated_by == "now":
            why = "as when it was first stored"
        lines = [
            f"{stored.title}: {extent(stored)}, {stored.visibility}",
            f"Known at {cell(stored.known_at)}, {why}.",
            *self._notes(result),
        ]
        fate = "would be stored" if is_unstored else f"{fate} {stored.document_id}"
        echo(one_line(f"{result.file.path}: {fate}"))
        for line in lines:
            echo(f"  {one_line(line)}")

    def _notes(self, result: Result) -> list[str]:
        if not (stored := result.stored):
            return result.file.notes
        notes = [*result.file.notes, *stored.notes]
        if stored.amends:
            notes.append(f"It amends {stored.amends}.")
        if stored.status == "pending":
            notes.append("It waits for review: `finagent-memory documents verify`.")
        if stored.known_at > datetime.now(UTC):
            notes.append("It stays hidden until then. A bare date is that day's end.")
        return notes

    def _counts(self) -> dict[str, int]:
        stored = [result.stored for result in self._results.values() if result.stored]
        existing = sum(document.duplicate for document in stored)
        return {
            "stored": 0 if self._dry_run else len(stored) - existing,
            "already_stored": existing,
            "failed": len(self._results) - len(stored),
        }

    def _hints(self) -> list[str]:
        results = self._results.values()
        if not any(one.stored and not one.stored.duplicate and one.dated_by == "now" for one in results):
            return []
        return [
            "A backtest of an earlier day will not see a document that is known from now. "
            "Say when it became public with --known-at, or in a --manifest."
        ]

    def _print_totals(self, counts: dict[str, int]) -> None:
        for hint in self._hints():
            echo(hint)
        parts = ["none stored (dry run)" if self._dry_run else f"{counts['stored']:,} stored"]
        others = [name for name in ("already_stored", "failed") if counts[name]]
        parts += [f"{counts[name]:,} {name.replace('_', ' ')}" for name in others]
        echo(f"{counted(len(self._results), 'document')}: {', '.join(parts)}.")

    def _summary(self) -> dict[str, Any]:
        documents: list[dict[str, Any]] = []
        problems: list[dict[str, str]] = []
        for result in self._results.values():
            file = {"file": click.format_filename(result.file.path)}
            if not result.stored:
                problems.append(file | {"problem": result.problem or ""})
                continue
            described = msgspec.structs.asdict(result.stored)
            if self._dry_run and not result.stored.duplicate:
                described["document_id"] = None
            documents.append(file | described | {"dated_by": result.dated_by, "notes": self._notes(result)})
        skipped = self._selection.skipped.items()
        return {
            "documents": documents,
            "problems": problems,
            "skipped": [{"file": click.format_filename(path), "reason": why} for path, why in skipped],
            "notes": [one_line(note) for note in (*self._selection.notes, *self._hints())],
        }


def skipped_lines(selection: Selection) -> list[str]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for path, reason in selection.skipped.items():
        by_reason[reason].append(str(path))
    lines: list[str] = []
    for reason, names in by_reason.items():
        more = f" and {len(names) - _SKIPPED_NAMED:,} more" if names[_SKIPPED_NAMED:] else ""
        lines.append(f"Skipped {', '.join(names[:_SKIPPED_NAMED])}{more}: {reason}.")
    return lines
