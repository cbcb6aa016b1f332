"""An extension whose operations reach the corners of the adapters."""

import asyncio

from finagent_memory.protocols.extensions import Permission, Reader, Request, operation


class File(Request, kw_only=True):
    path: str
    body: bytes
    content_type: str = "application/octet-stream"


class Named(Request, kw_only=True):
    name: str


gate = asyncio.Event()
arrivals = asyncio.Queue()


def hold_calls():
    """Close the gate, and discard the arrivals that earlier tests left."""
    gate.clear()
    while not arrivals.empty():
        arrivals.get_nowait()


@operation(put="/v1/probes/files/{path:path}", toolset="workspace", needs=Permission.READ)
async def echo_file(request: File, reader: Reader) -> File:
    """Return the file."""
    return request


@operation(get="/v1/probes/{name}/echo", toolset="sessions", needs=Permission.READ)
async def echo_name(request: Named, reader: Reader) -> Named:
    """Return the name."""
    return request


@operation(post="/v1/probes/crash", for_agents=True, needs=Permission.READ)
async def crash(request: Named, reader: Reader) -> Named:
    """Fail with a message that quotes the request."""
    raise ValueError(request.name)


@operation(post="/v1/probes/wait", needs=Permission.READ)
async def wait_at_gate(request: Request, reader: Reader) -> Request:
    """Stay open until the test opens the gate."""
    arrivals.put_nowait(reader.caller)
    await gate.wait()
    return request


@operation(post="/v1/probes/wait-to-reply", needs=Permission.READ, large_replies=True)
async def wait_to_reply(request: Request, reader: Reader) -> Request:
    """The same, for an operation whose reply may be large."""
    return await wait_at_gate.handler(request, reader)
