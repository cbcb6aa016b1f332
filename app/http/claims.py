"""How a verified token's claims name a caller."""

from collections.abc import Mapping
from typing import Any, cast, get_args

import msgspec

from ...schema.access import TenantId
from ...schema.errors import Forbidden, StartupError
from ...schema.fields import Name, Role
from ...store.caller import FIRST_TENANT, Caller
from ..settings import Settings

_DEFAULT_CLAIMS = {"agent_id": "sub", "pool_id": "pool_id", "role": "role"}
_ROLES: tuple[Role, ...] = get_args(Role)


class ClaimRules:
    def __init__(self, settings: Settings) -> None:
        """Raises `StartupError` for settings under which nobody could sign in as intended."""
        self._claims = {**_DEFAULT_CLAIMS, **settings.oidc_claims}
        self._pool_id, self._pools = settings.oidc_pool_id, settings.oidc_pools
        self._roles = settings.oidc_roles
        if unknown := self._claims.keys() - {"tenant_id", *_DEFAULT_CLAIMS}:
            raise StartupError(
                f"MEMORY_OIDC_CLAIMS maps tenant_id, pool_id, agent_id and role, not {min(unknown)}."
            )
        if self._pool_id and (self._pools or "pool_id" in settings.oidc_claims):
            raise StartupError(
                "MEMORY_OIDC_POOL_ID puts everyone in one pool. "
                "Unset it, or MEMORY_OIDC_POOLS and the pool_id in MEMORY_OIDC_CLAIMS."
            )
        if not all(_is_valid(pool, Name) for pool in (self._pool_id, *self._pools.values()) if pool):
            raise StartupError("MEMORY_OIDC_POOL_ID and MEMORY_OIDC_POOLS must give valid pool ids.")
        if unknown := set(self._roles.values()) - set(_ROLES):
            raise StartupError(f"MEMORY_OIDC_ROLES gives {', '.join(_ROLES)}, not {min(unknown)}.")

    def caller(self, claims: Mapping[str, Any], token: str) -> Caller:
        """Raises `Forbidden`."""
        tenant_id = self._name(claims, "tenant_id", TenantId) if "tenant_id" in self._claims else FIRST_TENANT
        pool_id, agent_id = self._pool(claims), self._name(claims, "agent_id", Name)
        return Caller(tenant_id, pool_id, agent_id, self._role(claims), credential=token)

    def _name(self, claims: Mapping[str, Any], part: str, shape: Any) -> str:
        values = self._values(claims, part)
        if len(values) == 1 and _is_valid(values[0], shape):
            return cast(str, values[0])
        is_groups = part == "pool_id" and len(values) > 1
        advice = " It has several values: say which are pools in MEMORY_OIDC_POOLS." if is_groups else ""
        raise Forbidden(f"The token's claim {self._claims[part]} must give one valid {part}.{advice}")

    def _pool(self, claims: Mapping[str, Any]) -> str:
        if not self._pools:
            return self._pool_id or self._name(claims, "pool_id", Name)
        pools, claim = _mapped(self._values(claims, "pool_id"), self._pools), self._claims["pool_id"]
        if not pools:
            raise Forbidden(f"The token's claim {claim} has no group that is in MEMORY_OIDC_POOLS.")
        if len(pools) > 1:
            # Picking one would move a person's private memories out of reach whenever their groups change.
            raise Forbidden(
                f"The token's claim {claim} gives several pools ({', '.join(sorted(pools))}), and a caller "
                "has one. Keep the account in the groups of one pool, and grant that pool the others."
            )
        return pools.pop()

    def _role(self, claims: Mapping[str, Any]) -> Role:
        """The highest role that the claim gives. Other values are ignored."""
        given = _mapped(self._values(claims, "role"), self._roles or {role: role for role in _ROLES})
        for role in reversed(_ROLES):
            if role in given:
                return role
        wanted = "the groups in MEMORY_OIDC_ROLES" if self._roles else ", ".join(_ROLES)
        raise Forbidden(f"The token's claim {self._claims['role']} must name one of {wanted}.")

    def _values(self, claims: Mapping[str, Any], part: str) -> list[object]:
        name = self._claims[part]
        found = _find(claims, name)
        if found is None and name == "groups" and (claims.get("hasgroups") or _find(claims, "_claim_names")):
            raise Forbidden(
                "The account has too many groups, so the provider left them out of its token. "
                "Have it send only the groups that are assigned to this application."
            )
        return cast(list[object], found) if isinstance(found, list) else [found]


def _find(value: object, path: str) -> object:
    """The value at a dotted path through objects, whose own names may hold dots too."""
    if not isinstance(value, dict):
        return None
    fields = cast(dict[str, object], value)
    if path in fields:
        return fields[path]
    dots = (place for place, character in enumerate(path) if character == ".")
    inner = (_find(fields.get(path[:place]), path[place + 1 :]) for place in dots)
    return next((found for found in inner if found is not None), None)


def _mapped(values: list[object], mapping: Mapping[str, str]) -> set[str]:
    return {mapping[value] for value in values if isinstance(value, str) and value in mapping}


def _is_valid(value: object, shape: Any) -> bool:
    try:
        msgspec.convert(value, shape)
    except ValueError:
        return False
    return True
