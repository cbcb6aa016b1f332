"""Answers and summaries against the replies that real providers give."""

import json
from dataclasses import replace

import pytest

from finagent_memory.app.service import doctor
from finagent_memory.app.settings import Settings
from finagent_memory.schema.errors import StartupError
from finagent_memory.store.embedding.openai_api import EndpointError
from finagent_memory.store.entries.completions import Completion
from finagent_memory.store.entries.llm import estimate_tokens
from finagent_memory.store.entries.sessions import compression
from finagent_memory.store.entries.sessions.log import StoredPage, StoredSettings
from tests.refusals import refusal

ANSWER = "It was 76% [1]."


def completion(content, finish_reason="stop", prompt_tokens=100, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice], "usage": {"prompt_tokens": prompt_tokens}}).encode()


def prompt_of(request):
    return "".join(message["content"] for message in request.json["messages"])


def figures(count, start=0):
    return " ".join(f"Mine {n} sold {n * 7919:,} tonnes at ${n}.25." for n in range(start, start + count))


@pytest.fixture(scope="module")
async def asker(server):
    alpha = (await server.desk()).alpha
    await alpha.store("NVDA's gross margin was 76%")
    return alpha


def ask(actor, query="NVDA's margin?", **arguments):
    return actor.call("answer_question", query=query, **arguments)


async def summaries(server, text):
    options = server.store.resources.entry_options
    page = StoredPage(rules=StoredSettings.of(options), source_type="web_search", content=text)
    return await compression.summarise(options, [page], page.rules)


@pytest.mark.parametrize(
    "reply",
    [
        completion(f"<think>see [2]</think>\n\n{ANSWER}"),
        completion(f"see [2]\n</think>\n{ANSWER}"),
        completion(f"<think>see [2]</think>{ANSWER}<Thinking>or [3]</Thinking>"),
        completion(f"<think>I end with </think>, see [2]</think><answer>{ANSWER}</answer>"),
        completion(f"[THINK]see [2][/THINK]{ANSWER}"),
        completion(f"<seed:think>see [2]</seed:think>{ANSWER}"),
        completion(f"◁think▷see [2]◁/think▷{ANSWER}"),
        completion(f"<|channel|>analysis<|message|>[2]<|start|>assistant<|channel|>final<|message|>{ANSWER}"),
        completion(f"Here is my thought process:\nsee [2]\nHere is my response:\n{ANSWER}"),
        completion(ANSWER, reasoning_content="see [2]", reasoning="see [2]", refusal=None),
        completion([{"type": "thinking", "thinking": [{"text": "[2]"}]}, {"type": "text", "text": ANSWER}]),
        completion(ANSWER, finish_reason=None),
    ],
)
def test_reasoning_is_no_part_of_an_answer(reply):
    assert Completion.decode(reply).answer() == ANSWER


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(ANSWER, "content_filter"), "content filter"),
        (completion(None, "content_filter"), "content filter"),
        (completion(None, refusal="I cannot help with that."), "refused"),
        (completion(ANSWER, "length"), "token limit"),
        (completion(None, "length", reasoning_content="see [1]"), "token limit"),
        (completion(ANSWER, "abort"), "unfinished"),
        (completion(f"<think>{ANSWER}"), "while reasoning"),
        (completion(f"<think>{ANSWER}</think>"), "empty"),
        (completion(None), "empty"),
    ],
)
def test_a_reply_without_a_whole_answer_says_why_and_does_not_blame_the_settings(reply, cause):
    with pytest.raises(EndpointError, match=cause) as raised:
        Completion.decode(reply).answer()

    assert "URL" not in str(raised.value)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>see [1]</think>NO ANSWER", None),
        ("**NO ANSWER**", None),
        ("No answer.", None),
        ("Memory [1] is about something else.\n\nNO ANSWER", None),
        (f"<think>NO ANSWER? See [7].</think>{ANSWER}", ANSWER),
        ("It was 76% \u30101\u3011.", ANSWER),
    ],
)
async def test_only_the_final_words_decide_whether_there_is_an_answer(asker, llm, reply, answer):
    llm.answer = lambda material: reply

    result = await ask(asker)

    assert (result["answer"], len(result["citations"])) == (answer, 1 if answer else 0)


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        ((429, {}, b"{}"), 503, "rate limit"),
        ((200, {}, completion(ANSWER, "content_filter")), 503, "content filter"),
        ((400, {}, b'{"error": {"code": "content_filter", "param": "prompt"}}'), 422, "content filter"),
        ((400, {}, b'{"error": {"code": "context_length_exceeded"}}'), 422, "MEMORY_LLM_CONTEXT_TOKENS"),
    ],
)
async def test_a_failure_reaches_the_caller_with_its_cause(asker, llm, reply, status, cause):
    llm.reply = lambda _: reply

    refused = await refusal(ask(asker))

    assert (refused.status, cause in refused.detail, "URL" in refused.detail) == (status, True, False)


