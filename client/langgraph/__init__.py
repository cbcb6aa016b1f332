"""A LangGraph store. Each item is a fact, so it has versions, and a run's key sees it as of the clock."""

from .store import MemoryStore

__all__ = ["MemoryStore"]
