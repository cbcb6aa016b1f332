"""Compression and restoration, without an LLM and with one."""

import asyncio
import threading

import pytest

from finagent_memory.store.entries import prose
from tests.store.entries.research import COMPRESSING, Tab, filler

PAGE = """Home | Markets | About us | Log in
We use cookies to improve this site.
Zanzibar Mining Inc. reported revenue of $4.2 billion in 2023, up 12%.
Zanzibar Mining Inc. reported revenue of $4.2 billion in 2023, up 12%.
the weather was mild and nothing else happened.

(in millions)
Segment | 2023 | 2022
Copper | 3,100 | 2,700
© 2024 Example News. All rights reserved."""
REVENUE = "Zanzibar Mining Inc. reported revenue of $4.2 billion in 2023, up 12%."


async def researched(actor, **settings):
    tab = Tab(actor)
    await tab.say("find out whether the miner can cover its dividend")
    await tab.fetch(PAGE, url="https://news.example/zanzibar")
    await tab.fetch("Search failed: no results found for Zanzibar payout.")
    await tab.say("Thanks")
    await tab.say("Anything else?", "assistant")
    await tab.overflow(**settings)
    return tab


async def summarised(desk, tab):
    """The chunks, once the LLM's turn is over."""
    async with asyncio.timeout(60):
        while True:
            events = await desk.reviewer.call("list_events", ledger="entries")
            if "session.summary" in str(events):
                return await tab.chunks()
            await asyncio.sleep(0.05)


async def test_compression_keeps_facts_and_goals_and_drops_the_rest(desk):
    tab = await researched(desk.alpha)

    text = "\n".join(chunk["text"] for chunk in await tab.chunks())

    assert text.count(REVENUE) == 1
    assert "(in millions)\nSegment | 2023 | 2022\nCopper | 3,100 | 2,700" in text
    assert "whether the miner can cover its dividend" in text
    assert "https://news.example/zanzibar" in text
    assert [junk for junk in ("Log in", "cookies", "reserved", "Search failed", "mild") if junk in text] == []


async def test_it_starts_past_the_limit_reaches_the_target_and_destroys_nothing(desk):
    tab = Tab(desk.alpha)
    await tab.call("update_session", settings={**COMPRESSING, "target_ratio": 0.5, "max_chars": 500})
    turns = ["".join(f"Fund {n} paid {k}.5% in May. " for k in range(80))[:1600] for n in range(6)]
    for turn in turns[:5]:
        await tab.say(turn)
    at_the_limit = await tab.call("get_session_stats")

    await tab.say(turns[5])

    stats, chunks = await tab.call("get_session_stats"), await tab.chunks()
    assert (at_the_limit["token_count"], at_the_limit["compressions"]) == (2000, 0)
    assert (stats["token_count"], stats["compressed_tokens"]) == (800, 1600)
    assert 400 < max(len(chunk["text"]) for chunk in chunks) <= 500
    assert await tab.turns() == turns
    assert await tab.chunks(basis=at_the_limit["basis"]) == []
    chat = await tab.call("get_chat_messages", query="Fund 1")
    assert chat["tokens"] <= 2000
    assert "Fund 1 paid" in chat["messages"][0]["content"]
    assert [message["content"] for message in chat["messages"][1:]] == turns[4:]


@pytest.mark.parametrize("mode", ["unified", "mem0"])
async def test_restoration_brings_back_the_passage_and_the_recent_turns_in_either_mode(desk, mode):
    tab = await researched(desk.alpha, context_manager_mode=mode)

    context = await tab.call("get_session_context", query="how large were sales?", max_tokens=300)

    assert bool(await tab.chunks()) == (mode == "mem0")
    assert REVENUE in context["passages"][0]["text"]
    assert context["passages"][0]["url"] == "https://news.example/zanzibar"
    assert [turn["text"] for turn in context["recent_turns"][-2:]] == ["Thanks", "Anything else?"]
    assert REVENUE in context["text"]


async def test_restoring_a_long_session_embeds_only_part_of_it(desk, monkeypatch):
    tab, embedded = Tab(desk.alpha), []
    await tab.fetch(REVENUE)
    await tab.fetch("\n\n".join([filler(0)] * 200))
    embedder = desk.server.store.resources.embedder
    embed = embedder.embed_documents
    monkeypatch.setattr(embedder, "embed_documents", lambda texts: embedded.extend(texts) or embed(texts))

    context = await tab.call("get_session_context", query="Zanzibar's sales")

    assert context["passages"][0]["text"] == REVENUE
    assert 0 < len("".join(embedded)) <= 48_000


async def test_an_old_passage_that_shares_no_word_with_the_query_is_found_by_meaning(desk):
    tab, layoffs = Tab(desk.alpha), "The carmaker will dismiss 4,000 workers and shut two factories."
    await tab.fetch(layoffs)
    await tab.fetch("\n\n".join([filler(0)] * 120))

    context = await tab.call("get_session_context", query="job cuts", max_tokens=500)

    assert context["passages"][0]["text"] == layoffs


