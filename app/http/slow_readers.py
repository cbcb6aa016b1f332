"""Hanging up on a reader that has stopped, which would otherwise hold its reply in memory for ever."""

import asyncio

from .malformed import ExplainingProtocol

STALL_SECONDS = 30.0


class ImpatientProtocol(ExplainingProtocol):
    """HTTP, but a connection is cut once its send buffer has been full for a while without shrinking."""

    _check: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._check_later()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_checking()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_checking()
        super().connection_lost(exc)

    def _check_later(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._check = self.loop.call_later(STALL_SECONDS, self._cut_if_stalled, unsent)

    def _cut_if_stalled(self, unsent_before: int) -> None:
        if self.transport.get_write_buffer_size() < unsent_before:
            self._check_later()
        else:
            self.transport.abort()

    def _stop_checking(self) -> None:
        if self._check:
            self._check.cancel()
