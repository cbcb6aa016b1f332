"""Checking what Neo4j holds against the hash chain. Nothing here trusts a cache."""

import msgspec

from ...schema.ledger import Fault, Verification, Verify
from ..format import chain
from ..format.chain import Head
from ..format.events import Forgotten, Record, decode_header
from ..format.names import entries_ledger, run_ledger
from ..graph import ledgers
from ..graph.connection import Database
from ..graph.head import settled_head
from ..graph.nodes import Properties, properties_of, record_of
from ..pacing import HASHED_PER_CHARACTER, off_loop, paced

_NOT_HASHED = ("embedding", "erased_by")  # `reembed` replaces vectors, and an erasure is checked by itself.


class _Broken(Exception):
    def __init__(self, seq: int, problem: str) -> None:
        self.seq, self.problem = seq, problem


class Verifier:
    def __init__(self, database: Database, tenant_id: str) -> None:
        self._database = database
        self._tenant_id = tenant_id
        self._erasures: dict[int, set[tuple[str, int]]] = {}
        self._checked = 0

    async def verify(self, run_ids: set[str], kept: Verify) -> Verification:
        names = {self._tenant_id: "memories", entries_ledger(self._tenant_id): "entries"}
        names |= {run_ledger(self._tenant_id, run_id): run_id for run_id in sorted(run_ids)}
        heads = {name: await settled_head(self._database, name) for name in names}
        fault = None
        for ledger, shown_as in names.items():
            try:
                await self._check_ledger(ledger, heads[ledger])
                if ledger == self._tenant_id:
                    await self._check_kept_head(heads[ledger], kept)
            except _Broken as broken:
                fault = Fault(shown_as, broken.seq, broken.problem)
                break
        head = heads[self._tenant_id]
        return Verification(
            ok=fault is None, seq=head.seq, hash=head.hash, events_checked=self._checked, first_bad=fault
        )

    async def _check_ledger(self, ledger: str, head: Head) -> None:
        seq, previous = 0, chain.genesis(ledger).hash
        async for page in ledgers.nodes(self._database, ledger, head.seq):
            async for node in paced(page):
                seq += 1
                previous = await self._check_node(node, ledger, seq, previous)
                self._checked += 1
        if seq < head.seq:
            raise _Broken(seq + 1, "The event is missing.")
        if previous != head.hash:
            raise _Broken(head.seq, "The head does not match the last event.")
        if await ledgers.sealed_header(self._database, ledger, seq + 1):
            (now,) = (await ledgers.heads(self._database, [ledger])).values()
            if now.seq <= seq:
                raise _Broken(seq + 1, "The event lies beyond the head.")

    async def _check_node(self, node: Properties, ledger: str, seq: int, previous: str) -> str:
        if node.get("seq") != seq:
            raise _Broken(seq, "The event is missing.")
        try:
            record = record_of(node)
            if record.header.seq != seq or record.header.ledger != ledger:
                raise _Broken(seq, "Another event stands in its place.")
            if chain.link(previous, record.sealed) != record.hash:
                raise _Broken(seq, "The event does not match its hash.")
            await self._check_content(record)
            expected = properties_of(record)
        except (KeyError, TypeError, AttributeError, msgspec.MsgspecError):
            raise _Broken(seq, "The event cannot be read.") from None
        if any(node.get(name) != value for name, value in expected.items() if name not in _NOT_HASHED):
            raise _Broken(seq, "A property of the node does not match the event.")
        return record.hash

    async def _check_content(self, record: Record) -> None:
        header = record.header
        if record.content is not None:
            effort = len(record.content) // HASHED_PER_CHARACTER
            digest = await off_loop(chain.digest, record.salt or "", record.content, characters=effort)
            if digest != header.digest:
                raise _Broken(header.seq, "The content does not match its digest.")
            if record.erased_by is not None:
                raise _Broken(header.seq, "The content is marked as forgotten, and is still there.")
        elif header.digest and (header.ledger, header.seq) not in await self._erased_by(record.erased_by):
            raise _Broken(header.seq, "The content is gone, and no event says that it was forgotten.")

    async def _erased_by(self, seq: int | None) -> set[tuple[str, int]]:
        if seq is None:
            return set()
        if seq not in self._erasures:
            found = await ledgers.sealed_header(self._database, self._tenant_id, seq)
            data = found and decode_header(found[0]).data
            erased = data.erased if isinstance(data, Forgotten) else {}
            self._erasures[seq] = {(ledger, one) for ledger, seqs in erased.items() for one in seqs}
        return self._erasures[seq]

    async def _check_kept_head(self, head: Head, kept: Verify) -> None:
        """A chain that was rewritten or cut short still verifies. Only a hash kept elsewhere reveals that."""
        if kept.seq is None:
            return
        if kept.seq > head.seq:
            raise _Broken(head.seq + 1, "The ledger ends before the head that was kept.")
        mark = await ledgers.mark(self._database, self._tenant_id, kept.seq)
        if mark is None or mark.hash != kept.hash:
            raise _Broken(
                kept.seq, "The hash differs from the one kept: this event or an earlier one changed."
            )
