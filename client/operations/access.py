"""Keys, grants, tenants and review policies."""

from collections.abc import Sequence
from typing import Unpack

from ...schema.access import ApiKey, ApiKeys, Grant, Grants, Me, NewApiKey, NewTenant, Tenant, Tenants
from ...schema.fields import Kind, Role, Visibility
from ...schema.trust import Policies, Policy
from ..arguments import Idempotent, When
from ..calls import Call, operation
from ..wire import segment


class AccessOperations:
    @operation
    def me(self) -> Call[Me]:
        """Get this key's identity and permissions; in a run, also the time on the clock."""
        return Call("GET", "/v1/me", Me)

    @operation
    def create_key(
        self,
        pool_id: str,
        agent_id: str,
        *,
        role: Role = "agent",
        run_id: str | None = None,
        expires_at: When | None = None,
        **options: Unpack[Idempotent],
    ) -> Call[NewApiKey]:
        """Make a key. Its `secret` is shown this once."""
        fields = {"pool_id": pool_id, "agent_id": agent_id, "role": role, "run_id": run_id}
        return Call("POST", "/v1/api-keys", NewApiKey, {**fields, "expires_at": expires_at, **options})

    @operation
    def list_keys(self, *, run_id: str | None = None) -> Call[list[ApiKey]]:
        """List the live keys, or one run's, revoked ones included."""
        return Call("GET", "/v1/api-keys", ApiKeys, {"run_id": run_id}).then(lambda reply: reply.keys)

    @operation
    def revoke_key(self, key_id: str, **options: Unpack[Idempotent]) -> Call[ApiKey]:
        """Revoke a key at once."""
        return Call("DELETE", f"/v1/api-keys/{segment(key_id)}", ApiKey, options)

    @operation
    def create_grant(
        self, pool_id: str, *, reader_pool_id: str, **options: Unpack[Idempotent]
    ) -> Call[Grant]:
        """Let `reader_pool_id` read the shared space of `pool_id`."""
        fields = {"pool_id": pool_id, "reader_pool_id": reader_pool_id, **options}
        return Call("POST", "/v1/grants", Grant, fields)

    @operation
    def list_grants(self) -> Call[list[Grant]]:
        """List the grants in force."""
        return Call("GET", "/v1/grants", Grants).then(lambda reply: reply.grants)

    @operation
    def revoke_grant(self, grant_id: str, **options: Unpack[Idempotent]) -> Call[Grant]:
        """Revoke a grant. This also removes its access to the past."""
        return Call("DELETE", f"/v1/grants/{segment(grant_id)}", Grant, options)

    @operation
    def create_tenant(self, tenant_id: str, **options: Unpack[Idempotent]) -> Call[NewTenant]:
        """Make a tenant and its first admin key. Only the service's first admin key may do this."""
        return Call("POST", "/v1/tenants", NewTenant, {"tenant_id": tenant_id, **options})

    @operation
    def create_tenant_key(self, tenant_id: str, **options: Unpack[Idempotent]) -> Call[NewTenant]:
        """Make another admin key for a tenant. Only the service's first admin key may do this."""
        return Call("POST", f"/v1/tenants/{segment(tenant_id)}/admin-keys", NewTenant, options)

    @operation
    def list_tenants(self) -> Call[list[Tenant]]:
        """List the tenants. Only the service's first admin key may do this."""
        return Call("GET", "/v1/tenants", Tenants).then(lambda reply: reply.tenants)

    @operation
    def list_policies(self) -> Call[list[Policy]]:
        """List the review policies."""
        return Call("GET", "/v1/policies", Policies).then(lambda reply: reply.policies)

    @operation
    def set_policy(
        self,
        visibility: Visibility,
        *,
        review_kinds: Sequence[Kind],
        pool_id: str | None = None,
        agent_id: str | None = None,
        protect_verified: bool = True,
        **options: Unpack[Idempotent],
    ) -> Call[Policy]:
        """Set what waits for review in one space, from now on."""
        space = {"visibility": visibility, "pool_id": pool_id, "agent_id": agent_id}
        fields = {**space, "review_kinds": review_kinds, "protect_verified": protect_verified, **options}
        return Call("PUT", "/v1/policies", Policy, fields)
