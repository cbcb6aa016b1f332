"""The optional language model: an OpenAI-compatible `/chat/completions` endpoint."""

import asyncio
import math
import re
from contextlib import aclosing

from ..embedding.openai_api import Endpoint, EndpointError, FilteredError, TooLongError
from ..options import EntryOptions
from .completions import Completion

_TIMEOUT_SECONDS = 90
_TEMPLATE_TOKENS = 50  # What a chat template adds around the messages.
_ASCII_TOKEN = re.compile(r" ?[a-z]{1,5}| ?[A-Z][a-z]{0,4}|[\x00-\x7f]")
_LOWER_THE_SETTING = "Set MEMORY_LLM_CONTEXT_TOKENS to the length that the endpoint runs the model with."


class CutPromptError(TooLongError):
    def __init__(self, tokens_read: int) -> None:
        super().__init__(f"cut the prompt to {tokens_read:,} tokens", _LOWER_THE_SETTING)
        self.tokens_read = tokens_read


def estimate_tokens(text: str) -> int:
    """Errs high. The usual four characters a token fails on figures, where a digit is often a token."""
    other_bytes = len(text.encode(errors="replace")) - len(text.encode("ascii", "ignore"))
    return _ASCII_TOKEN.subn("", text)[1] + math.ceil(other_bytes / 2)


def room(context_tokens: int, instruction: str, share: float) -> int:
    """The tokens left for material, if the prompt takes this share of the context and the reply the rest."""
    return int(context_tokens * share) - estimate_tokens(instruction) - _TEMPLATE_TOKENS


async def complete(options: EntryOptions, instruction: str, material: str) -> str:
    """The model's whole answer, without its reasoning. Raises `EndpointError`."""
    body = {
        "model": options.llm_model,
        "messages": [{"role": "system", "content": instruction}, {"role": "user", "content": material}],
    }
    endpoint = await asyncio.to_thread(
        Endpoint, options.llm_url or "", "/chat/completions", options.llm_api_key, _TIMEOUT_SECONDS
    )
    try:
        async with aclosing(endpoint), asyncio.timeout(_TIMEOUT_SECONDS):
            reply = await endpoint.post(body)
    except TimeoutError:
        raise EndpointError("took too long to answer", "Ask for less, or use a faster model.") from None
    except TooLongError as error:
        raise TooLongError(error.cause, _LOWER_THE_SETTING) from None
    except FilteredError as error:
        raise FilteredError(error.cause, "Reword the request.") from None
    return await asyncio.to_thread(_answer, reply, instruction + material)


def _answer(reply: bytes, prompt: str) -> str:
    completion = Completion.decode(reply)
    # Ollama cuts a long prompt without an error. The one sign is a round count of tokens read: its whole
    # context (4,096 or 4,095) or, in newer versions, half of it and the few that it keeps (2,050).
    read = (completion.usage and completion.usage.prompt_tokens) or 0
    is_round = read > 1000 and (read + 1) % 1024 <= 4
    # Any other endpoint may be a proxy for Ollama, but is more likely to have met such a count by chance.
    margin = 1 if completion.system_fingerprint == "fp_ollama" else 2
    if is_round and estimate_tokens(prompt) > margin * read:
        raise CutPromptError(read)
    return completion.answer()
