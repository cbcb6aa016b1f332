"""One HTTP connection: uvicorn's protocol, with our reply to invalid HTTP and a timeout for sending."""

import asyncio

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ...protocols.wire.responses import PROBLEM_MEDIA_TYPE
from ...schema.errors import MalformedRequest

STALL_SECONDS = 30.0
_INVALID = "The request is not valid HTTP, or its URL is over 64 KiB. Send long lists in the body, as JSON."


class HttpProtocol(HttpToolsProtocol):
    """Drops a client that has stopped reading, whose reply would otherwise stay in memory for ever."""

    _stall_timer: asyncio.TimerHandle | None = None

    def send_400_response(self, msg: str) -> None:
        body = msgspec.json.encode(MalformedRequest(_INVALID).problem())
        head = (
            "HTTP/1.1 400 Bad Request\r\n"
            f"content-type: {PROBLEM_MEDIA_TYPE}\r\n"
            f"content-length: {len(body)}\r\n"
            "connection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_timer()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._cancel_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._stall_timer = self.loop.call_later(STALL_SECONDS, self._abort_if_stalled, unsent)

    def _abort_if_stalled(self, unsent_before: int) -> None:
        if self.transport.get_write_buffer_size() < unsent_before:
            self._start_timer()
        else:
            self.transport.abort()

    def _cancel_timer(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
