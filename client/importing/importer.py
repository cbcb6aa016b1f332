"""An import: read every row, have the server check them all, and only then store them."""

import gc
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import Any, TypeVar

import msgspec

from ...schema.errors import Conflict, InvalidInput, NotFound, Problem, ServiceError
from ..clients import MemoryClient
from .already_imported import ExistingMemories, server_merges
from .conversion import Conversion
from .mapping import FIELDS, OWNER, option
from .rows import BadRow, FileError
from .spool import Spool, SpooledRow, digest

T = TypeVar("T")
Advance = Callable[[int], None]
Batch = list[SpooledRow]
Bodies = list[dict[str, Any]]

BATCH_ROWS = 500
BATCH_BYTES = 4 * 1024 * 1024

_PATH = "/v1/memories/batch"
_ORDERED_BY = {"fact_key", "session_id"}
_IN_BATCH = re.compile(r"memories\[(\d+)\][.:]? ?")


class _Refusal(msgspec.Struct):
    index: int
    problem: Problem


class _Stored(msgspec.Struct):
    memory_id: str
    duplicate: bool
    status: str
    seq: int


class _Reply(msgspec.Struct):
    memories: list[_Stored]
    refusals: list[_Refusal] = msgspec.field(default_factory=list[_Refusal])


class Importer:
    """Call `read`, `check` and `store` in turn. With no client, only `read` works."""

    def __init__(self, conversion: Conversion, spool: Spool, client: MemoryClient | None) -> None:
        self.pending = 0
        self.notes = list(conversion.layout.notes)
        self._conversion = conversion
        self._spool = spool
        self._client = client
        self._me = client.me() if client else None
        sources = conversion.map.sources
        if conversion.map.is_export and self._me and self._me.role not in ("admin", "coordinator"):
            for name in OWNER:
                sources.pop(name, None)
            self.notes.append("The memories belong to this key's agent. An admin's key keeps their authors.")

    def read(self, advance: Advance) -> None:
        today = (self._me and self._me.clock) or datetime.now(UTC)
        latest = ""
        passages = 0
        holds_document = cache(self._holds_document)
        for row in self._conversion.table.rows():
            try:
                memory = self._conversion.memory(row)
            except BadRow as error:
                self._spool.add_bad(row.line, str(error))
            else:
                exported_id = str(row.cells.get("memory_id")) if self._conversion.map.is_export else None
                document_id = self._conversion.passage_place(row).get("document_id")
                if exported_id and document_id and holds_document(str(document_id)):
                    self._spool.add_existing(row.line, exported_id)
                else:
                    self._spool.add(row.line, memory, exported_id)
                    passages += bool(document_id)
                latest = max(latest, memory.get("known_at", ""))
            advance(1)
        if latest and (latest > today.isoformat() or latest == today.date().isoformat()):
            self.notes.append(f"Dates run to {latest}. A row stays hidden until its time, or its day's end.")
        if passages:
            self.notes.append(
                "Passages of documents become plain memories, with their title and page in the payload: "
                f"{passages:,}. To keep a document whole, import its file or restore a backup."
            )

    def _holds_document(self, document_id: str) -> bool:
        try:
            return bool(self._client and self._client.get_document(document_id))
        except NotFound:
            return False

    def check(self, advance: Advance) -> None:
        """Mark the rows that the server already holds, and those that it would refuse."""
        assert self._client and self._me
        ExistingMemories(self._client, self._me, self._spool, self._conversion).mark_rows()
        for batch, refusals in self._overlapped(self._check_batch, self._batches()):
            for index, problem in refusals.items():
                self._spool.mark(batch[index], "bad", problem=problem)
            advance(len(batch))

    def store(self, advance: Advance) -> None:
        """Raises `ServiceError`. The rows marked "stored" by then have been stored."""
        assert self._client
        basis = self._client.list_memories(memory_id="none", limit=1).basis
        head = (basis.ledger_hash, basis.run_seq)
        latest_seq = (basis.run_seq or 0) if basis.run_id else basis.as_of_seq
        maybe_hidden_from = (basis.as_of - timedelta(days=1)).date().isoformat()

        def needs_own_batch(row: SpooledRow) -> bool:
            """Listings omit what is not yet known, so such a row needs an idempotency key of its own."""
            return row.memory.get("known_at", "") >= maybe_hidden_from and not server_merges(row.memory)

        store_batch = partial(self._store_batch, head)
        for batch, memories in self._overlapped(store_batch, self._batches(needs_own_batch), _must_follow):
            for row, memory in zip(batch, memories, strict=True):
                is_new = not memory.duplicate and memory.seq > latest_seq
                self._spool.mark(row, "stored" if is_new else "existing", memory_id=memory.memory_id)
                self.pending += is_new and memory.status == "pending"
            advance(len(batch))

    def _batches(self, needs_own_batch: Callable[[SpooledRow], bool] = lambda _: False) -> Iterator[Batch]:
        batch: Batch = []
        size = 0
        for row in self._spool.new_rows():
            is_full = len(batch) == BATCH_ROWS or size > BATCH_BYTES
            if batch and (
                is_full or needs_own_batch(row) or needs_own_batch(batch[0]) or self._cites(row, batch)
            ):
                yield batch
                batch, size = [], 0
            batch.append(row)
            size += row.size
        if batch:
            yield batch

    def _cites(self, row: SpooledRow, batch: Batch) -> bool:
        """Whether the row cites one in this batch, which must be stored first to get its id."""
        cited = (self._spool.exported(memory_id) for memory_id in row.memory.get("derived_from", ()))
        return any(found and found[0] >= batch[0].number for found in cited)

    def _body(self, row: SpooledRow) -> dict[str, Any]:
        """The memory, citing rows of the same export by the ids that they have now."""
        if "derived_from" not in row.memory:
            return row.memory
        rows = {cited: self._spool.exported(cited) for cited in row.memory["derived_from"]}
        ids = [found[2] if found else cited for cited, found in rows.items()]
        return row.memory | {"derived_from": [memory_id for memory_id in ids if memory_id]}

    def _check_batch(self, _rows: Batch, bodies: Bodies) -> dict[int, str]:
        problems: dict[int, str] = {}
        while indexes := [index for index in range(len(bodies)) if index not in problems]:
            try:
                reply = self._post([bodies[index] for index in indexes], dry_run=True)
            except InvalidInput as error:  # A request that does not parse reports only its first error.
                if (index := _batch_index(error)) is None:
                    raise
                problems[indexes[index]] = _explained(error.problem())
            else:
                return problems | {indexes[one.index]: _explained(one.problem) for one in reply.refusals}
        return problems

    def _store_batch(self, head: object, batch: Batch, bodies: Bodies) -> list[_Stored]:
        # Rows that the server does not merge get the same idempotency key in every import, in case the last
        # batch of an interrupted import is still being written. For other rows the key depends on the
        # ledger's head, so that the reply is not a replay and says which of them are new.
        key_salt = head if all(map(server_merges, bodies)) else [row.follows_seq for row in batch]

        def post(key_salt: object) -> list[_Stored]:
            return self._post(bodies, idempotency_key=f"import-1-{digest(bodies, key_salt).hex()}").memories

        try:
            try:
                return post(key_salt)
            except Conflict as error:
                if error.code != Conflict.code or error.field:
                    raise
                return post(head)  # The memories first stored under this key have been forgotten.
        except ServiceError as error:
            if (index := _batch_index(error)) is None:
                raise
            place = f"{self._conversion.layout.position.capitalize()} {batch[index].line}"
            raise FileError(f"{place}: {_explained(error.problem())}") from None

    def _post(self, memories: Bodies, **fields: Any) -> _Reply:
        assert self._client
        return self._client.request("POST", _PATH, {"memories": memories, **fields}, reply=_Reply)

    def _overlapped(
        self,
        call: Callable[[Batch, Bodies], T],
        batches: Iterator[Batch],
        must_follow: Callable[[Batch, Batch], bool] = lambda _batch, _earlier: False,
    ) -> Iterator[tuple[Batch, T]]:
        """Send two batches at a time, so that the server embeds one batch while it commits another."""
        in_flight: deque[tuple[Batch, Future[T]]] = deque()

        def oldest() -> tuple[Batch, T]:
            gc.collect()  # httpx keeps each exchange, bodies and all, in a reference cycle
            batch, result = in_flight.popleft()
            return batch, result.result()

        with ThreadPoolExecutor(2) as threads:
            for batch in batches:
                if in_flight and must_follow(batch, in_flight[0][0]):
                    yield oldest()
                in_flight.append((batch, threads.submit(call, batch, list(map(self._body, batch)))))
                if len(in_flight) == 2:
                    yield oldest()
            while in_flight:
                yield oldest()


def _must_follow(batch: Batch, earlier: Batch) -> bool:
    """The order of writing matters within a fact or a session, and a citation needs its source's id."""

    def sequences(rows: Batch) -> set[tuple[str, str]]:
        return {(name, row.memory[name]) for row in rows for name in row.memory.keys() & _ORDERED_BY}

    return any("derived_from" in row.memory for row in batch) or bool(sequences(batch) & sequences(earlier))


def _batch_index(error: ServiceError) -> int | None:
    found = _IN_BATCH.match(error.field or "")
    return int(found[1]) if found else None


def _explained(problem: Problem) -> str:
    field = _IN_BATCH.sub("", problem.field or "")
    detail = _IN_BATCH.sub("", problem.detail)
    return f"{detail} (See {option(field)}.)" if field in FIELDS and field != "text" else detail
