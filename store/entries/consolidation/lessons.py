"""Consolidation: store the patterns in an agent's recent activity as lessons."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec import structs

from ....schema import limits
from ....schema.consolidation import Consolidate, Consolidated
from ....schema.errors import Tombstoned
from ....schema.fields import Agent
from ....schema.memories import ListMemories, Memory, NewMemory
from ....schema.traces import TraceQuery
from ... import times
from ...engine.draft import Draft
from ...format.chain import sha256
from ...format.events import encode, skim_content
from ...handles import WriteHandle
from ...pacing import paced
from ...reader import Reader
from ...recall.replies import visible
from ...storing.candidates import Candidate, candidate_of, content_of
from ...storing.gate import Admitted, admit
from ...storing.replies import stored_memories
from ...storing.restatements.detection import load_for_gate
from ...storing.tombstones import fact_digest
from ..log import are_stored, as_source
from ..traces import TraceLog, TraceReader
from . import patterns
from .patterns import Pattern

_TRACES_READ = 5_000
_PAGES_READ = 32  # At most this many pages each of traces, memories and decisions.
_KEPT_CHARS = 16_000_000  # Of the memories' texts and labels, which are all compared at once.
_EARLIEST = datetime(1, 1, 2, tzinfo=UTC)
_MAX_LESSONS = 100
_MAX_CITED = 100


class RecentActivity(NamedTuple):
    since: str
    memories: list[Memory]
    vectors: list[bytes]
    settled: list[Memory]


class _ActivityReader(Reader):
    async def recent(self, owner: Agent, days_back: float) -> RecentActivity:
        """An agent's own undisputed memories, and its decisions that were settled lately, oldest first."""
        start = max(self._snapshot.as_of - int(days_back * times.DAY), times.to_micros(_EARLIEST))
        view, size = await self._snapshot.load(), self._snapshot.resources.embedder.dimensions
        memories: list[Memory] = []
        vectors: list[bytes] = []
        async for page in self._pages_owned_by(owner, ListMemories(known_after=times.show(start))):
            notes = [memory for memory in page if memory.kind not in ("lesson", "decision")]
            events = await self._snapshot.memories([visible(view, m.memory_id) for m in notes], vectors=True)
            memories += notes
            vectors += (bytes(event.vector or b"")[:size] for event in events)
        settled: list[Memory] = []
        async for page in self._pages_owned_by(owner, ListMemories(settled=True, order="settled")):
            in_period = [each for each in page if times.to_micros(each.outcomes[-1].known_at) >= start]
            settled += in_period
            if len(in_period) < len(page):
                break
        return RecentActivity(times.show(start), memories[::-1], vectors[::-1], settled[::-1])

    async def _pages_owned_by(self, owner: Agent, request: ListMemories) -> AsyncGenerator[list[Memory]]:
        """A page at a time, newest first, and without the large fields that no pattern needs."""
        request.agent_id, request.pool_id = [owner.agent_id], [owner.pool_id]
        request.status, request.limit = ["active", "verified"], limits.PAGE_SIZE
        room = _KEPT_CHARS
        for _ in range(_PAGES_READ):
            page = await self.page(request)
            originals = (memory for memory in page.memories if not memory.copy_of)
            memories = [_without_large_fields(memory) async for memory in paced(originals)]
            yield memories
            room -= sum(len(memory.text) + sum(map(len, memory.symbols)) for memory in memories)
            request.cursor, request.limit = page.next_cursor, request.limit - len(page.memories)
            if request.cursor is None or request.limit == 0 or room <= 0:
                return


def _without_large_fields(memory: Memory) -> Memory:
    outcomes = [structs.replace(outcome, metrics=None) for outcome in memory.outcomes[-1:]]
    return structs.replace(
        memory, payload=None, summary=None, keywords=[], derived_from=[], outcomes=outcomes
    )


