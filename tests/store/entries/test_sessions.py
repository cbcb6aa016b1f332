"""Research sessions: what they hold, who sees them, and when they end."""

import asyncio
from datetime import datetime, timedelta

import pytest

from tests.desk import Actor
from tests.refusals import refusal
from tests.store.entries.research import Tab


def later(moment, **span):
    return (datetime.fromisoformat(moment) + timedelta(**span)).isoformat()


async def test_a_session_holds_its_prompt_metadata_pages_and_turns(any_desk):
    tab = Tab(any_desk.alpha, "api_user_zoë/1")
    await tab.call("update_session", system_prompt="Be brief", metadata={"mode": "research"})
    await tab.call("update_session", metadata={"current_url": "https://news.example/a"})
    await tab.say("How did NVDA do?", timestamp="2024-03-01T09:00:00Z")
    await tab.fetch("NVDA rose 4%", url="https://news.example/a", extracted_data={"move": 0.04})
    await tab.say("It rose.", "assistant", metadata={"model": "small"})

    session = await tab.call("get_session")
    stats = await tab.call("get_session_stats")
    chat = (await tab.call("get_chat_messages"))["messages"]

    question, answer = session["conversation_history"]
    (page,) = session["fetched_context"]["web_search"]
    assert (question["timestamp"], answer["metadata"]) == ("2024-03-01T09:00:00Z", {"model": "small"})
    assert (page["url"], page["extracted_data"]) == ("https://news.example/a", {"move": 0.04})
    assert session["metadata"].items() >= {"mode": "research", "message_count": 2, "token_count": 11}.items()
    assert stats["fetched_context_counts"] == {"web_search": 1, "js_scraping": 0}
    assert (stats["token_count"], stats["current_url"]) == (11, "https://news.example/a")
    assert [message["role"] for message in chat] == ["system", "user", "user", "assistant"]
    assert (chat[0]["content"], chat[-1]["content"]) == ("Be brief", "It rose.")
    assert "NVDA rose 4%" in chat[1]["content"]


async def test_the_routes_take_their_documented_bodies(desk):
    http, path = desk.alpha.http, "/v1/sessions/tab-1"
    page = {"source_type": "js_scraping", "content": "Margin was 61%", "url": "https://ir.example"}

    written = [
        await http.post(f"{path}/messages", json={"role": "user", "content": "Hello"}),
        await http.post(f"{path}/fetched", json=page),
        await http.post(f"{path}/clear", json={"preserve_web": True}),
    ]
    context = await http.get(f"{path}/context", params={"query": "margin", "max_tokens": 100})

    assert [response.status_code for response in written] == [201, 201, 200]
    assert "Margin was 61%" in context.json()["text"]
    assert (await http.get(path)).json()["conversation_history"] == []


async def test_two_users_of_one_key_never_see_each_others_text(desk):
    secrets = {"api_user_a": "Zanzibar Mining", "api_user_b": "Quokka Bank"}
    tabs = {name: Tab(desk.alpha, name) for name in secrets}
    for name, secret in secrets.items():
        await tabs[name].fetch(f"{secret} earned $41 million.")
        await tabs[name].say(f"I hold {secret}")

    for compressed in (False, True):
        for name, tab in tabs.items():
            if compressed:
                await tab.overflow()
                assert secrets[name] in (await tab.chunks())[0]["text"]
            seen = await tab.everything("Zanzibar Quokka earned")
            assert [secret for secret in secrets.values() if secret in seen] == [secrets[name]]


async def test_a_session_reaches_search_only_when_it_is_kept(any_desk):
    alpha, tab = any_desk.alpha, Tab(any_desk.alpha)
    page = await tab.fetch("Zanzibar Mining earned $41 million.", url="https://ir.example/q4")
    assert await alpha.search("Zanzibar") == []

    kept = await tab.call("keep_from_session", entry_id=page["entry_id"], symbols=["ZAN"])
    await tab.call("clear_session")

    assert await alpha.search_ids("Zanzibar") == [kept["memory_id"]]
    assert (kept["source"], kept["session_id"], kept["derived_from"]) == ("https://ir.example/q4", "tab", [])


async def test_a_withdrawn_text_cannot_be_kept_from_a_session(desk):
    wrong = await desk.alpha.store("The dividend is $2.50")
    await desk.alpha.call("retract_memory", memory_id=wrong["memory_id"], reason="Misread")
    tab = Tab(desk.alpha)
    said = await tab.say("The dividend is $2.50")

    assert (await refusal(tab.call("keep_from_session", entry_id=said["entry_id"]))).code == "tombstoned"


