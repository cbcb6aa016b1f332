"""A disk that is nearly full, and a Neo4j whose writes fail. `make chaos` fills a disk to the last byte."""

import asyncio
import shutil
import sys
from dataclasses import replace

import pytest

from finagent_memory.app.database.supervision import supervise
from finagent_memory.app.service import backends, doctor
from finagent_memory.app.settings import Settings
from finagent_memory.schema.errors import DiskFull, StartupError, Unavailable
from finagent_memory.store.archive.mirror import Mirror
from finagent_memory.store.graph import disk
from finagent_memory.store.graph.connection import Database
from tests.desk import PROTOCOLS
from tests.neo4j_server import PrivateNeo4j
from tests.readiness import until_ready
from tests.refusals import refusal
from tests.small_disk import forbid_writes

NEARLY_FULL = disk.RESERVE_BYTES - 1


@pytest.fixture
def leave_free(monkeypatch, tmp_path):
    """`leave_free(bytes)`: what every disk reports from then on."""
    usage = shutil.disk_usage(tmp_path)._replace(total=10**12)
    return lambda free: monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage._replace(free=free))


@pytest.fixture
def watch_disk(monkeypatch, tmp_path):
    """Servers watch a folder's disk, as they do that of a managed Neo4j."""
    connect = backends.external_connection
    monkeypatch.setattr(backends, "external_connection", lambda s: replace(connect(s), folder=tmp_path))


async def components(server):
    return (await server.client().get("/health")).json()["details"]["components"]


@pytest.mark.usefixtures("watch_disk")
async def test_writes_are_refused_before_the_disk_is_full_and_reads_go_on(other_server, leave_free):
    async with other_server() as server:
        desk = await server.desk()
        kept, tip = await desk.alpha.store("Trim NVDA"), await desk.alpha.store("Insider tip")
        assert (await components(server))["disk"] == "ok"

        leave_free(NEARLY_FULL)
        for protocol in PROTOCOLS:
            refused = await refusal(desk.alpha.over(protocol).store("No room"))
            assert (refused.status, refused.code) == (503, "disk_full") and "disk is full" in refused.detail
        assert (await refusal(desk.alpha.call("put_file", path="a", body=b"a"))).code == "disk_full"
        assert (await components(server))["disk"].startswith("full")
        pages = [await server.client().get(f"/health{page}") for page in ("", "/ready")]
        assert [page.status_code for page in pages] == [503, 200]
        await desk.admin.call("forget_memory", memory_id=tip["memory_id"])
        await desk.admin.call("revoke_key", key_id=desk.risk.key_id)
        assert await desk.alpha.search_ids("NVDA") == [kept["memory_id"]]
        assert (await desk.admin.call("verify_ledger"))["ok"]

        leave_free(disk.RESERVE_BYTES + 100_000)
        assert (await refusal(desk.alpha.store("Too large", payload="x" * 100_000))).code == "disk_full"
        await desk.alpha.store("Room again")
        assert await desk.alpha.texts() == ["Room again", "Trim NVDA"]
        assert (await components(server))["disk"] == "ok"
        assert len((await desk.admin.call("list_receipts"))["receipts"]) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process's files.")
@pytest.mark.usefixtures("watch_disk")
async def test_a_neo4j_whose_log_failed_is_restarted_once_there_is_room(own_neo4j, own_server, leave_free):
    elsewhere = Database(replace(own_neo4j.connection, folder=None))
    async with own_server() as server:
        desk = await server.desk()
        await desk.alpha.store("Acknowledged")
        forbid_writes(own_neo4j.pid)
        assert (await refusal(desk.alpha.store("Lost on the way", idempotency_key="once"))).status == 503

        with pytest.raises(Unavailable, match="most often a full disk"):
            await elsewhere.read("MATCH (n) RETURN count(n)", {})
        assert elsewhere.disk_state().startswith("perhaps full")
        with pytest.raises(StartupError, match="disk is full"):
            await elsewhere.connect()
        leave_free(0)
        assert (await refusal(desk.alpha.texts())).code == DiskFull.code

        leave_free(10**11)
        supervisor = asyncio.create_task(supervise(own_neo4j))
        try:
            await until_ready(server)
            await desk.alpha.store("Lost on the way", idempotency_key="once")
            assert await desk.alpha.texts() == ["Lost on the way", "Acknowledged"]
            assert (await desk.admin.call("verify_ledger"))["ok"]
            assert await elsewhere.answers(60) and elsewhere.disk_state() == "off"
        finally:
            supervisor.cancel()
            await asyncio.wait([supervisor])
    await elsewhere.close()


async def test_the_mirror_names_its_full_disk_and_catches_up(own_server, own_database, leave_free, tmp_path):
    async with own_server():
        mirror = Mirror(own_database, tmp_path)
        leave_free(NEARLY_FULL)
        await mirror.catch_up()
        assert mirror.state().endswith("its disk is full")

        leave_free(10**11)
        await mirror.catch_up()
        assert mirror.state() == "ok"
        assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["current"]
        mirror.close()


async def test_doctor_and_a_start_name_a_full_disk(leave_free, tmp_path):
    settings = Settings(data_dir=tmp_path, mirror_dir=tmp_path / "mirror")
    for free, expected in ((10**11, "ok"), (NEARLY_FULL, "fail")):
        leave_free(free)
        for verdict, detail in (*doctor._data_folder(settings), *doctor._mirror(settings)):
            assert (verdict, "is full" in detail) == (expected, expected == "fail")

    leave_free(0)
    with pytest.raises(StartupError, match=r"disk of .* is full"):
        await PrivateNeo4j(tmp_path).start()
