"""A TCP relay in front of Neo4j, which can cut a commit short, hold it up, or fall silent."""

import asyncio
from collections import deque
from contextlib import suppress
from urllib.parse import urlsplit

APPEND = b"h.hash = $all.expected"  # in the statement that appends to a ledger
COMMIT = b"\x00\x02\xb0\x12\x00\x00"  # Bolt's message that ends an explicit transaction
# When the connection is cut: before Neo4j has the whole statement, just after, in place of the answer, or
# while the statement is still on its way, so that it arrives behind the client's retry.
CUTS = ("statement", "sent", "answer", "late")
PATIENCE = 60


class Relay:
    def __init__(self, uri):
        self._target = urlsplit(uri)
        self._plans = deque()
        self._tasks = set()
        self.flowing = asyncio.Event()  # While it is clear, connections stay open and nothing passes.
        self.flowing.set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.uri = f"bolt://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *raised):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def cut_next(self, where, sign=APPEND):
        """Returns a function to await, which returns once the cut has been made. Plans take turns."""
        return self._plan(sign, where)

    def hold_next(self, meanwhile, sign=APPEND):
        """Pass the statement on only after `await meanwhile()`."""
        return self._plan(sign, meanwhile)

    def drop_plans(self):
        self._plans.clear()

    def _plan(self, sign, action):
        self._plans.append((sign, action, done := asyncio.Event()))
        return lambda: asyncio.wait_for(done.wait(), PATIENCE)

    def _start(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _accept(self, from_client, to_client):
        self._start(self._link(from_client, to_client))

    async def _link(self, from_client, to_client):
        to_server = answering = None
        try:
            from_server, to_server = await asyncio.open_connection(self._target.hostname, self._target.port)
            answering = self._start(self._answer(from_server, to_client))
            while data := await from_client.read(2**16):
                await self.flowing.wait()
                if self._plans and self._plans[0][0] in data:
                    sign, action, done = self._plans.popleft()
                    try:
                        if action in CUTS:
                            answering.cancel()
                            await asyncio.wait([answering])
                            return await _cut(action, data, sign, to_client, to_server, from_server)
                        await action()
                    finally:
                        done.set()
                to_server.write(data)
        except OSError:
            pass
        finally:
            to_client.transport.abort()
            if to_server:
                to_server.close()
                answering.cancel()

    async def _answer(self, from_server, to_client):
        with suppress(OSError):
            while data := await from_server.read(2**16):
                await self.flowing.wait()
                to_client.write(data)
        to_client.transport.abort()


async def _cut(where, data, sign, to_client, to_server, from_server):
    if where == "late":
        to_client.transport.abort()
        await asyncio.sleep(0.3)
    to_server.write(data[: data.index(sign)] if where == "statement" else data)
    if where in ("answer", "late"):
        with suppress(TimeoutError):  # A commit ends with a bookmark, and a failure names its code.
            async with asyncio.timeout(5):
                while (reply := await from_server.read(2**16)) and not (
                    b"bookmark" in reply or b"Neo." in reply
                ):
                    pass
