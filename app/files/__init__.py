"""Users' files: reading them into memories, and writing listings out."""
