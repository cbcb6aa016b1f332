"""Research sessions: one conversation each, with the pages fetched for it."""

from ...schema import sessions
from ...schema.entries import ForgottenEntries, Written
from ...schema.memories import StoredMemory
from ...store.caller import Permission
from ...store.entries.forgetting import EntryForgetWriter
from ...store.entries.sessions.reader import SessionReader
from ...store.entries.sessions.writer import SessionMemoryWriter, SessionWriter
from ..operation import operation

_SESSION = "/v1/sessions/{session_id}"


@operation(post=f"{_SESSION}/messages", needs=Permission.WRITE, toolset="sessions", creates=True)
async def add_message(request: sessions.AddMessage, writer: SessionWriter) -> Written:
    """Add a turn to a session. Nothing of a session shows in another, or in a search of memories."""
    return await writer.add_message(request)


@operation(post=f"{_SESSION}/fetched", needs=Permission.WRITE, toolset="sessions", creates=True)
async def add_fetched(request: sessions.AddFetched, writer: SessionWriter) -> Written:
    """Add a web page or a search result to a session."""
    return await writer.add_fetched(request)


@operation(post=_SESSION, needs=Permission.WRITE, toolset="sessions")
async def update_session(request: sessions.UpdateSession, writer: SessionWriter) -> Written:
    """Set a session's system prompt, its metadata, or its own compression and expiry."""
    return await writer.update(request)


@operation(post=f"{_SESSION}/clear", needs=Permission.WRITE, toolset="sessions")
async def clear_session(request: sessions.ClearSession, writer: SessionWriter) -> Written:
    """Start a session afresh; with `preserve_web`, only its conversation. Its past stays readable."""
    return await writer.clear(request)


@operation(delete=f"{_SESSION}/fetched", needs=Permission.WRITE, for_agents=True)
async def clear_fetched(request: sessions.ClearFetched, writer: SessionWriter) -> Written:
    """Take the fetched pages out of a session, and leave its conversation."""
    return await writer.clear_fetched(request)


@operation(get=_SESSION, needs=Permission.READ, toolset="sessions", large_replies=True)
async def get_session(request: sessions.GetSession, reader: SessionReader) -> sessions.Session:
    """Get the whole of a session, however long. For a prompt, use get_session_context."""
    return await reader.full(request)


@operation(get=f"{_SESSION}/stats", needs=Permission.READ, for_agents=True)
async def get_session_stats(request: sessions.GetSession, reader: SessionReader) -> sessions.SessionStats:
    """Count a session's messages, pages and tokens, and show its settings."""
    return await reader.stats(request)


@operation(get=f"{_SESSION}/messages", needs=Permission.READ, for_agents=True, large_replies=True)
async def get_chat_messages(
    request: sessions.GetChatMessages, reader: SessionReader
) -> sessions.ChatMessages:
    """Get a session as the messages of a chat API. What was compressed comes back as the best chunks."""
    return await reader.chat(request)


@operation(get=f"{_SESSION}/context", needs=Permission.READ, toolset="sessions")
async def get_session_context(
    request: sessions.GetSessionContext, reader: SessionReader
) -> sessions.SessionContext:
    """Get a session's recent turns, and the passages and facts that bear on a query, within a budget."""
    return await reader.context(request)


@operation(post=f"{_SESSION}/keep", needs=Permission.WRITE, toolset="sessions", creates=True)
async def keep_from_session(request: sessions.KeepFromSession, writer: SessionMemoryWriter) -> StoredMemory:
    """Keep something from a session as a memory, which outlasts the session and is found by search."""
    return await writer.keep(request)


@operation(post=f"{_SESSION}/forget", needs=Permission.ADMINISTER)
async def forget_session(request: sessions.ForgetSession, writer: EntryForgetWriter) -> ForgottenEntries:
    """Erase a session and the memories kept from it, at all times and for good. Try `dry_run` first."""
    return await writer.forget_session(request)
