"""Who is calling, and what each role may do."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, get_args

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


# No key has the role `legacy`: it is for keyless callers, who share one tenant and may name any agent.
CallerRole = Role | Literal["legacy"]

Extent = Literal["self", "pool", "tenant"]


class RoleRules(NamedTuple):
    permissions: frozenset[Permission]
    acts_for: Extent  # The agents in whose name it may write.
    reads: Extent  # The agents whose private spaces it reads. "tenant" also means every pool's space.


_AGENT = frozenset({Permission.READ, Permission.WRITE, Permission.AMEND})
_REVIEWER = frozenset({Permission.READ, Permission.AMEND, Permission.JUDGE, Permission.AUDIT})
ROLES: dict[CallerRole, RoleRules] = {
    "agent": RoleRules(_AGENT, acts_for="self", reads="self"),
    "ingester": RoleRules(_AGENT | {Permission.BACKDATE}, acts_for="self", reads="self"),
    "coordinator": RoleRules(_AGENT | {Permission.RUN}, acts_for="pool", reads="pool"),
    "reviewer": RoleRules(_REVIEWER, acts_for="self", reads="tenant"),
    "admin": RoleRules(frozenset(Permission), acts_for="tenant", reads="tenant"),
    "legacy": RoleRules(_AGENT, acts_for="tenant", reads="tenant"),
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
        return _AGENT if self.run_id else ROLES[self.role].permissions

    def may(self, permission: Permission) -> bool:
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            roles = [role for role in get_args(Role) if permission in ROLES[role].permissions]
            holder = "A run's key" if self.run_id else f"The role {self.role}"
            raise Forbidden(f"{holder} may not do this. Use a key with the role {' or '.join(roles)}.")

    def acts_for(self, agent: Agent) -> bool:
        extent = ROLES[self.role].acts_for
        if extent == "tenant":
            return True
        return agent.pool_id == self.pool_id and (extent == "pool" or agent.agent_id == self.agent_id)

    def named(self, pool_id: str | None, agent_id: str | None) -> Agent:
        """The agent that a request names, or the caller itself."""
        agent = Agent(pool_id or self.pool_id, agent_id or self.agent_id)
        if not self.acts_for(agent):
            name = "agent_id" if agent.pool_id == self.pool_id else "pool_id"
            raise Forbidden(f"This key may not act for another {name}. Leave {name} out.", field=name)
        return agent
