"""A TCP relay in front of Neo4j, which can cut a connection in the middle of a commit."""

import asyncio
from contextlib import suppress

COMMIT = b"h.hash = $expected"  # in the statement that appends to a ledger
# Where the line is cut: within the statement, just after it, or in place of Neo4j's answer.
CUTS = ("statement", "sent", "answer")


class Relay:
    def __init__(self, port):
        self._target = port
        self._armed = []
        self._links = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._link, "127.0.0.1", 0)
        self.uri = f"bolt://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *raised):
        self._server.close()
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)

    def cut_next_commit(self, where, sign=COMMIT):
        """Returns an event that is set once the cut has been made."""
        self._armed.append((where, sign, done := asyncio.Event()))
        return done

    async def _link(self, from_client, to_client):
        link, to_server, answering = asyncio.current_task(), None, None
        self._links.add(link)
        try:
            with suppress(OSError, asyncio.CancelledError):
                from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
                answering = asyncio.create_task(_pump(from_server, to_client))
                while data := await from_client.read(2**16):
                    if not (self._armed and self._armed[0][1] in data):
                        to_server.write(data)
                        continue
                    where, sign, done = self._armed.pop(0)
                    answering.cancel()
                    to_server.write(data[: data.index(sign)] if where == "statement" else data)
                    try:
                        if where == "answer":
                            await asyncio.gather(answering, return_exceptions=True)
                            await _let_finish(from_client, to_server, from_server)
                    finally:
                        done.set()
                    break
        finally:
            self._links.discard(link)
            to_client.transport.abort()
            if to_server:
                to_server.close()
                answering.cancel()


async def _pump(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.transport.abort()


async def _let_finish(from_client, to_server, from_server):
    """Until Neo4j gives the bookmark that ends a commit."""
    rest = asyncio.create_task(_pump(from_client, to_server))
    with suppress(TimeoutError):
        async with asyncio.timeout(2):
            while (data := await from_server.read(2**16)) and b"bookmark" not in data:
                pass
    rest.cancel()
