"""All that masking needs for one key of a blind run, and the caches that it comes from."""

import base64
import hashlib
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from ...schema.errors import InvalidInput
from ..caller import Caller
from ..concurrency import SharedWork
from ..engine.resources import Resources
from ..engine.scope import Scope, bind, own_ledger
from ..engine.snapshot import Snapshot
from ..ledger.tenant import Tenant
from ..pacing import paced
from ..projection.columns import Column
from ..projection.instrument_history import symbol_word
from ..projection.master import KnownMaster, Master
from ..projection.projection import Projection
from ..projection.rows import ProjectionSlice
from ..projection.scan import Spaces
from ..recall.replies import render
from ..times import NEVER, to_micros
from .aliases import Aliases
from .days import Calendar
from .lexicon import Lexicon
from .texts import TextMask

_MASKS_KEPT = 64


@dataclass
class _LabelIndex:
    """One field's labels in one projection, by their masked form."""

    count: int = 0
    real: dict[str, list[tuple[str, int]]] = field(default_factory=dict[str, list[tuple[str, int]]])


@dataclass
class _RunMask:
    texts: TextMask
    labels: WeakKeyDictionary[Projection, dict[str, _LabelIndex]] = field(
        default_factory=WeakKeyDictionary[Projection, dict[str, _LabelIndex]]
    )


@dataclass
class _Caches:
    lexicons: LRUCache[int, Lexicon] = field(default_factory=lambda: LRUCache[int, Lexicon](2))
    masks: LRUCache[str, _RunMask] = field(default_factory=lambda: LRUCache[str, _RunMask](_MASKS_KEPT))
    work: SharedWork = field(default_factory=SharedWork)


_caches: WeakKeyDictionary[Master, _Caches] = WeakKeyDictionary()  # So they are evicted with it.


def is_blind(resources: Resources, caller: Caller) -> bool | None:
    """None if this process does not know the caller's run, as just after its caches were dropped."""
    if caller.run_id is None:
        return False
    tenant = resources.tenants.cached(caller.tenant_id)
    run = tenant and tenant.access.runs.get(caller.run_id)
    return run.settings.blind_key is not None if run else None


