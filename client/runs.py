"""Handles with which a run's owner drives a backtest: make agents, move the clock, fork, finish."""

from collections.abc import Coroutine, Generator, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack

from ..schema.access import NewApiKey
from ..schema.errors import ServiceError
from ..schema.experiments import Attribution, Summary
from ..schema.memories import StoredMemory
from ..schema.runs import Run
from ..schema.steps import Step
from .arguments import AgentFields, Idempotent, Promoting, When
from .calls import Awaiting, Blocking, Call, operation
from .operations.access import AccessOperations
from .operations.experiments import Attributing, ExperimentOperations, Summarising
from .operations.runs import RunOperations
from .run_options import RunOptions

if TYPE_CHECKING:
    from .clients import AsyncMemoryClient, MemoryClient

T = TypeVar("T")
Clocked = TypeVar("Clocked", Run, Step)
Client = TypeVar("Client", "MemoryClient", "AsyncMemoryClient")


class _Handle(Generic[Client]):
    def __init__(self, owner: Client, run: Run, *, discard: bool = False) -> None:
        self.owner: Client = owner
        self.run_id = run.run_id
        self.name = run.name
        self.clock: datetime = run.clock
        self.as_of_seq = run.as_of_seq
        self.experiment = run.experiment
        self.params = run.params
        self._discard = discard
        self._key_ids: list[str] = []

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} {self.run_id} at {self.clock.isoformat()}>"

    @operation
    def advance(self, to: When) -> Call[datetime]:
        """Move the clock forward, and return it. A bare date is that day's start."""
        return RunOperations.move_clock.describe(self, self.run_id, to).then(self._moved)

    @operation
    def step(
        self,
        agents: Iterable[AgentFields | Mapping[str, Any]],
        *,
        to: When | None = None,
        **options: Unpack[Idempotent],
    ) -> Call[Step]:
        """Store agents' decisions and outcomes, and move the clock, all or none. Then get their contexts."""
        call = RunOperations.take_step.describe(self, self.run_id, agents, to=to, **options)
        return call.then(self._note_clock)

    @operation
    def finish(self) -> Call[Run]:
        """Move the clock past the outcomes already posted, and end the writing of the run's keys."""
        return RunOperations.finish_run.describe(self, self.run_id).then(self._note_clock)

    @operation
    def summary(self, **options: Unpack[Summarising]) -> Call[Summary]:
        """Sum up its decisions at its clock. Finish it first, so that the last outcomes count."""
        return ExperimentOperations.get_run_summary.describe(self, self.run_id, **options)

    @operation
    def attribution(self, **options: Unpack[Attributing]) -> Call[Attribution]:
        """Rank memories and sources by the outcomes of the decisions that used them: correlation only."""
        return ExperimentOperations.attribution.describe(self, self.run_id, **options)

    @operation
    def mask(self, value: Any) -> Call[Any]:
        """A text, a date or any JSON as this blind run's keys would see it. Use it on your own prompts."""
        return RunOperations.mask.describe(self, self.run_id, value)

    @operation
    def unmask(self, value: Any) -> Call[Any]:
        """With symbols and dates in place of aliases and days. Use it on the model's orders."""
        return RunOperations.unmask.describe(self, self.run_id, value)

    @operation
    def promote(self, **choice: Unpack[Promoting]) -> Call[list[StoredMemory]]:
        """Copy the run's memories into the real data, known from now."""
        return RunOperations.promote_run.describe(self, self.run_id, **choice)

    @operation
    def delete(self) -> Call[Run]:
        """Discard the run with all that it wrote, and invalidate its keys."""
        return RunOperations.delete_run.describe(self, self.run_id).then(self._deleted)

    def _new_key(self, pool_id: str, agent_id: str) -> Call[str]:
        call = AccessOperations.create_key.describe(self, pool_id, agent_id, run_id=self.run_id)
        return call.then(self._made)

    def _client_with(self, key: str) -> Client:
        agent = self.owner.with_key(key)
        # Use separate folders: the real ones may hold files from after the run's clock.
        agent.directories.root /= f".runs/{self.run_id}"
        return agent

    def _closing_calls(self, *, failed: bool) -> list[Call[Any]]:
        if self._discard and not failed:
            return [_Handle.delete.describe(self)]
        key_ids, self._key_ids = self._key_ids, []
        return [AccessOperations.revoke_key.describe(self, key_id) for key_id in key_ids]

    def _made(self, key: NewApiKey) -> str:
        self._key_ids.append(key.key_id)
        return key.secret

    def _moved(self, run: Run) -> datetime:
        self.clock = run.clock
        return run.clock

    def _note_clock(self, reply: Clocked) -> Clocked:
        self.clock = reply.clock
        return reply

    def _deleted(self, run: Run) -> Run:
        self._discard, self._key_ids = False, []
        return run


def _unless_masking(error: BaseException | None) -> AbstractContextManager[None]:
    """A failure to tidy up must not hide the error that ended the block."""
    return suppress(ServiceError) if error else nullcontext()


class RunHandle(_Handle["MemoryClient"], Blocking):
    """Leaving `with` revokes the keys made by `agent`. The run and its results stay, unless `discard`."""

    def send(self, call: Call[T]) -> T:
        return self.owner.send(call)

    def agent(self, pool_id: str, agent_id: str) -> "MemoryClient":
        """A client whose key is tied to this run's clock. Give its `key` to an agent in another process."""
        return self._client_with(self.send(self._new_key(pool_id, agent_id)))

    def fork(
        self, name: str, *, clock: When | None = None, discard: bool = False, **options: Unpack[RunOptions]
    ) -> "RunHandle":
        """A new run that inherits what this one wrote while its clock was at most `clock`."""
        return self.owner.run(name, clock=clock, fork_from=self.run_id, discard=discard, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with _unless_masking(error):
            for call in self._closing_calls(failed=error is not None):
                self.send(call)


class AsyncRunHandle(_Handle["AsyncMemoryClient"], Awaiting):
    """`RunHandle` for the async client."""

    async def send(self, call: Call[T]) -> T:
        return await self.owner.send(call)

    async def agent(self, pool_id: str, agent_id: str) -> "AsyncMemoryClient":
        return self._client_with(await self.send(self._new_key(pool_id, agent_id)))

    def fork(
        self, name: str, *, clock: When | None = None, discard: bool = False, **options: Unpack[RunOptions]
    ) -> "OpeningRun":
        return self.owner.run(name, clock=clock, fork_from=self.run_id, discard=discard, **options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with _unless_masking(error):
            for call in self._closing_calls(failed=error is not None):
                await self.send(call)


class OpeningRun:
    """A run being opened. Await it, or enter it with `async with`, to get the `AsyncRunHandle`."""

    def __init__(self, owner: "AsyncMemoryClient", run: Coroutine[Any, Any, Run], *, discard: bool) -> None:
        self._owner, self._run, self._discard = owner, run, discard

    def __await__(self) -> Generator[Any, None, AsyncRunHandle]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncRunHandle:
        self._handle = AsyncRunHandle(self._owner, await self._run, discard=self._discard)
        return self._handle

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._handle.__aexit__(kind, error, traceback)
