"""FinSearch's methods, and the client's other methods for entries, against the real server."""

import asyncio
import json
from enum import Enum

import pytest

from finagent_memory.client import AsyncMemoryClient, ContextManager, InvalidInput, MemoryClient, TooLarge
from finagent_memory.schema.workspace import FILE_BYTES


class Mode(Enum):
    RESEARCH = "research"


@pytest.fixture
def manager(desk):
    with MemoryClient(desk.server.url, desk.alpha.secret) as client:
        yield ContextManager(client)


async def test_a_research_session_goes_as_it_does_in_finsearch(manager):
    def research():
        tab = manager.api_session_id("ana/1")
        manager.set_system_prompt(tab, "Be brief")
        manager.update_metadata(tab, Mode.RESEARCH, current_url="https://a.example")
        manager.update_metadata(tab, user_timezone="Asia/Tokyo")
        manager.configure(tab, idle_seconds=0)
        manager.add_user_message(tab, "How did NVDA do?")
        manager.add_fetched_context(tab, "js_scraping", "NVDA rose 4%", "https://a.example")
        manager.add_fetched_context(tab, "web_search", "AMD fell 2%", "https://b.example")
        manager.add_assistant_message(tab, "It rose.", "small", tools_used=["search"])

        full = manager.get_full_context(tab)
        assert json.loads(manager.export_session_json(tab)) == full
        assert full["metadata"].items() >= {"session_id": "api_user_ana/1", "mode": "research"}.items()
        assert full["conversation_history"][1]["metadata"]["tools_used"] == ["search"]
        assert manager.get_scraped_urls(tab) == ["https://a.example", "https://b.example"]
        assert manager.get_formatted_messages_for_api(tab)[-1] == {"role": "assistant", "content": "It rose."}
        assert "NVDA rose 4%" in manager.get_relevant_context(tab, "NVDA")

        manager.clear_conversation_history(tab)
        manager.clear_fetched_context(tab, "web_search")
        stats = manager.get_session_stats(tab)
        assert (stats["message_count"], stats["total_fetched_items"], stats["expires_at"]) == (0, 1, None)
        manager.clear_session(tab)
        assert manager.get_session_stats(tab)["token_count"] == 0

    await asyncio.to_thread(research)


async def test_a_session_that_has_not_begun_reads_as_a_cleared_one(manager):
    def compare():
        new, cleared = manager.api_session_id(), manager.api_session_id()
        manager.clear_session(cleared)

        assert manager.get_full_context(new).keys() == manager.get_full_context(cleared).keys()
        empty, real = manager.get_session_stats(new), manager.get_session_stats(cleared)
        assert {name for name in empty if empty[name] != real[name]} == {"session_id", "last_updated"}
        assert manager.get_formatted_messages_for_api(new) == manager.get_scraped_urls(new) == []
        assert manager.get_relevant_context(new) == ""

    await asyncio.to_thread(compare)


async def test_files_traces_and_lessons_go_through_the_client(desk):
    async with AsyncMemoryClient(desk.server.url, desk.alpha.secret) as memory:
        path = "plans/50% #1?.md"
        await memory.put_file(path, "Vendre à 5 €")
        for _ in range(3):
            await memory.log_process("order", {"error": "Rejected"}, {"agent_id": "alpha", "run_id": "r"})

        assert await memory.get_file(path) == "Vendre à 5 €".encode()
        assert [file.path async for file in memory.iter_files()] == [path]
        assert len([trace async for trace in memory.iter_traces(metadata_run_id="r", limit=2)]) == 3
        assert "order keeps failing" in (await memory.consolidate()).lessons[0].text
        with pytest.raises(InvalidInput):
            await memory.get_file("../../me")
        with pytest.raises(TooLarge):
            await memory.put_file("big", bytes(FILE_BYTES + 1))
