import asyncio
import socket

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route

from finagent_memory.app.http import server
from finagent_memory.app.http.server import bound_ports, http_server, local_url
from finagent_memory.app.settings import Settings
from finagent_memory.schema.errors import StartupError


@pytest.mark.parametrize(
    ("field", "variable"), [("port", "MEMORY_SERVER_PORT"), ("a2a_server_port", "A2A_SERVER_PORT")]
)
def test_a_taken_port_names_its_setting(field, variable):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        ports = {"port": 0, "mcp_server_port": 0, "a2a_server_port": 0, field: port}

        with (
            pytest.raises(StartupError, match=f"^Port {port} is already in use. Set {variable}"),
            bound_ports(Settings(legacy=True, **ports)),
        ):
            pass


def test_legacy_beyond_loopback_is_refused_before_anything_is_bound(monkeypatch):
    monkeypatch.delattr(socket, "create_server")

    with (
        pytest.raises(StartupError, match="MEMORY_LEGACY_ALLOW_REMOTE"),
        bound_ports(Settings(legacy=True, host="0.0.0.0")),
    ):
        pass


async def test_one_app_answers_on_the_legacy_ports_and_can_tell_them_apart():
    app = Starlette(routes=[Route("/", lambda request: PlainTextResponse(str(request.scope["server"][1])))])

    with bound_ports(Settings(legacy=True, port=0, mcp_server_port=0, a2a_server_port=0)) as (bound, sockets):
        async with http_server(app, sockets), httpx.AsyncClient() as client:
            for port in (bound.port, bound.mcp_server_port, bound.a2a_server_port):
                assert (await client.get(f"http://127.0.0.1:{port}/")).text == str(port)


async def test_shutdown_finishes_a_request_in_flight_and_does_not_wait_for_a_stream(monkeypatch):
    monkeypatch.setattr(server, "STREAM_DRAIN_SECONDS", 0.2)
    writing, stream_ended = asyncio.Event(), asyncio.Event()

    async def write(request):
        writing.set()
        await stream_ended.wait()
        return PlainTextResponse("written")

    async def events():
        try:
            yield "first\n"
            await asyncio.Event().wait()
        finally:
            stream_ended.set()

    app = Starlette(routes=[Route("/write", write), Route("/stream", lambda _: StreamingResponse(events()))])
    with bound_ports(Settings(port=0)) as (bound, sockets):
        async with httpx.AsyncClient(base_url=local_url(bound)) as client:
            async with http_server(app, sockets):
                stream = await client.send(client.build_request("GET", "/stream"), stream=True)
                in_flight = asyncio.create_task(client.get("/write"))
                await writing.wait()

            assert (await in_flight).text == "written"
            await stream.aclose()
            with pytest.raises(httpx.ConnectError):
                await client.get("/write")