@pytest.mark.parametrize(
    ("name", "arguments", "left"),
    [
        ("clear_session", {}, ("", 0, 0)),
        ("clear_session", {"preserve_web": True}, ("Be brief", 0, 2)),
        ("clear_fetched", {}, ("Be brief", 1, 0)),
        ("clear_fetched", {"source_type": "js_scraping"}, ("Be brief", 1, 1)),
    ],
)
async def test_clearing_takes_only_what_it_names_and_leaves_the_past(desk, name, arguments, left):
    tab = Tab(desk.alpha)
    await tab.call("update_session", system_prompt="Be brief")
    await tab.fetch("A result")
    await tab.fetch("A page", "js_scraping")
    said = await tab.say("A question")

    await tab.call(name, **arguments)

    session = await tab.call("get_session")
    pages = sum(map(len, session["fetched_context"].values()))
    assert (session["system_prompt"], len(session["conversation_history"]), pages) == left
    assert ("A question" in await tab.everything("question")) == bool(left[1])
    assert await tab.turns(as_of=said["known_at"]) == ["A question"]


async def test_a_session_expires_after_an_idle_hour_unless_that_is_off(desk):
    brief, lasting = Tab(desk.alpha, "brief"), Tab(desk.alpha, "lasting")
    await lasting.call("update_session", settings={"idle_seconds": 0})
    await lasting.say("Hello")
    at = (await brief.say("Hello"))["known_at"]

    assert await brief.turns(as_of=later(at, minutes=59)) == ["Hello"]
    assert (await refusal(brief.turns(as_of=later(at, minutes=61)))).status == 404
    assert await lasting.turns(as_of=later(at, days=999)) == ["Hello"]
    assert (await lasting.call("get_session_stats"))["expires_at"] is None


async def test_another_server_has_the_same_session_whatever_its_own_settings(desk, other_server):
    tab = Tab(desk.alpha)
    await tab.fetch("Zanzibar Mining earned $41 million.")
    await tab.overflow()
    session, context = await tab.call("get_session"), await tab.call("get_session_context", query="earned")
    settings = {"context_manager_mode": "mem0", "mem0_context_token_limit": 3000, "session_idle_seconds": 0}

    async with other_server(**settings) as restarted:
        actor = Actor(restarted, desk.alpha.secret)
        assert await Tab(actor).call("get_session", basis=session["basis"]) == session
        assert await Tab(actor).call("get_session_context", query="earned", basis=context["basis"]) == context
        await Tab(actor, "new").say("Hello")

    in_force = (await Tab(desk.alpha, "new").call("get_session_stats"))["settings"]
    assert (
        in_force.items() >= {"context_manager_mode": "mem0", "token_limit": 3000, "idle_seconds": 0}.items()
    )


async def test_concurrent_and_retried_appends_are_each_stored_once(desk):
    tab = Tab(desk.alpha)

    replies = await asyncio.gather(*(tab.say(str(n % 10), idempotency_key=str(n % 10)) for n in range(20)))

    assert replies[:10] == replies[10:]
    assert sorted(await tab.turns()) == list("0123456789")


@pytest.mark.parametrize(
    ("name", "arguments", "field"),
    [
        ("add_message", {"role": "robot", "content": "x"}, "role"),
        ("add_message", {"role": "user", "content": "x" * 2_000_001}, "content"),
        ("add_message", {"role": "user", "content": "x", "timestamp": "noon"}, "timestamp"),
        ("update_session", {"settings": {"target_ratio": 2}}, "settings.target_ratio"),
        ("keep_from_session", {}, "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_bad_input_is_named_and_begins_no_session(desk, name, arguments, field):
    tab = Tab(desk.alpha)

    assert (await refusal(tab.call(name, **arguments))).field == field
    assert (await refusal(tab.turns())).status == 404


async def test_a_retry_of_keeping_is_answered_after_the_session_has_ended(desk):
    tab = Tab(desk.alpha)
    await tab.say("I hold Acme")
    kept = await tab.call("keep_from_session", text="Holds Acme", idempotency_key="once")
    await tab.call("clear_session")

    again = await tab.call("keep_from_session", text="Holds Acme", idempotency_key="once")

    assert again["memory_id"] == kept["memory_id"]
    assert (await refusal(tab.call("keep_from_session", text="Holds Acme"))).status == 404


async def test_a_blank_query_is_the_last_question_and_a_blank_prefix_is_every_file(desk):
    tab = Tab(desk.alpha)
    await tab.fetch("Acme earned $41 million.")
    await tab.say("What did Acme earn?")
    await desk.alpha.call("put_file", path="plan.md", body=b"Hold")

    usual, blank = [await tab.call("get_session_context", **query) for query in ({}, {"query": ""})]

    assert "$41 million" in blank["text"] == usual["text"]
    assert [file["path"] for file in (await desk.alpha.call("list_files", prefix=""))["files"]] == ["plan.md"]
