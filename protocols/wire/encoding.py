"""Encoding a reply as JSON in turns, so that a large one holds up no other request."""

import copy
from collections.abc import Iterator
from typing import Any, cast

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr

from ...store.pacing import paced

CHUNK_BYTES = 192 * 1024  # A multiple of three, so that base64 needs no padding between chunks.

# JSON never holds this byte, so it can mark where a field is left out of an encoded object.
_GAP = b"\0"
_LEFT_OUT = msgspec.Raw(_GAP)


async def encoded(reply: object) -> list[bytes]:
    """What `msgspec.json.encode` gives, in chunks that are each valid UTF-8. A small reply is one chunk."""
    chunks: list[bytes] = []
    pending = bytearray()
    async for piece in paced(_pieces(reply)):
        pending += piece
        if len(pending) >= CHUNK_BYTES:
            chunks.append(bytes(pending))
            pending.clear()
    return [*chunks, bytes(pending)] if pending else chunks


async def embedded(reply: object) -> msgspec.Raw:
    """For a large value inside an item of a list, which `encoded` would take in one step."""
    return msgspec.Raw(b"".join(await encoded(reply)))


def _pieces(value: Any) -> Iterator[bytes]:
    """An item of a list is one piece, because limits keep each memory, message or trace small enough."""
    if not _is_divisible(value):
        yield msgspec.json.encode(value)
    elif isinstance(value, (str, bytes)):
        yield b'"'
        for start in range(0, len(value), CHUNK_BYTES):
            yield msgspec.json.encode(value[start : start + CHUNK_BYTES])[1:-1]
        yield b'"'
    elif isinstance(value, list):
        for index, item in enumerate(cast("list[Any]", value)):
            yield (b"," if index else b"[") + msgspec.json.encode(item)
        yield b"]"
    else:
        yield from _object_pieces(value)


def _object_pieces(value: Struct | dict[str, Any]) -> Iterator[bytes]:
    members = msgspec.structs.asdict(value) if isinstance(value, Struct) else value
    apart = {name: member for name, member in members.items() if name != "payload" and _is_divisible(member)}
    frame = copy.copy(value)
    for name in apart:
        if isinstance(frame, Struct):
            force_setattr(frame, name, _LEFT_OUT)
        else:
            frame[name] = _LEFT_OUT
    first, *rest = msgspec.json.encode(frame).split(_GAP)
    yield first
    for member, following in zip(apart.values(), rest, strict=True):
        yield from _pieces(member)
        yield following


def _is_divisible(value: Any) -> bool:
    kind: type[Any] = type(value)  # pyright: ignore[reportUnknownVariableType]
    if kind is str or kind is bytes:
        return len(value) > CHUNK_BYTES
    return bool(value) if kind is list or kind is dict else isinstance(value, Struct)
