"""Asking Neo4j for the heads of ledgers, with one statement for all who ask at about the same time."""

import asyncio
from collections.abc import Iterable

from ..concurrency import detach
from ..format.chain import Head
from ..graph import ledgers
from ..graph.connection import Database

Answer = asyncio.Future[dict[str, Head]]

_PATIENCE_SECONDS = 0.1  # A statement that takes longer may be on a connection that has stalled.


class HeadQuestions:
    """An answer always comes from a statement sent after it was asked for: an earlier one could miss a write.

    So those who ask while a statement is under way share the next one, which waits only briefly for its turn.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._names: set[str] = set()
        self._waiting: list[Answer] = []
        self._task: asyncio.Task[None] | None = None

    def ask(self, names: Iterable[str]) -> Answer:
        """The answer may hold other ledgers too. Await it or cancel it."""
        answer: Answer = asyncio.get_running_loop().create_future()
        self._names.update(names)
        self._waiting.append(answer)
        if self._task is None:
            self._next_turn(after=None)
        return answer

    def _next_turn(self, after: asyncio.Task[None] | None) -> None:
        """A turn ends when its statement returns, or when patience runs out, whichever comes first."""
        if after is self._task:
            self._task = detach(self._answer()) if self._waiting else None

    async def _answer(self) -> None:
        names, waiting, turn = list(self._names), self._waiting, self._task
        self._names, self._waiting = set(), []
        patience = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._next_turn, turn)
        try:
            heads = await ledgers.heads(self._database, names)
        except Exception as error:
            for answer in (each for each in waiting if not each.done()):
                answer.set_exception(error)
                answer.exception()  # Or asyncio would log it for a read that has already failed.
        else:
            for answer in (each for each in waiting if not each.done()):
                answer.set_result(heads)
        finally:
            patience.cancel()
            self._next_turn(after=turn)
