"""Writes made while the server is away."""

import asyncio
import signal
import sys
from types import SimpleNamespace

import httpx
import pytest

from finagent_memory.client import (
    AsyncMemoryClient,
    InvalidInput,
    MemoryClient,
    OutboxFailed,
    Queued,
    Unauthenticated,
    Unreachable,
)
from tests.examples.programs import execute


class Line(httpx.AsyncHTTPTransport):
    """The way to the real server. It is up, down, or loses the replies."""

    state, attempts = "down", 0

    async def handle_async_request(self, request):
        self.attempts += 1
        if self.state == "down":
            raise httpx.ConnectError("refused")
        response = await super().handle_async_request(request)
        if self.state == "losing replies":
            await response.aclose()
            raise httpx.ReadError("reset")
        return response


@pytest.fixture
async def line():
    async with Line(verify=False) as line:
        yield line


@pytest.fixture
def connect(desk, line, tmp_path):
    http = httpx.AsyncClient(transport=line, timeout=120)
    return lambda actor=desk.alpha: AsyncMemoryClient(
        desk.server.url, actor.secret, http=http, retries=0, outbox=tmp_path
    )


async def steps(actor):
    return [trace["data"] for trace in (await actor.call("list_traces", order="oldest"))["traces"]]


async def test_writes_wait_and_the_next_call_delivers_them_first(desk, line, connect, tmp_path):
    memory = connect()
    queued = [
        await memory.store("Spreads are wide", symbols=iter(["NVDA"])),
        await memory.put_file("a.bin", b"\xff"),
        await memory.add_message("tab", "user", "Hello"),
        await memory.log_process("step", 1),
    ]
    assert queued == memory.outbox.waiting()
    with pytest.raises(Unreachable):
        await memory.search("spreads")
    with pytest.raises(Unreachable):
        await memory.flush()
    (file,) = tmp_path.iterdir()
    assert (b"Spreads" in file.read_bytes(), desk.alpha.secret.encode() in file.read_bytes()) == (True, False)
    assert file.stat().st_mode & 0o077 == 0

    line.state = "up"

    assert (await memory.log_process("step", 2)).trace_id
    assert await steps(desk.alpha) == [1, 2]
    assert await desk.alpha.texts(symbols="NVDA") == ["Spreads are wide"]
    assert await memory.get_file("a.bin") == b"\xff"
    assert (await memory.get_session_stats("tab")).message_count == 1
    assert b"Spreads" not in file.read_bytes()


async def test_a_write_whose_reply_was_lost_is_stored_once(desk, line, connect):
    memory, line.state = connect(), "losing replies"
    assert all([isinstance(await memory.log_process("step", number), Queued) for number in range(3)])
    assert await steps(desk.alpha) == [0]

    line.state = "up"

    assert (await memory.flush()).delivered == 3
    assert await steps(desk.alpha) == [0, 1, 2]


async def test_several_deliverers_keep_the_order(desk, line, connect):
    for number in range(10):
        await connect().log_process("step", number)
    line.state = "up"

    await asyncio.gather(*(connect().flush() for _ in range(3)))

    assert await steps(desk.alpha) == list(range(10))


async def test_a_refused_write_is_set_aside_and_holds_up_nothing(desk, line, connect):
    memory = connect()
    await memory.store("Bad kind", kind="rumour")
    await memory.log_process("step", 1)
    line.state = "up"

    delivery = await memory.flush()

    (refused,) = memory.outbox.refused()
    assert (delivery.delivered, delivery.refused, await steps(desk.alpha)) == (1, [refused], [1])
    assert (refused.fields["text"], refused.refusal.field) == ("Bad kind", "kind")
    memory.outbox.discard(refused)
    with pytest.raises(InvalidInput):
        await memory.store("Bad kind", kind="rumour")
    assert memory.outbox.refused() == memory.outbox.waiting() == []


async def test_a_queue_belongs_to_its_key_until_another_takes_it_over(desk, line, connect):
    await connect().log_process("step", 1)
    await desk.admin.call("revoke_key", key_id=desk.alpha.key_id)
    renewed, line.state = await desk.key("alpha", "alpha"), "up"

    assert (await connect(desk.risk).flush()).delivered == 0
    with pytest.raises(Unauthenticated):
        await connect().flush()
    async with connect(renewed) as memory:
        memory.outbox.take_over(desk.alpha.secret)

    assert (await steps(renewed), await steps(desk.risk)) == ([1], [])


async def test_what_would_mean_something_else_later_is_not_queued(desk, connect):
    memory = connect(desk.admin)

    for call in (memory.create_run("r", clock="2020-01-01"), memory.expire_matching(kind="note")):
        with pytest.raises(Unreachable):
            await call

    assert memory.outbox.waiting() == []


async def test_after_a_slow_failure_writes_do_not_wait_for_the_server(line, connect, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 10.0 * line.attempts)
    monkeypatch.setattr("finagent_memory.client.outbox.time", clock)
    memory = connect()

    for number in range(3):
        await memory.log_process("step", number)

    assert (line.attempts, len(memory.outbox.waiting())) == (1, 3)


def test_a_folder_that_cannot_be_used_is_an_error_at_once(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(OutboxFailed, match="file"):
        MemoryClient(key="", outbox=tmp_path / "file")


KILLED = """
import os, signal, sys, httpx
from finagent_memory.client import MemoryClient, Queued

class Line(httpx.HTTPTransport):
    replies = 0
    def handle_request(self, request):
        if sys.argv[2] == "queuing":
            raise httpx.ConnectError("refused")
        response = super().handle_request(request)
        self.replies += 1
        if self.replies == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return response

memory = MemoryClient(outbox=sys.argv[1], http=httpx.Client(transport=Line(verify=False), timeout=120))
for number in range(5):
    assert isinstance(memory.log_process("step", number), Queued)
os.kill(os.getpid(), signal.SIGKILL)
"""


async def test_the_outbox_survives_a_kill_while_queuing_and_a_kill_while_delivering(
    desk, line, connect, tmp_path
):
    for phase in ("queuing", "delivering"):
        result = await execute(desk.alpha, sys.executable, "-c", KILLED, str(tmp_path), phase)
        assert result.returncode == -signal.SIGKILL, result.stdout
    assert await steps(desk.alpha) == [0, 1, 2]
    line.state = "up"

    assert (await connect().flush()).delivered == 3
    assert await steps(desk.alpha) == [0, 1, 2, 3, 4]
