"""The names of spaces, and which of them a caller reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote

from ..schema.fields import Agent, Visibility
from .caller import ROLES, CallerRole

TENANT_SPACE = "tenant"
WIDTH: dict[Visibility, int] = {"private": 0, "pool": 1, "tenant": 2}


def pool_space(pool_id: str) -> str:
    return f"pool/{quote(pool_id, safe='')}"


def _private_prefix(pool_id: str) -> str:
    return f"private/{quote(pool_id, safe='')}/"


@lru_cache(maxsize=4096)
def home_spaces(agent: Agent) -> tuple[str, str, str]:
    """The spaces that an agent writes in, narrowest first."""
    private = _private_prefix(agent.pool_id) + quote(agent.agent_id, safe="")
    return private, pool_space(agent.pool_id), TENANT_SPACE


def space_of(agent: Agent, visibility: Visibility) -> str:
    return home_spaces(agent)[WIDTH[visibility]]


def visibility_of(space: str) -> Visibility:
    if space == TENANT_SPACE:
        return "tenant"
    return "pool" if space.startswith("pool/") else "private"


def narrowest(*spaces: str) -> str:
    return min(spaces, key=lambda space: WIDTH[visibility_of(space)])


def enclosing(space: str) -> list[str]:
    """A space and the wider ones that its owner also writes in."""
    pool_id = owner_of(space)[0]
    return list(dict.fromkeys((space, *([] if pool_id is None else [pool_space(pool_id)]), TENANT_SPACE)))


def owner_of(space: str) -> tuple[str | None, str | None]:
    """The pool and the agent that a space belongs to, as far as it has them."""
    names: list[str | None] = [*map(unquote, space.split("/")[1:]), None, None]
    return names[0], names[1]


@dataclass(frozen=True, slots=True)
class SpaceSet:
    """A set of spaces: those named, and all whose name starts with `prefix`."""

    named: frozenset[str] = frozenset()
    prefix: str | None = None

    def __contains__(self, space: str) -> bool:
        return space in self.named or (self.prefix is not None and space.startswith(self.prefix))


EVERYWHERE = SpaceSet(prefix="")


def readable_spaces(agent: Agent, role: CallerRole, granted_pools: Iterable[str]) -> SpaceSet:
    extent = ROLES[role].reads
    if extent == "tenant":
        return EVERYWHERE
    named = frozenset((*home_spaces(agent), *map(pool_space, granted_pools)))
    return SpaceSet(named, _private_prefix(agent.pool_id) if extent == "pool" else None)
