"""A session as the tests drive it, and pages to fill it with."""

import json

COMPRESSING = {"context_manager_mode": "mem0", "token_limit": 2000}


class Tab:
    def __init__(self, actor, session_id="tab"):
        self.actor, self.session_id = actor, session_id

    async def call(self, name, **arguments):
        return await self.actor.call(name, session_id=self.session_id, **arguments)

    async def say(self, content, role="user", **fields):
        return await self.call("add_message", role=role, content=content, **fields)

    async def fetch(self, content, source_type="web_search", **fields):
        return await self.call("add_fetched", source_type=source_type, content=content, **fields)

    async def turns(self, **options):
        session = await self.call("get_session", **options)
        return [message["content"] for message in session["conversation_history"]]

    async def chunks(self, **options):
        return (await self.call("get_session", **options))["chunks"]

    async def overflow(self, **settings):
        """Push all that came before, but for the last two turns, into compression."""
        await self.call("update_session", settings=COMPRESSING | settings)
        for number in range(3):
            await self.fetch(filler(number))

    async def everything(self, query):
        reads = [await self.call(name, query=query) for name in ("get_session_context", "get_chat_messages")]
        return json.dumps([*reads, await self.call("get_session"), await self.call("get_session_stats")])


def filler(number):
    """About 700 tokens."""
    return f"Weather bulletin {number}.\n\n" + "the rain went on and the roads were wet for a while. " * 53
