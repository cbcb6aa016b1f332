"""The documents in a folder, and finding a file by a name that someone typed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ....client.importing.rows import BadRow, tidy
from .kinds import DOCUMENT_SUFFIXES, TABLE_SUFFIXES, has_known_suffix, is_document, is_pdf_or_markup

_SAVED_PAGE = re.compile(r"(.+)[_-](?:files|dateien|fichiers|archivos|bestanden|arquivos)", re.IGNORECASE)
_UNREAD_SUFFIXES = (".doc", ".rtf", ".odt", ".ppt", ".pptx", ".pages", ".mht", ".mhtml")


@dataclass
class Contents:
    documents: list[Path] = field(default_factory=list[Path])
    tables: list[Path] = field(default_factory=list[Path])
    skipped: dict[Path, str] = field(default_factory=dict[Path, str])  # Each with the reason.

    def add_folder(self, folder: Path) -> None:
        """Raises `OSError` if a folder cannot be listed."""
        paths = sorted(folder.iterdir())
        pages = {path.stem for path in paths if path.suffix.lower() in (".html", ".htm", ".xhtml")}
        for path in paths:
            if path.name.startswith(".") or path.name == "__MACOSX":
                self.skipped[path] = "hidden"
            elif path.name.startswith("~$"):
                self.skipped[path] = "Office's lock file"
            elif not path.is_dir():
                self._add_file(path)
            elif path.is_symlink():
                self.skipped[path] = "a link to a folder"
            elif (saved := _SAVED_PAGE.fullmatch(path.name)) and saved[1] in pages:
                self.skipped[path] = "a saved page's pictures and scripts"
            else:
                self.add_folder(path)

    def _add_file(self, path: Path) -> None:
        suffix = path.suffix.lower()
        try:
            if not path.is_file():
                self.skipped[path] = "not a file"
            elif suffix in _UNREAD_SUFFIXES:
                self.skipped[path] = "save it as docx or PDF"
            elif has_known_suffix(path) or (suffix.lstrip(".0123456789-") == "" and is_pdf_or_markup(path)):
                is_table = suffix in TABLE_SUFFIXES or not is_document(path)
                (self.tables if is_table else self.documents).append(path)
            else:
                self.skipped[path] = "not PDF, HTML, docx, Markdown or text"
        except OSError:
            self.documents.append(path)  # Storing it then fails, and says why.


class Finder:
    """Finds a file as Windows or macOS would: with either slash, and in any letter case."""

    def __init__(self, folders: Sequence[Path], given: Sequence[Path] = ()) -> None:
        """A path starts from one of the `folders`. A bare name may also be that of a `given` file."""
        self._folders = folders
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._given = _by_name(given)

    def find(self, written: str) -> Path | None:
        """Raises `BadRow` if it could be several files, or cannot be looked for."""
        try:
            return self._find(written)
        except OSError as error:
            raise BadRow(f"{written[:200]!r}: {error.strerror}.") from None

    def _find(self, written: str) -> Path | None:
        path = Path(written.replace("\\", "/"))
        for folder in self._folders:
            for name in (written, path):
                if (folder / name).is_file():
                    return folder / name
            if found := _only(written, [one for one in self._alike(folder / path) if one.is_file()]):
                return found
        return _only(written, self._given.get(_folded(written), []))

    def _alike(self, path: Path) -> list[Path]:
        if path.parent == path or path.name == "..":
            return [path]
        parents = [path.parent] if path.parent.is_dir() else self._alike(path.parent)
        return [found for parent in parents for found in self._listing(parent).get(_folded(path.name), ())]

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            self._listings[folder] = _by_name(sorted(folder.iterdir()) if folder.is_dir() else ())
        return self._listings[folder]


def _by_name(paths: Sequence[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        for name in _names(path):
            found[_folded(name)].append(path)
    return found


def _names(path: Path) -> Iterator[str]:
    yield path.name
    if path.suffix.lower() in DOCUMENT_SUFFIXES:  # Windows hides suffixes, so people leave them out.
        yield path.stem


def _folded(name: str) -> str:
    return tidy(name).casefold()


def _only(written: str, paths: Sequence[Path]) -> Path | None:
    if len(paths) > 1:
        raise BadRow(f"{written!r} could be {paths[0]} or {paths[1]}. Write its path exactly.")
    return paths[0] if paths else None
