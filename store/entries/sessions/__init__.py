"""Research sessions: a conversation, the pages fetched for it, and fitting both into a prompt."""
