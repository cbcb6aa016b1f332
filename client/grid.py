"""Running one backtest function over a grid of params, in parallel, in a way that survives a crash."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import product
from typing import TYPE_CHECKING, Any, cast

import msgspec

from ..schema import limits
from ..schema.errors import InvalidInput
from ..schema.fields import Agent
from ..schema.runs import Run
from .arguments import When
from .run_options import Isolation
from .runs import RunHandle
from .wire import to_json

if TYPE_CHECKING:
    from .clients import MemoryClient

Params = dict[str, Any]
Grid = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]
Backtest = Callable[[RunHandle, Params], object]


class Sweep:
    """One pass over a grid. The server is its only record of progress."""

    def __init__(
        self, owner: "MemoryClient", experiment: str, clock: When, as_of_seq: int | None, isolation: Isolation
    ) -> None:
        self._owner, self._experiment, self._clock, self._isolation = owner, experiment, clock, isolation
        self._starting = threading.Lock()
        me = owner.me()
        self._earlier: dict[bytes, list[Run]] = {}
        for run in reversed(owner.list_runs(experiment=experiment)):
            if run.owner == Agent(me.pool_id, me.agent_id) and run.fork_from is None:
                self._earlier.setdefault(_canonical(run.params), []).append(run)
        # All the runs must see the same real data, even those that start after a crash.
        pins = (run.as_of_seq for runs in self._earlier.values() for run in runs if run.finished_at)
        self._as_of_seq = next(pins, None) if as_of_seq is None else as_of_seq

    def run(self, backtest: Backtest, grid: Grid, workers: int) -> list[Run]:
        cells = {_canonical(params): params for params in _cells(grid)}
        threads = ThreadPoolExecutor(workers, "grid")
        try:
            running = [threads.submit(self._complete, backtest, params) for params in cells.values()]
            wait(running)  # One failure does not stop the others.
        finally:
            threads.shutdown(cancel_futures=True)
        return [each.result() for each in running]

    def _complete(self, backtest: Backtest, params: Params) -> Run:
        name, earlier = _name(params) or self._experiment, self._earlier.get(_canonical(params), [])
        if finished := [run for run in earlier if run.finished_at]:
            return finished[-1]
        for run in earlier:
            if run.name == name:  # Any other was made by hand.
                self._owner.delete_run(run.run_id)
        try:
            with self._start(name, params) as handle:
                backtest(handle, dict(params))
                return handle.finish()
        except Exception as error:
            error.add_note(f"In the run {name!r}. Run the grid again to redo only what is unfinished.")
            raise

    def _start(self, name: str, params: Params) -> RunHandle:
        stated = {key: params[key] for key in Isolation.__annotations__ if key in params}
        with self._starting:
            handle = self._owner.run(
                name,
                clock=self._clock,
                as_of_seq=self._as_of_seq,
                experiment=self._experiment,
                params=params,
                **cast(Isolation, {**self._isolation, **stated}),
            )
            self._as_of_seq = handle.as_of_seq
        return handle


def _cells(grid: Grid) -> list[Params]:
    if not isinstance(grid, Mapping):
        return [dict(params) for params in grid]
    choices = cast(Mapping[str, object], grid)
    for name, values in choices.items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise InvalidInput(f"Give {name} a list of values to try, even if there is only one.", field=name)
    lists = cast(Iterable[Iterable[Any]], choices.values())
    return [dict(zip(choices, values, strict=True)) for values in product(*lists)]


def _canonical(params: Any) -> bytes:
    return msgspec.json.encode(msgspec.json.decode(to_json(params)), order="sorted")


def _name(params: Params) -> str:
    shown = {
        key: value if isinstance(value, str) else _canonical(value).decode() for key, value in params.items()
    }
    return " ".join(f"{key}={shown[key]}" for key in sorted(shown))[: limits.LABEL_CHARS]
