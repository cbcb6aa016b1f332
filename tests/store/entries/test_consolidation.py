"""Lessons from what recurs, and answers from memory."""

import pytest

from tests.refusals import refusal
from tests.store.entries.calls import fail, lessons
from tests.store.runs.backtest import Backtest

SPREADS = [
    "NVDA spreads widen sharply into the close",
    "NVDA spreads widened sharply into the close again",
    "Into the close, NVDA spreads widen sharply",
]


async def test_recurring_memories_become_one_lesson_that_cites_them(any_desk):
    alpha = any_desk.alpha
    await alpha.store("The Fed meets on Wednesday")
    await any_desk.alpha_peer.store(SPREADS[0], visibility="pool")
    sources = [(await alpha.store(text))["memory_id"] for text in SPREADS[:2]]
    assert await lessons(alpha) == []
    sources.append((await alpha.store(SPREADS[2]))["memory_id"])

    (lesson,) = await lessons(alpha)
    (again,) = await lessons(alpha)

    assert (lesson["kind"], lesson["derived_from"]) == ("lesson", sources)
    assert SPREADS[0] in lesson["text"]
    assert (again["memory_id"], again["duplicate"]) == (lesson["memory_id"], True)
    assert await alpha.search_ids("spreads", kind="lesson") == [lesson["memory_id"]]


async def test_recurring_outcomes_become_lessons(desk):
    for number in range(3):
        decision = await desk.alpha.store(f"Buy TSLA, lot {number}", kind="decision", symbols=["TSLA"])
        outcome = {"value": -0.02, "lesson": "Do not chase gaps"}
        await desk.alpha.call("record_outcome", memory_id=decision["memory_id"], **outcome)

    lost, taught = await lessons(desk.alpha)

    assert (lost["text"], lost["symbols"]) == ("Recent decisions on TSLA have mostly lost.", ["TSLA"])
    assert "Do not chase gaps" in taught["text"]
    assert decision["memory_id"] in lost["derived_from"]
    for decision in (await desk.alpha.call("list_memories", kind="decision"))["memories"]:
        await desk.alpha.call("record_outcome", memory_id=decision["memory_id"], value=0.05)
    await lessons(desk.alpha)
    assert await desk.alpha.texts(kind="lesson", symbols="TSLA") == [
        "Recent decisions on TSLA have mostly won."
    ]


async def test_a_lesson_is_learnt_once_as_its_pattern_grows_and_stays_out_once_retracted(desk):
    trace_ids = await fail(desk.alpha, 3)
    (first,) = await lessons(desk.alpha)
    await fail(desk.alpha, 1)
    (second,) = await lessons(desk.alpha)
    assert first["payload"] == {"occurrences": 3, "trace_ids": trace_ids}
    assert (second["memory_id"], second["duplicate"]) == (first["memory_id"], True)
    assert await desk.alpha.texts() == ["The process order keeps failing: Broker timed out after N s"]

    await desk.alpha.call("retract_memory", memory_id=second["memory_id"], reason="It was the test broker")
    await fail(desk.alpha, 1)

    assert await desk.alpha.call("consolidate") == {"lessons": [], "barred": 1}
    assert await desk.alpha.texts() == []


async def test_a_lesson_for_the_whole_desk_waits_for_review(desk):
    await fail(desk.alpha, 3)

    (lesson,) = await lessons(desk.alpha, visibility="tenant")

    assert (lesson["status"], await desk.risk.texts()) == ("pending", [])
    assert (await lessons(desk.alpha, visibility="tenant"))[0]["memory_id"] == lesson["memory_id"]
    await desk.reviewer.call("verify_memory", memory_id=lesson["memory_id"])
    assert await desk.risk.texts() == [lesson["text"]]


async def test_forgetting_a_source_erases_the_lesson(desk):
    trace_ids = await fail(desk.alpha, 3)
    sources = [await desk.alpha.store(text) for text in SPREADS]
    assert len(await lessons(desk.alpha)) == 2

    await desk.admin.call("forget_traces", pool_id="alpha", agent_id="alpha", trace_id=trace_ids[1])
    assert len(await desk.alpha.texts(kind="lesson")) == 1
    await desk.admin.call("forget_memory", memory_id=sources[0]["memory_id"])

    assert await desk.alpha.texts(kind="lesson") == await lessons(desk.alpha) == []


async def test_in_a_run_it_looks_back_from_the_clock_and_stays_in_the_run(desk):
    await fail(desk.alpha, 3)
    run = await Backtest.start(desk)
    assert await lessons(run.alpha) == []
    await fail(run.alpha, 3)
    await run.advance("2020-01-10")

    assert await lessons(run.alpha) == []
    (lesson,) = await lessons(run.alpha, days_back=10)
    assert lesson["known_at"] == "2020-01-10T00:00:00Z"
    assert await desk.alpha.texts() == []


async def test_an_answer_cites_what_the_key_may_read_and_flags_other_figures(any_desk, llm):
    fact = await any_desk.alpha.store("NVDA's gross margin was 76%")
    await any_desk.risk.store("NVDA's gross margin limit is secret")
    llm.answer = lambda material: "It was 76% [1], up from 64%."

    answer = await any_desk.alpha.call("answer_question", query="What was NVDA's gross margin?")

    assert answer["citations"] == [{"number": 1, "memory_id": fact["memory_id"]}]
    assert answer["unsupported"] == ["64 %"]
    material = llm.requests[0].json["messages"][-1]["content"]
    assert ("76%" in material, "secret" in material) == (True, False)
    past = await any_desk.alpha.call("answer_question", query="NVDA's margin?", as_of="2020-01-01")
    assert (past["answer"], len(llm.requests)) == (None, 1)


@pytest.mark.parametrize("reply", [500, "It was 76%.", "It was 76% [7]."])
async def test_an_answer_without_a_true_citation_is_not_passed_on(desk, llm, reply):
    await desk.alpha.store("NVDA's gross margin was 76%")
    llm.answer = lambda material: reply

    assert (await refusal(desk.alpha.call("answer_question", query="NVDA's margin?"))).status == 503


async def test_answering_without_an_llm_names_the_setting(desk):
    assert "MEMORY_LLM_URL" in (await refusal(desk.alpha.call("answer_question", query="Why?"))).detail
