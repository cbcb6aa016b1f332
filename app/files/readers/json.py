"""JSON and JSON Lines."""

import json
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, TextIO, cast

from ....client.importing.rows import FileError, FileRow, Hints, Layout, column_names, name_key
from ....schema import limits
from .encodings import find_encoding

_CHUNK = 1 << 16
_SPACE = re.compile(r"\s*")
# These start a comment, or the Markdown code fence around JSON that was copied from a page.
_COMMENT_STARTS = ("/", "#", "`")
_DECODER = json.JSONDecoder(strict=False)


class JsonFile:
    """One object per line, a list of objects, or such a list inside an object, as in an API's reply."""

    def __init__(self, path: Path, hints: Hints, *, by_line: bool) -> None:
        self.layout = Layout()
        self._path = path
        self._text_names = hints.text_names
        self._encoding = find_encoding(path, hints.encoding, self.layout)
        with path.open(encoding=self._encoding) as file:
            starts = filter(_has_json, iter(lambda: file.readline(limits.PAYLOAD_BYTES), ""))
            first = next(starts, "").strip()
            spans_lines = first == "{" or first.startswith("[")
            second = "" if spans_lines else next(starts, "")
        self._by_line = not spans_lines and (
            by_line or bool(second and _parse_line(1, first).problem is None)
        )

    def rows(self) -> Iterator[FileRow]:
        with self._path.open(encoding=self._encoding) as file:
            if self._by_line:
                lines = enumerate(file, 1)
                yield from (_parse_line(number, text) for number, text in lines if _has_json(text))
                return
            scanner = _Scanner(file)
            try:
                yield from self._documents(scanner)
            except RecursionError:
                raise FileError(f"Line {scanner.line} is nested too deeply.") from None

    def _documents(self, scanner: "_Scanner") -> Iterator[FileRow]:
        while start := scanner.peek():
            line = scanner.line
            if start == "[":
                yield from (_row(*item) for item in scanner.items())
            elif (record := (yield from self._rows_inside(scanner))) is not None:
                yield _row(line, record)

    def _rows_inside(self, scanner: "_Scanner") -> Generator[FileRow, None, dict[str, Any] | None]:
        """Yield the records that an object wraps. If it wraps none, return the object itself."""
        members: dict[str, Any] = {}
        wraps = False
        for _ in scanner.members("{", "}"):
            name = str(scanner.value())
            scanner.expect(":")
            if scanner.peek() == "{":
                members[name] = yield from self._rows_inside(scanner)
                wraps |= members[name] is None
            elif scanner.peek() == "[":
                others: list[tuple[int, Any]] = []
                found = False
                for item in scanner.items():
                    others.append(item)
                    found = found or self._has_text(item[1])
                    if found:
                        yield from (_row(*other) for other in others)
                        others.clear()
                wraps |= found
                members[name] = [value for _, value in others]
            else:
                members[name] = scanner.value()
        return None if wraps else members

    def _has_text(self, value: object) -> bool:
        names = cast("dict[str, Any]", value) if isinstance(value, dict) else {}
        return any(name_key(name) in self._text_names for name in names)


def _has_json(line: str) -> bool:
    return line.lstrip()[:1] not in ("", *_COMMENT_STARTS)


def _parse_line(number: int, text: str) -> FileRow:
    try:
        return _row(number, _DECODER.decode(text.strip().removeprefix("\ufeff").removesuffix(",")))
    except (ValueError, RecursionError) as error:
        cause = f": {error.msg} (column {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
        return FileRow(number, {"unreadable": text.strip()}, f"It is not valid JSON{cause}.")


def _row(line: int, value: object) -> FileRow:
    if not isinstance(value, dict):
        return FileRow(line, {"unreadable": value}, 'It is not a JSON object, such as {"text": "..."}.')
    record = cast("dict[str, Any]", value)
    return FileRow(line, dict(zip(column_names(record), record.values(), strict=True)))


class _Scanner:
    """Feeds the standard decoder one value at a time, and counts lines.

    ijson and msgspec give no line numbers, and refuse the NaN, raw tabs and comments that real files have.
    """

    def __init__(self, file: TextIO) -> None:
        self.line = 1
        self._file = file
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            start = self._text[self._at : self._at + 1]
            if start not in ("", *_COMMENT_STARTS):
                return start
            if (end := self._text.find("\n", self._at)) >= 0:
                self._advance(end)
            elif not self._read_more():
                return ""

    def expect(self, expected: str) -> None:
        if (found := self.peek()) != expected:
            instead = repr(found) if found else "the end of the file"
            raise FileError(f"Line {self.line} is not valid JSON: expected {expected!r}, found {instead}.")
        self._at += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._at, error.pos)
                if len(self._text) - self._at > limits.BODY_BYTES or not self._read_more():
                    raise FileError(f"Line {line} is not valid JSON: {error.msg}.") from None
            except ValueError:
                raise FileError(f"Line {self.line} holds a number with too many digits.") from None
            else:
                # A number that ends near the end of the buffer may go on in the file.
                if end + 2 < len(self._text) or not self._read_more():
                    self._advance(end)
                    return value

    def members(self, opener: str, closer: str) -> Iterator[None]:
        """Yield before each member of a list or an object, for the caller to read it."""
        self.expect(opener)
        while self.peek() != closer:
            yield
            if self.peek() != closer:
                self.expect(",")
        self.expect(closer)

    def items(self) -> Iterator[tuple[int, Any]]:
        for _ in self.members("[", "]"):
            yield self.line, self.value()

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        more = self._file.read(max(_CHUNK, len(self._text) - self._at))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
