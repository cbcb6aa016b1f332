"""Restarts the managed Neo4j when it dies or stops answering statements."""

import asyncio
from typing import NoReturn

import structlog

from ...schema.errors import StartupError
from ...store.graph.connection import Database
from .process import ManagedNeo4j

_CHECK_SECONDS = 0.5
_PROBE_SECONDS = 20.0
_REFUSALS = 4  # Failed probes in a row before a restart. Fewer may be a temporary fault.
_LONGEST_PAUSE_SECONDS = 30

log = structlog.get_logger()


async def supervise(server: ManagedNeo4j) -> NoReturn:
    """Runs until cancelled."""
    while True:
        await _until_failed(server)
        await _restart(server)
        log.info("Neo4j is back")


async def _until_failed(server: ManagedNeo4j) -> None:
    """After a failed write to its log, Neo4j stays alive but refuses every statement."""
    database = Database(server.connection)
    try:
        refusals = 0
        while refusals < _REFUSALS:
            await asyncio.sleep(_CHECK_SECONDS)
            if server.pid is None:
                log.error("Neo4j died; restarting it", exit_status=server.exit_status)
                return
            refusals = refusals + 1 if await database.refuses_all(_PROBE_SECONDS) else 0
        log.error("Neo4j has stopped serving; restarting it")
    finally:
        await database.close()


async def _restart(server: ManagedNeo4j) -> None:
    await server.kill()
    pause = 1
    while True:
        if not server.has_room_to_start():
            log.error("Neo4j's disk is full. It starts again once there is room", folder=str(server.home))
        while not server.has_room_to_start():  # noqa: ASYNC110 (a disk has no event to await)
            await asyncio.sleep(_CHECK_SECONDS)
        try:
            return await server.start()
        except StartupError as error:
            log.error("Neo4j did not restart", cause=str(error), retry_seconds=pause)
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
