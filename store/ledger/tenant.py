"""Each tenant's ledgers, and keeping them in step with the database."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import TypeVar

import msgspec

from ...schema.errors import ServiceError, Unavailable
from ...schema.ledger import Verify
from ..concurrency import SharedWork
from ..format.chain import Head
from ..format.events import Forgotten, Record, RunDeleted
from ..format.names import ACCESS_SHELF, INSTRUMENT_SHELF, run_ledger
from ..graph.connection import Database
from ..graph.head import settled_head
from .access import Access
from .cache import Shelf
from .heads import HeadQuestions
from .ledger import Caches, Ledger, Stale
from .verification import Verifier

T = TypeVar("T")

_ATTEMPTS = 8


class Tenant:
    main: Ledger
    access: Access

    def __init__(self, tenant_id: str, database: Database, caches: Caches) -> None:
        self.tenant_id = tenant_id
        self.database = database
        self.budget = caches.budget
        self.heads = HeadQuestions(database)
        self._caches = caches
        self._ledgers: dict[str, Ledger] = {}
        self._opening = SharedWork()

    @classmethod
    async def open(cls, tenant_id: str, database: Database, caches: Caches) -> "Tenant":
        tenant = cls(tenant_id, database, caches)
        tenant.main = await tenant._open(tenant_id)
        try:
            tenant.access = await tenant.main.shelf(ACCESS_SHELF, Access, pinned=True)
        except (LookupError, TypeError, ValueError, msgspec.MsgspecError):
            # No key can be checked now, so the caller could not ask for the verification itself.
            if fault := (await Verifier(database, tenant_id).verify(set(), Verify())).first_bad:
                raise ServiceError(
                    f"This tenant's ledger was damaged in Neo4j at event {fault.seq}. {fault.problem}"
                    " Restore a backup.",
                    context={"seq": fault.seq},
                ) from None
            raise
        return tenant

    async def ledger(self, name: str) -> Ledger:
        if self.main.dropped:
            raise Stale
        ledger = self._ledgers.get(name)
        if ledger is None or ledger.dropped:
            ledger = await self._opening.join(name, partial(self._open, name))
        return ledger

    async def run_ledger(self, run_id: str) -> Ledger:
        return await self.ledger(run_ledger(self.tenant_id, run_id))

    async def sync(self, others: Iterable[Ledger] = ()) -> None:
        """Bring the tenant's own ledger, and the others given, up to the database's heads."""
        before = {ledger: ledger.head for ledger in (self.main, *others)}
        await self.catch_up(before, await self.heads.ask(ledger.name for ledger in before))

    async def catch_up(self, before: Mapping[Ledger, Head], found: Mapping[str, Head]) -> None:
        for ledger, head in before.items():
            if ledger.dropped:
                raise Stale
            await ledger.catch_up(found[ledger.name], head)

    def runs_in_use(self) -> set[str]:
        """The runs whose ledgers are still read: the live ones, and those that they inherit from."""
        runs = self.access.runs
        return {*runs, *(run_id for run in runs.values() for run_id, _ in run.data.inherits)}

    def make_room(self, in_use: Iterable[Shelf]) -> None:
        """Evict other shelves until the budget is met. The master stays too: nearly every reply needs it."""
        kept = set(in_use)
        if master := self.main.loaded(INSTRUMENT_SHELF):
            self.budget.keep(master)
            kept.add(master)
        self.budget.make_room(kept)

    def close_ledger(self, name: str) -> None:
        if ledger := self._ledgers.pop(name, None):
            ledger.drop()

    def drop(self) -> None:
        for ledger in self._ledgers.values():
            ledger.drop()

    async def _open(self, name: str) -> Ledger:
        head = await settled_head(self.database, name)
        caches = self._caches if name == self.tenant_id else self._caches._replace(disk=None)
        ledger = self._ledgers[name] = Ledger(name, head, self.database, caches, self._observe)
        return ledger

    async def _observe(self, record: Record) -> None:
        if isinstance(data := record.header.data, Forgotten):
            if disk := self._caches.disk:
                disk.sweep_soon()
            for name, seqs in data.erased.items():
                if name in self._ledgers:
                    await self._ledgers[name].erase_paced(seqs)
        elif isinstance(data, RunDeleted):
            self.close_ledger(run_ledger(self.tenant_id, record.header.subject))


class Tenants:
    """The tenants that this process has open."""

    def __init__(self, database: Database, caches: Caches) -> None:
        self._database = database
        self._caches = caches
        self._tenants: dict[str, Tenant] = {}
        self._opening = SharedWork()

    def cached(self, tenant_id: str) -> Tenant | None:
        tenant = self._tenants.get(tenant_id)
        return None if tenant is None or tenant.main.dropped else tenant

    def all_cached(self) -> list[Tenant]:
        return [tenant for tenant in self._tenants.values() if not tenant.main.dropped]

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
        tenant = self._tenants[tenant_id] = await Tenant.open(tenant_id, self._database, self._caches)
        return tenant
