"""Signing in with an identity provider: a signed access token becomes a caller."""

import asyncio
import math
import time
from collections.abc import Mapping
from typing import Any, cast, get_args

import httpx
import jwt
import msgspec
import structlog

from ...schema.access import TenantId
from ...schema.errors import Forbidden, StartupError, Unauthenticated, Unavailable
from ...schema.fields import Name, Role
from ...store.caller import FIRST_TENANT, Caller
from ...store.ledger.tenant import Tenant
from ...store.store import Store
from ..settings import Settings

# With a shared-secret algorithm, whoever can check a token can make one.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA"]
_DEFAULT_CLAIMS = {"agent_id": "sub", "pool_id": "pool_id", "role": "role"}
_FETCH_FAILURES = (
    httpx.HTTPError,
    httpx.InvalidURL,
    jwt.PyJWTError,
    msgspec.MsgspecError,
    ValueError,
    TimeoutError,
)
_SKEW_SECONDS = 30
_FETCH_SECONDS = 5
ASK_AGAIN_SECONDS = 10
FRESH_SECONDS = 300
USABLE_SECONDS = 3_600

log = structlog.get_logger()


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class SigningKeys:
    """A cache of the provider's public keys, fetched at most once in ASK_AGAIN_SECONDS.

    PyJWT's `PyJWKClient` does not fit: during an outage it refuses known keys once its cache expires, and
    fetches again for every token.
    """

    def __init__(self, issuer: str, url: str | None) -> None:
        self._issuer = issuer
        self._url = url
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._asked_at = -math.inf
        self._fetching = asyncio.Lock()

    async def named(self, key_id: object) -> jwt.PyJWK:
        age = time.monotonic() - self._fetched_at
        # While one request refreshes keys that are stale but usable, other requests do not wait.
        is_renewing = self._fetching.locked() and age < USABLE_SECONDS
        if self._find(key_id) is None or (age >= FRESH_SECONDS and not is_renewing):
            await self._renew()
        if time.monotonic() - self._fetched_at >= USABLE_SECONDS:
            raise Unavailable("The identity provider's keys cannot be fetched. API keys still work.")
        if (key := self._find(key_id)) is None:
            raise Unauthenticated("This token was not signed by a key of the identity provider.")
        return key

    def _find(self, key_id: object) -> jwt.PyJWK | None:
        if key_id is None and len(self._keys) == 1:
            return self._keys[0]
        return next((key for key in self._keys if key.key_id == key_id), None)

    async def _renew(self) -> None:
        async with self._fetching:
            if time.monotonic() - self._asked_at < ASK_AGAIN_SECONDS:
                return
            try:
                async with asyncio.timeout(_FETCH_SECONDS):
                    self._keys = await self._fetch()
                self._fetched_at = time.monotonic()
            except _FETCH_FAILURES as error:
                log.warning("The identity provider's keys cannot be fetched", cause=repr(error))
            self._asked_at = time.monotonic()

    async def _fetch(self) -> list[jwt.PyJWK]:
        async with await asyncio.to_thread(httpx.AsyncClient) as http:  # Loading certificates is slow.
            if (url := self._url) is None:
                reply = await http.get(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
                found = msgspec.json.decode(reply.raise_for_status().content, type=_Discovery)
                if found.issuer != self._issuer:
                    raise ValueError(f"MEMORY_OIDC_ISSUER must be exactly {found.issuer}")
                url = found.jwks_uri
            keys = msgspec.json.decode((await http.get(url)).raise_for_status().content, type=_KeySet).keys
        public = [key for key in keys if key.get("use", "sig") == "sig" and key.get("kty") != "oct"]
        return jwt.PyJWKSet(public).keys


class TokenVerifier:
    def __init__(self, store: Store, settings: Settings, issuer: str) -> None:
        if unknown := settings.oidc_claims.keys() - {"tenant_id", *_DEFAULT_CLAIMS}:
            raise StartupError(
                f"MEMORY_OIDC_CLAIMS maps tenant_id, pool_id, agent_id and role, not {min(unknown)}."
            )
        self._store = store
        self._issuer = issuer
        self._audience = settings.oidc_audience
        self._claims = {**_DEFAULT_CLAIMS, **settings.oidc_claims}
        self._keys = SigningKeys(issuer, settings.oidc_jwks_url)

    async def verify(self, token: str) -> tuple[Caller, int]:
        """The caller, and when its token expires, in microseconds."""
        claims = await self._verified_claims(token)
        tenant_id = self._name(claims, "tenant_id", TenantId) if "tenant_id" in self._claims else FIRST_TENANT
        pool_id, agent_id = (self._name(claims, part, Name) for part in ("pool_id", "agent_id"))
        caller = Caller(tenant_id, pool_id, agent_id, self._role(claims), credential=token)
        if not await self._store.tenants.attempt(tenant_id, _exists):
            raise Forbidden("This token names a tenant that does not exist. An operator must create it.")
        return caller, int(claims["exp"]) * 1_000_000

    async def _verified_claims(self, token: str) -> dict[str, Any]:
        try:
            claims = jwt.decode(
                token,
                await self._keys.named(jwt.get_unverified_header(token).get("kid")),
                algorithms=_ALGORITHMS,
                audience=self._audience,
                issuer=self._issuer,
                leeway=_SKEW_SECONDS,
                options={"require": ["exp", "iss", "aud"]},
            )
            if int(claims["exp"]) <= time.time():  # Allow clock skew for `nbf` and `iat`, but not for `exp`.
                raise jwt.ExpiredSignatureError
        except jwt.ExpiredSignatureError:
            raise Unauthenticated("This token has expired. Sign in again.") from None
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
            raise Unauthenticated("This token is for another audience, or from another issuer.") from None
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError):
            raise Unauthenticated("This token is malformed, not yet valid, or wrongly signed.") from None
        return claims

    def _name(self, claims: Mapping[str, Any], part: str, shape: Any) -> str:
        try:
            (name,) = _values(claims, self._claims[part])
            return msgspec.convert(name, shape)
        except (ValueError, msgspec.ValidationError):
            raise Forbidden(f"The token's claim {self._claims[part]} must give one valid {part}.") from None

    def _role(self, claims: Mapping[str, Any]) -> Role:
        """The highest of this service's roles that the claim lists. Other values are ignored."""
        given, roles = _values(claims, self._claims["role"]), get_args(Role)
        for role in reversed(roles):
            if role in given:
                return role
        raise Forbidden(f"The token's claim {self._claims['role']} must name one of {', '.join(roles)}.")


def is_token(credential: str) -> bool:
    return credential.startswith("eyJ") and credential.count(".") == 2


def _values(claims: Mapping[str, Any], name: str) -> list[object]:
    """A claim's values. A dotted name is a path into nested objects, unless a claim has that whole name."""
    found: object = claims
    for step in [name] if name in claims else name.split("."):
        found = cast(dict[str, object], found).get(step) if isinstance(found, dict) else None
    return cast(list[object], found) if isinstance(found, list) else [found]


async def _exists(tenant: Tenant, is_retry: bool) -> bool:
    if not tenant.access.exists:
        await tenant.sync()
    return tenant.access.exists
