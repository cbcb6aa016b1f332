"""Signing in with an identity provider: a signed access token becomes a caller."""

import asyncio
import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import httpx
import jwt
import msgspec
import structlog

from ...schema.errors import Forbidden, Unauthenticated, Unavailable
from ...store.caller import Caller
from ...store.ledger.tenant import Tenant
from ...store.store import Store
from ..settings import Settings
from .claims import ClaimRules

# With a shared-secret algorithm, whoever can check a token can make one.
_RSA_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS") for bits in (256, 384, 512)]
_ALGORITHMS = [*_RSA_ALGORITHMS, "ES256", "ES384", "ES512", "EdDSA"]
# The standard's name, which Cognito uses too; then OpenID Connect's, Okta's, and that of Entra's version 1.
_CLIENT_CLAIMS = ("client_id", "azp", "cid", "appid")
FETCH_FAILURES = (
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


class SigningKey(NamedTuple):
    key_id: str | None
    public_key: Any
    algorithms: list[str]


class SigningKeys:
    """A cache of the provider's public keys, fetched at most once in ASK_AGAIN_SECONDS.

    PyJWT's `PyJWKClient` does not fit: during an outage it refuses known keys once its cache expires, and
    fetches again for every token.
    """

    def __init__(self, issuer: str, url: str | None) -> None:
        self._issuer = issuer
        self._url = url
        self._keys: list[SigningKey] = []
        self._fetched_at = self._asked_at = -math.inf
        self._fetching = asyncio.Lock()

    async def named(self, key_id: object) -> SigningKey:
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

    def _find(self, key_id: object) -> SigningKey | None:
        if key_id is None and len(self._keys) == 1:
            return self._keys[0]
        return next((key for key in self._keys if key.key_id == key_id), None)

    async def _renew(self) -> None:
        async with self._fetching:
            if time.monotonic() - self._asked_at < ASK_AGAIN_SECONDS:
                return
            try:
                async with asyncio.timeout(_FETCH_SECONDS):
                    self._keys = await self.fetch()
                self._fetched_at = time.monotonic()
            except FETCH_FAILURES as error:
                log.warning("The identity provider's keys cannot be fetched", cause=repr(error))
            self._asked_at = time.monotonic()

    async def fetch(self) -> list[SigningKey]:
        """The keys that the provider publishes now. Raises one of FETCH_FAILURES."""
        async with await asyncio.to_thread(httpx.AsyncClient) as http:  # Loading certificates is slow.
            if (url := self._url) is None:
                reply = await http.get(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
                found = msgspec.json.decode(reply.raise_for_status().content, type=_Discovery)
                if found.issuer != self._issuer:
                    raise ValueError(f"MEMORY_OIDC_ISSUER must be exactly {found.issuer}")
                url = found.jwks_uri
            keys = msgspec.json.decode((await http.get(url)).raise_for_status().content, type=_KeySet).keys
        public = [key for key in keys if key.get("use", "sig") == "sig" and key.get("kty") != "oct"]
        named = [key.get("kid") for key in public if key.get("alg")]
        return [
            SigningKey(key.key_id, key.key, _algorithms(key, is_named=key.key_id in named))
            for key in jwt.PyJWKSet(public).keys
        ]


def _algorithms(key: jwt.PyJWK, *, is_named: bool) -> list[str]:
    """A key's `alg` is optional. A curve implies one algorithm, but an RSA key serves several."""
    if key.key_type == "RSA" and not is_named:
        return _RSA_ALGORITHMS
    return [name for name in _ALGORITHMS if name == key.algorithm_name]


class TokenVerifier:
    def __init__(self, store: Store, settings: Settings, issuer: str) -> None:
        self._store = store
        self._issuer = issuer
        self._audience = settings.oidc_audience
        self._client_ids = settings.oidc_client_ids
        self._rules = ClaimRules(settings)
        self._keys = SigningKeys(issuer, settings.oidc_jwks_url)

    async def verify(self, token: str) -> tuple[Caller, int]:
        """The caller, and when its token expires, in microseconds."""
        claims = await self._verified_claims(token)
        self._check_audience(claims)
        self._check_client(claims)
        caller = self._rules.caller(claims, token)
        if not await self._store.tenants.attempt(caller.tenant_id, _exists):
            raise Forbidden("This token names a tenant that does not exist. An operator must create it.")
        return caller, int(claims["exp"]) * 1_000_000

    async def _verified_claims(self, token: str) -> dict[str, Any]:
        try:
            key = await self._keys.named(jwt.get_unverified_header(token).get("kid"))
            claims = jwt.decode(
                token,
                key.public_key,
                algorithms=key.algorithms,
                issuer=self._issuer,
                leeway=_SKEW_SECONDS,
                options={"require": ["exp", "iss"], "verify_aud": False},
            )
            if int(claims["exp"]) <= time.time():  # Allow clock skew for `nbf` and `iat`, but not for `exp`.
                raise jwt.ExpiredSignatureError
        except jwt.ExpiredSignatureError:
            raise Unauthenticated("This token has expired. Sign in again.") from None
        except jwt.ImmatureSignatureError:
            raise Unauthenticated("This token is not yet valid. Check the server's clock.") from None
        except jwt.InvalidIssuerError:
            raise Unauthenticated(
                f"This token is from another issuer. Its iss must be exactly {self._issuer} "
                "(MEMORY_OIDC_ISSUER)."
            ) from None
        except jwt.MissingRequiredClaimError as error:
            raise Unauthenticated(f"This token is malformed: it has no {error.claim}.") from None
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError):
            raise Unauthenticated("This token is malformed or wrongly signed.") from None
        return claims

    def _check_audience(self, claims: Mapping[str, Any]) -> None:
        if audience := claims.get("aud"):
            named = cast(list[object], audience) if isinstance(audience, list) else [audience]
            if not self._audience or self._audience not in named:
                raise Unauthenticated(
                    "This token is for another audience. Its aud must name MEMORY_OIDC_AUDIENCE, "
                    f"which is {self._audience or 'not set'}."
                )
        elif not self._client_ids:
            raise Unauthenticated(
                "This token names no audience (aud). Ask the provider for one that does or, if it is "
                "Cognito, set MEMORY_OIDC_CLIENT_IDS on the server."
            )
        elif claims.get("token_use") != "access":
            raise Unauthenticated("This token names no audience (aud), so its token_use must be access.")

    def _check_client(self, claims: Mapping[str, Any]) -> None:
        client_id = next((claims[name] for name in _CLIENT_CLAIMS if name in claims), None)
        if self._client_ids and client_id not in self._client_ids:
            raise Unauthenticated("This token was not issued to a client in MEMORY_OIDC_CLIENT_IDS.")


def is_token(credential: str) -> bool:
    return credential.startswith("eyJ") and credential.count(".") == 2


async def _exists(tenant: Tenant, is_retry: bool) -> bool:
    if not tenant.access.exists:
        await tenant.sync()
    return tenant.access.exists
