"""A bearer key or token becomes the caller of a request."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from ...protocols.dispatch import CALLER
from ...protocols.rest.events import EXPIRES_AT
from ...schema.errors import Unauthenticated, Unavailable
from ...schema.fields import Request
from ...store.caller import Caller
from ...store.handles import Call, ReadHandle
from ...store.store import Store
from .oidc import TokenVerifier, is_token

_CONFIRM_SECONDS = 2.0


class Identity:
    """Serves the `public` routes itself. Everything else needs a key, so a new route is closed by default."""

    def __init__(
        self,
        app: ASGIApp,
        store: Store,
        tokens: TokenVerifier | None,
        public: Sequence[BaseRoute],
        keyless: Caller | None,
    ) -> None:
        self._app = app
        self._store = store
        self._tokens = tokens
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
                await self._admit(bearer_key(scope), scope)
        return await self._app(scope, receive, send)

    async def _admit(self, credential: str, scope: Scope) -> None:
        if self._tokens and is_token(credential):
            scope[CALLER], scope[EXPIRES_AT] = await self._tokens.verify(credential)
        else:
            scope[CALLER] = await self._store.authenticate(credential)


async def confirm(store: Store, caller: Caller) -> None:
    """Check a key at the database's head, as an operation would, for a reply with no tenant's data in it.

    While Neo4j is down the cached answer stands, because that is when metrics are wanted most.
    """

    async def read_nothing(handle: ReadHandle) -> None: ...

    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_CONFIRM_SECONDS):
            await ReadHandle.perform(Call(store, caller, "confirm", Request()), read_nothing)


def bearer_key(scope: Scope) -> str:
    scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
    return key.strip()
