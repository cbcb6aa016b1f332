"""Who is calling, and what each role may do."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from ..schema.errors import Forbidden
from ..schema.fields import PERSON_ROLES, Agent, Role

FIRST_TENANT = "default"


class Permission(StrEnum):
    READ = "read"
    WRITE = "write"
    AMEND = "amend"
    BACKDATE = "backdate"
    RUN = "run"
    JUDGE = "judge"
    AUDIT = "audit"
    ADMINISTER = "administer"


# No key has the role `legacy`: it is for keyless callers, who share one tenant and are taken on trust.
CallerRole = Role | Literal["legacy"]

_AGENT = frozenset({Permission.READ, Permission.WRITE, Permission.AMEND})
_PERMISSIONS: dict[CallerRole, frozenset[Permission]] = {
    "agent": _AGENT,
    "ingester": _AGENT | {Permission.BACKDATE},
    "coordinator": _AGENT | {Permission.RUN},
    "reviewer": frozenset({Permission.READ, Permission.AMEND, Permission.JUDGE, Permission.AUDIT}),
    "admin": frozenset(Permission),
    "legacy": _AGENT,
}


@dataclass(frozen=True, slots=True)
class Caller:
    """What a credential proves. Nothing in a request widens it."""

    tenant_id: str
    pool_id: str
    agent_id: str
    role: CallerRole
    key_id: str | None = None
    run_id: str | None = None
    credential: str = field(default="", repr=False, compare=False)

    @property
    def agent(self) -> Agent:
        return Agent(self.pool_id, self.agent_id)

    @property
    def is_person(self) -> bool:
        return self.role in PERSON_ROLES

    @property
    def permissions(self) -> frozenset[Permission]:
        return _AGENT if self.run_id else _PERMISSIONS[self.role]

    def may(self, permission: Permission) -> bool:
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            roles = [role for role, held in _PERMISSIONS.items() if permission in held and role != "legacy"]
            holder = "A run's key" if self.run_id else f"The role {self.role}"
            raise Forbidden(f"{holder} may not do this. Use a key with the role {' or '.join(roles)}.")

    def acts_for(self, agent: Agent) -> bool:
        if self.role in ("admin", "legacy"):
            return True
        return agent.pool_id == self.pool_id and (
            self.role == "coordinator" or agent.agent_id == self.agent_id
        )

    def named(self, pool_id: str | None, agent_id: str | None) -> Agent:
        """The agent that a request names, or the caller itself."""
        agent = Agent(pool_id or self.pool_id, agent_id or self.agent_id)
        if not self.acts_for(agent):
            name = "agent_id" if agent.pool_id == self.pool_id else "pool_id"
            raise Forbidden(f"This key may not act for another {name}. Leave {name} out.", field=name)
        return agent
