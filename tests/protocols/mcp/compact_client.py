"""Calling the compact tools, as a model does."""

import re

from tests.protocols.messages import rpc

NOTHING = "Nothing relevant in memory."


class ToolError(Exception):
    pass


async def use(actor, tool, /, **arguments):
    """The tool's text, or `ToolError`."""
    response = await actor.http.post("/mcp/compact", json=rpc("tools/call", name=tool, arguments=arguments))
    result = response.json()["result"]
    (content,) = result["content"]
    if result.get("isError"):
        raise ToolError(content["text"])
    return content["text"]


async def attempt(actor, tool, /, **arguments):
    """The tool's text, or that of its error."""
    try:
        return await use(actor, tool, **arguments)
    except ToolError as error:
        return f"Error: {error}"


async def remember(actor, text, **arguments):
    return ref_in(await use(actor, "remember", text=text, **arguments))


def refs_in(text):
    return re.findall(r"\[([0-9a-f]+)\]", text)


def ref_in(text):
    return refs_in(text)[0]
