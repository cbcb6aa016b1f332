"""Runs a long command so that a signal shuts it down cleanly, and a failure is reported in one line."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from typing import Any

from ...schema.errors import StartupError
from ..logs import describe


def run(work: Coroutine[Any, Any, None]) -> bool:
    """Run a command's work, and return False if a signal cut it short. Raises only `StartupError`."""
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        try:
            runner.run(_cancelled_by_signals(work))
        except asyncio.CancelledError:
            return False
        except StartupError:
            raise
        except Exception as error:
            raise StartupError(f"Unexpected {describe(error)}. Try `finagent-memory doctor`.") from None
    return True


async def _cancelled_by_signals(work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    signalled = False

    def stop(number: int, _frame: object) -> None:
        nonlocal signalled
        # Supervisors may repeat SIGTERM. Only a second Ctrl-C interrupts the clean shutdown.
        if not signalled or number == signal.SIGINT:
            task.get_loop().call_soon_threadsafe(task.cancel)
        signalled = True

    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # not under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        await task
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
