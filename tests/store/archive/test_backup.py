import asyncio
import json
import sys
import zipfile

import pytest

from finagent_memory.schema.errors import StartupError
from finagent_memory.store.archive.backup import back_up
from finagent_memory.store.archive.layout import FORMAT, ArchiveError
from finagent_memory.store.archive.reader import open_archive
from finagent_memory.store.archive.restore import restore
from finagent_memory.store.graph import ledgers
from tests.desk import Actor
from tests.refusals import refusal
from tests.store.archive.history import EVERY_MEMORY, FORGOTTEN, KEPT, answers, whole_graph, write_history
from tests.store.archive.stored_backup import FORMAT_1


def quietly(done, total):
    pass


@pytest.fixture
def command(own_neo4j, tmp_path):
    """`await command(*arguments)`: the exit status and output of a real process."""
    address = {"NEO4J_URI": own_neo4j.uri, "NEO4J_PASSWORD": own_neo4j.password}

    async def run(*arguments):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "finagent_memory.app", *map(str, arguments)),
            env=address | {"MEMORY_DATA_DIR": str(tmp_path / "data")},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate()
        return process.returncode, output.decode()

    return run


async def restore_from(source, database, on_progress=quietly):
    with open_archive(source) as archive:
        await restore(database, archive, on_progress)


def text_of(backup):
    with zipfile.ZipFile(backup) as packed:
        return "".join(packed.read(name).decode() for name in packed.namelist())


def within(old, new):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: within(old[name], new[name]) for name in new if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


async def test_a_restored_store_is_the_same_node_for_node_and_read_for_read(
    own_server, own_database, command, tmp_path
):
    file = tmp_path / "desk.zip"
    async with own_server() as server:
        desk = await server.desk()
        keys, questions = await write_history(desk)
        basis = (await desk.admin.call("list_memories"))["basis"]
        for seq in range(basis["as_of_seq"] + 1):
            past = {"as_of": basis["as_of"], "as_of_seq": seq}
            questions.append(
                ("admin", "search_memories", {"query": "NVDA", "limit": 50} | past | EVERY_MEMORY)
            )
        questions.insert(0, ("blind", "list_memories", {}))
        read = await answers(server, keys, questions)
        await server.store.receipts.flush()
        graph = await whole_graph(own_database)
        status, output = await command("backup", file)
    assert status == 0, output
    assert len(read[-1]["results"]) > 5
    assert file.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in tmp_path.iterdir()] == ["desk.zip"]
    assert "CO_" in str(read[0]) and "Facebook" not in str(read[0])
    assert all(text in text_of(file) for text in KEPT)
    assert not any(text in text_of(file) for text in (*FORGOTTEN, "Gone with its run", *keys.values()))

    with pytest.raises(ArchiveError, match="already holds a store"):
        await restore_from(file, own_database)
    await own_database.run("MATCH (n) DETACH DELETE n", {})
    status, output = await command("restore", file)

    assert status == 0, output
    assert await whole_graph(own_database) == graph
    async with own_server() as server:
        assert await answers(server, keys, questions) == read


async def test_a_backup_that_races_a_forget_and_a_deletion_holds_both(
    own_server, own_database, tmp_path, monkeypatch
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
            await back_up(own_database, tmp_path / "raced.zip", quietly)
        before = await whole_graph(own_database)

    assert "Trim NVDA" in text_of(tmp_path / "raced.zip")
    assert "ACME" not in text_of(tmp_path / "raced.zip")
    await own_database.run("MATCH (n) DETACH DELETE n", {})
    await restore_from(tmp_path / "raced.zip", own_database)
    assert await whole_graph(own_database) == before


async def test_a_damaged_store_is_reported_and_leaves_no_file(own_server, own_database, tmp_path):
    async with own_server() as server:
        await (await server.desk()).alpha.store("Trim NVDA")
    await own_database.run("MATCH (m:Memory) SET m.content = replace(m.content, 'Trim', 'Buy')", {})

    with pytest.raises(ArchiveError, match="was altered"):
        await back_up(own_database, tmp_path / "damaged.zip", quietly)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
async def test_a_backup_of_each_format_always_restores_and_reads_the_same(own_server, own_database, number):
    stored = FORMAT_1.with_name(f"format-{number}.zip")
    kept = json.loads(stored.with_suffix(".json").read_text())

    await restore_from(stored, own_database)

    async with own_server(embedding_model=kept["model"], receipt_retention_days=36_500) as server:
        assert (
            within(kept["answers"], await answers(server, kept["keys"], kept["questions"])) == kept["answers"]
        )
        admin, alpha = (Actor(server, kept["keys"][name]) for name in ("admin", "alpha"))
        assert (await admin.call("list_receipts"))["receipts"]
        assert (await alpha.search("lenders collapse quickly"))[0]["memory"]["text"].startswith("Banks fail")
        assert (await refusal(alpha.store("nvda target 150", fact_key="NVDA/target"))).code == "tombstoned"
        assert (await refusal(alpha.store("Another", idempotency_key="once"))).code == "idempotency_conflict"
        await alpha.store("Written after the restore")
        assert (await admin.call("verify_ledger"))["ok"]


async def test_a_store_and_a_mirror_of_format_1_open_whole_and_become_format_2(
    own_server, own_database, tmp_path
):
    """The first release refuses any schema or format but 1, so it cannot misread what is written next."""
    kept = json.loads(FORMAT_1.with_suffix(".json").read_text())
    await restore_from(FORMAT_1, own_database)
    await own_database.run("MATCH (s:MemoryStore) SET s.version = 1", {})
    mirror = tmp_path / "mirror"
    with zipfile.ZipFile(FORMAT_1) as packed:
        files = [name for name in packed.namelist() if name.startswith(("ledgers/", "manifest"))]
        packed.extractall(mirror / "current", files)

    async with own_server(embedding_model=kept["model"], mirror_dir=mirror) as server:
        read = await answers(server, kept["keys"], kept["questions"])
        await Actor(server, kept["keys"]["alpha"]).store("Written after the upgrade")
    await back_up(own_database, tmp_path / "upgraded.zip", quietly)

    assert within(kept["answers"], read) == kept["answers"]
    for source in (mirror, tmp_path / "upgraded.zip"):
        with open_archive(source) as archive:
            assert (archive.manifest.format, archive.manifest.schema) == (2, 2)


async def test_no_server_starts_on_an_interrupted_restore_until_it_has_run_again(own_server, own_database):
    def interrupt(done, total):
        raise KeyError

    await restore_from(FORMAT_1, own_database)
    whole = await whole_graph(own_database)
    await own_database.run("MATCH (n) DETACH DELETE n", {})

    with pytest.raises(KeyError):
        await restore_from(FORMAT_1, own_database, interrupt)
    with pytest.raises(StartupError, match="partly restored"):
        async with own_server():
            pass

    await restore_from(FORMAT_1, own_database)
    assert await whole_graph(own_database) == whole
