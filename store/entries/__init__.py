"""An agent's working memory: sessions, workspace files and traces, all stored as entries.

Work on a whole session or fetched page can take seconds, so this package runs it with `asyncio.to_thread`.
`off_loop` is kept for short jobs, because every caller's stores and searches share its two threads.
"""
