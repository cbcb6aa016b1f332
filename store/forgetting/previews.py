"""The `preview_id` that ties a forget to what its preview showed. Any replica can check it."""

import hashlib
from array import array
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable

import msgspec
import numpy as np
from msgspec import Struct

from ...schema.entries import ForgetEntries
from ...schema.trust import Forget, ForgetMatching
from ..engine.snapshot import Place
from ..format.chain import sha256
from ..format.events import encode
from ..ledger.access import Access
from ..pacing import paced

ForgetRequest = Forget | ForgetMatching | ForgetEntries

_OPTIONS = ("reason", "dry_run", "preview_id", "cascade", "earlier_versions")
_CHANGING_FILTERS = ("status", "validity", "settled")  # An old memory may come to match these.
_MOST_LEDGERS = 40


class Preview(Struct, array_like=True):
    erased: str  # A digest of the events to erase.
    choice: str | None  # A digest of the request's filters. None if an old memory could come to match them.
    cascade: bool
    earlier_versions: bool
    newest: dict[str, int]  # By a digest of each ledger's name, the highest seq to erase.

    @classmethod
    async def of(
        cls, request: ForgetRequest, places: Iterable[Place], access: Access, saved_links: int
    ) -> "Preview":
        """`saved_links` counts the links that promotions have saved: a new one may join two old memories."""
        seqs: dict[str, array[int]] = {}
        async for ledger, seq in paced(places):
            seqs.setdefault(ledger, array("q")).append(seq)
        erased, newest = hashlib.sha256(), dict[str, int]()
        async for ledger in paced(sorted(seqs)):
            ordered = np.sort(np.array(seqs[ledger], "<i8"))
            erased.update(encode((ledger, len(ordered))).encode() + ordered.tobytes())
            newest[sha256(ledger)[:12]] = ordered.item(-1)

        named = {name: getattr(request, name) for name in request.__struct_fields__ if name not in _OPTIONS}
        choice = None
        if len(newest) <= _MOST_LEDGERS and all(named.get(name) is None for name in _CHANGING_FILTERS):
            stated = msgspec.json.encode((named, saved_links), order="deterministic").decode()
            choice = access.digest("preview", stated)[:24]
        options = request.cascade, request.earlier_versions
        return cls(erased.hexdigest()[:32], choice, *options, newest if choice else {})

    @property
    def id(self) -> str:
        return urlsafe_b64encode(msgspec.msgpack.encode(self)).decode().rstrip("=")

    def is_within(self, preview_id: str) -> bool:
        """Whether that preview showed all that this one does. It may have shown more, now forgotten."""
        try:
            shown = msgspec.msgpack.decode(urlsafe_b64decode(preview_id + "=="), type=Preview)
        except (ValueError, RecursionError):
            return False
        return self.erased == shown.erased or (
            self.choice is not None
            and self.choice == shown.choice
            and self.cascade <= shown.cascade
            and self.earlier_versions <= shown.earlier_versions
            and all(seq <= shown.newest.get(ledger, 0) for ledger, seq in self.newest.items())
        )
