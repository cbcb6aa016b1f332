"""The tenants that this process has open."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from ...schema.errors import Unavailable
from ..concurrency import SharedWork
from ..graph.connection import Database
from .cache import Budget
from .ledger import Stale
from .tenant import Tenant

T = TypeVar("T")

_ATTEMPTS = 8


class Tenants:
    def __init__(self, database: Database, budget: Budget) -> None:
        self._database = database
        self._budget = budget
        self._tenants: dict[str, Tenant] = {}
        self._opening = SharedWork()

    def cached(self, tenant_id: str) -> Tenant | None:
        tenant = self._tenants.get(tenant_id)
        return None if tenant is None or tenant.main.dropped else tenant

    async def get(self, tenant_id: str) -> Tenant:
        return self.cached(tenant_id) or await self._opening.join(tenant_id, partial(self._open, tenant_id))

    async def attempt(self, tenant_id: str, work: Callable[[Tenant, bool], Awaitable[T]]) -> T:
        """Run `work(tenant, is_retry)`, and again whenever it finds that the caches were out of date."""
        for number in range(_ATTEMPTS):
            try:
                return await work(await self.get(tenant_id), number > 0)
            except Stale:
                continue
        raise Unavailable("The store keeps changing under this request. Try again shortly.")

    async def _open(self, tenant_id: str) -> Tenant:
        if diverged := self._tenants.pop(tenant_id, None):
            diverged.drop()
        tenant = self._tenants[tenant_id] = await Tenant.open(tenant_id, self._database, self._budget)
        return tenant
