"""Keeping the security master, and mending links."""

from functools import partial

from ...schema import instruments as api
from ...schema.errors import errors_within
from ...schema.memories import Memory
from ..engine.snapshot import Snapshot
from ..pacing import paced
from ..recall.about import known_master
from ..times import NEVER
from ..writer import Writer
from .mending import mend
from .recording import NewVersion, checked, record
from .replies import describe


class InstrumentWriter(Writer):
    async def store_instrument(self, request: api.NewInstrument) -> api.StoredInstrument:
        version = checked(request, self._resources.timezone)
        added, commit = await self._commit(partial(record, versions=[version]), int)

        async def reply(snapshot: Snapshot) -> api.StoredInstrument:
            time = max(snapshot.as_of, -NEVER if version.known_at is None else version.known_at)
            known = await known_master(snapshot, time)
            return describe(
                known, known[version.instrument_id], time, api.StoredInstrument, duplicate=not added
            )

        return await self._answer(commit, reply)

    async def store_instruments(self, request: api.StoreInstruments) -> api.StoredInstruments:
        versions: list[NewVersion] = []
        async for index, instrument in paced(enumerate(request.instruments)):
            with errors_within(f"instruments[{index}]"):
                versions.append(checked(instrument, self._resources.timezone))
        plan = partial(record, versions=versions, dry_run=request.dry_run)
        added, _ = await self._commit(plan, int, repeatable=request.dry_run)
        return api.StoredInstruments(added, len(versions) - added)

    async def mend_link(self, request: api.MendLink) -> Memory:
        return await self._change(partial(mend, request=request), request.memory_id)
