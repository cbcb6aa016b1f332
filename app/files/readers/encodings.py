"""Finding how a text file is encoded."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from ..rows import FileError, Layout

_CHUNK = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Western text has an accent here and there. Whole words of high bytes are another script.
_OTHER_SCRIPT = re.compile(rb"[\x80-\x9f\xa1-\xff]{4}|(?:[\x81-\x9f][\x40-\x7e]){3}")
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x84][\x80-\xbf]")


def find_encoding(path: Path, stated: str | None, layout: Layout) -> str:
    """An encoding in which the whole file decodes."""
    with path.open("rb") as file:
        start = file.read(_CHUNK)
    known = _codec(stated) if stated else _evident(start)
    line = _first_undecodable_line(path, known or "utf-8")
    if line is None:
        return known or "utf-8"
    if known is None and _is_western(path):
        layout.notes.append("Read as Windows-1252. If accents look wrong, give --encoding.")
        return "cp1252"
    raise FileError(
        f"Line {line} is not valid {(known or 'utf-8').removesuffix('-sig').upper()}. Save the file as "
        "UTF-8, or name its encoding with --encoding (such as cp1252, cp1251, gbk or shift_jis)."
    )


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise FileError(f"--encoding {name} is unknown. Try utf-8, cp1252, gbk or shift_jis.") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _evident(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if start[1::2].count(0) > len(start) / 8:
        return "utf-16-le"
    return "utf-16-be" if start[::2].count(0) > len(start) / 8 else None


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk


def _first_undecodable_line(path: Path, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in _chunks(path):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None


def _is_western(path: Path) -> bool:
    if any(_OTHER_SCRIPT.search(chunk) or _UTF8_LETTER.search(chunk) for chunk in _chunks(path)):
        return False
    return _first_undecodable_line(path, "cp1252") is None
