"""Copying the ledgers into a folder while they are being written to.

Neo4j gives no snapshot. But events change only by being forgotten or by going with their run, and the
tenant's ledger records both. So a copy that met either goes round again, until it holds that event too.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping

from .. import times
from ..format import chain
from ..format.chain import Head
from ..format.events import Forgotten, Record
from ..format.names import is_main_ledger, tenant_of
from ..graph import archive, ledgers
from ..graph.connection import Database
from ..graph.head import settled_head
from ..pacing import paced
from .folder import Folder
from .layout import ArchiveError, Erasure, Manifest, Tip

_STALLS = 2


class Diverged(ArchiveError):
    """The folder holds events that the database does not."""

    def __init__(self, ledger: str) -> None:
        super().__init__(f"The database no longer has the history of {ledger} that was copied.")


class Copier:
    """After a failure, the folder must be recovered and a new copier made."""

    def __init__(self, database: Database, folder: Folder, manifest: Manifest) -> None:
        self.manifest = manifest
        self.behind = 0  # In events, as far as is known.
        self._database = database
        self._folder = folder

    async def catch_up(self, on_progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Commit a state that holds all that was acknowledged before this call."""
        manifest, found = self.manifest, await archive.heads_under(self._database, "")
        watched = manifest.ledgers_in_use() | {ledger for ledger in found if is_main_ledger(ledger)}
        moved = {
            tenant_of(ledger)
            for ledger in watched
            if manifest.tip(ledger).hash != (found.get(ledger) or chain.genesis(ledger)).hash
        }
        total = self.behind = sum(
            max(head.seq - manifest.tip(ledger).seq, 0)
            for ledger, head in found.items()
            if tenant_of(ledger) in moved
        )
        for tenant_id in sorted(moved):
            await self._copy_tenant(tenant_id, lambda: on_progress(total - self.behind, total))
        if moved or not manifest.written_at:
            in_use = manifest.ledgers_in_use()
            manifest.heads = {ledger: tip for ledger, tip in manifest.heads.items() if ledger in in_use}
            manifest.written_at = times.now()
            await asyncio.to_thread(self._folder.commit, manifest)
        self.behind = 0

    async def _copy_tenant(self, tenant_id: str, on_page: Callable[[], None]) -> None:
        needs, stalls = 0, Counter[tuple[str, int]]()
        while True:
            heads = await self._heads(tenant_id)
            reached, needed = await self._copy(tenant_id, heads, on_page)
            needs, short = max(needs, needed), [] if reached else [tenant_id]
            for ledger in sorted(self.manifest.ledgers_in_use()) if reached else ():
                if ledger.startswith(f"{tenant_id}/"):
                    reached, needed = await self._copy(ledger, heads, on_page)
                    needs = max(needs, needed)
                    short += [] if reached else [ledger]
            if not short and needs <= heads[tenant_id].seq:
                return
            # A commit may be under way. Only a gap that outlasts it is damage.
            ledger = short[0] if short else tenant_id
            stalls[place := (ledger, self.manifest.tip(ledger).seq + 1)] += 1
            if stalls[place] > _STALLS:
                raise _damaged(*place)
            await settled_head(self._database, ledger)

    async def _heads(self, tenant_id: str) -> dict[str, Head]:
        """Heads read while no run began or ended and nothing was forgotten, so that they fit together."""
        after = await ledgers.heads(self._database, [tenant_id])
        while True:
            before, others = after, await archive.heads_under(self._database, f"{tenant_id}/")
            after = await ledgers.heads(self._database, [tenant_id])
            if before[tenant_id].governed_at == after[tenant_id].governed_at:
                return before | others

    async def _copy(
        self, ledger: str, heads: Mapping[str, Head], on_page: Callable[[], None]
    ) -> tuple[bool, int]:
        """Whether the head was reached, and the latest erasure that the copied events bear."""
        head, tip, needs = heads.get(ledger) or chain.genesis(ledger), self.manifest.tip(ledger), 0
        if head.seq <= tip.seq and head.hash != tip.hash:
            await self._confirm(ledger, tip)
        async for records in ledgers.records(self._database, ledger, tip.seq, head.seq):
            if not records or [r.header.seq - tip.seq for r in records] != [*range(1, len(records) + 1)]:
                break
            async for record in paced(records):
                if not tip.leads_to(record):
                    await self._confirm(ledger, tip)
                    raise _damaged(ledger, tip.seq + 1)
                tip = Tip(record.header.seq, record.hash)
                needs = max(needs, record.erased_by or 0)
                self._note(record)
            await asyncio.to_thread(self._folder.append, ledger, records)
            self.manifest.heads[ledger] = tip
            self.behind = max(self.behind - len(records), 0)
            on_page()
        return tip.seq == head.seq, needs

    async def _confirm(self, ledger: str, tip: Tip) -> None:
        mark = await ledgers.mark(self._database, ledger, tip.seq)
        if mark is None or mark.hash != tip.hash:
            raise Diverged(ledger)

    def _note(self, record: Record) -> None:
        self.manifest.note_run(record)
        if isinstance(data := record.header.data, Forgotten):
            self.manifest.erasing += (
                Erasure(ledger, seqs, record.header.seq) for ledger, seqs in data.erased.items()
            )


def _damaged(ledger: str, seq: int) -> ArchiveError:
    return ArchiveError(f"Event {seq} of {ledger} is missing or altered. See `finagent-memory audit verify`.")
