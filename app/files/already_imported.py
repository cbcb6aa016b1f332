"""Finding the rows that an earlier import stored, among those that the server would not merge.

The server merges a repeat only into a current, served memory, and never a decision. Comparing the other rows
with what it holds keeps an import repeatable, however the file has been edited since.
"""

import os
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, get_args

import msgspec

from ...client import MemoryClient
from ...schema import limits
from ...schema.access import Me
from ...schema.fields import Status, Validity
from .conversion import TIMES
from .mapping import FIELDS
from .spool import Entry, Spool, digest

# The ids in `derived_from` change when an export moves to another store.
_CONTENT = [name for name in FIELDS if name not in (*TIMES, "review", "derived_from")]
_SERVED_OR_PENDING = ("pending", "active", "verified", "disputed")
_ANY_ZONE = timedelta(days=2)
_HOUR = timedelta(hours=1)


def merges(memory: Mapping[str, Any]) -> bool:
    """Whether the server itself would know this memory again. Conclusions and lessons may await review."""
    is_plain = memory.get("kind", "note") in ("note", "observation")
    return is_plain and not memory.keys() & {"fact_key", "valid_to", "review"}


class Holdings:
    def __init__(self, client: MemoryClient, me: Me, spool: Spool) -> None:
        self._client = client
        self._me = me
        self._spool = spool
        self._database = spool.database
        self._defaults: dict[str, Any] = {
            "kind": "note",
            "visibility": "private",
            "keywords": [],
            "symbols": [],
            "pool_id": me.pool_id,
            "agent_id": me.agent_id,
        }
        self._placed_half_hour = lru_cache(maxsize=4_096)(self._ask_place)
        # A policy may hold any kind for review, but never a person's own writes.
        self._any_pending = me.role != "admin" and bool(
            client.list_memories(status="pending", validity=get_args(Validity), limit=1).total
        )

    def mark_held(self) -> None:
        filters = self._filters()
        if filters is None:
            return
        self._fetch(filters)
        for entry in self._spool.new_entries():
            if self._needs_matching(entry):
                self._match(entry)

    def _needs_matching(self, entry: Entry) -> bool:
        return self._any_pending or not merges(entry.memory)

    def _filters(self) -> dict[str, Any] | None:
        """A listing that covers every row in question, and little else."""
        values: dict[str, set[str]] = {name: set() for name in ("kind", "visibility", "pool_id", "agent_id")}
        prefix: str | None = None
        days: list[str] = []
        for entry in self._spool.new_entries():
            if not self._needs_matching(entry):
                continue
            memory = self._defaults | entry.memory
            for name, seen in values.items():
                seen.add(memory[name])
            key, day = memory.get("fact_key", ""), memory.get("known_at", "")[:10]
            prefix = key if prefix is None else os.path.commonprefix([prefix, key])  # noqa: RUF071
            days = [min([day, *days]), max([day, *days])]
        if not days:
            return None
        filters: dict[str, Any] = {
            name: sorted(seen) for name, seen in values.items() if len(seen) <= limits.LABELS_PER_FIELD
        }
        if days[0] > "1900" and days[1] < "2200" and not self._me.run_id:
            filters["known_after"] = date.fromisoformat(days[0]) - _ANY_ZONE
            filters["known_before"] = date.fromisoformat(days[1]) + _ANY_ZONE
        return filters | {"fact_key_prefix": prefix or None}

    def _fetch(self, filters: dict[str, Any]) -> None:
        self._database.executescript("""
            CREATE TABLE held (
                memory_id TEXT, content BLOB, known_at TEXT, valid_from TEXT, valid_to TEXT, seq INT,
                status TEXT, validity TEXT, taken INT DEFAULT 0
            );
            CREATE INDEX by_content ON held (content, known_at);
        """)
        everything: dict[str, Any] = {"status": get_args(Status), "validity": get_args(Validity)}
        for memory in self._client.iter_memories(limit=limits.PAGE_SIZE, **everything, **filters):
            times = map(_utc, (memory.known_at, memory.valid_from, memory.valid_to))
            content = self._content(msgspec.structs.asdict(memory))
            self._database.execute(
                "INSERT INTO held VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)",
                (memory.memory_id, content, *times, memory.seq, memory.status, memory.validity),
            )

    def _match(self, entry: Entry) -> None:
        memory = entry.memory
        content = self._content(self._defaults | memory)
        if not self._database.execute("SELECT 1 FROM held WHERE content = ?", (content,)).fetchone():
            return
        # A run stamps a write with its clock, whatever earlier time is asked for.
        stated = [name for name in TIMES if name in memory and not (name == "known_at" and self._me.run_id)]
        same = " AND ".join(["content = ?", *(f"{name} = ?" for name in stated)])
        values = (content, *(_utc(self._instant(name, memory[name])) for name in stated))
        follows_a_write, is_last = self._spool.place_in_slot(entry)
        conditions = [same, "NOT taken"]
        if "known_at" not in memory:
            # An undated row says that it holds now, which a memory that has ended does not.
            conditions.append(f"status IN {_SERVED_OR_PENDING}")
            if is_last and "valid_to" not in memory:
                conditions.append("validity != 'expired'")
                if "valid_from" not in memory:
                    conditions.append("validity != 'superseded'")
        query = f"SELECT rowid, memory_id FROM held WHERE {' AND '.join(conditions)} ORDER BY seq LIMIT 1"
        found = self._database.execute(query, values).fetchone()
        if found and not (follows_a_write and is_last):
            self._database.execute("UPDATE held SET taken = 1 WHERE rowid = ?", (found[0],))
            self._spool.mark(entry, "held", memory_id=found[1])
        else:
            latest = f"SELECT coalesce(max(seq), 0) FROM held WHERE {same}"
            self._spool.set_follows(entry, self._database.execute(latest, values).fetchone()[0])

    @staticmethod
    def _content(memory: Mapping[str, Any]) -> bytes:
        return digest(*map(memory.get, _CONTENT))

    def _instant(self, field: str, text: str) -> datetime:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment
        if field != "known_at":
            return self._placed(moment)
        if "T" not in text:
            moment = datetime.combine(moment, time.max)
        # In an hour that the clocks repeat, `known_at` is the later reading and `valid_at` the earlier.
        return max(self._placed(moment), self._placed(moment + _HOUR) - _HOUR)

    def _placed(self, local: datetime) -> datetime:
        minutes = timedelta(minutes=local.minute % 30, seconds=local.second, microseconds=local.microsecond)
        return self._placed_half_hour(local - minutes) + minutes

    def _ask_place(self, local: datetime) -> datetime:
        """Only the server knows its zone. The basis of a read shows where it places a local time."""
        return self._client.list_memories(
            valid_at=local.isoformat(), memory_id="none", limit=1
        ).basis.valid_at


def _utc(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat() if moment else None
