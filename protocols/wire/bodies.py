"""Handing on a request whose body has been read."""

from starlette.types import Message, Receive


def replaying(body: bytes, receive: Receive) -> Receive:
    """Gives the body first, and then whatever the connection says, such as that it has closed."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
