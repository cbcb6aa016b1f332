"""Sessions, files and traces that are larger than a page, and reads that leave old history alone."""

import asyncio

import pytest

from finagent_memory.client import AsyncMemoryClient, ContextManager, MemoryClient
from finagent_memory.schema import limits
from finagent_memory.store.engine.snapshot import Snapshot
from finagent_memory.store.entries import workspace
from finagent_memory.store.entries.sessions import reader
from finagent_memory.store.entries.sessions.state import SessionState
from tests.store.entries.research import COMPRESSING, Tab, filler

PAGE_BYTES = 12_000


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", PAGE_BYTES)


@pytest.fixture
def fetches(monkeypatch):
    """For each fetch of content from now on, the size of each event that it brought."""
    sizes, fetch = [], Snapshot.events

    async def noting(*arguments, **options):
        found = await fetch(*arguments, **options)
        sizes.append([len(event.content) for event in found.values()])
        return found

    monkeypatch.setattr(Snapshot, "events", noting)
    return sizes


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or original(*arguments))
    return calls


async def test_a_session_comes_in_pages_that_the_clients_join(desk, monkeypatch, fetches):
    tab = Tab(desk.alpha)
    await tab.call("update_session", system_prompt="Be brief", metadata={"mode": "x"}, settings=COMPRESSING)
    for number in range(5):
        await tab.call("update_session", metadata={f"note {number}": filler(number), "last": number})
        await tab.say(f"Acme earned ${number} million. {filler(number)}")
        await tab.fetch(filler(number), f"source {number % 2}")
    async with AsyncMemoryClient(desk.server.url, desk.alpha.secret) as client:
        in_one_page = await client.get_session("tab")
        monkeypatch.setattr(limits, "PAGE_BYTES", PAGE_BYTES)
        fetches.clear()
        joined = await client.get_session("tab", as_of=in_one_page.basis.as_of)
    first = await desk.alpha.http.get("/v1/sessions/tab")
    with MemoryClient(desk.server.url, desk.alpha.secret) as blocking:
        plain = await asyncio.to_thread(ContextManager(blocking).get_full_context, "tab")

    assert first.json()["next_cursor"]
    assert len(first.content) < PAGE_BYTES
    assert 0 < max(map(sum, fetches)) < PAGE_BYTES
    assert in_one_page.chunks
    assert joined == in_one_page
    assert (len(plain["conversation_history"]), plain["metadata"]["mode"]) == (5, "x")
    assert "next_cursor" not in plain


async def test_chat_messages_beyond_a_page_are_the_newest_and_say_so(desk, small_pages):
    tab = Tab(desk.alpha)
    await tab.say(filler(0))
    assert not (await tab.call("get_chat_messages"))["truncated"]
    for number in range(1, 6):
        await tab.say(filler(number))

    chat = await tab.call("get_chat_messages")

    assert chat["truncated"]
    assert [message["content"] for message in chat["messages"]] == [filler(3), filler(4), filler(5)]


async def test_restoration_finds_a_passage_that_is_older_than_what_is_indexed(desk, small_pages, fetches):
    tab = Tab(desk.alpha)
    await tab.fetch(f"{filler(0)}\n\nZanzibar Mining's subsidiary earned $41 million.")
    for number in range(1, 8):
        await tab.fetch(filler(number))

    context = await tab.call("get_session_context", query="Zanzibar's subsidiaries", max_tokens=200)

    assert "$41 million" in context["passages"][0]["text"]
    assert max(map(sum, fetches)) < PAGE_BYTES


async def test_a_read_fetches_no_outdated_update(desk, fetches):
    tab = Tab(desk.alpha)
    await tab.call("update_session", metadata={"mode": "research"})
    for number in range(8):
        await tab.call("update_session", system_prompt=str(number), metadata={"current_url": str(number)})
    fetches.clear()

    session, stats = await tab.call("get_session"), await tab.call("get_session_stats")

    assert (session["system_prompt"], session["metadata"]["current_url"]) == ("7", "7")
    assert (stats["mode"], stats["current_url"]) == ("research", "7")
    assert sum(map(len, fetches)) == 5


async def test_a_read_does_not_replay_what_came_before_a_clear(desk, monkeypatch):
    tab = Tab(desk.alpha)
    for number in range(5):
        await tab.say(str(number))
    await tab.call("clear_session")
    await tab.say("Afresh")
    taken = count_calls(monkeypatch, SessionState, "apply")

    assert await tab.turns() == ["Afresh"]
    assert len(taken) == 2


async def test_chunks_are_extracted_once(desk, monkeypatch):
    tab = Tab(desk.alpha)
    await tab.fetch("Acme earned $41 million.")
    await tab.overflow()
    extractions = count_calls(monkeypatch, reader, "extract")

    first, second = await tab.chunks(), await tab.chunks()

    assert "$41 million" in first[0]["text"]
    assert (second, len(extractions)) == (first, 1)


async def test_a_page_of_traces_ends_at_its_bytes(desk, small_pages):
    # The last is short as text, but large once it is decoded.
    logged = [*map(filler, range(6)), [{}] * 200]
    for data in logged:
        await desk.alpha.call("log_process", process_name="step", data=data)

    pages = [await desk.alpha.call("list_traces", order="oldest")]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(await desk.alpha.call("list_traces", order="oldest", cursor=cursor))

    assert [len(page["traces"]) for page in pages] == [3, 3, 1]
    assert [trace["data"] for page in pages for trace in page["traces"]] == logged


async def test_consolidation_reads_beyond_the_first_page(desk, small_pages, fetches):
    for number in range(6):
        await desk.alpha.store("Spreads widen into the close", payload=filler(number))
        await desk.alpha.call("log_process", process_name="order", data={"error": "Late", "log": filler(0)})
    fetches.clear()

    lessons = (await desk.alpha.call("consolidate"))["lessons"]

    assert [lesson["payload"]["occurrences"] for lesson in lessons] == [6, 6]
    assert max(map(sum, fetches)) < PAGE_BYTES


async def test_versions_come_in_pages_that_the_client_joins(desk, monkeypatch):
    monkeypatch.setattr(workspace, "VERSIONS_PER_PAGE", 2)
    for size in range(5):
        await desk.alpha.call("put_file", path="plan.md", body=b"x" * size)

    first = await desk.alpha.call("list_file_versions", path="plan.md")
    async with AsyncMemoryClient(desk.server.url, desk.alpha.secret) as client:
        versions = await client.list_file_versions("plan.md")

    assert len(first["versions"]) == 2
    assert [(file.version, file.size) for file in versions] == [(size + 1, size) for size in range(5)]


async def test_a_kept_text_merges_only_with_one_from_the_same_session(desk):
    text, tabs = "Holds Acme", [Tab(desk.alpha, name) for name in ("one", "two")]
    stored = await desk.alpha.store(text, session_id="one")
    for tab in tabs:
        await tab.say("I hold Acme")
    kept, other, again = [await tab.call("keep_from_session", text=text) for tab in (*tabs, tabs[0])]

    erased = await Tab(desk.admin, "one").call("forget_session", pool_id="alpha", agent_id="alpha")

    assert erased["forgotten"] == [kept["memory_id"]] == [again["memory_id"]]
    assert set(await desk.alpha.search_ids(text)) == {stored["memory_id"], other["memory_id"]}
