"""What happens to a new memory on its way in: it is refused, merged, held for review or served."""

from tests.store.model.memory import PEOPLE, PRESENT, SERVED, Refusal, spaces_of
from tests.store.model.records import Records


class Gate(Records):
    def _is_reviewed(self, writer):
        return not self.is_run and writer not in PEOPLE

    def _tombstones_against(self, memory):
        found = [
            left
            for left in self.tombstones
            if left.claim == memory.claim and not (left.fact and memory.fact and left.fact != memory.fact)
            if left.space in ([memory.space] if left.this_space_only else spaces_of(memory.author).values())
        ]
        return sorted(found, key=lambda left: left.known_at)

    def _refuse_if_barred(self, memory, at):
        if any(left.known_at <= at for left in self._tombstones_against(memory)):
            raise Refusal(409)

    def _doubts_about_text(self, correction):
        """The opinions on the version whose text it keeps, or on earlier ones whose text it returns to."""
        at, versions = correction.known_at, [self.find(correction.corrects)]
        if versions[0].claim == correction.claim:
            return [versions[0].opinion(at)]
        for version in versions:
            is_settled = version.opinion(at) == "verified" or version.is_persons_correction
            if not is_settled and (earlier := self.find(version.corrects)):
                versions.append(earlier)
        return [version.opinion(at) for version in versions if version.claim == correction.claim]

    def _doubts_about_copy(self, copy):
        """The statuses of the memories whose text it has, and of their other copies in its space."""
        at, sources = copy.known_at, filter(None, map(self.find, (copy.copy_of, copy.text_from)))
        return [
            other.status(at)
            for source in sources
            for other in self.family(source, at)
            if other is source or other.space == copy.space
        ]

    def _duplicate_of(self, memory):
        def stated(one):
            return one.author, one.space, one.content, one.valid_to, set(one.cites)

        at = memory.known_at
        states_known_at = at < PRESENT and not self.is_run
        states_valid_from = not memory.kept_from or memory.promoted_from
        for duplicate in self.visible(memory.author, at):
            if memory.kind == "decision" or stated(duplicate) != stated(memory):
                continue
            if states_known_at and duplicate.known_at != at:
                continue
            if duplicate.valid_from != memory.valid_from if states_valid_from else duplicate.valid_from > at:
                continue
            has_lapsed = (
                self.validity(duplicate, at, at) == "expired" and duplicate.ends(at) == duplicate.valid_to
            )
            if self.is_served(duplicate, at) or (has_lapsed and duplicate.status(at) in SERVED):
                return duplicate
        return None

    def _admit(self, memory, doubts, *, must_wait=False):
        """Store it. It takes over the wait or the dispute that is among the statuses in `doubts`."""
        at, is_reviewed = memory.known_at, self._is_reviewed(memory.written_by)
        must_wait |= (memory.kind, memory.visibility) == ("lesson", "tenant")
        versions = [version for version in self.versions(memory) if version.name not in self.forgotten]
        protected = [
            version
            for version in versions
            if version.is_protected(at) and version.status(at) in SERVED
            if self.is_served(version, at)
            or (version.valid_from == memory.valid_from and self.validity(version, at, at) != "expired")
        ]
        self.memories[memory.name] = memory
        displaced = [version for version in versions if self.rank(version) < self.rank(memory)]
        must_wait |= any(version in displaced or not memory.corrects for version in protected)
        memory.pending = (is_reviewed and must_wait) or ("pending" in doubts and not self.is_run)
        if not memory.pending and {"pending", "disputed"} & set(doubts):
            memory.note(at, "disputed")

        # What became known after a backdated write takes effect from its own time.
        for later in self._tombstones_against(memory)[:1]:
            memory.note(later.known_at, later.cause)
            if memory.copy_of and later.space != memory.space:
                self.tombstones.append(memory.tombstone(later.known_at, later.cause))
        verdicts = [when for version in displaced for when in version.times_vouched() if when > at]
        if verdicts and is_reviewed and not memory.pending:
            memory.note(min(verdicts), "held")
        return memory
