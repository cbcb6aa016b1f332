"""An import: read every row, have the server check them all, and only then store them."""

import gc
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import msgspec

from ...client import MemoryClient
from ...schema.errors import Conflict, InvalidInput, Problem, ServiceError
from .already_imported import Holdings, merges
from .conversion import Conversion
from .mapping import FIELDS, OWNER, option
from .rows import BadRow, FileError
from .spool import Entry, Spool, digest

T = TypeVar("T")
Advance = Callable[[int], None]

BATCH_ROWS = 500
BATCH_BYTES = 4 * 1024 * 1024

_PATH = "/v1/memories/batch"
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
        self._order_matters = False
        sources = conversion.map.sources
        if conversion.map.is_export and self._me and self._me.role not in ("admin", "coordinator"):
            for name in OWNER:
                sources.pop(name, None)
            self.notes.append("The memories belong to this key's agent. An admin's key keeps their authors.")
        if "known_at" not in sources:
            self.notes.append("With no date column, every row is known as of now. Name one with --known-at.")

    def read(self, advance: Advance) -> None:
        today = (self._me and self._me.clock) or datetime.now(UTC)
        latest = ""
        for row in self._conversion.table.rows():
            try:
                memory = self._conversion.memory(row)
            except BadRow as error:
                self._spool.add_bad(row.line, str(error))
            else:
                exported_id = str(row.cells.get("memory_id")) if self._conversion.map.is_export else None
                self._spool.add(row.line, memory, exported_id)
                self._order_matters |= bool(memory.keys() & {"fact_key", "session_id", "derived_from"})
                latest = max(latest, memory.get("known_at", ""))
            advance(1)
        if latest and (latest > today.isoformat() or latest == today.date().isoformat()):
            self.notes.append(f"Dates run to {latest}. A row stays hidden until its time, or its day's end.")

    def check(self, advance: Advance) -> None:
        """Mark the rows that the server already holds, and those that it would refuse."""
        assert self._client and self._me
        Holdings(self._client, self._me, self._spool).mark_held()
        calls = ((batch, self._checking(batch)) for batch in self._batches())
        for batch, refusals in _overlapped(calls, 2):
            for index, problem in refusals.items():
                self._spool.mark(batch[index], "bad", problem=problem)
            advance(len(batch))

    def store(self, advance: Advance) -> None:
        """Raises `ServiceError`. Whatever is marked as stored by then is stored."""
        assert self._client
        basis = self._client.list_memories(memory_id="none", limit=1).basis
        head = (basis.ledger_hash, basis.run_seq)
        latest_seq = (basis.run_seq or 0) if basis.run_id else basis.as_of_seq
        unseen_from = (basis.as_of - timedelta(days=1)).date().isoformat()

        def goes_alone(entry: Entry) -> bool:
            """No listing shows a memory that is not yet known, so only a key of its own can tell it again."""
            return entry.memory.get("known_at", "") >= unseen_from and not merges(entry.memory)

        calls = ((batch, self._storing(batch, head)) for batch in self._batches(goes_alone))
        for batch, memories in _overlapped(calls, 1 if self._order_matters else 2):
            for entry, memory in zip(batch, memories, strict=True):
                is_new = not memory.duplicate and memory.seq > latest_seq
                self._spool.mark(entry, "stored" if is_new else "held", memory_id=memory.memory_id)
                self.pending += is_new and memory.status == "pending"
            advance(len(batch))

    def _batches(self, goes_alone: Callable[[Entry], bool] = lambda _: False) -> Iterator[list[Entry]]:
        batch: list[Entry] = []
        size = 0
        for entry in self._spool.new_entries():
            is_full = len(batch) == BATCH_ROWS or size > BATCH_BYTES
            if batch and (is_full or goes_alone(entry) or goes_alone(batch[0]) or self._cites(entry, batch)):
                yield batch
                batch, size = [], 0
            batch.append(entry)
            size += entry.size
        if batch:
            yield batch

    def _cites(self, entry: Entry, batch: list[Entry]) -> bool:
        """A memory can cite another only once that one has its id."""
        cited = (self._spool.exported(memory_id) for memory_id in entry.memory.get("derived_from", ()))
        return any(row and row[0] >= batch[0].number for row in cited)

    def _body(self, entry: Entry) -> dict[str, Any]:
        """The memory, citing rows of the same export by the ids that they have now."""
        if "derived_from" not in entry.memory:
            return entry.memory
        rows = {cited: self._spool.exported(cited) for cited in entry.memory["derived_from"]}
        ids = [row[2] if row else cited for cited, row in rows.items()]
        return entry.memory | {"derived_from": [memory_id for memory_id in ids if memory_id]}

    def _checking(self, batch: list[Entry]) -> Callable[[], dict[int, str]]:
        bodies = dict(enumerate(map(self._body, batch)))

        def check() -> dict[int, str]:
            problems: dict[int, str] = {}
            while indexes := [index for index in bodies if index not in problems]:
                try:
                    reply = self._post([bodies[index] for index in indexes], dry_run=True)
                except InvalidInput as error:  # a request that does not parse names its first fault only
                    if (index := _index(error)) is None:
                        raise
                    problems[indexes[index]] = _explained(error.problem())
                else:
                    return problems | {indexes[one.index]: _explained(one.problem) for one in reply.refusals}
            return problems

        return check

    def _storing(self, batch: list[Entry], head: object) -> Callable[[], list[_Stored]]:
        bodies = list(map(self._body, batch))
        # Rows that do not merge get the same key in every import, in case an interrupted one's last batch
        # is still being written. The others get a new key, so that the reply says what is new this time.
        occasion = head if all(map(merges, bodies)) else [entry.follows_seq for entry in batch]

        def post(occasion: object) -> list[_Stored]:
            return self._post(bodies, idempotency_key=f"import-1-{digest(bodies, occasion).hex()}").memories

        def store() -> list[_Stored]:
            try:
                try:
                    return post(occasion)
                except Conflict as error:
                    if error.code != Conflict.code or error.field:
                        raise
                    return post(head)  # what the key once stored has been forgotten
            except ServiceError as error:
                if (index := _index(error)) is None:
                    raise
                place = f"{self._conversion.layout.position.capitalize()} {batch[index].line}"
                raise FileError(f"{place}: {_explained(error.problem())}") from None

        return store

    def _post(self, memories: list[dict[str, Any]], **fields: Any) -> _Reply:
        assert self._client
        return self._client.request("POST", _PATH, {"memories": memories, **fields}, reply=_Reply)


def _overlapped(
    calls: Iterator[tuple[list[Entry], Callable[[], T]]], at_once: int
) -> Iterator[tuple[list[Entry], T]]:
    """Run calls `at_once` at a time, so that the server embeds one batch while it commits another."""
    flying: deque[tuple[list[Entry], Future[T]]] = deque()
    with ThreadPoolExecutor(at_once) as threads:
        for batch, call in calls:
            flying.append((batch, threads.submit(call)))
            if len(flying) == at_once:
                oldest, result = flying.popleft()
                yield oldest, result.result()
                gc.collect()  # httpx keeps each exchange, bodies and all, in a reference cycle
        for batch, result in flying:
            yield batch, result.result()


def _index(error: ServiceError) -> int | None:
    found = _IN_BATCH.match(error.field or "")
    return int(found[1]) if found else None


def _explained(problem: Problem) -> str:
    field = _IN_BATCH.sub("", problem.field or "")
    detail = _IN_BATCH.sub("", problem.detail)
    return f"{detail} (See {option(field)}.)" if field in FIELDS and field != "text" else detail
