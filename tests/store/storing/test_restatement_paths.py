"""Every path that writes a memory is checked for restatements."""

from finagent_memory.schema.memories import NewMemory
from finagent_memory.store.caller import Caller
from finagent_memory.store.engine.draft import new_id
from finagent_memory.store.handles import Call
from finagent_memory.store.legacy.adoption import Request
from finagent_memory.store.legacy.adoption_writer import AdoptionWriter
from finagent_memory.store.legacy.old_nodes import ConvertedMemory
from tests.app.files.conftest import Shell
from tests.store.entries.calls import lessons
from tests.store.entries.research import Tab
from tests.store.storing.test_restatements import AGAIN, CLEAN, RIGHT, restating, retracted, verdict


async def test_the_agents_tool_says_what_was_restated(desk):
    wrong = await retracted(desk.alpha)
    replies = [await desk.alpha.over("mcp").call("store_memory", query=text) for text in (AGAIN, RIGHT)]

    assert [reply["stored_memory"].get("restates") for reply in replies] == [[wrong["memory_id"]], None]


async def test_an_import_is_checked_and_importing_it_again_adds_nothing(desk, tmp_path):
    await retracted(desk.alpha)
    (tmp_path / "notes.csv").write_text(f"Text\n{AGAIN}\n{RIGHT}\n")
    for _ in range(2):
        await Shell(tmp_path).imports_file(desk.alpha, "notes.csv")

    assert await desk.alpha.texts(status=["disputed"]) == [AGAIN]
    assert await desk.alpha.texts(status=["active"]) == [RIGHT]


async def test_what_is_kept_from_a_session_is_checked(desk):
    wrong, tab = await retracted(desk.alpha), Tab(desk.alpha)
    said = [await tab.say(text) for text in (AGAIN, RIGHT)]
    kept = [await tab.call("keep_from_session", entry_id=message["entry_id"]) for message in said]

    assert [verdict(memory) for memory in kept] == [restating(wrong), CLEAN]


async def test_a_consolidated_lesson_is_checked(desk):
    for text in (AGAIN, "Acme posted a margin of 12%", "Acme has posted a margin of 12 percent"):
        await desk.alpha.store(text)
    wrong = await retracted(desk.alpha)

    assert [verdict(lesson) for lesson in await lessons(desk.alpha)] == [restating(wrong)]


async def test_an_adopted_memory_is_checked(desk):
    await retracted(desk.alpha)
    caller = Caller(desk.tenant_id, "finagent-memory", "adopt", "admin")
    writer = AdoptionWriter(Call(desk.server.store, caller, "adopt", Request()))
    owner = (await desk.alpha.call("list_memories", status=["retracted"]))["memories"][0]
    fields = {"pool_id": owner["pool_id"], "agent_id": owner["agent_id"], "visibility": "private"}
    old = [ConvertedMemory(new_id(), NewMemory(text=text, **fields), False) for text in (AGAIN, RIGHT)]

    assert await writer.adopt(old) == {}
    assert await desk.alpha.texts(status=["disputed"]) == [AGAIN]
    assert await desk.alpha.texts(status=["active"]) == [RIGHT]


async def test_a_documents_passages_are_checked(desk):
    await retracted(desk.alpha)
    for text in (AGAIN, RIGHT):
        await desk.alpha.call("store_document", text=text + ".")

    assert await desk.alpha.texts(status=["disputed"]) == [AGAIN + "."]
    assert await desk.alpha.texts(status=["active"]) == [RIGHT + "."]
