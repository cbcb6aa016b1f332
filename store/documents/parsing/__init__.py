"""From the bytes of a file to its passages. It runs in a child process, and knows nothing of ledgers."""
