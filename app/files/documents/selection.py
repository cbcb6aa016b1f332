"""From the files, folders and manifests of a command to the documents that it stores."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from ....client.importing.mapping import CONSTANT, option
from ....client.importing.options import Options
from ....client.importing.rows import FileError
from ..records import BadRows
from .fields import FIELDS, DocumentFile, stated_value
from .folders import Contents, Finder
from .kinds import is_document, is_plain_text
from .manifest import Manifest, is_manifest

_TAKEN_FOR_A_DOCUMENT = "Taken for a document. If it is a table, give --format csv or --text COLUMN."


@dataclass
class Selection:
    documents: list[DocumentFile] = field(default_factory=list[DocumentFile])  # Originals before amendments.
    skipped: dict[Path, str] = field(default_factory=dict[Path, str])
    notes: list[str] = field(default_factory=list[str])
    has_manifest: bool = False


def is_table(path: Path, options: Options, *, skip_bad: bool = False) -> bool:
    """Whether a file holds rows to store as memories: it is neither a document nor a manifest."""
    if path.is_dir():
        return False
    if not options.format and is_document(path, has_columns=skip_bad or _speaks_of_columns(options)):
        return False
    is_listing = "text" not in options.fields and is_manifest(
        path, options, Finder([path.parent]), may_have_texts=False
    )
    return not is_listing


def _speaks_of_columns(options: Options) -> bool:
    return "text" in options.fields or bool(options.delimiter or options.header_line or options.rows)


def select(paths: Sequence[Path], manifest: Path | None, options: Options, *, has_format: bool) -> Selection:
    """With `has_format`, the user has said that the files are documents. Raises `FileError` or `OSError`."""
    folders = [path for path in paths if path.is_dir()]
    contents, manifests = _contents(paths, manifest, options, has_format=has_format)
    selection = Selection(skipped=contents.skipped)
    selection.notes += [f"{path} lists documents, so it is read as a manifest." for path in manifests]
    if set(manifests) & set(paths):
        selection.notes.append("To store its rows as memories instead, give --text COLUMN.")
    manifests += [manifest] if manifest else []
    selection.has_manifest = bool(manifests)

    wanted = {path.resolve(): path for path in contents.documents}
    is_all = not (wanted or folders)
    listed: dict[Path, DocumentFile] = {}
    columns: set[str] = set()
    for path in manifests:
        with _blaming(path):
            table = Manifest(path, options, Finder([path.parent, *folders], list(wanted.values())))
            rows = table.documents(all_must_exist=is_all or bool(folders))
            if wanted.keys() - {row.path.resolve() for row in rows}:
                table.documents()  # A file that seems unlisted may only be misspelt.
            for row in rows:
                if listed.setdefault(row.path.resolve(), row).fields != row.fields:
                    raise FileError(f"Another manifest lists {row.path} too. Choose one with --manifest.")
        columns |= table.named_by_options
        taken = "; ".join(f"{name} from {source}" for name, source in table.sources.items())
        selection.notes += [f"Taking {taken}.", *table.notes]

    roots = [folder.resolve() for folder in folders]
    chosen = {
        path: document
        for path, document in listed.items()
        if is_all or path in wanted or any(map(path.is_relative_to, roots))
    }
    if left := len(listed) - len(chosen):
        selection.notes.append(f"Listed in the manifest, but not among the files given: {left:,}.")
    for resolved, path in wanted.items():
        if resolved not in chosen:
            notes = ["It is not in the manifest."] * bool(manifests)
            notes += [_TAKEN_FOR_A_DOCUMENT] * (not has_format and path in paths and is_plain_text(path))
            chosen[resolved] = DocumentFile(path, notes=notes)
    selection.skipped = {path: why for path, why in contents.skipped.items() if path.resolve() not in chosen}

    values = _values(options, columns, count=len(chosen))
    for document in chosen.values():
        document.fields = values | document.fields
    selection.documents = _originals_first(chosen)
    return selection


def _contents(
    paths: Sequence[Path], manifest: Path | None, options: Options, *, has_format: bool
) -> tuple[Contents, list[Path]]:
    """What the paths hold, and the manifests among that."""
    contents = Contents()
    manifests: list[Path] = []
    for path in paths:
        if path.is_dir():
            contents.add_folder(path)
        elif manifest and path.samefile(manifest):
            continue
        elif not path.is_file():
            raise FileError(f"{path} must be a file and not a pipe. Save it first.")
        elif has_format or is_document(path):
            contents.documents.append(path)
        elif is_manifest(path, options, Finder([path.parent]), may_have_texts=True):
            manifests.append(path)
        else:
            raise FileError(f"{path} is a table, and each table needs a command of its own.")
    known = {path.resolve() for path in (*manifests, manifest) if path}
    for path in contents.tables:
        if path.resolve() in known:
            continue
        finder = Finder([path.parent], contents.documents)
        if not known and is_manifest(path, replace(options, format=None), finder, may_have_texts=True):
            manifests.append(path)
        else:
            contents.skipped[path] = "a table, which needs a command of its own"
    return contents, manifests


@contextmanager
def _blaming(path: Path) -> Generator[None]:
    try:
        yield
    except BadRows as error:
        raise BadRows([f"{path.name}: {problem}" for problem in error.problems]) from None
    except FileError as error:
        raise FileError(f"{path.name}: {error}") from None


def _values(options: Options, columns: set[str], count: int) -> dict[str, Any]:
    """What the options say of every document."""
    texts = {name: options.fields[name] for name in FIELDS if name in options.fields.keys() - columns}
    values = {
        name: value
        for name, text in texts.items()
        if (value := stated_value(name, text.removeprefix(CONSTANT), option(name), options)) is not None
    }
    for name in ("title", "amends"):
        if name in values and count > 1:
            raise FileError(f"{option(name)} is for one document, and there are {count:,}. Use a --manifest.")
    return values


def _originals_first(chosen: dict[Path, DocumentFile]) -> list[DocumentFile]:
    for document in chosen.values():
        if document.original and document.original not in chosen:
            raise FileError(
                f"{document.path} amends {document.original.name}, which is not in this import. "
                "Add that file, or name it by its document's id."
            )
    graph = {path: [document.original] if document.original else [] for path, document in chosen.items()}
    try:
        return [chosen[path] for path in TopologicalSorter(graph).static_order()]
    except CycleError as error:
        raise FileError(
            f"Amendments go in a circle: {', '.join(path.name for path in error.args[1])}."
        ) from None
