"""Copying the ledgers into a folder while they are being written to.

Neo4j has no snapshot reads. But a stored event changes only when it is forgotten or its run is deleted, and
the tenant's main ledger records both. So a pass that meets such a change is repeated until the copy also
holds the event that caused the change.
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
from .folder import ArchiveFolder
from .layout import ArchiveError, ChainHead, Erasure, Manifest

_RETRIES_AT_A_GAP = 2


class Diverged(ArchiveError):
    """The folder holds events that the database does not."""


class Copier:
    """After a failure, call `ArchiveFolder.recover` and make a new copier."""

    def __init__(self, database: Database, folder: ArchiveFolder, manifest: Manifest) -> None:
        self.manifest = manifest
        self.behind = 0  # The number of events known to be left to copy.
        self._database = database
        self._folder = folder
        self._last_erasure = 0  # The greatest `erased_by` met so far in the tenant being copied.

    async def catch_up(self, on_progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Commit a state that holds all that was acknowledged before this call."""
        manifest, found = self.manifest, await archive.heads_with_prefix(self._database, "")
        watched = manifest.ledgers_in_use() | {ledger for ledger in found if is_main_ledger(ledger)}
        changed = {
            tenant_of(ledger)
            for ledger in watched
            if manifest.head_of(ledger).hash != (found.get(ledger) or chain.genesis(ledger)).hash
        }
        total = self.behind = sum(
            max(head.seq - manifest.head_of(ledger).seq, 0)
            for ledger, head in found.items()
            if tenant_of(ledger) in changed
        )
        for tenant_id in sorted(changed):
            await self._copy_tenant(tenant_id, lambda: on_progress(total - self.behind, total))
        if changed or not manifest.written_at:
            in_use = manifest.ledgers_in_use()
            manifest.heads = {ledger: head for ledger, head in manifest.heads.items() if ledger in in_use}
            manifest.written_at = times.now()
            await asyncio.to_thread(self._folder.commit, manifest)
        self.behind = 0

    async def _copy_tenant(self, tenant_id: str, on_page: Callable[[], None]) -> None:
        self._last_erasure, retries = 0, Counter[tuple[str, int]]()
        while True:
            heads = await self._consistent_heads(tenant_id)
            incomplete = [tenant_id]
            # The main ledger goes first, because it says which runs exist.
            if await self._copy_ledger(tenant_id, heads, on_page):
                others = sorted(n for n in self.manifest.ledgers_in_use() if n.startswith(f"{tenant_id}/"))
                incomplete = [name for name in others if not await self._copy_ledger(name, heads, on_page)]
            if not incomplete and self._last_erasure <= heads[tenant_id].seq:
                return
            # Events can be missing while their commit is being applied. A gap that outlasts that is damage.
            ledger = incomplete[0] if incomplete else tenant_id
            retries[gap := (ledger, self.manifest.head_of(ledger).seq + 1)] += 1
            if retries[gap] > _RETRIES_AT_A_GAP:
                raise _damaged(*gap)
            await settled_head(self._database, ledger)

    async def _consistent_heads(self, tenant_id: str) -> dict[str, Head]:
        """The tenant's heads, read while no run was created or deleted and nothing was forgotten."""
        after = await ledgers.heads(self._database, [tenant_id])
        while True:
            before, others = after, await archive.heads_with_prefix(self._database, f"{tenant_id}/")
            after = await ledgers.heads(self._database, [tenant_id])
            if before[tenant_id].governed_at == after[tenant_id].governed_at:
                return before | others

    async def _copy_ledger(self, ledger: str, heads: Mapping[str, Head], on_page: Callable[[], None]) -> bool:
        """Returns whether the ledger's head was reached."""
        head, copied = heads.get(ledger) or chain.genesis(ledger), self.manifest.head_of(ledger)
        if head.seq <= copied.seq and head.hash != copied.hash:
            await self._check_not_diverged(ledger, copied)
        async for records in ledgers.records(self._database, ledger, copied.seq, head.seq):
            if not records or [r.header.seq - copied.seq for r in records] != [*range(1, len(records) + 1)]:
                break
            async for record in paced(records):
                if not copied.is_followed_by(record):
                    await self._check_not_diverged(ledger, copied)
                    raise _damaged(ledger, copied.seq + 1)
                copied = ChainHead(record.header.seq, record.hash)
                self._last_erasure = max(self._last_erasure, record.erased_by or 0)
                self._update_manifest(record)
            await asyncio.to_thread(self._folder.append, ledger, records)
            self.manifest.heads[ledger] = copied
            self.behind = max(self.behind - len(records), 0)
            on_page()
        return copied.seq == head.seq

    async def _check_not_diverged(self, ledger: str, copied: ChainHead) -> None:
        mark = await ledgers.mark(self._database, ledger, copied.seq)
        if mark is None or mark.hash != copied.hash:
            raise Diverged(f"The database no longer has the history of {ledger} that was copied.")

    def _update_manifest(self, record: Record) -> None:
        self.manifest.track_runs(record)
        if isinstance(data := record.header.data, Forgotten):
            by_ledger = data.erased.items()
            self.manifest.erasing += (Erasure(ledger, seqs, record.header.seq) for ledger, seqs in by_ledger)


def _damaged(ledger: str, seq: int) -> ArchiveError:
    return ArchiveError(f"Event {seq} of {ledger} is missing or altered. See `finagent-memory audit verify`.")
