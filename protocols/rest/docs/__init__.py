"""/openapi.json, and /docs with a vendored Swagger UI that needs no network."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from ... import about
from ...json_schema import Schema
from ...operation import Operation
from ...wire.responses import json_response
from ..openapi import describe

_STATIC = Path(__file__).parent / "static"
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


def docs_routes(operations: Collection[Operation]) -> list[BaseRoute]:
    @cache
    def description() -> Schema:
        return describe(operations)

    async def index(request: Request) -> Response:
        links = {"docs": "/docs", "health": "/health", "mcp": "/mcp", "a2a": "/a2a"}
        return json_response({"service": about.NAME, "version": about.VERSION, **links})

    async def openapi(request: Request) -> Response:
        return json_response(description())

    async def page(request: Request) -> Response:
        return FileResponse(_STATIC / "index.html", headers={"Content-Security-Policy": _POLICY})

    async def without_slash(request: Request) -> Response:
        return RedirectResponse("../docs")

    return [
        Route("/", index),
        Route("/openapi.json", openapi),
        Route("/docs", page),
        Route("/docs/", without_slash),
        Mount("/docs/static", StaticFiles(directory=_STATIC)),
    ]
