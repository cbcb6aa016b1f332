"""Choosing the documents of an import, and what to say of each. No server is involved."""
