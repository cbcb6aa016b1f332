"""The reads that return a frame: `client.pandas` and `client.polars`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from operator import attrgetter
from typing import Any, Generic, Literal, Self, TypeVar, Unpack, get_args, overload

from ...schema import experiments, limits
from ...schema.errors import InvalidInput
from ...schema.fields import Status, Validity
from ...schema.memories import Memories, Memory, MemoryPage
from ...schema.search import SearchResult
from ..arguments import AtBasis, FilteredRead, Listing, OneOrMany, Ranking, When
from ..calls import Awaiting, Blocking, Call, Script, reply_to
from ..operations.experiments import AnyRun, ExperimentOperations, run_ids
from ..operations.search import SearchOperations
from ..wire import frozen, stated
from .columns import (
    PayloadColumns,
    comparison_columns,
    group_columns,
    memory_columns,
    struct_columns,
    summary_columns,
    with_payload,
)
from .decisions import decision_columns
from .libraries import Columns, Library, frame_maker
from .methods import scripted

T = TypeVar("T")
Frame = TypeVar("Frame")

Breakdown = Literal["horizon", "agent", "instrument"]

_GROUPS = {
    "horizon": experiments.HorizonFigures,
    "agent": experiments.AgentFigures,
    "instrument": experiments.InstrumentFigures,
}


class _Reads(Generic[Frame]):
    def __init__(self, client: Any, library: Library) -> None:
        self._client = client
        self._library: Library = library

    @scripted
    def memories(self, *, payload_columns: PayloadColumns = False, **query: Unpack[Listing]) -> Script[Frame]:
        """All the memories that match, newest first, or only the first `limit`.

        `payload_columns` makes columns of the payload's fields: all if True, or else those that it names.
        """
        make = self._maker()
        return make(_with_payload((yield from _listed(**query)), payload_columns))

    @scripted
    def search(
        self, query: str, *, payload_columns: PayloadColumns = False, **options: Unpack[Ranking]
    ) -> Script[Frame]:
        """The hits of a search, best first, with their `score`."""
        make = self._maker()
        hits = (yield from reply_to(SearchOperations.search.describe(self, query, **options))).results
        memories = [hit.memory for hit in hits]
        scores = struct_columns(SearchResult, hits, without={"memory", "explain"})
        found = {"score": scores["score"], **memory_columns(memories), **scores}
        return make(with_payload(found, [memory.payload for memory in memories], payload_columns))

    @scripted
    def facts(
        self, fact_key: str, *, payload_columns: PayloadColumns = "value", **basis: Unpack[AtBasis]
    ) -> Script[Frame]:
        """A fact's series as it stood at the basis: the latest vintage of each period, oldest first."""
        make = self._maker()
        call = Call("GET", "/v1/facts", Memories, {"fact_key": fact_key, "series": True, **basis})
        return make(_with_payload((yield from _all_pages(call)), payload_columns))

    @scripted
    def vintages(
        self,
        key: OneOrMany[str] | None = None,
        /,
        *,
        payload_columns: PayloadColumns = "value",
        **query: Unpack[FilteredRead],
    ) -> Script[Frame]:
        """Every version of a fact, or of those under a `fact_key_prefix`, by `valid_from` and `known_at`."""
        make = self._maker()
        filters = stated({"fact_key": key, "validity": get_args(Validity)}) | stated(query)
        if not filters.keys() & {"fact_key", "fact_key_prefix"}:
            raise InvalidInput("Give a fact's key, or a fact_key_prefix.", field="fact_key")
        versions = yield from _listed(order="oldest", **filters)
        return make(
            _with_payload(sorted(versions, key=attrgetter("fact_key", "valid_from")), payload_columns)
        )

    @scripted
    def decisions(
        self,
        run: AnyRun,
        *,
        horizons: OneOrMany[str] = (),
        as_of: When | None = None,
        payload_columns: PayloadColumns = False,
    ) -> Script[Frame]:
        """A run's decisions, oldest first, with `outcome_5d` and `settled_at_5d` for each horizon.

        The `horizons` that you name get their columns even if no outcome has them yet.
        """
        make = self._maker()
        summary = yield from _summary(run, as_of=as_of, points=0)
        basis = summary.basis
        every: dict[str, Any] = {
            "kind": "decision",
            "status": get_args(Status),
            "validity": get_args(Validity),
        }
        versions = yield from _listed(basis=basis, order="oldest", **every)
        real = yield from _listed(as_of=basis.as_of, as_of_seq=summary.run.as_of_seq, **every)
        named = [horizons] if isinstance(horizons, str) else horizons
        return make(decision_columns(versions, {memory.memory_id for memory in real}, named, payload_columns))

    @scripted
    def outcomes(
        self, run: AnyRun, *, horizon: str | None = None, as_of: When | None = None
    ) -> Script[Frame]:
        """A run's outcomes of one horizon, with their running `total` and `drawdown`. Never thinned."""
        make = self._maker()
        return make(
            struct_columns(experiments.Point, (yield from _points(run, horizon=horizon, as_of=as_of)))
        )

    @scripted
    def summary(
        self,
        run: AnyRun,
        *,
        by: Breakdown | None = None,
        horizon: str | None = None,
        as_of: When | None = None,
    ) -> Script[Frame]:
        """A run's figures in one row, or in a row for each horizon, agent or instrument."""
        make = self._maker()
        if by and by not in _GROUPS:
            raise InvalidInput(f"by must be one of {', '.join(_GROUPS)}.", field="by")
        summary = yield from _summary(run, horizon=horizon, as_of=as_of, points=0)
        return make(
            group_columns(_GROUPS[by], getattr(summary, f"by_{by}")) if by else summary_columns(summary)
        )

    @scripted
    def compare(self, *runs: AnyRun | Iterable[AnyRun], horizon: str | None = None) -> Script[Frame]:
        """A row for each run: its figures, its params, and its `difference` from the first."""
        make = self._maker()
        call = ExperimentOperations.compare_runs.describe(self, run_ids(runs), horizon=horizon)
        return make(comparison_columns((yield from reply_to(call))))

    def _maker(self) -> Callable[[Columns], Frame]:
        return frame_maker(self._library)


