"""Comparing one request's texts with withdrawn ones. What would be slow is done outside the committer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from ....schema.fields import Agent
from ...caller import Caller
from ...engine.draft import Draft
from ...engine.preparation import Preparation, Unprepared
from ...format.events import Content
from ...format.normalise import effort
from ...ledger.ledger import Stale
from ...pacing import off_loop, paced
from ...projection.rows import MemoryRow, ProjectionSlice
from ...projection.view import View
from ..tombstones import has_tombstones
from .claims import Statement, statement_of
from .comparison import Repeat, repeats
from .index import Withdrawn, WithdrawnIndex, index_of, is_committed, read_statements

_QUICK_PAIRS = 200  # Of claims, for one text and one space. So many may be compared on the event loop.
_CHARACTERS_PER_PAIR = 10  # Comparing two claims takes about as long as analysing this much text.
_INTERRUPTIONS = 2
_READ_IN_COMMITTER = 100

_Text = tuple[str, ...]  # A text, whether it is a passage, and then its symbols.

# By writer and space. They only decide what is compared early: the gate chooses the indexes that count.
_recent_indexes: dict[tuple[str, Agent], WeakValueDictionary[str, WithdrawnIndex]] = {}


@dataclass(slots=True)
class _Progress:
    compared: int = 0  # How many of an index's entries.
    found: list[tuple[Withdrawn, list[Repeat]]] = field(default_factory=list[tuple[Withdrawn, list[Repeat]]])


class Screening:
    """What one request has worked out so far. It depends on texts alone, so no later event makes it wrong."""

    def __init__(self) -> None:
        self._statements: dict[_Text, Statement] = {}
        self._progress: dict[tuple[_Text, WithdrawnIndex], _Progress] = {}
        self._corrections: dict[str, Statement | None] = {}
        self._spaces: set[str] = set()
        self._interruptions = 0

    @classmethod
    def of(cls, draft: Draft) -> "Screening":
        return draft.prepared.kept(cls)

    def repeated(
        self, draft: Draft, content: Content, part: ProjectionSlice
    ) -> Sequence[tuple[Withdrawn, list[Repeat]]]:
        """The withdrawn texts of a space that this one may restate."""
        index = index_of(part)
        self._spaces.add(part.projection.space)
        if is_committed(part):
            recent = _recent_indexes.setdefault(_writer(draft.caller), WeakValueDictionary())
            recent[part.projection.space] = index
        if index.unread(draft, part):
            raise self._interruption(draft, content)
        if not index.entries:
            return ()
        self.statement(draft, content)  # A slow text is read outside the committer.
        if (progress := self.compare_if_quick(content, index)) is None:
            raise self._interruption(draft, content)
        return progress.found

    def compare_if_quick(self, content: Content, index: WithdrawnIndex) -> _Progress | None:
        statement = self._read(content)
        progress = self._progress.setdefault((_text(content), index), _Progress())
        if (start := progress.compared) < len(index.entries):
            found = (index.candidates(claim, statement.symbols, start) for claim in statement.claims)
            entries = list(filter(None, (_entry_for(content, index, n) for n in set[int]().union(*found))))
            if sum(len(one.statement.claims) for one in entries) * len(statement.claims) > _QUICK_PAIRS:
                return None
            progress.found += [(one, its) for one in entries if (its := repeats(one.statement, statement))]
            progress.compared = len(index.entries)
        return progress

    def statement(self, draft: Draft, content: Content) -> Statement:
        if _text(content) not in self._statements and draft.prepared.is_slow(content):
            raise self._interruption(draft, content)
        return self._read(content)

    def _read(self, content: Content) -> Statement:
        if (text := _text(content)) not in self._statements:
            self._statements[text] = statement_of(content.text, content.symbols)
        return self._statements[text]

    def correction(self, draft: Draft, content: Content, row: MemoryRow) -> Statement | None:
        if row.memory_id not in self._corrections:
            raise self._interruption(draft, content, row)
        return self._corrections[row.memory_id]

    async def catch_up(self, draft: Draft) -> None:
        """Once a request has been put back twice, read the few newest tombstones in the committer.

        Otherwise a steady stream of withdrawals would keep it out for as long as the stream lasted.
        """
        view = draft.at(draft.now)
        for part in self._parts(view) if self._interruptions >= _INTERRUPTIONS else ():
            if 0 < len(index_of(part).unread(draft, part)) <= _READ_IN_COMMITTER:
                await index_of(part).read(draft, view, part)

    def _parts(self, view: View) -> list[ProjectionSlice]:
        parts = (part for space in self._spaces for part in view.spaces.get(space, ()))
        return [part for part in parts if has_tombstones(part)]

    def _interruption(self, draft: Draft, content: Content, *corrections: MemoryRow) -> Unprepared:
        self._interruptions += 1
        return Unprepared(partial(self._prepare, draft, content, list(corrections)))

    async def _prepare(self, draft: Draft, content: Content, corrections: list[MemoryRow]) -> None:
        """Do the work for all the request's texts, so that a batch does not start again for each."""
        view = draft.at(draft.now)
        parts = [part for part in self._parts(view) if is_committed(part)]
        with suppress(Stale):  # The plan starts again on fresh caches.
            for part in parts:
                await index_of(part).read(draft, view, part)
            async for one in paced([content, *draft.prepared.contents]):
                for part in parts:
                    async for entry, _ in paced((await self._compare(one, index_of(part))).found):
                        corrections += later_versions(view.ever, entry.data.memory_id, part.projection.space)
            unread = [row for row in dict.fromkeys(corrections) if row.memory_id not in self._corrections]
            read = {row: statement async for row, statement, _ in read_statements(draft, unread)}
            self._corrections.update((row.memory_id, read.get(row)) for row in unread)

    async def _compare(self, content: Content, index: WithdrawnIndex) -> _Progress:
        if (text := _text(content)) not in self._statements:
            reading = off_loop(statement_of, content.text, content.symbols, characters=effort(content.text))
            self._statements[text] = await reading
        statement, progress = self._statements[text], self._progress.setdefault((text, index), _Progress())
        end, numbers = len(index.entries), set[int]()
        async for claim in paced(statement.claims if progress.compared < end else ()):
            numbers |= index.candidates(claim, statement.symbols, progress.compared)
        async for number in paced(numbers):
            if number < end and (entry := _entry_for(content, index, number)):
                cost = _CHARACTERS_PER_PAIR * len(entry.statement.claims) * len(statement.claims)
                if found := await off_loop(repeats, entry.statement, statement, characters=cost):
                    progress.found.append((entry, found))
        progress.compared = end
        return progress


def screen_while_embedding(prepared: Preparation, caller: Caller) -> None:
    """While the model works, do what the gate needed for this caller's last write."""
    recent = _recent_indexes.get(_writer(caller))
    indexes = list(recent.values()) if recent else []

    def screen(content: Content) -> None:
        prepared.normal_forms(content)
        for index in indexes:
            prepared.kept(Screening).compare_if_quick(content, index)

    if indexes:
        prepared.with_analysis = screen


def _writer(caller: Caller) -> tuple[str, Agent]:
    return caller.tenant_id, caller.agent


def later_versions(view: View, memory_id: str, space: str) -> Iterator[MemoryRow]:
    """A memory's correction, the correction of that, and so on."""
    row = view.locate(memory_id, space)
    seen = {memory_id}
    while row and (row := view.correction(row)) and row.memory_id not in seen:
        seen.add(row.memory_id)
        yield row


def _entry_for(content: Content, index: WithdrawnIndex, number: int) -> Withdrawn | None:
    """A document that was withdrawn whole says nothing against another document's passages."""
    entry = index.entries[number]
    return None if entry and entry.data.document and content.place else entry


def _text(content: Content) -> _Text:
    return content.text, "passage" if content.place else "", *content.symbols
