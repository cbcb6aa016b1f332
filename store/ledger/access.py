"""A tenant's keys, grants, policies and runs, as of its ledger's head. Permissions are always today's."""

import hmac
import secrets
from dataclasses import dataclass

import msgspec

from ...schema.errors import Unauthenticated
from ...schema.fields import Agent
from .. import times
from ..caller import Caller, CallerRole
from ..format import events
from ..format.events import Event, Header, PolicySet
from ..format.runs import RunSettings
from ..spaces import TENANT_SPACE, SpaceSet, readable_spaces
from .cache import Shelf

SECRET_PREFIX = "fam_"

_TENANT_POLICY = PolicySet(review_kinds=("conclusion", "lesson"), protect_verified=True)
_OTHER_POLICY = PolicySet(review_kinds=(), protect_verified=True)


def new_secret() -> str:
    return SECRET_PREFIX + secrets.token_hex(24)


def bad_key() -> Unauthenticated:
    return Unauthenticated(
        "This key is unknown, revoked or expired, or its run is over. Ask an admin for one."
    )


@dataclass(slots=True)
class Key:
    key_id: str
    data: events.KeyCreated
    hash: str
    created_at: int
    revoked_at: int | None = None

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and (self.data.expires_at or times.NEVER) > times.now()


@dataclass(frozen=True, slots=True)
class RunState:
    run_id: str
    data: events.RunCreated
    owner: Agent
    owner_role: CallerRole
    owner_has_keys: bool  # Someone who signs in through an identity provider has none.
    created_at: int
    settings: RunSettings

    @classmethod
    def of(cls, header: Header, data: events.RunCreated, settings: RunSettings) -> "RunState":
        actor, has_keys = header.actor, header.actor.key_id is not None
        return cls(header.subject, data, actor.agent, actor.role, has_keys, header.recorded_at, settings)


class Access(Shelf):
    def __init__(self) -> None:
        self.keys: dict[str, Key] = {}
        self.keys_by_hash: dict[str, Key] = {}
        self.grants: dict[str, tuple[events.GrantCreated, int]] = {}
        self.runs: dict[str, RunState] = {}
        self.start_of_run: dict[str, int] = {}  # Of deleted runs too, which forks may inherit from.
        self._secret = b""
        self._keys_by_holder: dict[Agent, list[Key]] = {}
        self._granted: dict[str, list[str]] = {}
        self._policies: dict[str, list[tuple[int, PolicySet]]] = {}

    @property
    def exists(self) -> bool:
        return bool(self._secret)

    def apply(self, event: Event) -> None:
        header = event.header
        match data := header.data:
            case events.TenantCreated():
                self._secret = _secret_in(event).encode()
            case events.KeyCreated():
                key = Key(header.subject, data, _secret_in(event), header.recorded_at)
                self.keys[key.key_id] = self.keys_by_hash[key.hash] = key
                if data.run_id is None:
                    self._keys_by_holder.setdefault(data.holder, []).append(key)
            case events.KeyRevoked():
                self.keys[header.subject].revoked_at = header.recorded_at
            case events.GrantCreated():
                self.grants[header.subject] = (data, header.recorded_at)
                self._granted.setdefault(data.reader_pool_id, []).append(data.pool_id)
            case events.GrantRevoked():
                grant, _ = self.grants.pop(header.subject)
                self._granted[grant.reader_pool_id].remove(grant.pool_id)
            case PolicySet():
                self._policies.setdefault(header.subject, []).append((header.known_at, data))
            case events.RunCreated():
                settings = msgspec.json.decode(event.content or "{}", type=RunSettings)
                self.runs[header.subject] = RunState.of(header, data, settings)
                self.start_of_run[header.subject] = data.clock
            case events.RunDeleted():
                del self.runs[header.subject]
            case _:
                pass

    def check(self, caller: Caller) -> None:
        if caller.key_id is not None:
            key = self.keys.get(caller.key_id)
            if key is None or not key.is_live:
                raise bad_key()
        if caller.run_id is not None:
            run = self.runs.get(caller.run_id)
            if run is None or not self._owner_remains(run):
                raise bad_key()

    def granted_pools(self, pool_id: str) -> list[str]:
        return self._granted.get(pool_id, [])

    def readable_spaces(self, agent: Agent, role: CallerRole) -> SpaceSet:
        return readable_spaces(agent, role, self.granted_pools(agent.pool_id))

    def policy(self, space: str, at: int = times.NEVER) -> PolicySet:
        in_force = [policy for since, policy in self._policies.get(space, ()) if since <= at]
        return in_force[-1] if in_force else _TENANT_POLICY if space == TENANT_SPACE else _OTHER_POLICY

    def spaces_with_policies(self) -> list[str]:
        return sorted({TENANT_SPACE, *self._policies})

    def digest(self, purpose: str, text: str) -> str:
        """A digest that only this tenant can make, so nobody can test a guess against the ledger."""
        return hmac.digest(self._secret, f"{purpose}\0{text}".encode(), "sha256")[:24].hex()

    def _owner_remains(self, run: RunState) -> bool:
        """A run's keys read what its owner reads, so they stop working once the owner has no such key."""
        keys = self._keys_by_holder.get(run.owner, ())
        has_such_key = any(key.is_live and key.data.role in (run.owner_role, "admin") for key in keys)
        return has_such_key or not run.owner_has_keys


def _secret_in(event: Event) -> str:
    return msgspec.json.decode(event.content or "", type=events.Secret).secret
