"""A bearer key becomes the caller of a request."""

from collections.abc import Awaitable, Callable, Sequence

from starlette.datastructures import Headers
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from ..protocols.dispatch import CALLER
from ..schema.errors import Unauthenticated
from ..store.caller import Caller


class Identity:
    """Serves the `public` routes itself. Everything else needs a key, so a new route is closed by default."""

    def __init__(
        self,
        app: ASGIApp,
        authenticate: Callable[[str], Awaitable[Caller]],
        public: Sequence[BaseRoute],
        keyless: Caller | None,
    ) -> None:
        self._app = app
        self._authenticate = authenticate
        self._public = public
        self._keyless = keyless

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if scope["method"] in ("GET", "HEAD"):
                for route in self._public:
                    match, found = route.matches(scope)
                    if match is Match.FULL:
                        return await route.handle({**scope, **found}, receive, send)
            if self._keyless and "authorization" not in Headers(scope=scope):
                scope[CALLER] = self._keyless
            else:
                scope[CALLER] = await self._authenticate(bearer_key(scope))
        return await self._app(scope, receive, send)


def bearer_key(scope: Scope) -> str:
    scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
    return key.strip()
