"""Building each blind run's mask, and counting it in the memory budget."""

from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary, WeakValueDictionary

from cachetools import LRUCache

from ..concurrency import SharedWork
from ..engine.scope import Scope
from ..ledger.cache import Shelf
from ..pacing import paced
from ..projection.instrument_history import symbol_word
from ..projection.master import KnownMaster, Master
from ..projection.projection import Projection
from ..projection.rows import ProjectionSlice
from ..projection.scan import Spaces
from ..times import NEVER
from .aliases import Aliases
from .days import Calendar
from .lexicon import Lexicon
from .texts import TextMask

_MASKS_KEPT = 64
_LEXICONS_SPARED = 2
_LEXICON_BYTES, _ALIAS_BYTES = 3_000, 100  # For each instrument, and each alias.


@dataclass
class LabelIndex:
    """One field's labels in one projection, by their masked form."""

    count: int = 0
    real: dict[str, list[tuple[str, int]]] = field(default_factory=dict[str, list[tuple[str, int]]])


@dataclass
class RunMask:
    texts: TextMask
    alias_count: int
    labels: WeakKeyDictionary[Projection, dict[str, LabelIndex]] = field(
        default_factory=WeakKeyDictionary[Projection, dict[str, LabelIndex]]
    )


class _SharedLexicon(Shelf):
    """The lexicon of one edition of a master, with the masks of the runs that are pinned at it."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.masks = LRUCache[str, RunMask](_MASKS_KEPT)

    @property
    def nbytes(self) -> int:
        aliases = sum(mask.alias_count for mask in self.masks.values())
        return len(self.lexicon.instruments) * _LEXICON_BYTES + aliases * _ALIAS_BYTES


class _Lexicons:
    """One master's. Each lives until the budget evicts it, unless it is among the last used."""

    def __init__(self) -> None:
        self.by_edition = WeakValueDictionary[int, _SharedLexicon]()
        self.work = SharedWork()
        # These stay with the master, or a run whose spaces fill the budget would build one on every call.
        self._last_used = LRUCache[int, _SharedLexicon](_LEXICONS_SPARED)

    async def at(self, known: KnownMaster) -> _SharedLexicon:
        edition = known.edition.written
        shared = self.by_edition.get(edition) or await self.work.join(str(edition), partial(self._add, known))
        self._last_used[edition] = shared
        return shared

    async def _add(self, known: KnownMaster) -> _SharedLexicon:
        shared = _SharedLexicon(await Lexicon.of(known[each] for each in known.ids()))
        self.by_edition[known.edition.written] = shared
        return shared


_lexicons = WeakKeyDictionary[Master, _Lexicons]()


async def mask_of(scope: Scope, run_id: str, spaces: Spaces, blind_key: str, calendar: Calendar) -> RunMask:
    """From the whole master that the run is pinned at: a name must be masked before the master knows it."""
    tenant, master = scope.tenant, await Master.of(scope.tenant)
    lexicons = _lexicons.get(master) or _lexicons.setdefault(master, _Lexicons())
    shared = await lexicons.at(master.at(scope.layers[0].cut, NEVER))
    tenant.budget.keep(shared)
    parts = [part for parts in spaces.values() for part in parts]
    real = [part for part in parts if not part.depth and part.count]
    name = " ".join((run_id, *(part.projection.space for part in real)))
    if (mask := shared.masks.get(name)) is None:
        build = partial(_build, shared.lexicon, real, blind_key, calendar)
        mask = shared.masks[name] = await lexicons.work.join(name, build)
        tenant.budget.remeasure(shared)
        tenant.make_room([shared, *(part.projection for part in parts)])
    return mask


async def _build(
    lexicon: Lexicon, real: list[ProjectionSlice], blind_key: str, calendar: Calendar
) -> RunMask:
    others: dict[str, str] = {}
    for part in real:
        symbols = part.projection.memories.label_values("symbols")
        rows = part.projection.memories.with_labels("symbols", symbols)
        async for symbol, labelled in paced(zip(symbols, rows, strict=True)):
            if labelled[0] < part.count and lexicon.holder(word := symbol_word(symbol), 0) is None:
                others[word] = min(symbol, others.get(word, symbol))
    aliased = (*lexicon.instruments, *sorted(others))
    return RunMask(TextMask(lexicon, others, await Aliases.of(blind_key, aliased), calendar), len(aliased))
