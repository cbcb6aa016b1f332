import json
from dataclasses import replace

import pytest


@pytest.fixture
def llm(mock_server, server, monkeypatch):
    """The server's LLM. Set its `answer` to a function from the material to a text, or to a status."""

    def reply(request):
        answer = mock_server.answer(request.json["messages"][-1]["content"])
        if isinstance(answer, int):
            return answer, {}, b"{}"
        return 200, {}, json.dumps({"choices": [{"message": {"content": answer}}]}).encode()

    mock_server.reply = reply
    options = replace(
        server.store.resources.entry_options,
        llm_url=f"{mock_server.url}/v1",
        llm_model="small",
        llm_api_key="llm-key",
    )
    monkeypatch.setattr(server.store.resources, "entry_options", options)
    return mock_server
