"""Grants, which let one pool read the shared space of another."""

from msgspec.structs import asdict

from ...schema import access as api
from ...schema.access import CreateGrant, Grant
from ...schema.errors import NotFound
from ..engine.draft import Draft, new_id
from ..format.events import GrantCreated, GrantRevoked
from ..format.names import ACCESS_SHELF
from ..handles import ReadHandle, WriteHandle
from ..times import to_datetime


class GrantReader(ReadHandle):
    def grants(self) -> api.Grants:
        access = self._snapshot.scope.tenant.access
        return api.Grants([_grant(grant_id, *grant) for grant_id, grant in access.grants.items()])


class GrantWriter(WriteHandle):
    async def grant(self, request: CreateGrant) -> Grant:
        data = GrantCreated(pool_id=request.pool_id, reader_pool_id=request.reader_pool_id)

        async def plan(draft: Draft) -> Grant:
            for grant_id, (existing, created_at) in draft.access.grants.items():
                if existing == data:
                    return _grant(grant_id, existing, created_at)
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


def _grant(grant_id: str, data: GrantCreated, created_at: int) -> Grant:
    return Grant(grant_id=grant_id, created_at=to_datetime(created_at), **asdict(data))
