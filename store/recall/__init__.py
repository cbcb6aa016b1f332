"""Reading memories: search, lists, filters, history, lineage and counts."""
