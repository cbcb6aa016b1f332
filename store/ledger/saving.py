"""When shelves are saved to the disk cache. Those of runs never are."""

import asyncio
from contextlib import suppress
from time import monotonic

import structlog

from ...schema.errors import Unavailable
from .cache import SavableShelf
from .disk_cache import LARGE_EVENTS, DiskCache
from .ledger import Stale
from .tenant import Tenants

_PASS_SECONDS = 5
_REST_PER_SECOND_OF_WORK = 10  # So that a stream of forgets cannot keep the disk busy.
_LONGEST_REST_SECONDS = 300
_SHUTDOWN_SECONDS = 15
# A shelf is saved again once this share of its events is new, and at least this many.
_NEW_SHARE, _NEW_EVENTS = 1 / 40, 1_000

log = structlog.get_logger()


async def keep_saving(disk: DiskCache, tenants: Tenants) -> None:
    worked = 0.0
    while True:
        await asyncio.sleep(min(_PASS_SECONDS + _REST_PER_SECOND_OF_WORK * worked, _LONGEST_REST_SECONDS))
        began = monotonic()
        try:
            await save_changed(disk, tenants)
        except Exception as error:
            log.warning("Projections could not be saved", error=repr(error))
        worked = monotonic() - began


async def save_at_shutdown(disk: DiskCache, tenants: Tenants) -> None:
    try:
        async with asyncio.timeout(_SHUTDOWN_SECONDS):
            await disk.finish()
            await save_changed(disk, tenants, however_little=True)
    except Exception as error:
        log.warning("Projections could not be saved", error=repr(error))
    finally:
        await disk.abandon()


async def save_changed(disk: DiskCache, tenants: Tenants, *, however_little: bool = False) -> None:
    large = [
        (tenant, name, shelf)
        for tenant in tenants.all_cached()
        for name, shelf in tenant.main.loaded_shelves()
        if isinstance(shelf, SavableShelf) and shelf.event_count >= LARGE_EVENTS
    ]
    for tenant, name, shelf in large:
        ledger = tenant.main
        saved = await disk.saved_events(ledger.name, name)
        enough = 1 if however_little or not saved else max(_NEW_EVENTS, _NEW_SHARE * saved)
        if shelf.event_count - saved >= enough and disk.has_room_for(shelf):
            with suppress(Stale, Unavailable):
                await tenant.sync()  # An idle replica may not have heard of a forget.
                if ledger.loaded(name) is shelf:  # A dropped ledger's shelves no longer follow the head.
                    await disk.save(ledger.name, name, shelf, ledger.head)
