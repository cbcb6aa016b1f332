"""The stored format: events, their hash chain, the names of ledgers, and how tombstones compare texts.

Stored data depends on every byte that this package produces, so a change here needs a new format version.
"""
