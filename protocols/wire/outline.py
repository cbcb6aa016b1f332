"""Reading a JSON document of any size, without decoding it all at once.

Decoded, 30 MiB of `{},` would fill 700 MB, in one call that stops every other request. So a large list or
object is only checked and cut into pieces. Whoever uses it can check its limits first, and then decode one
piece at a time.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...schema import limits
from ...schema.errors import MalformedRequest
from .json import TOO_DEEP, invalid, parse
from .steps import Steps

PIECE_BYTES = 32 * 1024

_ENVELOPE_DEPTH = 16  # Room for the levels of a request that lie above its free JSON.
_SPACE = re.compile(rb"[ \t\n\r]*")
_SCALAR = re.compile(rb"[^ \t\n\r,\]}]*")
_FIRST_OF_SURROGATE_PAIR = re.compile(rb"\\u[dD][89abAB]..")
_DEPTH_CHANGES = bytes(1 if code in b"[{" else 255 if code in b"]}" else 0 for code in range(256))  # as int8
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


class LargeMember(NamedTuple):
    name: str  # Empty in a list.
    value: Any  # It may be an `Outline` itself.


@dataclass(eq=False, slots=True)
class Outline:
    """A large list or object. Each part is one large member, or the JSON text of a row of small ones."""

    brackets: bytes
    parts: list[LargeMember | memoryview] = field(default_factory=list[LargeMember | memoryview])
    length: int = 0
    values: int = 1  # At all levels. An empty list or object may count twice.
    size: int = 0  # In bytes, as it was sent.

    @property
    def is_object(self) -> bool:
        return self.brackets == b"{}"

    def decoded(self, part: LargeMember | memoryview) -> Any:
        """A list or dict of this part's members."""
        if isinstance(part, LargeMember):
            return {part.name: part.value} if self.is_object else [part.value]
        return parse(self.enclosed(part))

    def enclosed(self, members: bytes | memoryview) -> bytes:
        return b"".join((self.brackets[:1], members, self.brackets[1:]))

    def __iter__(self) -> Iterator[Any]:
        for part in self.parts:
            yield from self.decoded(part)

    def __len__(self) -> int:
        return self.length


def read(text: bytes | str) -> Steps[Any]:
    """Like `parse`, but a large list or object comes back as an `Outline`."""
    if len(text) <= PIECE_BYTES:
        return parse(text)
    return (yield from _Scanner((yield from _as_utf8(text))).document())


def _as_utf8(text: bytes | str) -> Steps[bytes]:
    if isinstance(text, bytes):
        encoding = json.detect_encoding(text)
        if encoding.startswith("utf-8"):
            return text.removeprefix(b"\xef\xbb\xbf")
        try:
            text = text.decode(encoding, "surrogatepass")
        except UnicodeError:
            raise MalformedRequest("The request must be JSON in UTF-8.") from None
    pieces: list[bytes] = []
    for start in range(0, len(text), PIECE_BYTES):
        pieces.append(text[start : start + PIECE_BYTES].encode(errors="surrogatepass"))
        yield
    return b"".join(pieces)


class _Row(NamedTuple):
    size: int
    members: int
    values: int


def _leading_members(window: bytes) -> _Row | None:
    """Measure the members that lie whole in a window that starts at one. None if the first is too long."""
    changes, commas = _punctuation(window)
    depths = np.cumsum(changes, dtype=np.int32)
    separators = commas & (depths == 0)
    if (closed := depths < 0).any():
        end = int(closed.argmax())
    elif separators.any():
        end = separators.tobytes().rindex(1)
    else:
        return None
    values = np.count_nonzero(commas[:end]) + np.count_nonzero(changes[:end] > 0)
    return _Row(end, int(np.count_nonzero(separators[:end])) + 1, int(values) + 1)


def nesting_depth(text: bytes) -> int:
    changes, _ = _punctuation(text)
    return int(np.cumsum(changes, dtype=np.int32).max())


def _punctuation(text: bytes) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
    """For each byte outside a string: how it changes the depth of nesting, and whether it is a comma."""
    text = _without_escaped_quotes(text)
    codes = np.frombuffer(text, np.uint8)
    outside_strings = ~np.logical_xor.accumulate(codes == ord('"'))
    changes = np.frombuffer(text.translate(_DEPTH_CHANGES), np.int8) * outside_strings
    return changes, (codes == ord(",")) & outside_strings


