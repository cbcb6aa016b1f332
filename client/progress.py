"""Reading the reply to a call that streams its progress. No I/O happens here."""

from collections.abc import Callable

import httpx
import msgspec

from ..schema.documents import Progress

MEDIA_TYPE = "text/event-stream"


class ProgressReader:
    def __init__(self, response: httpx.Response, on_progress: Callable[[Progress], object]) -> None:
        self._response = response
        self._on_progress = on_progress
        self._is_stream = response.headers.get("content-type", "").startswith(MEDIA_TYPE)
        self._unread = b""
        self._last: httpx.Response | None = None

    def feed(self, chunk: bytes) -> None:
        self._unread += chunk
        if not self._is_stream:
            return
        *frames, self._unread = self._unread.split(b"\n\n")
        for frame in frames:
            event, _, data = frame.removeprefix(b"event: ").partition(b"\ndata: ")
            if event == b"progress":
                self._on_progress(msgspec.json.decode(data, type=Progress))
            elif event in (b"result", b"problem"):
                status = 200 if event == b"result" else msgspec.json.decode(data)["status"]
                self._last = httpx.Response(status, content=data, request=self._response.request)

    def reply(self) -> httpx.Response:
        """The reply, as if it had not been streamed."""
        response = self._response
        if not self._is_stream:
            headers = {name: value for name, value in response.headers.items() if name != "content-encoding"}
            return httpx.Response(
                response.status_code, headers=headers, content=self._unread, request=response.request
            )
        if self._last is None:
            raise httpx.ReadError("the reply ended early", request=response.request)
        return self._last
