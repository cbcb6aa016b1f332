"""Parsing a JSON document of any size, without decoding it all at once.

Decoded, 30 MiB of `{},` would fill 700 MB, in one call that blocks every other request. So a large list or
object is only checked, and cut into pieces of at most PIECE_BYTES. Its consumer can check its limits first,
and then decode one piece at a time.
"""

import json
import re
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...schema import limits
from ...schema.errors import InvalidInput, MalformedRequest
from .errors import TOO_DEEP, invalid
from .incremental import Incremental
from .json import LargeMember, LazyJson, parse

PIECE_BYTES = 32 * 1024

_ENVELOPE_DEPTH = 16  # Extra levels for the request that encloses a payload.
_SPACE = re.compile(rb"[ \t\n\r]*")
_SCALAR = re.compile(rb"[^ \t\n\r,\]}]*")
_FIRST_OF_SURROGATE_PAIR = re.compile(rb"\\u[dD][89abAB]..")
_DEPTH_CHANGES = bytes(1 if code in b"[{" else 255 if code in b"]}" else 0 for code in range(256))  # as int8
_check_syntax = msgspec.json.Decoder(msgspec.Raw).decode


def parse_lazily(text: bytes | str) -> Incremental[Any]:
    """Like `parse`, but a large list or object is returned as a `LazyJson`."""
    if len(text) <= PIECE_BYTES:
        return parse(text)
    return (yield from _Scanner((yield from _as_utf8(text))).document())


def parse_json_string(value: object, bracket: str) -> Incremental[Any]:
    """Parse a string that starts with `bracket` and is valid JSON. Return any other value unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(bracket):
        try:
            return (yield from parse_lazily(value))
        except (MalformedRequest, InvalidInput):
            pass
    return value


def _as_utf8(text: bytes | str) -> Incremental[bytes]:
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


class _Piece(NamedTuple):
    size: int
    members: int
    values: int


def _leading_members(window: bytes) -> _Piece | None:
    """Measure the complete members at the start of a window. None if even the first does not fit."""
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
    return _Piece(end, int(np.count_nonzero(separators[:end])) + 1, int(values) + 1)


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
    """Overwrite escaped quotes and backslashes, so that each remaining quote starts or ends a string."""
    return window.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in window else window


class _Scanner:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._offset = 0

    def document(self) -> Incremental[Any]:
        value = yield from self._value(0)
        yield from self._skip_space()
        if self._offset < len(self._text):
            raise self._syntax_error()
        return value

    def _value(self, depth: int) -> Incremental[Any]:
        yield from self._skip_space()
        if self._take(b'"'):
            return (yield from self._string())
        for brackets in (b"[]", b"{}"):
            if self._take(brackets[:1]):
                return (yield from self._container(LazyJson(brackets), depth))
        scalar = self._match(_SCALAR)
        value = self._parse(scalar)
        self._offset += len(scalar)
        return value

    def _container(self, container: LazyJson, depth: int) -> Incremental[LazyJson]:
        if depth > limits.NESTING_DEPTH + _ENVELOPE_DEPTH:
            raise invalid("", TOO_DEEP)
        start, closing = self._offset - 1, container.brackets[1:]
        yield from self._skip_space()
        while not self._take(closing):
            if container.parts:
                yield from self._expect(b",")
            if piece := _leading_members(self._window()):
                self._add_piece(container, piece)
            else:
                yield from self._add_large_member(container, depth)
            yield from self._skip_space()
        container.size = self._offset - start
        return container

    def _add_piece(self, container: LazyJson, piece: _Piece) -> None:
        members = memoryview(self._text)[self._offset : self._offset + piece.size]
        if not members or bytes(members).isspace():
            raise self._syntax_error()
        try:
            _check_syntax(container.enclosed(members))
        except (msgspec.DecodeError, RecursionError):
            self._parse(container.enclosed(members))  # This accepts NaN, which validation refuses later.
        container.parts.append(members)
        container.length += piece.members
        container.values += piece.values
        self._offset += piece.size

    def _add_large_member(self, container: LazyJson, depth: int) -> Incremental[None]:
        name = ""
        if container.is_object:
            yield from self._expect(b'"')
            name = yield from self._string()
            yield from self._expect(b":")
        value = yield from self._value(depth + 1)
        container.parts.append(LargeMember(name, value))
        container.length += 1
        container.values += value.values if isinstance(value, LazyJson) else 1

    def _string(self) -> Incremental[str]:
        pieces: list[str] = []
        while True:
            window = self._window()
            masked = _without_escaped_quotes(window)
            end = masked.find(b'"')
            if end < 0:
                if len(window) < PIECE_BYTES:
                    raise self._syntax_error()
                end = _safe_cut(masked)
            pieces.append(self._parse(b'"%b"' % window[:end]))
            self._offset += end
            yield
            if self._take(b'"'):
                return "".join(pieces)

    def _skip_space(self) -> Incremental[None]:
        yield
        while space := self._match(_SPACE):
            self._offset += len(space)
            yield

    def _expect(self, mark: bytes) -> Incremental[None]:
        yield from self._skip_space()
        if not self._take(mark):
            raise self._syntax_error()

    def _take(self, mark: bytes) -> bool:
        found = self._text.startswith(mark, self._offset)
        self._offset += found
        return found

    def _window(self) -> bytes:
        return self._text[self._offset : self._offset + PIECE_BYTES]

    def _match(self, pattern: re.Pattern[bytes]) -> bytes:
        found = pattern.match(self._text, self._offset, self._offset + PIECE_BYTES)
        return found[0] if found else b""

    def _parse(self, piece: bytes) -> Any:
        try:
            return parse(piece)
        except MalformedRequest:
            raise self._syntax_error() from None

    def _syntax_error(self) -> MalformedRequest:
        place = f"within {PIECE_BYTES // 1024} KiB after byte {self._offset:,}"
        return MalformedRequest(f"The request is not valid JSON in UTF-8: the error is {place}.")


def _safe_cut(masked: bytes) -> int:
    """A place near the end of a string's window that splits no escape, UTF-8 sequence or surrogate pair."""
    end = len(masked)
    if (escape := masked.rfind(b"\\", end - len(rb"\u0000"))) >= 0:
        end = escape
    elif masked[-1] >= 0x80:
        end = next((at for at in range(end - 1, end - 5, -1) if masked[at] >= 0xC0), end)
    return end - 6 if _FIRST_OF_SURROGATE_PAIR.fullmatch(masked, end - 6, end) else end
