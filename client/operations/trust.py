"""Correcting, reviewing, tracing and forgetting memories."""

from typing import Literal, Unpack

from ...schema.memories import Memories, Memory, StoredMemory
from ...schema.trust import Expired, Forgotten, History, Tombstone, TombstonePage
from .. import arguments
from ..calls import Call, Pages, listing, operation, write
from ..wire import segment
from .memories import memory_path


class TrustOperations:
    @write
    def correct(
        self, memory_id: str, text: str | None = None, *, reason: str, **changes: Unpack[arguments.Correcting]
    ) -> Call[StoredMemory]:
        """Replace a wrong memory and its copies. Returns the new one; the wrong text is refused from now."""
        fields = {"text": text, "reason": reason, **changes}
        return Call("POST", memory_path(memory_id, "correct"), StoredMemory, fields)

    @write
    def retract(
        self, memory_id: str, *, reason: str, cascade: bool = False, **options: Unpack[arguments.Dated]
    ) -> Call[Memory]:
        """Withdraw a wrong memory and its copies. `cascade` disputes what was derived from it."""
        fields = {"reason": reason, "cascade": cascade, **options}
        return Call("POST", memory_path(memory_id, "retract"), Memory, fields)

    @write
    def expire(
        self, memory_id: str, *, reason: str | None = None, **options: Unpack[arguments.Dated]
    ) -> Call[Memory]:
        """Stop serving a memory that no longer matters: the ordinary delete."""
        return Call("POST", memory_path(memory_id, "expire"), Memory, {"reason": reason, **options})

    @operation
    def expire_matching(self, **filters: Unpack[arguments.Expiring]) -> Call[Expired]:
        """Expire every memory of yours that matches. At least one filter is required."""
        return Call("POST", "/v1/memories/expire", Expired, filters)

    @write
    def dispute(self, memory_id: str, *, reason: str, **options: Unpack[arguments.Dated]) -> Call[Memory]:
        """Flag anyone's memory as doubtful, for a person to review."""
        return Call("POST", memory_path(memory_id, "dispute"), Memory, {"reason": reason, **options})

    @write
    def share(
        self,
        memory_id: str,
        visibility: Literal["pool", "tenant"] | None = None,
        **options: Unpack[arguments.Sharing],
    ) -> Call[StoredMemory]:
        """Copy a memory into a wider space, by default one step wider. Returns the copy."""
        fields = {"visibility": visibility, **options}
        return Call("POST", memory_path(memory_id, "share"), StoredMemory, fields)

    @operation
    def verify(
        self, memory_id: str, *, reason: str | None = None, **options: Unpack[arguments.Judging]
    ) -> Call[Memory]:
        """Confirm somebody else's memory. With `seen_seq`, only if it has not changed since that read."""
        return Call("POST", memory_path(memory_id, "verify"), Memory, {"reason": reason, **options})

    @operation
    def reject(
        self, memory_id: str, *, reason: str, cascade: bool = False, **options: Unpack[arguments.Judging]
    ) -> Call[Memory]:
        """Reject somebody else's memory and its copies. For reviewers and admins."""
        fields = {"reason": reason, "cascade": cascade, **options}
        return Call("POST", memory_path(memory_id, "reject"), Memory, fields)

    @operation
    def history(self, memory_id: str, **basis: Unpack[arguments.AtBasis]) -> Call[History]:
        """Get a memory's history: who did what, when and why."""
        return Call("GET", memory_path(memory_id, "history"), History, basis, joined="events")

    @operation
    def derived(self, memory_id: str, **basis: Unpack[arguments.AtBasis]) -> Call[Memories]:
        """List all that descends from a memory."""
        return Call("GET", memory_path(memory_id, "derived"), Memories, basis, joined="memories")

    @operation
    def list_tombstones(self, **query: Unpack[arguments.TombstoneQuery]) -> Call[TombstonePage]:
        """Get one page of the tombstones in the spaces that this key reads."""
        return Call("GET", "/v1/tombstones", TombstonePage, query)

    @listing
    def iter_tombstones(self, **query: Unpack[arguments.TombstoneQuery]) -> Pages[Tombstone]:
        """Iterate over all the tombstones that match. `limit` is the size of a page."""
        return Pages(Call("GET", "/v1/tombstones", TombstonePage, query), lambda page: page.tombstones)

    @operation
    def lift_tombstone(
        self, tombstone_id: str, *, reason: str | None = None, **options: Unpack[arguments.Idempotent]
    ) -> Call[Tombstone]:
        """Allow a withdrawn text to be stored again."""
        path = f"/v1/tombstones/{segment(tombstone_id)}/lift"
        return Call("POST", path, Tombstone, {"reason": reason, **options})

    @operation
    def forget(
        self,
        memory_id: str,
        *,
        reason: str | None = None,
        cascade: bool = False,
        dry_run: bool = False,
        **options: Unpack[arguments.Forgetting],
    ) -> Call[Forgotten]:
        """Erase a memory and its copies permanently, even from reads of the past. For admins.

        Pass the `preview_id` of a `dry_run` to erase only what that preview listed.
        """
        fields = {"reason": reason, "cascade": cascade, "dry_run": dry_run, **options}
        return Call("POST", memory_path(memory_id, "forget"), Forgotten, fields)

    @operation
    def forget_matching(
        self, *, cascade: bool = False, dry_run: bool = False, **filters: Unpack[arguments.FilteredForgetting]
    ) -> Call[Forgotten]:
        """Erase every memory that matches. At least one filter is required. For admins."""
        fields = {"cascade": cascade, "dry_run": dry_run, **filters}
        return Call("POST", "/v1/memories/forget", Forgotten, fields)
