"""Storing memories, links and outcomes. Every new memory passes through `gate.py`."""
