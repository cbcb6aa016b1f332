"""Authentication: finds the caller of a request from its API key or access token."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from ...protocols.dispatch import CALLER, EXPIRES_AT
from ...protocols.mcp import compact
from ...schema.errors import Unauthenticated, Unavailable
from ...schema.fields import Request
from ...store.caller import Caller
from ...store.handles import Call, ReadHandle
from ...store.store import Store
from .oidc import TokenVerifier, is_token

_RECHECK_SECONDS = 2.0


@dataclass
class Authentication:
    """Serves the `public` routes itself. Everything else needs a key, so a new route is closed by default.

    If an `anonymous` caller is given, a request with no Authorization header is served as that caller,
    except at the compact MCP endpoint, which the original service did not have.
    """

    app: ASGIApp
    store: Store
    tokens: TokenVerifier | None
    public: Sequence[BaseRoute]
    anonymous: Caller | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if scope["method"] in ("GET", "HEAD"):
                for route in self.public:
                    match, found = route.matches(scope)
                    if match is Match.FULL:
                        return await route.handle({**scope, **found}, receive, send)
            needs_key = scope["path"].startswith(compact.PATH)
            if self.anonymous and not needs_key and "authorization" not in Headers(scope=scope):
                scope[CALLER] = self.anonymous
            else:
                await self._authenticate(scope)
        return await self.app(scope, receive, send)

    async def _authenticate(self, scope: Scope) -> None:
        scheme, _, credential = Headers(scope=scope).get("authorization", "").partition(" ")
        credential = credential.strip()
        if scheme.lower() != "bearer" or not credential:
            raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
        if self.tokens and is_token(credential):
            scope[CALLER], scope[EXPIRES_AT] = await self.tokens.verify(credential)
        else:
            scope[CALLER] = await self.store.authenticate(credential)


async def recheck_key(store: Store, caller: Caller) -> None:
    """Refuse a key that Neo4j shows as revoked, in a request that runs no operation to check that.

    While Neo4j is down the cached key is accepted, because that is when metrics are needed most.
    """

    async def read_nothing(handle: ReadHandle) -> None: ...

    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_RECHECK_SECONDS):
            await ReadHandle.perform(Call(store, caller, "confirm", Request()), read_nothing)