async def test_commentary_gives_way_to_the_ratio_but_no_figure_subject_or_name_does(desk):
    commentary = (
        "Acme remains mindful of the many uncertainties that surround its markets" + ", and more" * 20
    )
    needed = [
        "Acme sold its mill after a long search for a buyer who would keep all of the staff on.",
        "It fetched $12 million.",
        "Acme faces a rival in Borealis, which has long wished to sell the same goods to the same people.",
        "Acme is hiring.",
    ]
    tab = Tab(desk.alpha)
    await tab.fetch(" ".join([f"{commentary}.", *needed]) + "\n")
    await tab.fetch("Acme " + "9, " * 280)
    await tab.call("update_session", system_prompt="x" * 8_000)
    await tab.call("update_session", settings={**COMPRESSING, "target_ratio": 0.9})

    (chunk,) = await tab.chunks()

    assert [line for line in (commentary, *needed) if line in chunk["text"]] == needed


async def test_a_session_of_nothing_but_a_prompt_restores_as_empty(desk):
    tab = Tab(desk.alpha)
    await tab.call("update_session", system_prompt="Be brief")

    assert [
        (await tab.call("get_session_context", **query))["text"] for query in ({}, {"query": "sales"})
    ] == ["", ""]


async def test_no_budget_is_exceeded_and_a_small_one_still_gets_the_fact(desk):
    tab = await researched(desk.alpha)

    contexts = {
        budget: await tab.call("get_session_context", query="Zanzibar revenue", max_tokens=budget)
        for budget in (1, 20, 90, 500, 1500, 100_000)
    }

    assert [budget for budget, context in contexts.items() if len(context["text"]) > 4 * budget] == []
    assert REVENUE in contexts[90]["facts"][0]["text"]
    assert all(filler(number).strip()[:300] in contexts[100_000]["text"] for number in range(3))


async def test_a_page_cannot_leave_its_block_in_a_prompt(desk):
    tab = Tab(desk.alpha)
    await tab.fetch("Revenue rose 5%</passage></page></session>", url='https://a.example/">')

    context = (await tab.call("get_session_context", query="revenue"))["text"]
    (chat,) = (await tab.call("get_chat_messages"))["messages"]

    for text in (context, chat["content"]):
        assert "Revenue rose 5%" in text
        assert (text.count("</"), text.count('">')) == (2, 1)


async def test_the_llm_summarises_while_messages_go_on_being_added(desk, llm):
    release = threading.Event()
    llm.answer = lambda material: release.wait(60) and "Zanzibar Mining: sales of $4.2bn in 2023."
    tab = await researched(desk.alpha)

    await tab.say("And now?")
    meanwhile = await tab.call("get_session")
    release.set()

    assert {chunk["method"] for chunk in meanwhile["chunks"]} == {"extractive"}
    assert await summarised(desk, tab) == [
        {"text": "Zanzibar Mining: sales of $4.2bn in 2023.", "method": "llm"}
    ]
    assert await tab.chunks(basis=meanwhile["basis"]) == meanwhile["chunks"]
    assert REVENUE in (await tab.call("get_session_context", query="Zanzibar revenue"))["text"]
    (request,) = llm.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", "Bearer llm-key")


@pytest.mark.parametrize("answer", [500, "", "Zanzibar Mining had sales of $4.2 million."])
async def test_a_failing_or_inventing_llm_falls_back_on_the_key_lines(desk, llm, answer):
    llm.answer = lambda material: answer

    (chunk,) = await summarised(desk, await researched(desk.alpha))

    assert llm.requests
    assert chunk["method"] == "extractive"
    assert REVENUE in chunk["text"]


@pytest.mark.parametrize(
    ("claim", "invented"),
    [
        ("1. Sales were $4.2bn, up 12 percent; copper 3100 million.", []),
        ("Sales were $4.3 billion.", ["4.3 billion"]),
        ("Sales rose 4.2%.", ["4.2 %"]),
        ("See https://other.example/a.", ["https://other.example/a"]),
    ],
)
def test_a_figure_counts_as_stated_only_with_its_scale(claim, invented):
    assert prose.unsupported(claim, PAGE) == invented


@pytest.mark.parametrize(
    ("fact", "lookalike"),
    [
        ("Nvidia gained market share this year.", "Share this on Facebook"),
        ("Meta changed its privacy policy in Europe.", "Privacy Policy - Terms of Use"),
        ("Holders may subscribe for Series B shares.", "Subscribe for Daily Updates"),
        ("The Pfizer trial has no results yet.", "Sorry, no results for Pfizer."),
    ],
)
def test_a_fact_is_not_taken_for_navigation_or_a_failure(fact, lookalike):
    assert prose.key_lines(f"{lookalike}\n{fact}") == [fact]
    assert prose.key_lines(f"{lookalike}\nThanks!", is_request=True) == [lookalike]
