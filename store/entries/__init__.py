"""Working memory: sessions, workspace files and traces, kept as entries."""
