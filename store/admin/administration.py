"""Keys, grants, policies and tenants."""

import hmac
import secrets
from typing import TypeVar

from ...schema import access as wire
from ...schema.access import ApiKey, CreateGrant, CreateKey, Grant, NewApiKey, NewTenant
from ...schema.errors import Conflict, Forbidden, InvalidInput, NotFound
from ...schema.fields import PERSON_ROLES, Agent, Request
from ...schema.trust import Policies, Policy, SetPolicy
from ..caller import FIRST_TENANT, Caller, Permission
from ..engine.draft import Draft, new_id
from ..engine.scope import visible_run
from ..format.chain import sha256
from ..format.events import (
    Actor,
    GrantCreated,
    GrantRevoked,
    KeyCreated,
    KeyRevoked,
    PolicySet,
    Secret,
    TenantCreated,
)
from ..format.names import ACCESS_SHELF, is_main_ledger
from ..graph import ledgers
from ..handles import Call, ReadHandle, WriteHandle
from ..ledger.access import SECRET_PREFIX, Access, Key
from ..spaces import owner_of, space_of, visibility_of
from ..store import Store
from ..times import optional_datetime, to_datetime

K = TypeVar("K", bound=ApiKey)

FIRST_ADMIN = Agent("admin", "admin")
FIRST_AGENT = Agent("default", "agent")


class AdminReader(ReadHandle):
    @property
    def _access(self) -> Access:
        return self._snapshot.scope.tenant.access

    def me(self) -> wire.Me:
        caller = self.caller
        return wire.Me(
            tenant_id=caller.tenant_id,
            pool_id=caller.pool_id,
            agent_id=caller.agent_id,
            role=caller.role,
            key_id=caller.key_id,
            run_id=caller.run_id,
            clock=optional_datetime(self._snapshot.scope.clock),
            granted_pools=sorted(self._access.granted_pools(caller.pool_id)),
            permissions=sorted(caller.permissions),
        )

    def keys(self, run_id: str | None) -> wire.ApiKeys:
        if run_id is None:
            self.caller.require(Permission.ADMINISTER)
        else:
            visible_run(self._snapshot.scope.tenant, self.caller, run_id)
        return wire.ApiKeys(
            [_shown(ApiKey, key) for key in self._access.keys.values() if key.data.run_id == run_id]
        )

    def grants(self) -> wire.Grants:
        return wire.Grants([_grant(grant_id, *grant) for grant_id, grant in self._access.grants.items()])

    def policies(self) -> Policies:
        return Policies(
            [_policy(space, self._access.policy(space)) for space in self._access.spaces_with_policies()]
        )

    async def tenants(self) -> wire.Tenants:
        self.require_operator()
        names = await ledgers.ledger_names(self._snapshot.scope.tenant.database)
        return wire.Tenants([wire.Tenant(name) for name in names if is_main_ledger(name)])

    def require_operator(self) -> None:
        key = self._access.keys.get(self.caller.key_id or "")
        if key is None or not key.data.operator:
            raise Forbidden("Only the service's first admin key may do this.")


