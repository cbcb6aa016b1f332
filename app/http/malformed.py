"""A problem document for a request that is too broken to reach the application."""

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ...protocols.wire.responses import PROBLEM_MEDIA_TYPE
from ...schema.errors import MalformedRequest

_DETAIL = "The request is not valid HTTP, or its URL is over 64 KiB. Send long lists in the body, as JSON."
_BODY = msgspec.json.encode(MalformedRequest(_DETAIL).problem())
_HEAD = (
    "HTTP/1.1 400 Bad Request\r\n"
    f"content-type: {PROBLEM_MEDIA_TYPE}\r\n"
    f"content-length: {len(_BODY)}\r\n"
    "connection: close\r\n\r\n"
)


class ExplainingProtocol(HttpToolsProtocol):
    def send_400_response(self, msg: str) -> None:
        self.transport.write(_HEAD.encode() + _BODY)
        self.transport.close()
