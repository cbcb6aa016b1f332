"""/console: static files that call the public API with the visitor's own key."""

import mimetypes
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

_STATIC = Path(__file__).parent / "static"

# Some systems register .js as plain text, which a browser refuses to run as a module.
mimetypes.add_type("text/javascript", ".js")


def _headers(connect: str = "'self'") -> dict[str, str]:
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self';"
        f" connect-src {connect}; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    )
    return {
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",  # Otherwise a browser could mix modules of two versions.
    }


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(_headers())
        return response


def console_routes() -> list[BaseRoute]:
    async def page(request: Request) -> Response:
        return FileResponse(_STATIC / "index.html", headers=_headers())

    async def without_slash(request: Request) -> Response:
        return RedirectResponse("../console")

    async def handoff(request: Request) -> Response:
        # This page alone may call the waiting `console` command, and it shows no memory.
        return FileResponse(_STATIC / "handoff.html", headers=_headers("http://127.0.0.1:*"))

    return [
        Route("/console", page),
        Route("/console/", without_slash),
        Route("/console/handoff", handoff),
        Mount("/console/static", _Files(directory=_STATIC)),
    ]