class ConsolidationWriter(WriteHandle):
    async def consolidate(self, request: Consolidate) -> Consolidated:
        owner = self.caller.named(request.pool_id, request.agent_id)
        undecoded = replace(self._call, raw_json=True)  # No pattern looks into a payload.
        recent = await _ActivityReader.perform(
            undecoded, lambda reader: reader.recent(owner, request.days_back)
        )
        query = TraceQuery(agent_id=[owner.agent_id], pool_id=[owner.pool_id], known_after=recent.since)
        room = _PAGES_READ * limits.PAGE_BYTES
        traces = await TraceReader.perform(
            self._call, lambda reader: reader.latest(query, _TRACES_READ, room, patterns.summarise_trace)
        )
        entries = {trace.trace_id: entry for entry, trace in traces}

        def find() -> list[NewMemory]:
            found = [
                *patterns.in_outcomes(recent.settled, request.pattern_threshold),
                *patterns.in_traces([trace for _, trace in traces], request.pattern_threshold),
                *patterns.in_memories(recent.memories, recent.vectors, request.pattern_threshold),
            ]
            found.sort(key=lambda pattern: -pattern.occurrences)
            return [_lesson(pattern, owner, request) for pattern in found[:_MAX_LESSONS]]

        lessons = await asyncio.to_thread(find)
        contents = [content_of(self.caller, lesson) for lesson in lessons]
        vectors = await self._embed_and_analyse(contents)

        async def plan(draft: Draft) -> tuple[list[Admitted], int]:
            await load_for_gate(draft)
            admitted: list[Admitted] = []
            barred = 0
            async for lesson, content, vector in paced(zip(lessons, contents, vectors, strict=True)):
                trace_ids: list[str] = lesson.payload["trace_ids"]
                if not await are_stored(draft, [entries[trace_id] for trace_id in trace_ids], TraceLog):
                    continue
                candidate = candidate_of(draft, lesson, content, vector)
                candidate.derived_from += tuple(map(as_source, trace_ids))
                candidate.generated = True
                try:
                    existing = await _existing_version(draft, candidate)
                    admitted.append(existing or admit(draft, candidate, "merge"))
                except Tombstoned:
                    barred += 1
            return admitted, barred

        (admitted, barred), commit = await self._commit(plan, tuple[list[Admitted], int])
        stored = await self._answer(commit, lambda snapshot: stored_memories(snapshot, admitted))
        return Consolidated(stored, barred)


async def _existing_version(draft: Draft, candidate: Candidate) -> Admitted | None:
    """The existing version of this lesson with the same text, if it is served or pending.

    Storing the text again would need another review, and retracting that copy would bring back the first.
    """
    now = draft.at(draft.now)
    versions = now.versions((candidate.space,), fact_digest(draft.access, candidate.content.fact_key) or "")
    rows = versions.rows(np.flatnonzero(versions.present))
    current = [
        row
        for row, state in zip(rows, now.states(rows), strict=True)
        if state.is_served or state.status == "pending"
    ]
    for row, event in zip(current, await (await draft.snapshot()).memories(current), strict=True):
        if skim_content(event.content or "").text == candidate.content.text:
            return Admitted(row.memory_id, duplicate=True)
    return None


def _lesson(pattern: Pattern, owner: Agent, request: Consolidate) -> NewMemory:
    """The lesson cites the pattern's oldest sources, which include any that its text quotes."""
    return NewMemory(
        text=pattern.text,
        summary=pattern.summary,
        kind="lesson",
        symbols=pattern.symbols,
        source="consolidation",
        fact_key=f"lesson/{sha256(encode([owner, pattern.name]))[:24]}",
        derived_from=[memory.memory_id for memory in pattern.memories[:_MAX_CITED]],
        payload={
            "occurrences": pattern.occurrences,
            "trace_ids": [trace.trace_id for trace in pattern.traces[:_MAX_CITED]],
        },
        visibility=request.visibility,
        review=request.review,
        agent_id=owner.agent_id,
        pool_id=owner.pool_id,
    )
