import pytest

from finagent_memory.store.archive import layout
from finagent_memory.store.archive.layout import ArchiveError
from finagent_memory.store.archive.mirror import Mirror
from finagent_memory.store.archive.reader import open_archive
from finagent_memory.store.archive.restore import restore
from tests.desk import Actor
from tests.refusals import refusal
from tests.store.archive.history import FORGOTTEN, KEPT, answers, write_history


def text_in(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
async def mirrored(own_server, own_database, tmp_path, monkeypatch):
    """A desk, and a mirror in `tmp_path` that moves only when told to."""
    monkeypatch.setattr(layout, "SEGMENT_EVENTS", 4)
    async with own_server() as server:
        mirror = Mirror(own_database, tmp_path)
        yield await server.desk(), mirror
        mirror.close()


async def test_a_lost_database_is_restored_from_the_mirror(own_server, own_database, tmp_path):
    async with own_server(mirror_dir=tmp_path) as server:
        desk = await server.desk()
        keys, questions = await write_history(desk)
        read = await answers(server, keys, questions)
        assert "mirror" in (await server.client().get("/health")).json()["details"]["components"]
    assert all(text in text_in(tmp_path) for text in KEPT)
    assert not any(text in text_in(tmp_path) for text in FORGOTTEN)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}

    await own_database.run("MATCH (n) DETACH DELETE n", {})
    with open_archive(tmp_path) as archive:
        await restore(own_database, archive, lambda done, total: None)
    async with own_server() as server:
        assert await answers(server, keys, questions) == read
        again = Actor(server, keys["alpha"]).store("NVDA target 150", fact_key="NVDA/target")
        assert (await refusal(again)).code == "tombstoned"


async def test_what_is_forgotten_or_deleted_leaves_the_files(mirrored, tmp_path):
    desk, mirror = mirrored
    tip = await desk.alpha.store("Insider tip on ACME")
    await desk.alpha.store("Trim NVDA")
    run = await desk.coordinator.call("create_run", name="trial", clock="2020-01-01")
    await (await desk.key("alpha", "alpha", run_id=run["run_id"])).store("Gone with its run")
    await mirror.catch_up()
    assert "ACME" in text_in(tmp_path) and "Gone with" in text_in(tmp_path)

    await desk.admin.call("forget_memory", memory_id=tip["memory_id"])
    await desk.coordinator.call("delete_run", run_id=run["run_id"])
    await mirror.catch_up()

    assert "ACME" not in text_in(tmp_path) and "Gone with" not in text_in(tmp_path)
    assert "Trim NVDA" in text_in(tmp_path)
    with open_archive(tmp_path) as archive:
        assert archive.manifest.heads[desk.tenant_id].hash == (await desk.admin.call("verify_ledger"))["hash"]


async def test_a_successor_repairs_a_half_written_line_and_fills_the_gap(mirrored, own_database, tmp_path):
    desk, mirror = mirrored
    stored = await desk.alpha.store("Before the crash")
    await mirror.catch_up()
    successor = Mirror(own_database, tmp_path)
    await successor.catch_up()
    assert (mirror.state(), successor.state()) == ("ok", "off")
    with (tmp_path / layout.CURRENT / layout.segment_of(desk.tenant_id, stored["seq"])).open("a") as file:
        file.write('{"header":"{\\"led')
    with open_archive(tmp_path) as archive:
        assert archive.manifest.heads[desk.tenant_id].seq == stored["seq"]

    mirror.close()
    last = [await desk.alpha.store(f"During the gap {number}") for number in range(5)][-1]
    await successor.catch_up()
    successor.close()

    with open_archive(tmp_path) as archive:
        assert archive.manifest.heads[desk.tenant_id].seq == last["seq"]


async def test_a_history_that_the_database_lost_is_set_aside_whole(mirrored, own_database, tmp_path):
    desk, mirror = mirrored
    await desk.alpha.store("The only copy")
    await mirror.catch_up()
    await own_database.run("MATCH (n) WHERE n.ledger = $ledger DETACH DELETE n", {"ledger": desk.tenant_id})

    await mirror.catch_up()

    (old,) = tmp_path.glob("set-aside-*")
    with open_archive(old) as kept, open_archive(tmp_path / layout.CURRENT) as current:
        assert set(kept.manifest.tenants) - set(current.manifest.tenants) == {desk.tenant_id}
    with pytest.raises(ArchiveError, match="several histories"), open_archive(tmp_path):
        pass


async def test_files_that_lost_their_manifest_are_set_aside_too(mirrored, own_database, tmp_path):
    desk, mirror = mirrored
    await desk.alpha.store("Trim NVDA")
    await mirror.catch_up()
    mirror.close()
    (tmp_path / layout.CURRENT / layout.MANIFEST).unlink()

    successor = Mirror(own_database, tmp_path)
    await successor.catch_up()
    successor.close()

    (old,) = tmp_path.glob("set-aside-*")
    assert "Trim NVDA" in text_in(old) and "Trim NVDA" in text_in(tmp_path / layout.CURRENT)


async def test_a_damaged_line_does_not_keep_a_forget_from_the_mirror(mirrored, tmp_path):
    desk, mirror = mirrored
    memory = await desk.alpha.store("Zanzibar")
    await desk.alpha.store("Stays")
    await mirror.catch_up()
    segment = tmp_path / layout.CURRENT / layout.segment_of(desk.tenant_id, memory["seq"])
    lines = segment.read_bytes().splitlines(keepends=True)
    lines[layout.line_index(memory["seq"])] = b"Zanzibar, garbled\n"
    segment.write_bytes(b"".join(lines))

    await desk.admin.call("forget_memory", memory_id=memory["memory_id"])
    for _ in range(2):
        await mirror.catch_up()

    assert mirror.state() == "ok"
    assert "Stays" in text_in(tmp_path / layout.CURRENT)
    assert "Zanzibar" not in text_in(tmp_path / layout.CURRENT)


async def test_a_mirror_that_cannot_write_shows_its_lag_and_then_recovers(mirrored, tmp_path):
    desk, mirror = mirrored
    (tmp_path / layout.CURRENT).write_text("in the way")
    await desk.alpha.store("Trim NVDA")

    await mirror.catch_up()
    assert " s behind: cannot write" in mirror.state()

    (tmp_path / layout.CURRENT).unlink()
    await mirror.catch_up()
    assert mirror.state() == "ok"
    assert "Trim NVDA" in text_in(tmp_path)
