"""Finding the tombstones that forbid storing a text."""

from collections.abc import AsyncIterator
from itertools import chain
from typing import NamedTuple, cast

from ...schema.errors import Tombstoned
from ...schema.fields import Agent, Withdrawal
from ...schema.trust import Tombstone
from ..engine.draft import Draft
from ..format.events import Content, Header, TombstoneLeft
from ..format.normalise import NORMALISER_VERSION
from ..ledger.access import Access
from ..pacing import paced
from ..projection.rows import ProjectionSlice, VisibleEvent
from ..projection.view import View
from ..spaces import home_spaces, owner_of, visibility_of
from ..times import NEVER, optional_datetime, show, to_datetime
from .digests import Digests, digests_of
from .format_1_tombstones import left_on_markup, only_corrected_markup


class VisibleTombstone(NamedTuple):
    """A tombstone as a view shows it."""

    seen: VisibleEvent
    lifted_at: int | None

    @property
    def header(self) -> Header:
        return self.seen.header

    @property
    def data(self) -> TombstoneLeft:
        return cast(TombstoneLeft, self.header.data)

    @property
    def space(self) -> str:
        return self.seen.part.projection.space

    def refusal(self) -> Tombstoned:
        actor, when = self.header.actor, show(self.header.known_at)
        subject = "A document with this text" if self.data.document else "This text"
        what = f"{subject} was {self.data.cause} at {when}, and cannot be stored again."
        if self.data.this_space_only:
            where = f"the {visibility_of(self.space)}'s space"
            what = f"A share of this text was rejected at {when}, so it cannot be stored in {where}."
        return Tombstoned(
            f"{what} A reviewer, or {actor.pool_id}/{actor.agent_id},"
            f" can lift tombstone {self.header.subject}.",
            field="text",
            context={"tombstone_id": self.header.subject, "memory_id": self.data.memory_id},
        )

    def shown(self) -> Tombstone:
        pool_id, agent_id = owner_of(self.space)
        return Tombstone(
            tombstone_id=self.header.subject,
            memory_id=self.data.memory_id,
            visibility=visibility_of(self.space),
            pool_id=pool_id,
            agent_id=agent_id,
            cause=self.data.cause,
            left_by=self.header.actor.agent,
            known_at=to_datetime(self.header.known_at),
            lifted_at=optional_datetime(self.lifted_at),
        )


def refuse_if_barred(tombstones: list[VisibleTombstone], then: View) -> None:
    if barred_by := in_force(tombstones, then):
        raise barred_by[0].refusal()


def in_force(tombstones: list[VisibleTombstone], then: View) -> list[VisibleTombstone]:
    return [
        tombstone
        for tombstone in tombstones
        if tombstone.header.known_at
        <= then.as_of
        < (NEVER if tombstone.lifted_at is None else tombstone.lifted_at)
    ]


def fact_digest(access: Access, fact_key: str | None) -> str | None:
    return None if fact_key is None else access.digest("fact", fact_key)


def tombstone_for(
    memory_id: str,
    digests: Digests,
    cause: Withdrawal,
    *,
    this_space_only: bool = False,
    whole_document: bool = False,
) -> TombstoneLeft:
    return TombstoneLeft(
        memory_id=memory_id,
        cause=cause,
        normaliser=NORMALISER_VERSION,
        text=digests.text,
        fact=digests.fact,
        symbols=digests.symbols,
        this_space_only=this_space_only,
        document=digests.document if whole_document else None,
    )


async def all_tombstones(view: View) -> AsyncIterator[VisibleTombstone]:
    """In no particular order."""
    for part in list(view.parts):
        async for header in paced(part.projection.events.all_tombstones()):
            if header.seq <= part.cut and header.known_at <= view.as_of:
                tombstone = with_lift(view, VisibleEvent(header, part))
                row = view.locate(tombstone.data.memory_id, tombstone.space)
                if not (row and row.is_hidden):
                    yield tombstone


async def find_tombstone(view: View, tombstone_id: str) -> VisibleTombstone | None:
    found = (one async for one in all_tombstones(view) if one.header.subject == tombstone_id)
    return await anext(found, None)


def left_by_same_act(view: View, tombstone: VisibleTombstone) -> list[VisibleTombstone]:
    """This tombstone, and those that the same withdrawal left in other spaces and on other passages."""
    act = (tombstone.header.actor, tombstone.header.known_at)
    digest = tombstone.data.document or tombstone.data.text
    left = view.events(view.spaces, lambda events: events.tombstones(digest))
    return [with_lift(view, seen) for seen in left if (seen.header.actor, seen.header.known_at) == act]


def has_tombstones(part: ProjectionSlice) -> bool:
    events = part.projection.events
    return any(map(events.tombstones_of_normaliser, range(1, NORMALISER_VERSION + 1)))


def barring_content(
    draft: Draft, view: View, author: Agent, space: str, content: Content
) -> list[VisibleTombstone]:
    """As `barring`, but the text is normalised and digested only if there is a tombstone to compare with."""
    if not any(has_tombstones(part) for home in home_spaces(author) for part in view.spaces.get(home, ())):
        return []
    return barring(draft, view, author, space, digests_of(draft, content))


def barring(draft: Draft, view: View, author: Agent, space: str, digests: Digests) -> list[VisibleTombstone]:
    """The tombstones against an author's writing a text in a space, lifted ones too, oldest first.

    A tombstone in any of the author's three spaces counts: a wrong text is as wrong in the other two.
    """
    home, texts = home_spaces(author), (digests.text, *digests.first_version)
    left = view.events(home, lambda events: chain.from_iterable(map(events.tombstones, texts)))
    left += (seen for one in home for seen in left_on_markup(draft, view, one, digests.text))
    tombstones = (with_lift(view, seen) for seen in sorted(left, key=lambda seen: seen.when))
    return [
        tombstone
        for tombstone in tombstones
        if (tombstone.space == space or not tombstone.data.this_space_only)
        and not _about_something_else(tombstone.data, digests)
        # Otherwise it would bar its own correction.
        and (
            tombstone.data.text == digests.first_version[0]
            or not only_corrected_markup(draft, tombstone.seen)
        )
    ]


def with_lift(view: View, seen: VisibleEvent) -> VisibleTombstone:
    lifts = view.events((seen.part.projection.space,), lambda events: events.lifts(seen.header.subject))
    return VisibleTombstone(seen, lifts[0].header.known_at if lifts else None)


def _about_something_else(tombstone: TombstoneLeft, digests: Digests) -> bool:
    if tombstone.document and digests.document:  # Next year's filing repeats many of this one's paragraphs.
        return tombstone.document != digests.document
    if tombstone.fact and digests.fact:
        return tombstone.fact != digests.fact
    return bool(tombstone.symbols and digests.symbols) and set(digests.symbols).isdisjoint(tombstone.symbols)
