"""The projection cache on disk changes no answer, and keeps nothing that was forgotten."""

import asyncio
import shutil
import stat
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import AsyncMock

import pytest

from finagent_memory.store import store as store_module
from finagent_memory.store.archive.backup import back_up
from finagent_memory.store.archive.reader import open_archive
from finagent_memory.store.archive.reembed import reembed
from finagent_memory.store.archive.restore import restore
from finagent_memory.store.engine import instrument_graph
from finagent_memory.store.graph import ledgers
from finagent_memory.store.graph.connection import Connection
from finagent_memory.store.ledger import code_version, disk_cache, frames, saving
from finagent_memory.store.projection.projection import Projection
from tests.store.archive.history import FORGOTTEN, answers, write_history

LABEL = "zanzibar-tip"


@pytest.fixture(autouse=True)
def every_space_is_large(monkeypatch, server):
    monkeypatch.setattr(saving, "LARGE_EVENTS", 1)
    monkeypatch.setattr(saving, "_PASS_SECONDS", 300)
    monkeypatch.setattr(server.store.tenants, "all_cached", list)  # The shared server saves nothing.
    # Or a server's sweep would load, and so save, the spaces of other tests' tenants.
    monkeypatch.setattr(instrument_graph, "tenants_behind", AsyncMock(return_value=[]))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "projections"


@pytest.fixture
def restarted(other_server, tmp_path):
    """`async with restarted(actor) as actor`: the same key at a new server, always on one data folder."""

    @asynccontextmanager
    async def start(actor, **settings):
        async with other_server(data_dir=tmp_path, **settings) as server:
            yield replace(actor, server=server)

    return start


@pytest.fixture
def loads(monkeypatch):
    """The spaces that were loaded from files."""
    spaces, load = [], Projection.load

    async def noted(projection, file):
        await load(projection, file)
        spaces.append(projection.space)

    monkeypatch.setattr(Projection, "load", noted)
    return spaces


@pytest.fixture
async def tip(desk):
    """The id of a private memory that has LABEL, beside one in the pool."""
    await desk.alpha.store("NVDA beat estimates", visibility="pool")
    await desk.alpha.store("NVDA looks dear")
    return (await desk.alpha.store("NVDA is buying ACME", source=LABEL))["memory_id"]


@pytest.fixture
async def saved(desk, tip, restarted, folder):
    async with restarted(desk.alpha) as alpha:
        await alpha.search("NVDA")
    assert holds(folder, LABEL)


def holds(folder, text):
    """In any file, finished or not."""
    for path in folder.glob("*"):
        try:
            if text.encode() in path.read_bytes():
                return True
        except FileNotFoundError:
            pass
    return False


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def save_now(actor, **options):
    store = actor.server.store
    await saving.save_changed(store.resources.disk_cache, store.tenants, **options)


async def search_on_both(one, other):
    now = datetime.now(UTC).isoformat()  # A read of the past has no lookup counts, which each search changes.
    hits = await one.search("NVDA", as_of=now)
    assert hits == await other.search("NVDA", as_of=now) != []
    return hits


async def forget(desk, through, memory_id):
    await replace(desk.admin, server=through.server).call("forget_memory", memory_id=memory_id)


async def test_every_read_is_the_same_from_the_files_as_from_neo4j(desk, restarted, folder, loads):
    async with restarted(desk.admin) as admin:
        for name, actor in list(vars(desk).items()):
            if hasattr(actor, "server"):
                setattr(desk, name, replace(actor, server=admin.server))
        desk.server = admin.server
        keys, questions = await write_history(desk)
        await admin.search("everything")
    assert holds(folder, "Facebook 2014 10-K")
    assert not any(holds(folder, text) for text in FORGOTTEN)
    assert not holds(folder, "/runs/")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}
    now, files = {"as_of": datetime.now(UTC).isoformat()}, len(list(folder.iterdir()))
    for query in ("NVDA target", "Facebook revenue in 2014", "banks", "Meta Platforms' risks"):
        questions += [(name, "search_memories", now | {"query": query}) for name in ("admin", "alpha")]

    async def asked(**settings):
        async with restarted(desk.admin, **settings) as admin:
            replies = await answers(admin.server, keys, questions)
        return [reply | {"receipt_id": None} for reply in replies]

    from_files = await asked()
    assert len(loads) == files >= 3
    assert await asked(projection_cache=False) == from_files
    assert len(loads) == files
    assert not folder.exists()


async def test_later_events_come_from_neo4j_and_the_gate_knows_what_was_loaded(desk, restarted, loads):
    async with restarted(desk.alpha) as alpha:
        first = await alpha.store("NVDA price target is 150")
        await alpha.search("NVDA")
    later = await desk.alpha.store("NVDA looks dear")
    await desk.alpha.call("dispute_memory", memory_id=first["memory_id"], reason="Stale")

    async with restarted(desk.alpha) as alpha:
        hits = await search_on_both(alpha, desk.alpha)
        assert {hit["memory"]["status"] for hit in hits} == {"disputed", "active"}
        for memory in (first, later):
            assert (await alpha.store(memory["text"]))["memory_id"] == memory["memory_id"]
    assert len(loads) == 1


