import asyncio
import json
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from finagent_memory.schema.errors import StartupError
from finagent_memory.store.archive.backup import back_up
from finagent_memory.store.archive.layout import ArchiveError
from finagent_memory.store.archive.reading import open_archive
from finagent_memory.store.archive.restore import restore
from finagent_memory.store.graph import ledgers
from tests.chaos.history import FORGOTTEN, live_a_little, whole_graph
from tests.desk import Actor
from tests.refusals import refusal

FORMAT_1 = Path(__file__).parents[1] / "store" / "archive" / "format-1.zip"


def quietly(done, total):
    pass


async def command(environment, *arguments):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "finagent_memory.app", *map(str, arguments)),
        env=environment,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    return process.returncode, output.decode()


async def start_over(database, source):
    await database.run("MATCH (n) DETACH DELETE n", {})
    with open_archive(source) as archive:
        await restore(database, archive, quietly)


def text_of(backup):
    with zipfile.ZipFile(backup) as packed:
        return "".join(packed.read(name).decode() for name in packed.namelist())


async def test_a_restored_store_is_the_same_node_for_node(own_server, database, environment, tmp_path):
    file = tmp_path / "desk.zip"
    async with own_server() as server:
        desk = await server.desk()
        keys = await live_a_little(desk)
        found = await desk.alpha.call("search_memories", query="NVDA")
        await server.store.receipts.flush()
        before = await whole_graph(database)
        status, output = await command(environment, "backup", file)
    assert status == 0, output
    assert file.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in tmp_path.iterdir()] == ["desk.zip"]
    assert "Short the banks" in text_of(file)
    assert not any(text in text_of(file) for text in (*FORGOTTEN, "Gone with its run", keys.alpha))

    status, output = await command(environment, "restore", file)
    assert status == 1 and "already holds a store" in output
    await database.run("MATCH (n) DETACH DELETE n", {})
    status, output = await command(environment, "restore", file)
    assert status == 0, output
    assert await whole_graph(database) == before

    async with own_server() as server:
        alpha = Actor(server, keys.alpha)
        again = await alpha.call("search_memories", query="NVDA", basis=found["basis"])
        assert [(r["memory"]["memory_id"], r["score"]) for r in again["results"]] == [
            (r["memory"]["memory_id"], r["score"]) for r in found["results"]
        ] != []  # fmt: skip
        assert (await Actor(server, keys.admin).call("verify_ledger"))["ok"]
        assert (await refusal(alpha.store("NVDA target 150", fact_key="NVDA/target"))).code == "tombstoned"
        assert (await refusal(alpha.store("Another", idempotency_key="once"))).code == "idempotency_conflict"
        assert (await refusal(replace(desk.alpha_peer, server=server).texts())).status == 401


async def test_a_backup_that_races_a_forget_and_a_deletion_holds_both(
    own_server, database, tmp_path, monkeypatch
):
    async with own_server() as server:
        desk = await server.desk()
        tip = await desk.alpha.store("Insider tip on ACME")
        await desk.alpha.store("Trim NVDA")
        run = await desk.coordinator.call("create_run", name="trial", clock="2020-01-01")
        await (await desk.key("alpha", "alpha", run_id=run["run_id"])).store("Gone with its run")
        records = ledgers.records

        async def meddling(database, ledger, after, upto):
            if ledger == desk.tenant_id and after == 0:
                await desk.admin.call("forget_memory", memory_id=tip["memory_id"])
                await desk.coordinator.call("delete_run", run_id=run["run_id"])
            async for page in records(database, ledger, after, upto):
                yield page

        with monkeypatch.context() as patch:
            patch.setattr(ledgers, "records", meddling)
            await back_up(database, tmp_path / "raced.zip", quietly)
        before = await whole_graph(database)

    assert "Trim NVDA" in text_of(tmp_path / "raced.zip")
    assert "ACME" not in text_of(tmp_path / "raced.zip")
    await start_over(database, tmp_path / "raced.zip")
    assert await whole_graph(database) == before


async def test_a_damaged_store_is_reported_and_leaves_no_file(own_server, database, tmp_path):
    async with own_server() as server:
        await (await server.desk()).alpha.store("Trim NVDA")
    await database.run("MATCH (m:Memory) SET m.content = replace(m.content, 'Trim', 'Buy')", {})

    with pytest.raises(ArchiveError, match="was altered"):
        await back_up(database, tmp_path / "damaged.zip", quietly)
    assert list(tmp_path.iterdir()) == []


async def test_a_backup_of_format_1_restores_even_after_an_interrupted_try(own_server, database):
    def interrupt(done, total):
        raise KeyError

    with open_archive(FORMAT_1) as archive, pytest.raises(KeyError):
        await restore(database, archive, interrupt)
    with pytest.raises(StartupError, match="restore"):
        async with own_server():
            pass

    with open_archive(FORMAT_1) as archive:
        await restore(database, archive, quietly)
    keys = json.loads(FORMAT_1.with_suffix(".json").read_text())
    async with own_server() as server:
        admin, alpha, fork = (Actor(server, keys[name]) for name in ("admin", "alpha", "fork"))
        assert (await admin.call("verify_ledger"))["ok"]
        assert (await alpha.search("NVDA target"))[0]["memory"]["text"] == "NVDA target 140"
        assert set(await fork.texts()) == {"Cover the short", "Short the banks", "Lehman files"}
        assert (await alpha.call("get_file", path="notes/plan.bin"))["body"] == bytes(range(256))
        assert "What of NVDA?" in json.dumps(await alpha.call("get_session", session_id="chat"))
        assert (await admin.call("list_receipts"))["receipts"]
