"""Review policies, which say what waits for review in a space."""

from ...schema.errors import InvalidInput
from ...schema.fields import Agent
from ...schema.trust import Policies, Policy, SetPolicy
from ..engine.draft import Draft
from ..format.events import PolicySet
from ..format.names import ACCESS_SHELF
from ..handles import ReadHandle, WriteHandle
from ..spaces import owner_of, space_of, visibility_of


class PolicyReader(ReadHandle):
    def policies(self) -> Policies:
        access = self._snapshot.scope.tenant.access
        return Policies([_policy(space, access.policy(space)) for space in access.spaces_with_policies()])


class PolicyWriter(WriteHandle):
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


def _policy(space: str, data: PolicySet) -> Policy:
    pool_id, agent_id = owner_of(space)
    return Policy(
        visibility=visibility_of(space),
        pool_id=pool_id,
        agent_id=agent_id,
        review_kinds=list(data.review_kinds),
        protect_verified=data.protect_verified,
    )
