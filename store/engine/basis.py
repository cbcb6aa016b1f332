"""Resolving a request's basis: the times and the ledger positions at which it is answered."""

from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from ...schema.basis import Basis, StatedBasis
from ...schema.errors import BeyondClock, HistoryDiverged, InvalidInput
from .. import times
from ..search.versions import ranker_version
from .cursors import read_cursor
from .scope import Scope

_FIELDS = StatedBasis.__struct_fields__
_BY_DEFAULT = StatedBasis()


def stated_basis(request: Struct) -> StatedBasis:
    """A cursor fixes the basis. Otherwise a request's own fields override those of its `basis`."""
    if not hasattr(request, "basis"):
        return _BY_DEFAULT
    if cursor := getattr(request, "cursor", None):
        return read_cursor(cursor).basis
    replayed: StatedBasis = getattr(request, "basis", None) or _BY_DEFAULT
    own = {name: value for name in _FIELDS if (value := getattr(request, name)) is not None}
    return msgspec.structs.replace(replayed, **own) if own else replayed


class ResolvedBasis(Struct):
    scope: Scope
    as_of: int
    valid_at: int
    basis: Basis
    is_present: bool  # A live read with no cut-off, which alone may show `lookup_count`.


async def resolve(scope: Scope, stated: StatedBasis, zone: ZoneInfo, ranker: str) -> ResolvedBasis:
    as_of = times.parse_optional(stated.as_of, "as_of", zone)
    valid_at = times.parse_optional(stated.valid_at, "valid_at", zone)
    recorded = times.parse_optional(stated.recorded_as_of, "recorded_as_of", zone)
    is_present = scope.run is None and as_of is None and recorded is None and stated.as_of_seq is None
    if as_of is None:
        as_of = scope.now()
    elif scope.clock is not None and as_of > scope.clock:
        raise BeyondClock(
            f"as_of is beyond the run's clock, {times.show(scope.clock)}. Only its owner moves the clock.",
            field="as_of",
        )
    if valid_at is None:
        valid_at = as_of

    scope = await _cut(scope, stated, recorded)
    real = scope.layers[0]
    mark = await real.ledger.mark(real.cut)
    basis = Basis(
        as_of=times.to_datetime(as_of),
        valid_at=times.to_datetime(valid_at),
        as_of_seq=real.cut,
        ledger_hash=mark.hash,
        ranker=_stated_version(ranker, stated.ranker),
        recorded_as_of=times.optional_datetime(mark.recorded_at if recorded is None else recorded),
    )
    if scope.run:
        basis.run_id, basis.run_seq = scope.run.run_id, scope.top.cut
        basis.recorded_as_of = times.optional_datetime(recorded)
    return ResolvedBasis(scope, as_of, valid_at, basis, is_present)


def _stated_version(ranker: str, stated: str | None) -> str:
    """The store's model, with the version of the ranker that the request states, if it states one."""
    return ranker if stated is None else f"{ranker_version(stated)}/{ranker.partition('/')[2]}"


async def _cut(scope: Scope, stated: StatedBasis, recorded: int | None) -> Scope:
    """The scope, with its ledgers cut at the seqs or the recording time that the request states."""
    real, top = scope.layers[0], scope.top
    real_cut = real.cut if stated.as_of_seq is None else stated.as_of_seq
    if stated.as_of_seq is not None and stated.ledger_hash is not None:
        lost = real_cut > real.cut and scope.run is None
        if lost or (real_cut <= real.cut and (await real.ledger.mark(real_cut)).hash != stated.ledger_hash):
            raise HistoryDiverged(
                "The ledger no longer has the history that this basis or cursor was made on, as after a"
                " restored dump. Start again without it."
            )
    if real_cut > real.cut:
        end = "this run is pinned" if scope.run else "the ledger ends"
        raise InvalidInput(f"as_of_seq is beyond {real.cut}, where {end}.", field="as_of_seq")
    if recorded is not None:
        real_cut = await real.ledger.seq_at(recorded, real_cut)
    if scope.run is None:
        return scope if real_cut == real.cut else scope.cut_at(real=real_cut)

    run_cut = top.cut if stated.run_seq is None else stated.run_seq
    if run_cut > top.cut:
        raise InvalidInput(f"run_seq is beyond {top.cut}, where the run's ledger ends.", field="run_seq")
    if recorded is not None:
        run_cut = await top.ledger.seq_at(recorded, run_cut)
    return scope.cut_at(real=real_cut, top=run_cut)
