"""The version of A2A that a request asks for."""

from a2a.utils.constants import VERSION_HEADER
from starlette.requests import Request


def stated_version(request: Request) -> str:
    """From the header or the query string. Empty means 0.3."""
    return request.headers.get(VERSION_HEADER) or request.query_params.get(VERSION_HEADER, "")


def is_version_0(request: Request) -> bool:
    return stated_version(request).partition(".")[0] in ("", "0")
