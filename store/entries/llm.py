"""The optional language model: an OpenAI-compatible `/chat/completions` endpoint."""

import asyncio

import httpx
import msgspec
from msgspec import Struct

from ...schema.errors import Unavailable
from ..options import EntryOptions

_PATH = "/chat/completions"
_TIMEOUT_SECONDS = 90


class _Message(Struct):
    content: str


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Reply(Struct):
    choices: list[_Choice]


async def complete(options: EntryOptions, instruction: str, material: str) -> str:
    """The model's reply. A failure is `Unavailable`, and omits the URL and reply, which may hold secrets."""
    body = {
        "model": options.llm_model,
        "messages": [{"role": "system", "content": instruction}, {"role": "user", "content": material}],
    }
    headers = {"Authorization": f"Bearer {options.llm_api_key}"} if options.llm_api_key else {}
    try:
        base = httpx.URL(options.llm_url or "")
        url = base.copy_with(path=base.path.rstrip("/").removesuffix(_PATH) + _PATH)
        # Making a client loads the certificates, which would hold up the event loop.
        client = await asyncio.to_thread(httpx.AsyncClient, timeout=httpx.Timeout(None, connect=5))
        async with client, asyncio.timeout(_TIMEOUT_SECONDS):
            response = await client.post(url, json=body, headers=headers)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, TimeoutError) as error:
        raise _failure(f"could not be reached ({type(error).__name__})") from None
    if not response.is_success:
        raise _failure(f"answered {response.status_code}")
    try:
        choice = msgspec.json.decode(response.content, type=_Reply).choices[0]
    except (ValueError, IndexError):
        raise _failure("did not answer with a chat completion") from None
    if choice.finish_reason == "length" or not choice.message.content.strip():
        raise _failure("gave an empty or unfinished answer")
    return choice.message.content.strip()


def _failure(cause: str) -> Unavailable:
    return Unavailable(f"The LLM endpoint {cause}. Check MEMORY_LLM_URL, its key and the model's name.")