class Frames(_Reads[Frame], Blocking):
    """Reads that return a frame of one library."""

    def send(self, call: Call[T]) -> T:
        return self._client.send(call)


class AsyncFrames(_Reads[Frame], Awaiting):
    """`Frames` for the async client. The frames are built in a thread."""

    async def send(self, call: Call[T]) -> T:
        return await self._client.send(call)


class FramesOf(Generic[Frame]):
    """A client's attribute that holds its `Frames` or `AsyncFrames`."""

    def __init__(self, library: Library) -> None:
        self._library: Library = library

    @overload
    def __get__(self, client: None, owner: type[Any], /) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type[Any], /) -> Frames[Frame]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type[Any], /) -> AsyncFrames[Frame]: ...
    def __get__(self, client: Blocking | Awaiting | None, owner: type[Any], /) -> Any:
        if client is None:
            return self
        return (AsyncFrames[Frame] if issubclass(owner, Awaiting) else Frames[Frame])(client, self._library)


def _with_payload(memories: list[Memory], wanted: PayloadColumns) -> Columns:
    return with_payload(memory_columns(memories), [memory.payload for memory in memories], wanted)


def _listed(limit: int | None = None, **query: Any) -> Script[list[Memory]]:
    page_size = limits.PAGE_SIZE if limit is None else min(limit, limits.PAGE_SIZE)
    return _all_pages(Call("GET", "/v1/memories", MemoryPage, {**query, "limit": page_size}), limit)


def _all_pages(call: Call[Any], limit: int | None = None) -> Script[list[Memory]]:
    memories: list[Memory] = []
    fields = frozen(call.fields)
    while True:
        page = yield replace(call, fields=fields)
        memories += page.memories
        if page.next_cursor is None or (limit and len(memories) >= limit):
            return memories[:limit]
        fields = fields | {"cursor": page.next_cursor}


def _summary(run: AnyRun, **options: Any) -> Script[experiments.Summary]:
    run_id = run if isinstance(run, str) else run.run_id
    return reply_to(ExperimentOperations.get_run_summary.describe(None, run_id, **options))


def _points(run: AnyRun, **options: Any) -> Script[list[experiments.Point]]:
    points: list[experiments.Point] = []
    while True:
        page = yield from _summary(run, **options, points=experiments.SERIES_POINTS, start=len(points))
        points += page.series
        if len(points) >= page.outcomes or not page.series:
            return points
        options = {"horizon": page.horizon or "", "basis": page.basis}
