"""The HTTP replies that all endpoints share."""

from collections.abc import Mapping, Sequence

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ...store.pacing import paced
from .encoding import CHUNK_BYTES, encode_in_chunks
from .errors import problem_of

PROBLEM_MEDIA_TYPE = "application/problem+json"


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


async def reply_response(reply: object, status: int = 200) -> Response:
    """Like `json_response`, for an operation's reply, which may be large."""
    return bytes_response(await encode_in_chunks(reply), status, {"Content-Type": "application/json"})


def bytes_response(chunks: Sequence[bytes], status: int, headers: Mapping[str, str]) -> Response:
    if len(chunks) == 1 and len(chunks[0]) <= CHUNK_BYTES:
        return Response(chunks[0], status, headers)
    return _LargeResponse(chunks, status, headers)


class _LargeResponse(Response):
    def __init__(self, chunks: Sequence[bytes], status: int, headers: Mapping[str, str]) -> None:
        super().__init__(None, status, {**headers, "Content-Length": str(sum(map(len, chunks)))})
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send_chunks(send, self._chunks)


async def send_chunks(send: Send, chunks: Sequence[bytes], *, more_body: bool = False) -> None:
    """Send a little at a time. The server would copy all that the socket cannot take at once."""
    pieces = (chunk[at : at + CHUNK_BYTES] for chunk in chunks for at in range(0, len(chunk), CHUNK_BYTES))
    async for piece in paced(pieces):
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    if not more_body:
        await send({"type": "http.response.body", "body": b""})


def problem_response(error: Exception) -> Response:
    problem = problem_of(error)
    context = problem.context or {}
    headers: dict[str, str] = {}
    if problem.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    elif problem.status == 405:
        headers["Allow"] = ", ".join(context.get("allow", ()))
    elif problem.status in (429, 503):
        headers["Retry-After"] = str(context.get("retry_after", 1))
    return Response(msgspec.json.encode(problem), problem.status, headers, PROBLEM_MEDIA_TYPE)
