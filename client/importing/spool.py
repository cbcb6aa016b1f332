"""The rows of an import, kept on disk between checking and storing so that memory stays flat."""

import hashlib
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

# "repeat" repeats an earlier row of the file. "existing" was on the server before this import.
State = Literal["new", "repeat", "existing", "bad", "stored"]

_PAGE = 200


def digest(*parts: Any) -> bytes:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).digest()[:16]


@dataclass(frozen=True)
class SpooledRow:
    number: int
    line: int
    memory: dict[str, Any]
    size: int
    slot: bytes  # Shared by rows that replace each other: equal rows, or a fact's versions for one time.
    follows_seq: int  # The seq of the latest equal memory on the server, or 0. Part of the idempotency key.


class Spool:
    def __init__(self) -> None:
        self.database = sqlite3.connect("")  # a private file, gone when it closes
        self.database.executescript("""
            CREATE TABLE rows (
                number INTEGER PRIMARY KEY, line INT, state TEXT, problem TEXT, slot BLOB, digest BLOB,
                exported_id TEXT, memory_id TEXT, follows_seq INT DEFAULT 0, memory BLOB
            );
            CREATE INDEX by_slot ON rows (slot, number);
            CREATE INDEX by_exported_id ON rows (exported_id) WHERE exported_id IS NOT NULL;
        """)

    def close(self) -> None:
        self.database.close()

    def add(self, line: int, memory: dict[str, Any], exported_id: str | None) -> None:
        """A row is a repeat if it equals the last of its slot. So a fact that goes A, B, A ends as A."""
        content = slot = digest(memory, exported_id)
        if "fact_key" in memory:
            parts = ("fact_key", "visibility", "pool_id", "agent_id", "valid_from", "known_at")
            slot = digest(*map(memory.get, parts))
        latest = "SELECT digest FROM rows WHERE slot = ? ORDER BY number DESC LIMIT 1"
        state = "repeat" if self.database.execute(latest, (slot,)).fetchone() == (content,) else "new"
        self.database.execute(
            "INSERT INTO rows (line, state, slot, digest, exported_id, memory) VALUES (?, ?, ?, ?, ?, ?)",
            (line, state, slot, content, exported_id, msgspec.json.encode(memory)),
        )

    def add_existing(self, line: int, memory_id: str) -> None:
        """A row of an export that the server still holds under the same id."""
        self.database.execute(
            "INSERT INTO rows (line, state, exported_id, memory_id) VALUES (?, 'existing', ?, ?)",
            (line, memory_id, memory_id),
        )

    def add_bad(self, line: int, problem: str) -> None:
        problem = problem.encode(errors="backslashreplace").decode()
        self.database.execute("INSERT INTO rows (line, state, problem) VALUES (?, 'bad', ?)", (line, problem))

    def mark(
        self, row: SpooledRow, state: State, *, memory_id: str | None = None, problem: str | None = None
    ) -> None:
        self.database.execute(
            "UPDATE rows SET state = ?, memory_id = ?, problem = ? WHERE number = ?",
            (state, memory_id, problem, row.number),
        )

    def set_follows(self, row: SpooledRow, seq: int) -> None:
        self.database.execute("UPDATE rows SET follows_seq = ? WHERE number = ?", (seq, row.number))

    def new_rows(self) -> Iterator[SpooledRow]:
        """In the file's order. Rows may be marked meanwhile."""
        page = (
            "SELECT number, line, memory, slot, follows_seq FROM rows "
            "WHERE number > ? AND state = 'new' ORDER BY number LIMIT ?"
        )
        number = 0
        while found := self.database.execute(page, (number, _PAGE)).fetchall():
            for number, line, memory, slot, follows_seq in found:
                yield SpooledRow(number, line, msgspec.json.decode(memory), len(memory), slot, follows_seq)

    def position_in_slot(self, row: SpooledRow) -> tuple[bool, bool]:
        """Whether an earlier row of its slot is still to be written, and whether it is the slot's last."""
        nearest = "SELECT state FROM rows WHERE slot = ? AND state != 'repeat' AND number {} LIMIT 1"
        before, after = (
            self.database.execute(nearest.format(side), (row.slot, row.number)).fetchone()
            for side in ("< ? ORDER BY number DESC", "> ?")
        )
        return before == ("new",), after is None

    def exported(self, exported_id: str) -> tuple[int, State, str | None] | None:
        """The number, state and present id of the row that had this id in an export."""
        query = "SELECT number, state, memory_id FROM rows WHERE exported_id = ? LIMIT 1"
        return self.database.execute(query, (exported_id,)).fetchone()

    def problems(self) -> Iterator[tuple[int, int, str]]:
        """The number, line and problem of each bad row."""
        return self.database.execute("SELECT number, line, problem FROM rows WHERE state = 'bad' ORDER BY 1")

    def memory_ids(self) -> dict[int, str]:
        """The id of each line's first memory. A repeat has that of the row that it repeats."""
        by_digest: dict[bytes | None, str] = {}
        by_line: dict[int, str] = {}
        query = "SELECT line, digest, memory_id FROM rows WHERE state != 'bad' ORDER BY number"
        for line, content, memory_id in self.database.execute(query):
            if memory_id := memory_id or by_digest.get(content):
                by_digest[content] = memory_id
                by_line.setdefault(line, memory_id)
        return by_line

    def count(self, state: State) -> int:
        return self.database.execute("SELECT count(*) FROM rows WHERE state = ?", (state,)).fetchone()[0]
