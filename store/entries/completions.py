"""The answer in a chat completion, without the model's reasoning."""

import re

import msgspec
from msgspec import Struct

from ..embedding.openai_api import EndpointError

# Each server has its own word for a natural end.
_FINISHED = {"", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"}
_TAG = r"(?:\w{1,8}:)?(?:think|thinking|thought|reasoning)"
# A server that does not know its model's marks leaves the reasoning in the content, between these.
_REASONING_MARK = re.compile(
    rf"(?P<opening><{_TAG}>|\[THINK\]|◁think▷|<\|channel\|>analysis|<\|channel>thought"
    r"|<\|(?:START_THINKING|begin_of_thought)\|>)"
    rf"|</{_TAG}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|<channel\|>"
    r"|<\|(?:END_THINKING|end_of_thought)\|>",
    re.I,
)
# IBM's Granite marks its reasoning in plain words, so these count only as a pair that opens the reply.
_GRANITE_REASONING = re.compile(r"^\s*Here(?: is|'s) my thought process:.*?Here(?: is|'s) my response:", re.S)
_ANSWER_MARK = re.compile(r"</?(?:answer|response)>|<\|start\|>assistant|<\|\w{1,30}\|>")


class NoAnswerError(EndpointError):
    """The endpoint works, but this reply holds no whole answer."""


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None


class Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None
    system_fingerprint: str | None = None

    @staticmethod
    def decode(content: bytes) -> "Completion":
        try:
            completion = msgspec.json.decode(content, type=Completion)
        except ValueError:
            completion = Completion([])
        if not completion.choices:
            raise EndpointError("did not answer with a chat completion")
        return completion

    def answer(self) -> str:
        """Raises `NoAnswerError`."""
        choice = self.choices[0]
        message, reason = choice.message or _Message(), (choice.finish_reason or "").lower()
        if reason == "content_filter":
            raise NoAnswerError("withheld the answer: its content filter stopped it", "Reword the request.")
        if message.refusal or reason == "refusal":
            raise NoAnswerError("refused to answer", "Reword the request.")
        if reason in ("length", "model_length", "max_tokens"):
            advice = "Ask for less, or give the model a longer context."
            raise NoAnswerError("reached its token limit, and left the answer unfinished", advice)
        if reason not in _FINISHED:
            raise NoAnswerError("left the answer unfinished", "Ask again.")
        content = message.content or ""
        if isinstance(content, list):
            content = "".join(part.text for part in content if part.type == "text")
        if not (text := _ANSWER_MARK.sub("", _without_reasoning(content)).strip()):
            raise NoAnswerError("gave an empty answer, or reasoning alone", "Ask again.")
        return text


def _without_reasoning(content: str) -> str:
    """A closing mark alone ends reasoning too: some chat templates put the opening one in the prompt."""
    content = _GRANITE_REASONING.sub("", content)
    kept: list[str] = []
    position, is_open = 0, False
    for mark in _REASONING_MARK.finditer(content):
        if not is_open and mark["opening"]:
            kept.append(content[position : mark.start()])
        elif not is_open:
            kept.clear()
        position, is_open = mark.end(), bool(mark["opening"])
    if is_open:
        raise NoAnswerError("stopped while reasoning, and left the answer unfinished", "Ask again.")
    return "".join(kept) + content[position:]
