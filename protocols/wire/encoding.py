"""Encoding a reply as JSON in chunks, so that a large one does not block other requests."""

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


async def encode_in_chunks(reply: object) -> list[bytes]:
    """What `msgspec.json.encode` gives, in chunks that are each valid UTF-8. A small reply is one chunk."""
    chunks: list[bytes] = []
    pending = bytearray()
    async for piece in paced(_pieces(reply)):
        pending += piece
        if len(pending) >= CHUNK_BYTES:
            chunks.append(bytes(pending))
            pending.clear()
    return [*chunks, bytes(pending)] if pending else chunks


async def encode_as_raw(reply: object) -> msgspec.Raw:
    """Encode a large value in advance. Inside a list item, `encode_in_chunks` would do it in one step."""
    return msgspec.Raw(b"".join(await encode_in_chunks(reply)))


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
    divisible = {
        name: member for name, member in members.items() if name != "payload" and _is_divisible(member)
    }
    skeleton = copy.copy(value)
    for name in divisible:
        if isinstance(skeleton, Struct):
            force_setattr(skeleton, name, _LEFT_OUT)
        else:
            skeleton[name] = _LEFT_OUT
    first, *rest = msgspec.json.encode(skeleton).split(_GAP)
    yield first
    for member, following in zip(divisible.values(), rest, strict=True):
        yield from _pieces(member)
        yield following


def _is_divisible(value: Any) -> bool:
    kind: type[Any] = type(value)  # pyright: ignore[reportUnknownVariableType]
    if kind is str or kind is bytes:
        return len(value) > CHUNK_BYTES
    return bool(value) if kind is list or kind is dict else isinstance(value, Struct)
