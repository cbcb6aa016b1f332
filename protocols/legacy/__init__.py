"""What the callers of the FinAgent memory service send and expect, as a layer over the same operations."""