async def test_a_space_is_saved_in_the_background_and_again_after_enough_events(
    desk, tip, restarted, folder, monkeypatch
):
    monkeypatch.setattr(saving, "_PASS_SECONDS", 0.02)
    monkeypatch.setattr(saving, "_NEW_EVENTS", 2)
    async with restarted(desk.alpha) as alpha:
        await alpha.search("NVDA")
        await until(lambda: len(list(folder.glob("*.bin"))) == 2)
        await alpha.store("One", source="first-label")
        await alpha.store("Two")
        await until(lambda: holds(folder, "first-label"))


async def test_nothing_is_saved_of_a_small_space_or_for_a_few_events(
    desk, tip, restarted, folder, monkeypatch
):
    monkeypatch.setattr(saving, "LARGE_EVENTS", 2)
    async with restarted(desk.alpha) as alpha:
        await alpha.search("NVDA")
        await save_now(alpha)
        await alpha.store("One more", source="later-label")
        await save_now(alpha)
        assert len(list(folder.iterdir())) == 1
        assert not holds(folder, "later-label")
    assert holds(folder, "later-label")


async def test_a_forget_erases_the_file_before_it_is_acknowledged(
    desk, tip, saved, restarted, folder, monkeypatch
):
    monkeypatch.setattr(disk_cache.DiskCache, "sweep_soon", lambda self: None)
    async with restarted(desk.alpha) as alpha:
        await forget(desk, alpha, tip)
        assert not holds(folder, LABEL)
        assert len(list(folder.iterdir())) == 1  # The pool's file is kept.
    assert len(list(folder.iterdir())) == 2
    assert not holds(folder, LABEL)


async def test_a_forget_stops_a_save_that_is_under_way(desk, tip, restarted, folder, monkeypatch):
    monkeypatch.setattr(disk_cache.DiskCache, "sweep_soon", lambda self: None)
    held, save = asyncio.Event(), Projection.save

    async def never_finished(projection, file, upto):
        await save(projection, file, upto)
        await file.run(file._sync)
        if holds(folder, LABEL):
            held.set()
            await asyncio.Event().wait()

    monkeypatch.setattr(Projection, "save", never_finished)
    async with restarted(desk.alpha) as alpha:
        await alpha.search("NVDA")
        saver = asyncio.create_task(save_now(alpha))
        await asyncio.wait_for(held.wait(), 60)
        await forget(desk, alpha, tip)
        assert not holds(folder, LABEL)
        await saver


async def test_a_replica_erases_its_file_when_it_sees_the_event(
    desk, tip, saved, restarted, folder, monkeypatch
):
    monkeypatch.setattr(disk_cache, "_SWEEP_SECONDS", 300)
    async with restarted(desk.alpha) as alpha:
        await alpha.search("NVDA")
        await forget(desk, desk.admin, tip)
        assert tip not in await alpha.search_ids("NVDA")
        await until(lambda: not holds(folder, LABEL))


async def test_an_idle_replica_erases_its_file(desk, tip, saved, restarted, folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "_SWEEP_SECONDS", 0.05)
    other = (await desk.risk.store("Elsewhere"))["memory_id"]
    async with restarted(desk.alpha) as alpha:
        await forget(desk, desk.admin, other)
        await alpha.server.store.resources.disk_cache.sweep()
        assert holds(folder, LABEL)
        await forget(desk, desk.admin, tip)
        await until(lambda: not holds(folder, LABEL))
        assert alpha.server.store.tenants.cached(desk.tenant_id) is None


async def test_a_replica_that_was_down_erases_its_files_at_start(desk, tip, saved, restarted, folder):
    (folder / "interrupted.tmp").write_text(LABEL)
    await forget(desk, desk.admin, tip)
    async with restarted(desk.alpha):
        await until(lambda: not holds(folder, LABEL))


async def test_a_file_with_something_forgotten_is_not_loaded(desk, tip, saved, restarted, loads, monkeypatch):
    monkeypatch.setattr(disk_cache.DiskCache, "keep_sweeping", lambda self: asyncio.sleep(0))
    await forget(desk, desk.admin, tip)
    async with restarted(desk.alpha) as alpha:
        await search_on_both(alpha, desk.alpha)
    assert len(loads) == 1


