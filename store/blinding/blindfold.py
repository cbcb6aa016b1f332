"""All that masking needs for one key of a blind run."""

import base64
import hashlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from ...schema.errors import InvalidInput
from ..caller import Caller
from ..engine.resources import Resources
from ..engine.scope import Scope, bind, own_ledger
from ..engine.snapshot import Snapshot
from ..ledger.tenant import Tenant
from ..pacing import paced
from ..projection.columns import Column
from ..projection.projection import Projection
from ..projection.scan import Spaces
from ..recall.replies import render
from ..times import to_micros
from .days import Calendar
from .masks import LabelIndex, RunMask, mask_of


def is_blind(resources: Resources, caller: Caller) -> bool | None:
    """None if this process does not know the caller's run, as just after its caches were dropped."""
    if caller.run_id is None:
        return False
    tenant = resources.tenants.cached(caller.tenant_id)
    run = tenant and tenant.access.runs.get(caller.run_id)
    return run.settings.blind_key is not None if run else None


class Blindfold:
    def __init__(
        self, resources: Resources, scope: Scope, spaces: Spaces, mask: RunMask, blind_key: str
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
        calendar = Calendar(scope.run.settings.day_zero or 0, resources.timezone)
        mask = await mask_of(scope, scope.run.run_id, spaces, blind_key, calendar)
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

    async def _index(self, projection: Projection, name: str) -> LabelIndex:
        index = self._labels.setdefault(projection, {}).setdefault(name, LabelIndex())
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