def _without_escaped_quotes(window: bytes) -> bytes:
    """The same length, but each quote left starts or ends a string, and each backslash starts an escape."""
    return window.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in window else window


class _Scanner:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._at = 0

    def document(self) -> Steps[Any]:
        value = yield from self._value(0)
        yield from self._skip_space()
        if self._at < len(self._text):
            raise self._fault()
        return value

    def _value(self, depth: int) -> Steps[Any]:
        yield from self._skip_space()
        if self._take(b'"'):
            return (yield from self._string())
        for brackets in (b"[]", b"{}"):
            if self._take(brackets[:1]):
                return (yield from self._container(Outline(brackets), depth))
        scalar = self._match(_SCALAR)
        value = self._parse(scalar)
        self._at += len(scalar)
        return value

    def _container(self, outline: Outline, depth: int) -> Steps[Outline]:
        if depth > limits.NESTING_DEPTH + _ENVELOPE_DEPTH:
            raise invalid("", TOO_DEEP)
        start, closing = self._at - 1, outline.brackets[1:]
        yield from self._skip_space()
        while not self._take(closing):
            if outline.parts:
                yield from self._expect(b",")
            if row := _leading_members(self._window()):
                self._add_row(outline, row)
            else:
                yield from self._add_large_member(outline, depth)
            yield from self._skip_space()
        outline.size = self._at - start
        return outline

    def _add_row(self, outline: Outline, row: _Row) -> None:
        members = memoryview(self._text)[self._at : self._at + row.size]
        if not members or bytes(members).isspace():
            raise self._fault()
        try:
            _check_syntax(outline.enclosed(members))
        except (msgspec.DecodeError, RecursionError):
            self._parse(outline.enclosed(members))  # It lets NaN pass, to be refused by its field's name.
        outline.parts.append(members)
        outline.length += row.members
        outline.values += row.values
        self._at += row.size

    def _add_large_member(self, outline: Outline, depth: int) -> Steps[None]:
        name = ""
        if outline.is_object:
            yield from self._expect(b'"')
            name = yield from self._string()
            yield from self._expect(b":")
        value = yield from self._value(depth + 1)
        outline.parts.append(LargeMember(name, value))
        outline.length += 1
        outline.values += value.values if isinstance(value, Outline) else 1

    def _string(self) -> Steps[str]:
        pieces: list[str] = []
        while True:
            window = self._window()
            masked = _without_escaped_quotes(window)
            end = masked.find(b'"')
            if end < 0:
                if len(window) < PIECE_BYTES:
                    raise self._fault()
                end = _between_characters(masked)
            pieces.append(self._parse(b'"%b"' % window[:end]))
            self._at += end
            yield
            if self._take(b'"'):
                return "".join(pieces)

    def _skip_space(self) -> Steps[None]:
        yield
        while space := self._match(_SPACE):
            self._at += len(space)
            yield

    def _expect(self, mark: bytes) -> Steps[None]:
        yield from self._skip_space()
        if not self._take(mark):
            raise self._fault()

    def _take(self, mark: bytes) -> bool:
        found = self._text.startswith(mark, self._at)
        self._at += found
        return found

    def _window(self) -> bytes:
        return self._text[self._at : self._at + PIECE_BYTES]

    def _match(self, pattern: re.Pattern[bytes]) -> bytes:
        found = pattern.match(self._text, self._at, self._at + PIECE_BYTES)
        return found[0] if found else b""

    def _parse(self, piece: bytes) -> Any:
        try:
            return parse(piece)
        except MalformedRequest:
            raise self._fault() from None

    def _fault(self) -> MalformedRequest:
        place = f"within {PIECE_BYTES // 1024} KiB after byte {self._at:,}"
        return MalformedRequest(f"The request is not valid JSON in UTF-8: the fault is {place}.")


def _between_characters(masked: bytes) -> int:
    """A place near the end of a string's window that splits no escape, UTF-8 sequence or surrogate pair."""
    end = len(masked)
    if (escape := masked.rfind(b"\\", end - len(rb"\u0000"))) >= 0:
        end = escape
    elif masked[-1] >= 0x80:
        end = next((at for at in range(end - 1, end - 5, -1) if masked[at] >= 0xC0), end)
    return end - 6 if _FIRST_OF_SURROGATE_PAIR.fullmatch(masked, end - 6, end) else end
