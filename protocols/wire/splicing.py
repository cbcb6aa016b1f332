"""Keeping a large reply from the MCP and A2A libraries, which would copy and encode it several times over.

They are given a short placeholder, and the reply takes its place as their response is sent.
"""

import asyncio
import re
import secrets
from collections.abc import Generator
from contextlib import contextmanager

import msgspec
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Scope, Send

from ...store.pacing import paced
from .responses import send_chunks

_SET_ASIDE = "finagent_memory.replies_set_aside"


def as_json(scope: Scope, chunks: list[bytes]) -> msgspec.Raw:
    """An encoded reply, or its placeholder, to put in a response as a JSON value."""
    return msgspec.Raw(chunks[0] if len(chunks) == 1 else _placeholder(scope, chunks))


async def as_text(scope: Scope, chunks: list[bytes]) -> str:
    """An encoded reply, or its placeholder, to put in a response as a string."""
    if len(chunks) == 1:
        return chunks[0].decode()
    escaped = [msgspec.json.encode(chunk.decode())[1:-1] async for chunk in paced(chunks)]
    return _placeholder(scope, escaped).decode()


def _placeholder(scope: Scope, chunks: list[bytes]) -> bytes:
    placeholder = secrets.token_hex(16).encode()
    scope.setdefault(_SET_ASIDE, {})[placeholder] = chunks
    return placeholder


@contextmanager
def splicing(scope: Scope, send: Send) -> Generator[Send]:
    one_at_a_time = asyncio.Lock()  # A stream's keep-alive comment must not land inside a reply.
    held: list[Message] = []

    async def sending(message: Message) -> None:
        set_aside: dict[bytes, list[bytes]] | None = scope.get(_SET_ASIDE)
        if not set_aside:
            return await send(message)
        if message["type"] == "http.response.start":
            return held.append(message)  # until the body's length is known
        pieces = re.split(b"(%b)" % b"|".join(set_aside), message.get("body", b""))
        chunks = [chunk for piece in pieces for chunk in set_aside.get(piece, [piece])]
        async with one_at_a_time:
            if held:
                headers = MutableHeaders(scope=held[0])
                if "content-length" in headers:
                    headers["content-length"] = str(sum(map(len, chunks)))
                await send(held.pop())
            return await send_chunks(send, chunks, more_body=message.get("more_body", False))

    try:
        yield sending
    finally:
        scope.pop(_SET_ASIDE, None)  # The libraries leave the scope in cycles, which are freed late.
