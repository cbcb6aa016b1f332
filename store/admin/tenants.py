"""Creating and listing tenants, and registering the keys that the server starts with."""

import secrets

from ...schema import access as api
from ...schema.access import NewTenant
from ...schema.errors import Conflict, Forbidden, NotFound
from ...schema.fields import Agent, Request
from ..caller import FIRST_TENANT, Caller
from ..engine.draft import Draft, new_id
from ..format.chain import sha256
from ..format.events import Actor, KeyCreated, Secret, TenantCreated
from ..format.names import ACCESS_SHELF, is_main_ledger
from ..graph import ledgers
from ..handles import Call, ReadHandle
from ..store import Store
from .keys import KeyIssuer, add_key

FIRST_ADMIN = Agent("admin", "admin")
FIRST_AGENT = Agent("default", "agent")


class TenantReader(ReadHandle):
    async def tenants(self) -> api.Tenants:
        self.require_operator()
        names = await ledgers.ledger_names(self._snapshot.scope.tenant.database)
        return api.Tenants([api.Tenant(name) for name in names if is_main_ledger(name)])

    def require_operator(self) -> None:
        key = self._snapshot.scope.tenant.access.keys.get(self.caller.key_id or "")
        if key is None or not key.data.operator:
            raise Forbidden("Only the service's first admin key may do this.")


class TenantWriter(KeyIssuer):
    async def create_tenant(self, tenant_id: str) -> NewTenant:
        async def authorise(reader: TenantReader) -> None:
            reader.require_operator()

        async def plan(draft: Draft) -> str:
            if draft.access.exists:
                raise Conflict("That tenant already exists.", field="tenant_id")
            draft.actor = Actor.of(self.caller)
            _add_tenant(draft, tenant_id)
            return self._issue_key(draft, KeyCreated(holder=FIRST_ADMIN, role="admin"))

        await TenantReader.perform(self._call, authorise)
        key_id, commit = await self._commit(plan, str, as_caller=_service_caller(tenant_id))
        secret = self._checked_secret(commit.scope.tenant.access.keys[key_id])
        return NewTenant(tenant_id=tenant_id, key_id=key_id, secret=secret)

    async def create_admin_key(self, tenant_id: str) -> NewTenant:
        async def authorise(reader: TenantReader) -> None:
            if api.Tenant(tenant_id) not in (await reader.tenants()).tenants:
                raise NotFound("No such tenant.", field="tenant_id")

        async def plan(draft: Draft) -> str:
            draft.actor = Actor.of(self.caller)
            return self._issue_key(draft, KeyCreated(holder=FIRST_ADMIN, role="admin"))

        await TenantReader.perform(self._call, authorise)
        key_id, commit = await self._commit(plan, str, as_caller=_service_caller(tenant_id))
        secret = self._checked_secret(commit.scope.tenant.access.keys[key_id])
        return NewTenant(tenant_id=tenant_id, key_id=key_id, secret=secret)

    async def ensure(self, keys: dict[str, KeyCreated]) -> None:
        """Create the caller's tenant and these keys, given by their secrets, unless they already exist."""

        async def plan(draft: Draft) -> None:
            if not draft.access.exists:
                _add_tenant(draft, self.caller.tenant_id)
            for secret, data in keys.items():
                if sha256(secret) not in draft.access.keys_by_hash:
                    add_key(draft, data, secret, new_id())

        await self._commit(plan, type(None))


async def ensure_tenant(store: Store, tenant_id: str, keys: dict[str, KeyCreated] | None = None) -> None:
    call = Call(store, _service_caller(tenant_id), "provide_tenant", Request())
    await TenantWriter(call).ensure(keys or {})


async def bootstrap(store: Store, admin_secret: str, agent_secret: str | None) -> None:
    keys = {admin_secret: KeyCreated(holder=FIRST_ADMIN, role="admin", operator=True)}
    if agent_secret is not None:
        keys[agent_secret] = KeyCreated(holder=FIRST_AGENT, role="agent")
    await ensure_tenant(store, FIRST_TENANT, keys)


def _service_caller(tenant_id: str) -> Caller:
    return Caller(tenant_id, "finagent-memory", "service", "admin")


def _add_tenant(draft: Draft, tenant_id: str) -> None:
    draft.append(TenantCreated(), tenant_id, ACCESS_SHELF, content=Secret(secrets.token_hex(32)))
