"""Keeping a large reply out of the MCP and A2A SDKs, which would copy and encode it several times.

The SDK is given a short random placeholder, which is replaced by the reply as the response is sent.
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

_REPLIES = "finagent_memory.replies_by_placeholder"


def json_or_placeholder(scope: Scope, chunks: list[bytes]) -> msgspec.Raw:
    """An encoded reply, or its placeholder, to put in a response as a JSON value."""
    return msgspec.Raw(chunks[0] if len(chunks) == 1 else _placeholder(scope, chunks))


async def text_or_placeholder(scope: Scope, chunks: list[bytes]) -> str:
    """An encoded reply, or its placeholder, to put in a response as a string."""
    if len(chunks) == 1:
        return chunks[0].decode()
    escaped = [msgspec.json.encode(chunk.decode())[1:-1] async for chunk in paced(chunks)]
    return _placeholder(scope, escaped).decode()


def _placeholder(scope: Scope, chunks: list[bytes]) -> bytes:
    placeholder = secrets.token_hex(16).encode()
    scope.setdefault(_REPLIES, {})[placeholder] = chunks
    return placeholder


@contextmanager
def replacing_placeholders(scope: Scope, send: Send) -> Generator[Send]:
    """A `send` that replaces each placeholder with its reply."""
    one_at_a_time = asyncio.Lock()  # A stream's keep-alive comment must not land inside a reply.
    delayed_start: list[Message] = []

    async def sending(message: Message) -> None:
        replies: dict[bytes, list[bytes]] | None = scope.get(_REPLIES)
        if not replies:
            return await send(message)
        if message["type"] == "http.response.start":
            return delayed_start.append(message)  # until the body's length is known
        pieces = re.split(b"(%b)" % b"|".join(replies), message.get("body", b""))
        chunks = [chunk for piece in pieces for chunk in replies.get(piece, [piece])]
        async with one_at_a_time:
            if delayed_start:
                headers = MutableHeaders(scope=delayed_start[0])
                if "content-length" in headers:
                    headers["content-length"] = str(sum(map(len, chunks)))
                await send(delayed_start.pop())
            return await send_chunks(send, chunks, more_body=message.get("more_body", False))

    try:
        yield sending
    finally:
        scope.pop(_REPLIES, None)  # The SDKs keep the scope in reference cycles, which are freed late.
