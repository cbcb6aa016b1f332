"""API keys: creating, listing and revoking them."""

import hmac
import secrets
from typing import TypeVar

from ...schema import access as api
from ...schema.access import ApiKey, CreateKey, NewApiKey
from ...schema.errors import Conflict, InvalidInput, NotFound
from ...schema.fields import PERSON_ROLES, Agent
from ..caller import Permission
from ..engine.draft import Draft, new_id
from ..engine.scope import visible_run
from ..format.chain import sha256
from ..format.events import KeyCreated, KeyRevoked, Secret
from ..format.names import ACCESS_SHELF
from ..handles import Call, ReadHandle, WriteHandle
from ..ledger.access import SECRET_PREFIX, Key
from ..times import optional_datetime, to_datetime

K = TypeVar("K", bound=ApiKey)


class KeyReader(ReadHandle):
    def me(self) -> api.Me:
        caller, scope = self.caller, self._snapshot.scope
        return api.Me(
            tenant_id=caller.tenant_id,
            pool_id=caller.pool_id,
            agent_id=caller.agent_id,
            role=caller.role,
            key_id=caller.key_id,
            run_id=caller.run_id,
            clock=optional_datetime(scope.clock),
            granted_pools=sorted(scope.tenant.access.granted_pools(caller.pool_id)),
            permissions=sorted(caller.permissions),
        )

    def keys(self, run_id: str | None) -> api.ApiKeys:
        tenant = self._snapshot.scope.tenant
        if run_id is None:
            self.caller.require(Permission.ADMINISTER)
        else:
            visible_run(tenant, self.caller, run_id)
        keys = tenant.access.keys.values()
        return api.ApiKeys([_api_key(ApiKey, key) for key in keys if key.data.run_id == run_id])


class KeyIssuer(WriteHandle):
    """The base of the writers that create a key and return its secret."""

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self._nonce = secrets.token_hex(32)

    def _issue_key(self, draft: Draft, data: KeyCreated) -> str:
        key_id = new_id()
        add_key(draft, data, self._secret(key_id), key_id)
        return key_id

    def _secret(self, key_id: str) -> str:
        """Secrets are not stored, yet a retry must return the same one. So derive it from the request."""
        credential, seed = self.caller.credential or self._nonce, self._call.idempotency_key or self._nonce
        digest = hmac.digest(credential.encode(), f"{key_id}{seed}".encode(), "sha256")
        return SECRET_PREFIX + digest[:24].hex()

    def _checked_secret(self, key: Key) -> str:
        secret = self._secret(key.key_id)
        if sha256(secret) != key.hash:
            raise Conflict(f"This request already made key {key.key_id}, whose secret cannot be shown again.")
        return secret


class KeyWriter(KeyIssuer):
    async def create_key(self, request: CreateKey) -> NewApiKey:
        if request.run_id is None:
            self.caller.require(Permission.ADMINISTER)
        elif request.role in PERSON_ROLES:
            raise InvalidInput("A run's key needs the role agent, ingester or coordinator.", field="role")

        async def plan(draft: Draft) -> str:
            if request.run_id is not None:
                visible_run(draft.scope.tenant, self.caller, request.run_id)
            expires_at = draft.time(request.expires_at, "expires_at")
            if expires_at is not None and expires_at <= draft.now:
                raise InvalidInput("expires_at is in the past.", field="expires_at")
            holder = Agent(request.pool_id, request.agent_id)
            data = KeyCreated(holder=holder, role=request.role, run_id=request.run_id, expires_at=expires_at)
            return self._issue_key(draft, data)

        key_id, commit = await self._commit(plan, str)
        key = commit.scope.tenant.access.keys[key_id]
        return _api_key(NewApiKey, key, secret=self._checked_secret(key))

    async def revoke_key(self, key_id: str) -> ApiKey:
        async def plan(draft: Draft) -> None:
            key = draft.access.keys.get(key_id)
            if key is None or not self._may_revoke(draft, key):
                raise NotFound("No such key.", field="key_id")
            admins = [k for k in draft.access.keys.values() if k.data.role == "admin" and k.is_live]
            permanent = [admin for admin in admins if admin.data.expires_at is None]
            if (permanent or admins) == [key]:
                raise Conflict(
                    "The tenant could be left with no admin key. First make another that does not expire."
                )
            if key.revoked_at is None:
                draft.append(KeyRevoked(), key_id, ACCESS_SHELF)

        _, commit = await self._commit(plan, type(None))
        return _api_key(ApiKey, commit.scope.tenant.access.keys[key_id])

    def _may_revoke(self, draft: Draft, key: Key) -> bool:
        run = draft.access.runs.get(key.data.run_id or "")
        return self.caller.may(Permission.ADMINISTER) or (run is not None and run.owner == self.caller.agent)


def add_key(draft: Draft, data: KeyCreated, secret: str, key_id: str) -> None:
    draft.append(data, key_id, ACCESS_SHELF, content=Secret(sha256(secret)))


def _api_key(reply_type: type[K], key: Key, **more: str) -> K:
    return reply_type(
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
