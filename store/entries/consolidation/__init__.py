"""Turning what recurs in an agent's memories, outcomes and traces into lessons."""
