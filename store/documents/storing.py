"""Planning the commit that stores a document. All its passages are in that one commit."""

import hashlib
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...schema import limits
from ...schema.documents import DatedBy, StoreDocument
from ...schema.errors import Forbidden, InvalidInput, TooLarge
from ...schema.fields import Agent
from ..caller import Permission
from ..engine.draft import Draft, new_id
from ..engine.paging import fetch_size, pages
from ..format.events import Content, encode, skim_content, stored_size
from ..format.passages import Place
from ..pacing import off_loop, paced
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..spaces import space_of
from ..storing.candidates import Candidate
from ..storing.gate import admit
from ..storing.restatements.detection import load_for_gate
from ..storing.tombstones import barring_content, in_force
from ..times import to_micros
from .copies import VisibleDocument
from .parsing.parsed import Parsed

_TITLE_FROM_TEXT = 80


class Stored(Struct):
    """The result of the plan. It is kept for retries, so it holds no content."""

    document_id: str
    dated_by: DatedBy
    scanned_pages: list[int]
    header_unused: bool  # It has an EDGAR date that this key may not use.
    duplicate: bool = False
    withheld: list[int] = []


class Prepared(NamedTuple):
    parsed: Parsed
    contents: list[Content]
    digest: str


@dataclass(frozen=True)
class DocumentPlan:
    request: StoreDocument
    parse: Callable[[], Awaitable[Parsed]]
    embed: Callable[[Sequence[Content]], Awaitable[list[bytes]]]
    made_from: str | None = None  # The session that it is kept from. It is forgotten with that.

    async def __call__(self, draft: Draft) -> Stored:
        """Each check comes before the slow work that it could save."""
        request = self.request
        stated = draft.known_at(request.known_at)
        await load_for_gate(draft)
        author, space = self._owner(draft, draft.at(max(stated, draft.now)))
        parsed, contents, digest = draft.prepared.result("parsed", self._prepare)
        known_at, dated_by = self._known_at(draft, stated, parsed)
        then = draft.at(known_at)
        header_unused = dated_by == "now" and parsed.accepted_at is not None
        stored = Stored(new_id(), dated_by, parsed.scanned_pages, header_unused)
        original = self._original(then)
        if equal := await self._duplicate(draft, then, author, space, digest, dated_by, known_at):
            stored.document_id, stored.duplicate = equal, True
            return stored
        draft.prepared.result("analysed", lambda: draft.prepared.analyse(contents))
        stored.withheld = await _barred_positions(draft, then, author, space, contents)
        vectors = (
            [None] * len(contents)
            if request.dry_run
            else draft.prepared.result("vectors", lambda: self.embed(contents))
        )
        async for content, vector in paced(zip(contents, vectors, strict=True)):
            candidate = Candidate(
                author=author,
                space=space,
                kind=request.kind or "observation",
                content=content,
                vector=vector,
                known_at=known_at,
                derived_from=(self.made_from,) if self.made_from else (),
                generated=self.made_from is not None,
                review=request.review,
                document=stored.document_id,
                amends=request.amends,
                original=original,
            )
            admit(draft, candidate, "keep", withhold=True)
        return stored

    def _owner(self, draft: Draft, view: View) -> tuple[Agent, str]:
        """An amendment belongs to the author of what it amends, and by default has the same audience."""
        request, caller = self.request, draft.caller
        author = caller.named(request.pool_id, request.agent_id)
        if request.kind == "decision":
            raise InvalidInput("A document cannot be a decision. Store one that cites it.", field="kind")
        if request.amends is None:
            if request.visibility is None and caller.role == "ingester":
                raise InvalidInput(
                    "An ingester must state visibility: private, pool or tenant.", field="visibility"
                )
            return author, space_of(author, request.visibility or "private")
        amended = VisibleDocument.of(view, request.amends, "amends")
        first = amended.first
        if not caller.acts_for(first.author) or (request.agent_id and author != first.author):
            raise Forbidden("Only a document's author may amend it.", field="amends")
        return first.author, space_of(first.author, request.visibility or amended.summary()[1])

    def _original(self, then: View) -> str | None:
        if self.request.amends is None:
            return None
        if (amended := VisibleDocument.find(then, self.request.amends)) is None:
            raise InvalidInput("An amendment cannot be known before its original.", field="known_at")
        return amended.indexed.series[1]

    def _known_at(self, draft: Draft, stated: int, parsed: Parsed) -> tuple[int, DatedBy]:
        """Anyone can write a header, so it backdates only for a key that could state the same time."""
        if self.request.known_at is not None:
            return stated, "caller"
        if parsed.accepted_at is not None:
            accepted = to_micros(parsed.accepted_at)
            if accepted >= stated or (draft.caller.may(Permission.BACKDATE) and not self.made_from):
                return accepted, "edgar_header"
        return stated, "now"

    async def _prepare(self) -> Prepared:
        request, parsed = self.request, await self.parse()
        symbols, keywords = request.symbols or [], request.keywords or []
        if len(symbols) + len(keywords) > (most := limits.DOCUMENT_LABELS // len(parsed.passages)):
            raise TooLarge(
                f"Each passage repeats the symbols and keywords, up to {limits.DOCUMENT_LABELS:,} in all."
                f" Give this document at most {most}."
            )
        title = " ".join((request.title or parsed.title or _title_of(request.file_name, parsed)).split())
        digest = await off_loop(_digest, parsed, characters=10 * len(parsed.passages))
        contents: list[Content] = []
        size = 0
        async for position, passage in paced(enumerate(parsed.passages)):
            place = Place(
                title=title,
                position=position,
                page=passage.page,
                section=passage.section,
                format=parsed.format,
                pages=parsed.pages,
                digest=digest,
            )
            contents.append(
                Content(passage.text, symbols=symbols, keywords=keywords, source=request.source, place=place)
            )
            if (size := size + stored_size(encode(contents[-1]))) > limits.DOCUMENT_STORED_BYTES:
                raise TooLarge(
                    f"The document would take over {limits.DOCUMENT_STORED_BYTES // 2**20} MiB as stored."
                    " Split it, or shorten the title and labels, which each passage repeats."
                )
        return Prepared(parsed, contents, digest)

    async def _duplicate(
        self,
        draft: Draft,
        then: View,
        author: Agent,
        space: str,
        digest: str,
        dated_by: DatedBy,
        known_at: int,
    ) -> str | None:
        """The id of a document in the space that equals this in author, text and every stated field."""
        in_space = View({space: then.spaces.get(space, [])}, then.as_of, then.valid_at)
        candidates: dict[MemoryRow, str] = {}
        async for document_id in paced(dict.fromkeys(self._alike(in_space, author, digest))):
            if (document := VisibleDocument.find(in_space, document_id)) is None:
                continue
            is_live = document.standing & ~document.sample.statuses.with_validity("expired")
            # A copy inherits `valid_from`, which is when its original became known.
            is_same_day = dated_by == "now" or draft.scope.run or document.first.valid_from == known_at
            if np.any(is_live) and is_same_day:
                candidates[document.first] = document_id
        for rows in pages(candidates, fetch_size):
            events = await (await draft.snapshot()).memories(rows)
            async for row, event in paced(zip(rows, events, strict=True)):
                if self._states_the_same(row, skim_content(event.content or "")):
                    return candidates[row]
        return None

    def _alike(self, view: View, author: Agent, digest: str) -> Iterator[str]:
        """The documents that the indexes cannot tell from this one. A daily notice may repeat its text."""
        amends, source = self.request.amends, self.request.source
        for part in view.parts:
            memories = part.projection.memories
            with_source = next(memories.with_labels("source", [source]), ()) if source else None
            for document in part.projection.documents.with_digest(digest):
                if document.series[0] != author or amends not in (None, document.amends):
                    continue
                if with_source is None or _holds(with_source, document.first_row):
                    yield document.document_id

    def _states_the_same(self, row: MemoryRow, content: Content) -> bool:
        request = self.request
        pairs = (
            (request.title and " ".join(request.title.split()), content.place and content.place.title),
            (request.symbols, content.symbols),
            (request.keywords, content.keywords),
            (request.source, content.source),
            (request.kind, row.kind),
        )
        made_from = row.lineage.derived_from[0] if row.lineage and row.lineage.generated else None
        return made_from == self.made_from and all(stated in (None, held) for stated, held in pairs)


def _holds(ascending: Sequence[int], row: int) -> bool:
    index = bisect_left(ascending, row)
    return index < len(ascending) and ascending[index] == row


async def _barred_positions(
    draft: Draft, then: View, author: Agent, space: str, contents: Sequence[Content]
) -> list[int]:
    """Raises `Tombstoned` if this very document was withdrawn, or if nothing of it could be served."""
    barred: list[int] = []
    async for position, content in paced(enumerate(contents)):
        tombstones = in_force(barring_content(draft, then.ever, author, space, content), then)
        barred += [position] * bool(tombstones)
        for tombstone in tombstones:
            if tombstone.data.document or len(barred) == len(contents):
                raise tombstone.refusal()
    return barred


def _digest(parsed: Parsed) -> str:
    """Spacing does not count, so a file saved with other line ends is the same document."""
    hashed = hashlib.sha256()
    for passage in parsed.passages:
        hashed.update("".join(passage.text.split()).encode())
    return hashed.hexdigest()[:32]


def _title_of(file_name: str | None, parsed: Parsed) -> str:
    stem = PurePosixPath((file_name or "").replace("\\", "/")).stem.replace("_", " ").strip()
    return stem or parsed.passages[0].text.strip().partition("\n")[0][:_TITLE_FROM_TEXT]