class AdminWriter(WriteHandle):
    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self._nonce = secrets.token_hex(32)

    async def create_key(self, request: CreateKey) -> NewApiKey:
        if request.run_id is None:
            self.caller.require(Permission.ADMINISTER)
        elif request.role in PERSON_ROLES:
            raise InvalidInput("A run's key is an agent's, an ingester's or a coordinator's.", field="role")

        async def plan(draft: Draft) -> str:
            if request.run_id is not None:
                visible_run(draft.scope.tenant, self.caller, request.run_id)
            expires_at = draft.time(request.expires_at, "expires_at")
            if expires_at is not None and expires_at <= draft.now:
                raise InvalidInput("expires_at is in the past.", field="expires_at")
            holder, key_id = Agent(request.pool_id, request.agent_id), new_id()
            data = KeyCreated(holder=holder, role=request.role, run_id=request.run_id, expires_at=expires_at)
            _add_key(draft, data, self._secret(key_id), key_id)
            return key_id

        key_id, commit = await self._commit(plan, str)
        key = commit.scope.tenant.access.keys[key_id]
        return _shown(NewApiKey, key, secret=self._secret_of(key))

    async def revoke_key(self, key_id: str) -> ApiKey:
        async def plan(draft: Draft) -> None:
            key = draft.access.keys.get(key_id)
            if key is None or not self._controls(draft, key):
                raise NotFound("No such key.", field="key_id")
            admins = [one for one in draft.access.keys.values() if one.data.role == "admin" and one.is_live]
            if ([one for one in admins if one.data.expires_at is None] or admins) == [key]:
                raise Conflict(
                    "This is the tenant's last lasting admin key. Make another before you revoke it."
                )
            if key.revoked_at is None:
                draft.append(KeyRevoked(), key_id, ACCESS_SHELF)

        _, commit = await self._commit(plan, type(None))
        return _shown(ApiKey, commit.scope.tenant.access.keys[key_id])

    async def grant(self, request: CreateGrant) -> Grant:
        data = GrantCreated(pool_id=request.pool_id, reader_pool_id=request.reader_pool_id)

        async def plan(draft: Draft) -> Grant:
            for grant_id, grant in draft.access.grants.items():
                if grant[0] == data:
                    return _grant(grant_id, *grant)
            header = draft.append(data, new_id(), ACCESS_SHELF)
            return _grant(header.subject, data, header.recorded_at)

        return (await self._commit(plan, Grant))[0]

    async def revoke_grant(self, grant_id: str) -> Grant:
        async def plan(draft: Draft) -> Grant:
            if grant_id not in draft.access.grants:
                raise NotFound("No such grant.", field="grant_id")
            draft.append(GrantRevoked(), grant_id, ACCESS_SHELF)
            return _grant(grant_id, *draft.access.grants[grant_id])

        return (await self._commit(plan, Grant))[0]

    async def set_policy(self, request: SetPolicy) -> Policy:
        needed = {"pool_id": request.visibility != "tenant", "agent_id": request.visibility == "private"}
        for name, is_needed in needed.items():
            if (getattr(request, name) is None) == is_needed:
                verb = "needs" if is_needed else "takes no"
                raise InvalidInput(f"A policy for a {request.visibility} space {verb} {name}.", field=name)
        space = space_of(Agent(request.pool_id or "", request.agent_id or ""), request.visibility)
        kinds = tuple(dict.fromkeys(request.review_kinds))
        data = PolicySet(review_kinds=kinds, protect_verified=request.protect_verified)

        async def plan(draft: Draft) -> None:
            draft.append(data, space, ACCESS_SHELF)

        await self._commit(plan, type(None))
        return _policy(space, data)

    async def create_tenant(self, tenant_id: str) -> NewTenant:
        async def authorise(directory: AdminReader) -> None:
            directory.require_operator()

        async def plan(draft: Draft) -> str:
            if draft.access.exists:
                raise Conflict("That tenant already exists.", field="tenant_id")
            draft.actor = Actor.of(self.caller)
            _found(draft, tenant_id)
            key_id = new_id()
            _add_key(draft, KeyCreated(holder=FIRST_ADMIN, role="admin"), self._secret(key_id), key_id)
            return key_id

        await AdminReader.perform(self._call, authorise)
        key_id, commit = await self._commit(plan, str, as_caller=_service(tenant_id))
        secret = self._secret_of(commit.scope.tenant.access.keys[key_id])
        return NewTenant(tenant_id=tenant_id, key_id=key_id, secret=secret)

    async def provide(self, keys: dict[str, KeyCreated]) -> None:
        """Make the caller's tenant, and register these secrets, as far as that has not been done before."""

        async def plan(draft: Draft) -> None:
            if not draft.access.exists:
                _found(draft, self.caller.tenant_id)
            for secret, data in keys.items():
                if sha256(secret) not in draft.access.keys_by_hash:
                    _add_key(draft, data, secret, new_id())

        await self._commit(plan, type(None))

    def _controls(self, draft: Draft, key: Key) -> bool:
        run = draft.access.runs.get(key.data.run_id or "")
        return self.caller.may(Permission.ADMINISTER) or (run is not None and run.owner == self.caller.agent)

    def _secret(self, key_id: str) -> str:
        """A retry must get the same secret, and none is stored: so derive it from what the caller holds."""
        held, seed = self.caller.credential or self._nonce, self._call.idempotency_key or self._nonce
        return SECRET_PREFIX + hmac.digest(held.encode(), f"{key_id}{seed}".encode(), "sha256")[:24].hex()

    def _secret_of(self, key: Key) -> str:
        secret = self._secret(key.key_id)
        if sha256(secret) != key.hash:
            raise Conflict(f"This request already made key {key.key_id}, whose secret cannot be shown again.")
        return secret


async def provide_tenant(store: Store, tenant_id: str, keys: dict[str, KeyCreated] | None = None) -> None:
    await AdminWriter(Call(store, _service(tenant_id), "provide_tenant", Request())).provide(keys or {})


async def bootstrap(store: Store, admin_secret: str, agent_secret: str | None) -> None:
    keys = {admin_secret: KeyCreated(holder=FIRST_ADMIN, role="admin", operator=True)}
    if agent_secret is not None:
        keys[agent_secret] = KeyCreated(holder=FIRST_AGENT, role="agent")
    await provide_tenant(store, FIRST_TENANT, keys)


def _service(tenant_id: str) -> Caller:
    return Caller(tenant_id, "finagent-memory", "service", "admin")


def _found(draft: Draft, tenant_id: str) -> None:
    draft.append(TenantCreated(), tenant_id, ACCESS_SHELF, content=Secret(secrets.token_hex(32)))


def _add_key(draft: Draft, data: KeyCreated, secret: str, key_id: str) -> None:
    draft.append(data, key_id, ACCESS_SHELF, content=Secret(sha256(secret)))


def _shown(shape: type[K], key: Key, **more: str) -> K:
    return shape(
        key_id=key.key_id,
        pool_id=key.data.holder.pool_id,
        agent_id=key.data.holder.agent_id,
        role=key.data.role,
        run_id=key.data.run_id,
        created_at=to_datetime(key.created_at),
        expires_at=optional_datetime(key.data.expires_at),
        revoked_at=optional_datetime(key.revoked_at),
        **more,
    )


def _grant(grant_id: str, data: GrantCreated, created_at: int) -> Grant:
    return Grant(
        grant_id=grant_id,
        pool_id=data.pool_id,
        reader_pool_id=data.reader_pool_id,
        created_at=to_datetime(created_at),
    )


def _policy(space: str, data: PolicySet) -> Policy:
    pool_id, agent_id = owner_of(space)
    return Policy(
        visibility=visibility_of(space),
        pool_id=pool_id,
        agent_id=agent_id,
        review_kinds=list(data.review_kinds),
        protect_verified=data.protect_verified,
    )
