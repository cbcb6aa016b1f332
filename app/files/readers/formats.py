"""Choosing the reader for a file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ....client.importing.conversion import Conversion, Options
from ....client.importing.rows import FileError, Hints, Table
from .delimited import DelimitedFile
from .json import JsonFile

FORMATS = ("csv", "tsv", "json", "jsonl", "xlsx", "parquet")

SUFFIXES = {f".{name}": name for name in FORMATS} | {".ndjson": "jsonl", ".tab": "tsv", ".xlsm": "xlsx"}
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet"}
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "It is an old or password-protected Excel file. Save it as plain xlsx or CSV.",
    b"\x1f\x8b": "It is compressed. Unpack it first.",
    b"%PDF": "It is a PDF. Give a table: CSV, TSV, JSON, JSON Lines, xlsx or Parquet.",
}


def open_table(path: Path, hints: Hints, stated_format: str | None = None) -> Table:
    """Raises `FileError`."""
    if not path.is_file():
        raise FileError("It is read more than once, so it must be a file and not a pipe. Save it first.")
    name = stated_format or _format_of(path)
    if name in ("csv", "tsv"):
        return DelimitedFile(path, hints, default_delimiter="\t" if name == "tsv" else ",")
    if name in ("json", "jsonl"):
        return JsonFile(path, hints, by_line=name == "jsonl")
    try:
        if name == "xlsx":
            from .workbook import Workbook

            return Workbook(path, hints)
        from .parquet import ParquetFile

        return ParquetFile(path)
    except ModuleNotFoundError as error:
        raise FileError(
            f"Reading {name} needs {error.name}. Install it with: pip install 'finagent-memory[{name}]'"
        ) from None


def _format_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise FileError("The file is empty.")
    for signature, advice in _UNREADABLE.items():
        if start.startswith(signature):
            raise FileError(advice)
    looks_like_json = start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))
    by_content = "json" if looks_like_json else "csv"
    return _SIGNATURES.get(start[:4]) or SUFFIXES.get(path.suffix.lower(), by_content)


def conversion_of(path: Path, options: Options, on_row: Callable[[], None] = lambda: None) -> Conversion:
    options = replace(options, name=options.name or path.stem)
    return Conversion(lambda hints: open_table(path, hints, options.format), options, on_row)
