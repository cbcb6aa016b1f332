"""The writes that the real data, or one run, takes. A refused write changes nothing."""

from dataclasses import replace

from tests.store.model.gate import Gate
from tests.store.model.memory import NEVER, PEOPLE, SERVED, WITHDRAWN, Refusal, claim

WIDTHS = ["private", "pool", "tenant"]


class World(Gate):
    def store(self, memory):
        at = memory.known_at
        if not set(memory.cites) <= {source.name for source in self.visible(memory.author, at)}:
            raise Refusal(422)
        self._refuse_if_barred(memory, at)
        return self._duplicate_of(memory) or self._admit(memory, self._doubts_about_copy(memory))

    def settle(self, name, at, step, value):
        if not (decision := self.find(name)):
            raise Refusal(404)
        if at < decision.known_at:
            raise Refusal(404 if self.is_run else 422)
        decision.outcomes.append((at, step, value))

    def retract(self, name, at, by):
        memory = self._target(name, at, by)
        if guarded := self._guarded(memory, at, by):
            for copy in {memory, *guarded}:
                copy.note(at, "disputed")
        else:
            self._withdraw(memory, at, by, "retracted", bar=self._leaves_tombstone(memory, at))

    def expire(self, name, at, by):
        memory = self._target(name, at, by)
        if memory.ends(at) <= at:
            return
        if memory not in self._guarded(memory, at, by):
            memory.note(at, "expired")
        elif memory.status(at) != "disputed":
            memory.note(at, "disputed")

    def dispute(self, name, at, by):
        memory = self._target(name, at, by)
        if memory.status(at) == "pending":
            raise Refusal(409)
        memory.note(at, "disputed")

    def reject(self, name, at, by):
        memory = self._target_of_verdict(name, at, by)
        if self.is_waiting_share(memory, at):
            self._turn_down_share(memory, at, by)
        else:
            self._withdraw(memory, at, by, "rejected", bar=self._leaves_tombstone(memory, at))

    def verify(self, name, at, by):
        memory = self._target_of_verdict(name, at, by)
        self._refuse_if_barred(memory, at)
        if old := self.awaited_by(memory, at):
            replacements = {copy.corrects: copy.name for copy in self.copies(memory, at)}
            for copy in self.copies(memory, at):
                corrected = self.find(copy.corrects)
                # The correction of a share that still waits goes on waiting in its place.
                if copy is memory or not (corrected and self.is_waiting_share(corrected, at)):
                    copy.note(at, "verified")
            self._withdraw(old, at, by, "corrected", replacements, bar=old.claim != memory.claim)
            return
        old = self.find(memory.corrects)
        replacements = {other for _, what, other in old.happened(at) if what == "corrected"} if old else set()
        if memory.status(at) == "pending" and replacements - {name}:
            raise Refusal(409)
        memory.note(at, "verified")

    def correct(self, name, at, by, new_name, **changes):
        memory = self._target(name, at, by)
        if self.awaited_by(memory, at):
            raise Refusal(409)
        if all(getattr(memory, field) == value for field, value in changes.items()):
            raise Refusal(422)
        keeps_text = claim(changes.get("text", memory.text)) == memory.claim
        is_held = bool(self._guarded(memory, at, by))

        made = {}
        for copy in self.copies(memory, at):
            first = next((correction.name for correction in made.values()), None)
            links = {"name": f"{new_name}.{len(made) + 1}", "corrects": copy.name, "copy_of": first}
            made[copy] = self.inherit(copy, at, by, **links, **changes)
            self._refuse_if_barred(made[copy], at)
        if not is_held:
            replacements = {copy.name: correction.name for copy, correction in made.items()}
            self._withdraw(memory, at, by, "corrected", replacements, bar=not keeps_text)
        for copy, correction in made.items():
            is_verdict = by in PEOPLE and by != copy.written_by
            doubts = [] if is_verdict else self._doubts_about_text(correction)
            self._admit(correction, doubts, must_wait=is_held or copy.opinion(at) == "pending")
            if keeps_text and not is_verdict and copy.opinion(NEVER) == "disputed":
                last_dispute = max(when for when, what, _ in copy.events if what == "disputed")
                correction.note(max(at, last_dispute), "disputed")
            self._follow(copy, correction, ("corrected",))

    def share(self, name, at, by, new_name, visibility):
        memory = self._target(name, at, by)
        if memory.status(at) == "pending":
            raise Refusal(409)
        if WIDTHS.index(visibility) <= WIDTHS.index(memory.visibility):
            raise Refusal(422)
        as_good = ("current", "upcoming", self.validity(memory, at, at))
        for other in self.copies(memory, at):
            if other.visibility == visibility and self.validity(other, at, at) in as_good:
                return
        copy = self.inherit(memory, at, by, name=new_name, visibility=visibility, copy_of=name)
        self._refuse_if_barred(copy, at)
        self._admit(copy, self._doubts_about_copy(copy))
        self._follow(memory, copy, WITHDRAWN)

    def inherit(self, memory, at, by, **changes):
        """A new memory with the content and the period of an old one, and none of its past."""
        fresh = {"known_at": at, "written_by": by, "valid_to": memory.ends(at), "pending": False}
        unlinked = dict.fromkeys(("copy_of", "corrects", "promoted_from", "text_from"))
        return replace(memory, **fresh | unlinked | changes, events=[], outcomes=[])

    def _target(self, name, at, by):
        memory = self.find(name)
        if memory not in self.visible(by, at):
            raise Refusal(404)
        if memory.is_withdrawn(at):
            raise Refusal(409)
        return memory

    def _target_of_verdict(self, name, at, by):
        memory = self._target(name, at, by)
        if memory.written_by == by:
            raise Refusal(403)
        return memory

    def _guarded(self, memory, at, by):
        """The copies that this writer cannot change without a verdict."""
        return [copy for copy in self.copies(memory, at) if copy.is_protected(at) and self._is_reviewed(by)]

    def _follow(self, source, made, causes):
        """A backdated copy or correction does not outlive what was later found out about its source."""
        for at, what, other in source.happened(NEVER):
            if what in causes and at > made.known_at and other != made.name and not made.is_withdrawn(at):
                made.note(at, what, other)

    def _leaves_tombstone(self, memory, at):
        """Turning down a correction that kept the text must not bar the text that still stands."""
        old = self.find(memory.corrects)
        return not (old and not old.is_withdrawn(at) and old.claim == memory.claim)

    def _withdraw(self, memory, at, by, cause, replacements=None, *, bar):
        for copy in self.family(memory, NEVER):
            when = max(at, copy.known_at)
            if not copy.is_withdrawn(when):
                copy.note(when, cause, (replacements or {}).get(copy.name))
                if bar:
                    self.tombstones.append(copy.tombstone(when, cause))
        if bar:
            self._withdraw_restatements(memory, at, by)

    def _turn_down_share(self, share, at, by):
        """Reject it and its waiting corrections. Bar the text in this space, unless it is served here."""
        turned_down = [share]
        for memory in turned_down:
            turned_down += [other for other in self.visible(by, NEVER) if other.corrects == memory.name]
            if memory.status(when := max(at, memory.known_at)) == "pending":
                memory.note(when, "rejected")
        if not any(
            copy.space == share.space and copy.status(at) in SERVED for copy in self.copies(share, at)
        ):
            self.tombstones.append(share.tombstone(at, "rejected", this_space_only=True))
            self._withdraw_restatements(share, at, by)

    def _withdraw_restatements(self, memory, at, by):
        """Those that become known later would have been refused, had they been written in order."""
        for later in self.visible(memory.author, NEVER):
            may = by in PEOPLE or (later.author == by and not later.is_protected(NEVER))
            if later.claim == memory.claim and later.known_at > at and may:
                barring = [
                    left for left in self._tombstones_against(later) if left.known_at <= later.known_at
                ]
                if barring and not later.is_withdrawn(later.known_at):
                    later.note(later.known_at, barring[0].cause)