async def test_a_passing_failure_is_retried_and_a_long_pause_is_passed_on(server, asker, llm):
    llm.answer = lambda material: [429, 503, ANSWER][len(llm.requests) - 1]
    assert (await ask(asker))["answer"] == ANSWER

    llm.reply = lambda _: (429, {"Retry-After": "600"}, b"{}")
    reply = await server.client(asker.secret).post("/v1/answer", json={"query": "NVDA's margin?"})
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "600")


async def store_long_memories(desk):
    await desk.alpha.call("create_memories", memories=[{"text": figures(20, n * 20)} for n in range(12)])


async def test_a_question_is_sent_with_as_many_memories_as_the_context_holds(server, desk, llm, monkeypatch):
    await store_long_memories(desk)
    llm.answer = lambda material: "Many [1]."

    assert (await ask(desk.alpha, figures(200), max_tokens=20_000))["citations"]
    assert prompt_of(llm.requests[0]).count("> Mine") == 12

    resources = server.store.resources
    monkeypatch.setattr(resources, "entry_options", replace(resources.entry_options, llm_context_tokens=4096))
    assert (await ask(desk.alpha, "Tonnes sold?", max_tokens=20_000))["citations"]
    assert 2000 < estimate_tokens(prompt_of(llm.requests[1])) <= 3072
    assert "MEMORY_LLM_CONTEXT_TOKENS" in (await refusal(ask(desk.alpha, figures(200)))).detail


@pytest.mark.parametrize("cut_to", [2048, 2050, 4095])
async def test_a_prompt_that_ollama_cuts_is_sent_again_with_fewer_memories(desk, llm, cut_to):
    def ollama(request):
        tokens = estimate_tokens(prompt_of(request))
        reply = completion("Whole [1]." if tokens < cut_to else "Cut [1].", prompt_tokens=min(tokens, cut_to))
        return 200, {}, json.dumps(json.loads(reply) | {"system_fingerprint": "fp_ollama"}).encode()

    await store_long_memories(desk)
    llm.reply = ollama

    assert (await ask(desk.alpha, "Tonnes sold?", max_tokens=20_000))["answer"] == "Whole [1]."
    assert len(llm.requests) == 2
    assert "MEMORY_LLM_CONTEXT_TOKENS" in (await refusal(ask(desk.alpha, figures(200)))).detail


def test_the_doctor_tries_the_llm(mock_server):
    settings = Settings(llm_url=mock_server.url, llm_model="small")

    mock_server.reply = lambda _: (200, {}, completion("Yes"))
    ((verdict, detail),) = doctor._llm(settings)
    assert (verdict, detail.startswith("small works")) == ("ok", True)

    mock_server.reply = lambda _: (401, {}, b"{}")
    with pytest.raises(StartupError, match="refuses the key"):
        list(doctor._llm(settings))
    assert list(doctor._llm(Settings())) == []


async def test_long_notes_are_summarised_in_parts_that_fit_and_without_the_reasoning(server, llm):
    filtered, good = completion("Mines", "content_filter"), completion("<think>Hm.</think>Mines sold ore.")
    llm.reply = lambda _: (200, {}, filtered if len(llm.requests) == 1 else good)

    first, *rest = await summaries(server, figures(600))

    prompts = [prompt_of(request) for request in llm.requests]
    assert max(sum(map(str.isdigit, prompt)) + prompt.count(" ") for prompt in prompts) < 2048
    assert sum(prompt.count(" tonnes ") for prompt in prompts) == 600
    assert first.method == "extractive"
    assert {(chunk.method, chunk.text) for chunk in rest} == {("llm", "Mines sold ore.")}
