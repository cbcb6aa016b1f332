"""A replacement for TradingAgents' `TradingMemoryLog`, stored as decisions and their outcomes."""

from .log import TradingMemoryLog

__all__ = ["TradingMemoryLog"]
