"""The master in backups, and under verification."""

import asyncio

from finagent_memory.store.archive.backup import back_up
from finagent_memory.store.archive.reader import open_archive
from finagent_memory.store.archive.restore import restore
from tests.desk import Actor
from tests.store.instruments.master import load
from tests.store.instruments.test_graph import edges


async def test_verification_finds_an_instrument_that_was_edited_in_neo4j(desk):
    await load(desk)
    edit = """MATCH (e:LedgerEvent {ledger: $ledger, shelf: 'instruments'})
        SET e.content = replace(e.content, $old, $new)"""
    database, tenant = desk.server.store.database, {"ledger": desk.tenant_id}

    await database.run(edit, tenant | {"old": "NVDA", "new": "EDIT"})
    assert not (await desk.admin.call("verify_ledger"))["ok"]
    await database.run(edit, tenant | {"old": "EDIT", "new": "NVDA"})
    assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_a_restored_store_has_the_master_the_mends_and_soon_the_edges(
    own_server, own_database, tmp_path
):
    async with own_server() as server:
        desk = await server.desk()
        await load(desk)
        memory = await desk.admin.store("Facebook buys chips")
        await desk.admin.call(
            "mend_link", memory_id=memory["memory_id"], action="add", instrument_id="NVDA", reason="Its chips"
        )
        basis = (await desk.admin.call("list_instruments"))["basis"]
        dossier = await desk.admin.call("get_dossier", instrument_id="NVDA", basis=basis)
        await back_up(own_database, tmp_path / "desk.zip", lambda done, total: None)
    await own_database.run("MATCH (n) DETACH DELETE n", {})
    with open_archive(tmp_path / "desk.zip") as archive:
        await restore(own_database, archive, lambda done, total: None)

    async with own_server() as desk.server, asyncio.timeout(60):
        while not await edges(desk):  # No request has opened the tenant yet.
            await asyncio.sleep(0.1)
        assert await edges(desk) == [["Facebook buys chips", "META"], ["Facebook buys chips", "NVDA"]]
        admin = Actor(desk.server, desk.admin.secret)
        assert await admin.call("get_dossier", instrument_id="NVDA", basis=basis) == dossier
