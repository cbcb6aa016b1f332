"""Reads JSON a value at a time."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from ....client.importing.rows import FileError
from ....schema import limits

# These start a comment, or the Markdown code fence around JSON that was copied from a page.
COMMENT_STARTS = ("/", "#", "`")
DECODER = json.JSONDecoder(strict=False)

_CHUNK = 1 << 16
_SPACE = re.compile(r"\s*")


class Scanner:
    """Feeds the standard decoder one value at a time, and counts lines.

    ijson and msgspec give no line numbers, and refuse the NaN, raw tabs and comments that real files have.
    """

    def __init__(self, file: TextIO) -> None:
        self.line = 1
        self._file = file
        self._text = ""
        self._at = 0

    def mark(self) -> Callable[[], None]:
        """A function that goes back to this place."""
        position, state = self._file.tell(), (self.line, self._text, self._at)

        def go_back() -> None:
            self._file.seek(position)
            self.line, self._text, self._at = state

        return go_back

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            start = self._text[self._at : self._at + 1]
            if start not in ("", *COMMENT_STARTS):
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
                value, end = DECODER.raw_decode(self._text, self._at)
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

    def keys(self) -> Iterator[str]:
        """Yield each key of an object, for the caller to read its value."""
        for _ in self.members("{", "}"):
            key = str(self.value())
            self.expect(":")
            yield key

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        more = self._file.read(max(_CHUNK, len(self._text) - self._at))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