@pytest.mark.parametrize("fault", ["cut short", "changed", "empty", "swapped", "deleted", "other code"])
async def test_a_bad_file_is_rebuilt_and_replaced(desk, saved, restarted, folder, loads, monkeypatch, fault):
    files = {path: path.read_bytes() for path in folder.iterdir()}
    for (path, data), other in zip(files.items(), reversed(files.values()), strict=True):
        bad = {
            "cut short": data[:-1],
            "changed": data[:-9] + b"?" + data[-8:],
            "empty": b"",
            "swapped": other,
        }
        path.write_bytes(bad.get(fault, data))
    if fault == "deleted":
        shutil.rmtree(folder)
    if fault == "other code":
        monkeypatch.setattr(store_module, "code_version", lambda: "next")

    for expected_loads in (0, 2):
        async with restarted(desk.alpha) as alpha:
            await search_on_both(alpha, desk.alpha)
        assert len(loads) == expected_loads


async def test_nothing_is_saved_on_a_nearly_full_disk(desk, tip, restarted, folder, monkeypatch):
    async with restarted(desk.alpha) as alpha:
        await alpha.search("NVDA")
        with monkeypatch.context() as patch:
            has_room = iter([True, True, True])  # So the disk fills in mid-save.
            patch.setattr(frames, "has_room", lambda folder, needed: next(has_room, False))
            await save_now(alpha)
        assert list(folder.iterdir()) == []
        with monkeypatch.context() as patch:
            patch.setattr(disk_cache, "has_room", lambda folder, needed: False)
            await save_now(alpha)
        assert list(folder.iterdir()) == []
    assert holds(folder, LABEL)


async def test_every_space_is_listed_however_the_pages_of_the_index_fall(desk, tip, monkeypatch):
    await desk.risk.store("Elsewhere")
    database = desk.server.store.database
    names = await ledgers.shelf_names(database, desk.tenant_id, "space:")

    assert len(names) == 3
    for size in (1, 2, 3):
        monkeypatch.setattr(ledgers, "_INDEX_ENTRIES_PER_PAGE", size)
        assert await ledgers.shelf_names(database, desk.tenant_id, "space:") == names


def test_any_change_to_the_code_or_its_data_changes_the_version(tmp_path, monkeypatch):
    assert {package.name for package in code_version._PACKAGES if package.is_dir()} == {"schema", "store"}
    monkeypatch.setattr(code_version, "_PACKAGES", [tmp_path])
    version, words = code_version.code_version.__wrapped__, tmp_path / "linking" / "words.txt"
    words.parent.mkdir()
    words.write_text("apple")
    before = version()

    assert version() == before
    words.write_text("apply")
    assert version() != before


async def test_a_file_is_not_loaded_after_reembed_or_for_another_history(
    own_server, own_neo4j, own_database, tmp_path, loads
):
    async def texts_after_start(*texts, **settings):
        async with own_server(**settings) as server:
            for text in texts:
                await server.root.store(text)
            return await server.root.texts(), server.store.resources.embedder

    _, embedder = await texts_after_start("Oil fell", data_dir=tmp_path, embedding_model="none")
    await texts_after_start(data_dir=tmp_path, embedding_model="none")
    assert len(loads) == 1

    await own_database.run("MATCH (n) DETACH DELETE n", {})
    await texts_after_start("Gold rose", embedding_model="none")
    assert (await texts_after_start(data_dir=tmp_path, embedding_model="none"))[0] == ["Gold rose"]
    assert len(loads) == 1

    await reembed(Connection(own_neo4j.uri, own_neo4j.user, own_neo4j.password), embedder, lambda *_: None)
    for expected_loads in (1, 2):
        await texts_after_start(data_dir=tmp_path, embedding_model="none")
        assert len(loads) == expected_loads


async def test_a_restore_mends_what_was_cached_of_a_damaged_store(own_server, own_database, tmp_path):
    settings, backup = {"data_dir": tmp_path, "embedding_model": "none"}, tmp_path / "backup.zip"
    async with own_server(**settings) as server:
        await server.root.store("Oil fell")
        await server.root.store("Gold rose")
        await back_up(own_database, backup, lambda *_: None)
        await own_database.run("MATCH (m:Memory {content_text: 'Oil fell'}) DETACH DELETE m", {})
        assert await server.root.texts() == ["Gold rose"]

    await own_database.run("MATCH (n) DETACH DELETE n", {})
    with open_archive(backup) as archive:
        await restore(own_database, archive, lambda *_: None)
    async with own_server(**settings) as server:
        assert sorted(await server.root.texts()) == ["Gold rose", "Oil fell"]


async def test_the_content_of_a_loaded_space_is_cached_in_the_background(desk, tip, saved, restarted, loads):
    seq = (await desk.alpha.call("get_memory", memory_id=tip))["seq"]
    async with restarted(desk.alpha) as alpha:
        await alpha.call("count_memories")
        content = alpha.server.store.tenants.cached(desk.tenant_id).main.content
        await until(lambda: content.get(seq))

        assert loads
        assert LABEL in content.get(seq).content
