"""Whether a file is a document or a table."""

import csv
import io
import re
from itertools import pairwise
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from ....client.importing.mapping import expected_names
from ....client.importing.names import is_date, names_text
from ....client.importing.rows import Hints, name_key
from ..readers.encodings import UNICODE, detect
from ..readers.formats import SUFFIXES
from ..readers.grid import Line, find_header, first_lines, header_score

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
DOCUMENT_SUFFIXES = (".pdf", ".docx", ".html", ".htm", ".xhtml", *TEXT_SUFFIXES)
TABLE_SUFFIXES = (*SUFFIXES, ".xls")

_SAMPLE_BYTES = 1 << 16
_TITLE_CHARS = 600  # More than this above a header is a text that has a table in it.
_NAME_WORDS = 8
_MARGIN = 60  # No editor wraps a line that is shorter.
_HINTS = Hints(*expected_names({}))
_MARKUP = re.compile(
    r"\s*(?:-----BEGIN PRIVACY|<(?:[!?]|sec-|submission>"
    r"|(?:document|html|head|body|div|p|table|h[1-6])[\s>]))",
    re.IGNORECASE,
)
_JSON = re.compile(r"\s*(?:\[\s*)*(?:\{\s*[\"'}/#]|(?<=[\[\s])(?:\]\s*$|//|/\*))|\s*\[\s*\[\s*[\"\d]")
_MARKDOWN_RULE = re.compile(r"^[ |:]*-{3,}[ :]*\|[-| :]*\r?$", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?:\w{5}| \w+ \w+)[.!?]$|\w{5}\. [A-Z]")
_FIGURE = re.compile(r"[-+$]?\d[\d.,]*%?")


def is_document(path: Path, *, has_columns: bool = False) -> bool:
    """With `has_columns`, the user has spoken of its columns, so plain text is a table. Raises `OSError`."""
    if not path.is_file():
        return False
    suffix = path.suffix.lower()
    start = _start(path)
    if start.startswith(b"%PDF"):
        return True
    if start.startswith(b"PK\x03\x04"):
        return suffix not in TABLE_SUFFIXES and not _is_workbook(path)
    if suffix in TABLE_SUFFIXES or start.startswith(b"PAR1"):
        return False
    if suffix in (".pdf", ".docx") or _MARKUP.match(text := sample(path)):
        return True
    if has_columns or _JSON.match(text):
        return False
    if _MARKDOWN_RULE.search(text):
        return not _is_table_of_texts(text)
    return not any(_is_grid(text, mark) for mark in ",;\t|")


def is_plain_text(path: Path) -> bool:
    """Whether only its wording says what a file is, so that the choice could be wrong."""
    is_named = path.suffix.lower() in (*TEXT_SUFFIXES[:2], "") or not has_known_suffix(path)
    return is_named and path.is_file() and not _start(path).startswith((b"%PDF", b"PK\x03\x04", b"PAR1"))


def has_known_suffix(path: Path) -> bool:
    return path.suffix.lower() in (*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES)


def is_pdf_or_markup(path: Path) -> bool:
    return _start(path).startswith(b"%PDF") or bool(_MARKUP.match(sample(path)))


def sample(path: Path) -> str:
    start = _start(path)
    return start.decode(detect(start, UNICODE), "replace").removeprefix("\ufeff")


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SAMPLE_BYTES)


def _is_workbook(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return any(name.startswith("xl/") for name in archive.namelist())
    except BadZipFile:
        return False


def _is_table_of_texts(markdown: str) -> bool:
    """Whether it is one table with a column of texts, and at most a title.

    The rule under the header is read as a row, which a column of dates would refuse.
    """
    lines = [Line(number, line.split("|")) for number, line in enumerate(markdown.splitlines())]
    lines = first_lines(lines, _HINTS)
    at = lines.index(header := find_header(lines, _HINTS))
    return (
        header_score(header, _HINTS)[0]
        and all(len(line.cells) == 1 and _is_name(line.cells[0]) for line in lines[:at])
        and all(len(line.cells) == len(header.cells) for line in lines[at:])
        and not any(is_date(cell.strip()) for line in lines[at:] for cell in line.cells)
    )


def _is_grid(text: str, delimiter: str) -> bool:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [Line(reader.line_num, cells) for cells in reader if not "".join(cells).startswith("```")]
    except csv.Error:
        return False
    if not (lines := first_lines(lines, _HINTS)):
        return False
    header = find_header(lines, _HINTS)
    above, rows = lines[: lines.index(header)], lines[lines.index(header) + 1 :]
    names: list[str] = [cell.strip() for cell in header.filled]
    if sum(len(cell) for line in above for cell in line.cells) > _TITLE_CHARS:
        return False
    has_text = header_score(header, _HINTS)[0] or any(map(names_text, names))
    if len(names) == 1:
        return has_text and _is_list(names[0], header, rows, is_first=not above)
    full = [row for row in rows if len(row.cells) == len(header.cells)]
    if not all(map(_is_name, names)):
        return has_text and len(full) == len(rows) and (len(rows) > 2 or _has_column_of_figures(full))
    if has_text and not above and header_score(header, _HINTS)[1] > 1:
        return True
    if 2 * len(full) <= len(rows):
        return has_text and not above and all(len(name.split()) == 1 for name in names)
    is_known = has_text or header_score(header, _HINTS)[1] > 0 or bool(header.names & {"file", "path"})
    return is_known or (len(full) == len(rows) > 1 and _has_column_of_figures(full))


def _is_name(cell: str) -> bool:
    return len(cell.split()) <= _NAME_WORDS and not _SENTENCE_END.search(cell)


def _is_list(name: str, header: Line, rows: list[Line], *, is_first: bool) -> bool:
    """One column. `Note` or `Description` could as well head a text, whose sentences run over lines."""
    if not re.fullmatch(r"[\w ]+", name):
        return False
    has_gaps = bool(rows) and rows[-1].number - header.number > len(rows)
    is_wrapped = any(
        below.number == above.number + 1
        and below.filled[0][0].islower()
        and len(",".join(above.cells)) > _MARGIN
        for above, below in pairwise(rows)
    )
    return name_key(name) in ("text", "headline") or (not is_wrapped and (is_first or not has_gaps))


def _has_column_of_figures(rows: list[Line]) -> bool:
    columns = zip(*(row.cells for row in rows), strict=True)
    return any(all(_FIGURE.fullmatch(cell) or is_date(cell) for cell in column) for column in columns)
