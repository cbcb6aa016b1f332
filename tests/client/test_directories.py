"""Local folders and their workspaces. Two clients stand for two machines."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest

from finagent_memory.client import AsyncMemoryClient, Conflict, Forbidden, MemoryClient, SyncReport
from finagent_memory.schema.workspace import FILE_BYTES


@pytest.fixture
def machine(desk, tmp_path):
    def make(name, actor=desk.alpha, **options):
        http = desk.server.client(**options)
        client = AsyncMemoryClient(desk.server.url, actor.secret, http=http, workspace_dir=tmp_path / name)
        return SimpleNamespace(client=client, sync=client.sync, dir=client.get_agent_data_directory("alpha"))

    return make


@pytest.fixture
async def pair(machine):
    """Two machines that agree on plan.md."""
    here, there = machine("here"), machine("there")
    (here.dir / "plan.md").write_text("first")
    await here.sync()
    await there.sync()
    return here, there


async def test_new_changed_and_deleted_files_travel_both_ways(pair):
    here, there = pair
    (there.dir / "plan.md").unlink()
    (there.dir / "plan.md").mkdir()
    (there.dir / "plan.md/model.bin").write_bytes(b"\x00\xff")

    pushed, pulled = await there.sync(), await here.sync()
    (here.dir / "plan.md/model.bin").write_bytes(b"\x01")
    await here.sync()
    await there.sync()

    assert pushed == SyncReport(uploaded=[there.dir / "plan.md/model.bin"], deleted=[there.dir / "plan.md"])
    assert pulled == SyncReport(downloaded=[here.dir / "plan.md/model.bin"], deleted=[here.dir / "plan.md"])
    assert (there.dir / "plan.md/model.bin").read_bytes() == b"\x01"
    assert await here.sync() == await there.sync() == SyncReport()


@pytest.mark.parametrize(("choice", "kept"), [("keep_local", "ours"), ("keep_remote", "theirs")])
async def test_a_conflict_overwrites_nothing_until_a_side_is_chosen(pair, choice, kept):
    here, there = pair
    (there.dir / "plan.md").write_text("theirs")
    await there.sync()
    (plan := here.dir / "plan.md").write_text("ours")

    assert await here.sync() == await here.sync() == SyncReport(conflicts=[plan])
    assert (plan.read_text(), await here.client.get_file("plan.md")) == ("ours", b"theirs")

    await here.sync(**{choice: [plan]})
    assert plan.read_text() == (await here.client.get_file_text("plan.md")).text == kept


async def test_a_deletion_does_not_beat_an_edit(pair):
    here, there = pair
    await there.client.delete_file("plan.md")
    (here.dir / "plan.md").write_text("edited")

    assert (await here.sync()).conflicts == [here.dir / "plan.md"]


@pytest.mark.parametrize("method", ["PUT", "GET"])
async def test_a_change_in_the_middle_of_a_sync_is_a_conflict(pair, machine, method):
    here, there = pair
    plan = here.dir / "plan.md"
    edits = [
        lambda: asyncio.to_thread(plan.write_text, "ours"),
        lambda: there.client.put_file("plan.md", "theirs"),
    ]
    before, meanwhile = edits if method == "PUT" else edits[::-1]

    async def interfere(request):
        if request.url.path.endswith("plan.md"):
            await meanwhile()

    await before()
    report = await machine("here", event_hooks={"request": [interfere]}).sync()

    assert report == SyncReport(conflicts=[plan])
    assert (plan.read_text(), await here.client.get_file("plan.md")) == ("ours", b"theirs")


async def test_losing_one_side_whole_deletes_nothing_on_the_other(desk, pair):
    here, there = pair
    shutil.rmtree(here.dir)
    assert await here.sync() == SyncReport(downloaded=[here.dir / "plan.md"])

    await desk.admin.call("forget_file", pool_id="alpha", agent_id="alpha", path="plan.md")

    assert await there.sync() == SyncReport(conflicts=[there.dir / "plan.md"])
    assert (await there.sync(keep_remote=[there.dir / "plan.md"])).deleted == [there.dir / "plan.md"]


async def test_a_server_that_went_back_to_an_older_version_does_not_overwrite_the_newer(desk, pair):
    here, _ = pair
    (plan := here.dir / "plan.md").write_text("second")
    await here.sync()
    await desk.admin.call("forget_file", pool_id="alpha", agent_id="alpha", path="plan.md")
    await here.client.put_file("plan.md", "first")

    assert await here.sync() == SyncReport(conflicts=[plan])
    assert plan.read_text() == "second"


async def test_links_and_oversized_files_are_skipped_and_the_rest_goes_on(pair, tmp_path):
    here, there = pair
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_text("private")
    (here.dir / "link").symlink_to(outside)
    (here.dir / "plan.md").write_bytes(bytes(FILE_BYTES + 1))
    (here.dir / "fine").write_text("fine")
    await there.client.put_file("link/planted", "x")

    report = await here.sync()

    assert set(report.skipped) == {here.dir / name for name in ("link", "link/planted", "plan.md")}
    assert (report.uploaded, report.deleted) == ([here.dir / "fine"], [])
    assert [path.name for path in outside.iterdir()] == ["private"]


def test_no_agent_name_leaves_the_root_or_shares_a_folder(tmp_path):
    names = ["mastermind_prime", "..", ".", "../x", "/etc", "a/b", "a_b", "a\\b", ".runs", "é" * 128]

    with MemoryClient(key="", workspace_dir=tmp_path) as client:
        folders = [client.get_agent_data_directory(name) for name in names]

    assert folders[0] == tmp_path / "mastermind_prime"
    assert sorted(folder.resolve() for folder in folders) == sorted(tmp_path.iterdir())


async def test_a_folder_serves_one_agent_and_a_run_has_its_own(desk, pair, machine):
    here, _ = pair
    with pytest.raises(Conflict):
        await machine("here", await desk.key("risk", "alpha")).sync()
    with pytest.raises(Forbidden):
        await machine("elsewhere", desk.alpha_peer).sync()

    async with here.client.with_key(desk.coordinator.secret).run("r", clock="2020-01-01") as run:
        agent = await run.agent("alpha", "alpha")
        (note := agent.get_agent_data_directory("alpha") / "note").write_text("simulated")
        assert await agent.sync() == SyncReport(uploaded=[note])

    assert not (note.parent / "plan.md").exists()
    assert await here.sync() == SyncReport()
