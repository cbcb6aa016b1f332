"""The change feed. Each subscriber reads the ledger from a cursor, so there is no queue to overflow."""