class Blindfold:
    def __init__(
        self, resources: Resources, scope: Scope, spaces: Spaces, mask: _RunMask, blind_key: str
    ) -> None:
        self._resources = resources
        self.caller = scope.caller
        self.clock = scope.now()
        self.texts = mask.texts
        self._spaces = spaces
        self._labels = mask.labels
        self._cipher = AESSIV(hashlib.sha512(blind_key.encode()).digest())

    @classmethod
    async def of(cls, resources: Resources, scope: Scope) -> "Blindfold | None":
        """None unless the scope is that of a blind run."""
        if scope.run is None or (blind_key := scope.run.settings.blind_key) is None:
            return None
        spaces = await scope.load(resources.embedder.dimensions)
        real = [part for parts in spaces.values() for part in parts if not part.depth and part.count]
        master = await Master.of(scope.tenant)
        caches = _caches.get(master) or _caches.setdefault(master, _Caches())
        name = " ".join((scope.run.run_id, *(part.projection.space for part in real)))
        if (mask := caches.masks.get(name)) is None:
            calendar = Calendar(scope.run.settings.day_zero or 0, resources.timezone)
            build = partial(_build, master.at(scope.layers[0].cut, NEVER), real, caches, blind_key, calendar)
            mask = caches.masks[name] = await caches.work.join(name, build)
        return cls(resources, scope, spaces, mask, blind_key)

    @classmethod
    async def for_key(cls, resources: Resources, caller: Caller) -> "Blindfold | None":
        if is_blind(resources, caller) is False:
            return None

        async def attempt(tenant: Tenant, is_retry: bool) -> Blindfold | None:
            return await cls.of(resources, await bind(tenant, caller, caller.run_id))

        return await resources.tenants.attempt(caller.tenant_id, attempt)

    def mask_label(self, name: str, label: str, time: int) -> str:
        holder = self.texts.holder(label, time) if name == "symbols" else None
        return self.texts.aliases[holder] if holder else self.texts.mask(label, time, is_label=True)

    async def real_labels(self, name: str, masked: str, *, as_prefix: bool = False) -> list[str]:
        """The labels in use that a key is shown as `masked`, oldest first. A real name has none."""
        found: list[tuple[int, str]] = []
        async for part in paced(part for parts in self._spaces.values() for part in parts):
            index = await self._index(part.projection, name)
            shown = (
                [each async for each in paced(list(index.real)) if each.startswith(masked)]
                if as_prefix
                else [masked]
            )
            found += ((known_at, label) for each in shown for label, known_at in index.real.get(each, ()))
        # One that is not yet known comes first, so that the last is the one in use at the clock.
        return list(
            dict.fromkeys(label for _, label in sorted(found, key=lambda pair: (pair[0] <= self.clock, pair)))
        )

    async def companies_of(self, memory_id: str) -> set[str]:
        """Those that a memory concerns. There are none if the key cannot see it."""

        async def attempt(tenant: Tenant, is_retry: bool) -> set[str]:
            await tenant.sync([await own_ledger(tenant, self.caller.run_id, "memories")])
            snapshot = await Snapshot.of(self._resources, await bind(tenant, self.caller, self.caller.run_id))
            if (row := (await snapshot.load()).find(memory_id)) is None:
                return set()
            (memory,) = await render(snapshot, [row])
            linked = [each.instrument_id for each in memory.instruments]
            return self.texts.about(memory.symbols, linked, to_micros(memory.known_at))

        return await self._resources.tenants.attempt(self.caller.tenant_id, attempt)

    def seal(self, cursor: str) -> str:
        """A cursor holds real times."""
        return base64.urlsafe_b64encode(self._cipher.encrypt(cursor.encode(), None)).decode().rstrip("=")

    def unseal(self, sealed: str, name: str) -> str:
        try:
            return self._cipher.decrypt(base64.urlsafe_b64decode(sealed + "=="), None).decode()
        except (InvalidTag, ValueError):
            raise InvalidInput(f"{name} did not come from this run. Start without it.", field=name) from None

    async def _index(self, projection: Projection, name: str) -> _LabelIndex:
        index = self._labels.setdefault(projection, {}).setdefault(name, _LabelIndex())
        memories = projection.memories
        labels = memories.label_values(name)
        async for number in paced(range(index.count, len(labels))):
            if number == index.count:  # Another request may have done it during a pause.
                rows = next(memories.with_labels(name, [labels[number]]))
                times = {memories.cell(Column.KNOWN_AT, row) for row in (rows[0], rows[-1])}
                for masked in {self.mask_label(name, labels[number], time) for time in times}:
                    index.real.setdefault(masked, []).append((labels[number], min(times)))
                index.count += 1
        return index


async def _build(
    known: KnownMaster, real: list[ProjectionSlice], caches: _Caches, blind_key: str, calendar: Calendar
) -> _RunMask:
    """From the whole master that the run is pinned at: a name must be masked before the master knows it."""
    if (lexicon := caches.lexicons.get(known.edition.written)) is None:
        lexicon = caches.lexicons[known.edition.written] = await Lexicon.of(
            known[each] for each in known.ids()
        )
    others: dict[str, str] = {}
    for part in real:
        symbols = part.projection.memories.label_values("symbols")
        rows = part.projection.memories.with_labels("symbols", symbols)
        async for symbol, labelled in paced(zip(symbols, rows, strict=True)):
            if labelled[0] < part.count and lexicon.holder(word := symbol_word(symbol), 0) is None:
                others[word] = min(symbol, others.get(word, symbol))
    aliases = await Aliases.of(blind_key, (*lexicon.instruments, *sorted(others)))
    return _RunMask(TextMask(lexicon, others, aliases, calendar))
